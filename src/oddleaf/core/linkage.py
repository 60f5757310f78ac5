"""SciPy linkage matrices in; `Tree.to_linkage` writes them."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from oddleaf.core.tree import Tree
from oddleaf.errors import InputError


def from_linkage(linkage: ArrayLike, names: Iterable[object] | None = None) -> Tree:
    """The binary tree of a linkage matrix; branch lengths are the differences in height.

    >>> from_linkage([[0, 2, 1.0, 2], [1, 3, 4.0, 3]], "abc").to_newick()
    '((a:1,c:1):3,b:4);'
    """
    try:
        merges = np.asarray(linkage, np.float64)
    except (TypeError, ValueError):
        merges = np.empty(0)
    if merges.ndim != 2 or merges.shape[1] != 4 or not np.isfinite(merges).all():
        raise InputError("a linkage matrix has four columns of finite numbers")
    n_leaves = len(merges) + 1
    joined, made = merges[:, :2], np.arange(n_leaves, 2 * n_leaves - 1)[:, None]
    each_once = np.array_equal(np.sort(joined, axis=None), np.arange(2 * n_leaves - 2))
    if not each_once or np.any(joined >= made):
        raise InputError("a linkage matrix must merge each cluster once, after it is made")
    parent = np.full(2 * n_leaves - 1, -1)
    parent[joined.astype(np.int64)] = made
    height = np.append(np.zeros(n_leaves), merges[:, 2])
    return Tree(parent, names, lengths=np.append(height[parent[:-1]] - height[:-1], np.nan))
