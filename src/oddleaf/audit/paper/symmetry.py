"""Patterns of 0 and 1 on the leaves of a complete binary tree, up to swapping subtrees."""

from collections.abc import Iterator


def levels(pattern: str) -> Iterator[list[str]]:
    """The canonical form of each subtree's pattern, level by level from the leaves to the root."""
    forms = list(pattern)
    yield forms
    while len(forms) > 1:
        forms = ["".join(sorted(halves)) for halves in zip(forms[::2], forms[1::2], strict=True)]
        yield forms


def canonical(pattern: str) -> str:
    """The first, in dictionary order, of the patterns that swaps can turn this one into."""
    return list(levels(pattern))[-1][0]


def orbit_size(pattern: str) -> int:
    """|Aut|, the number of those patterns. It doubles at each node with unlike halves (Lemma 5)."""
    return 1 << sum(
        left != right
        for forms in levels(pattern)
        for left, right in zip(forms[::2], forms[1::2], strict=False)
    )
