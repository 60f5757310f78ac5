"""Sample sizes with explicit constants, from counting trees. See docs/methods/theory.md."""

import math


def log_trees(items: int, fans: bool) -> float:
    """ln (2n - 3)!!, the binary trees; with `fans`, an upper bound for trees of any degree.

    Each of those is a binary tree with some of its n - 2 inner branches collapsed.
    """
    binary = math.lgamma(2 * items - 1) - math.lgamma(items) - (items - 1) * math.log(2)
    return binary + fans * (items - 2) * math.log(2)


def separation(noise: float, wrong_answers: int) -> float:
    """(√p - √q)², for the chances p of the right answer and q of a given wrong one."""
    return max(0.0, math.sqrt(1 - noise) - math.sqrt(noise / wrong_answers)) ** 2


def errors_times_answers(items: int, noise: float, delta: float, size: int, fans: bool) -> float:
    """With probability 1 - delta, this over m bounds the error of every tree that agrees with as
    many of m answers as the true tree does.

    For a tuple of over three items, all wrong answers may be the same one.
    """
    apart = separation(noise, 2 + fans if size == 3 else 1)
    return (log_trees(items, fans) - math.log(delta)) / apart if apart else math.inf


def excess_squared_times_answers(items: int, delta: float, fans: bool) -> float:
    """Whatever gives the answers: with probability 1 - delta, the tree that agrees with most of m
    of them errs by at most the root of this over m more than the best tree. After Hoeffding."""
    return 2 * (log_trees(items, fans) + math.log(2 / delta))


def chosen_questions(items: int, noise: float, delta: float) -> int:
    """Answers that find a binary tree exactly, if each question may depend on the answers so far.

    Emamjomeh-Zadeh and Kempe (2018) need at most n log2 n. Under noise each is repeated until its
    majority is safe.
    """
    questions = math.floor(items * math.log2(items))
    repeats = math.log(2 * questions / delta) / separation(noise, 2) if noise else 1
    return questions * math.ceil(repeats)
