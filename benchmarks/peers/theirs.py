"""The peers' side of each job, as `child` calls it.

Each function imports its own peer, so that no other weighs on its memory, and nothing of oddleaf.
"""

import runpy
import sys
from math import inf
from pathlib import Path


def _rows_and_leaves(folder):
    import numpy as np

    sys.setrecursionlimit(10**5)  # the default stops these programs on a ladder of 1,000 items
    rows = list(map(tuple, np.load(folder / "rows.npy").tolist()))
    return rows, set(range(max(map(max, rows)) + 1))


def bmgedit(clock, folder):
    from bmgedit.Build import Build2

    rows, leaves = _rows_and_leaves(folder)
    return clock(Build2(rows, leaves, allow_inconsistency=False).build_tree).to_newick()


def tralda(clock, folder, **options):
    from tralda.supertree import Build

    return clock(Build(*_rows_and_leaves(folder), **options).build_tree).to_newick()


def sc_supertree(clock, folder, **options):
    from cogent3 import make_tree
    from numpy.random import RandomState
    from sc_supertree import construct_supertree

    trees = [make_tree(line) for line in (folder / "sources.nwk").read_text().splitlines()]
    tree = clock(lambda: construct_supertree(trees, random_state=RandomState(0), **options))
    return tree.get_newick(semicolon=True)


def t_ste(clock, folder, dimensions):
    """Held-out accuracy. An odd-one-out answer is given as the two anchored ones it implies."""
    import numpy as np
    from cblearn.embedding import TSTE

    train, test = (
        np.loadtxt(folder / f"{part}.csv", int, delimiter=",", skiprows=1)
        for part in ("train", "test")
    )
    odd_one_out = (folder / "train.csv").read_text().startswith("a,b,odd")
    anchored = np.concatenate([train, train[:, [1, 0, 2]]]) if odd_one_out else train
    points = clock(lambda: TSTE(dimensions, random_state=0).fit_transform(anchored))
    a, b, c = points[test.T]
    sides = [np.linalg.norm(x - y, axis=1) for x, y in ((a, b), (a, c), (b, c))][: 2 + odd_one_out]
    return np.mean(np.argmin(sides, axis=0) == 0)


def tqdist(clock, folder):
    from tqdist import triplet_distance

    texts = [(folder / f"{name}.nwk").read_text() for name in "ab"]
    return clock(lambda: triplet_distance(*texts))


def tree_cluster(clock, folder):
    """Its default method, reading included. It installs as a script."""
    script = runpy.run_path(str(Path(sys.executable).with_name("TreeCluster.py")))
    read, cluster = script["read_tree_newick"], script["METHODS"]["max_clade"]
    threshold = float((folder / "threshold").read_text())
    return {"clusters": clock(lambda: cluster(read(str(folder / "tree.nwk")), threshold, -inf))}


def treeswift(clock, folder):
    from treeswift import read_tree_newick

    read = clock(lambda: read_tree_newick(str(folder / "trees.nwk")))
    trees = read if isinstance(read, list) else [read]
    return [[[tip.label for tip in t.traverse_leaves()], t.edge_length_sum()] for t in trees]


def dendropy(clock, folder):
    from dendropy import TreeList

    trees = clock(lambda: TreeList.get(path=folder / "trees.nwk", schema="newick"))
    return [[[tip.taxon.label for tip in t.leaf_node_iter()], t.length()] for t in trees]


def polars(clock, folder):
    from polars import read_csv

    frame = clock(lambda: read_csv(folder / "answers.csv"))
    return len(frame), frame[::1000].rows()
