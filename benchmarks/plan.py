"""`plan`'s expected number on fresh simulations, and the speed of the theory's constructions."""

from functools import partial

import numpy as np
from common import finish, row, table, target, timed

import oddleaf
from oddleaf import theory
from oddleaf.simulate import answers_from_tree, random_tree

TREES = {100: 12, 400: 6, 2500: 3, 10_000: 6}
CASES = ((0.0, 0.02), (0.05, 0.1), (0.15, 0.03), (0.3, 0.05))  # noise, and the target error


def expected_numbers():
    table("Items", *(f"Noise {noise:.0%}, target {error}" for noise, error in CASES))
    rng = np.random.default_rng(2024)
    for n_items, trees in TREES.items():
        cells = []
        for noise, error in CASES:
            needed, errors = theory.plan(n_items, error, noise=noise).expected, []
            for _ in range(trees):
                truth = random_tree(n_items, seed=rng)
                tree = oddleaf.fit(answers_from_tree(truth, needed, noise=noise, seed=rng), rng)
                errors.append(1 - tree.score(answers_from_tree(truth, 100_000, seed=rng)))
            cells.append(f"{np.mean(errors):.4f} ({np.mean(errors) / error - 1:+.0%})")
            target(f"n = {n_items}, noise {noise}", abs(np.mean(errors) / error - 1) <= 0.25)
        row(f"{n_items:,}", *cells)


def contradictions(n_items, show):
    rng = np.random.default_rng(0)
    families = {
        "random": answers_from_tree(random_tree(n_items), n_items - 1).rows,
        "a ring, critical only as a whole": np.vstack(
            [np.arange(n_items - 2)[:, None] + [0, 1, 2], [0, n_items // 2, n_items - 1]]
        ),
    }
    for name, rows in families.items():
        two = rng.permuted(rows, axis=1)[:, :2].tolist()
        seconds = []
        for allowed in (None, two, [(one, None) for one, _ in two]):
            answers, spent = timed(partial(theory.contradictory_orientation, rows, allowed))
            seconds.append(spent)
            target(f"{name}: contradictory", not oddleaf.check(answers).consistent)
        if show:
            row(name, f"{len(theory.critical_set(rows)):,}", *(f"{spent:.2f}" for spent in seconds))
            target(f"{name}: takes seconds", max(seconds) < 10)


def play(n_items):
    adversary = theory.Adversary(n_items)
    answers = [adversary.answer(question[0]) for question in adversary]
    return len(answers), adversary.tree().score(oddleaf.Triplets(answers))


if __name__ == "__main__":
    contradictions(30, show=False)
    table(
        "1,999 triplets on 2,000 items",
        "Critical set",
        "Any answer, s",
        "Two, s",
        "One or a fan, s",
    )
    contradictions(2000, show=True)
    (rounds, agreement), seconds = timed(partial(play, 3**8))
    print(
        f"\nThe adversary at n = 3^8: {rounds:,} rounds in {seconds:.1f} s; agreement {agreement}"
    )
    expected_numbers()
    finish()
