"""Reading Newick.

Simulated Yule trees with branch lengths, from the file to trees in memory: one large tree, and many
of 50 tips. "Read right" is the share of trees with the tips and the total length that were written.
The peers make an object of each node, and oddleaf makes arrays.
"""

from functools import partial
from math import isclose

import numpy as np
from newick import tree_of

from peers import ours, theirs
from peers.harness import Program

PROGRAMS = (
    Program("`read_trees`", "oddleaf", ours.read_newick),
    Program("TreeSwift", "treeswift", theirs.treeswift),
    Program("DendroPy", "dendropy", theirs.dendropy),
)


def simulated(n_trees, n_tips):
    names, rng = [f"t{tip}" for tip in range(n_tips)], np.random.default_rng(0)
    return [tree_of(names, "yule", True, rng) for _ in range(n_trees)]


def write(folder, trees):
    (folder / "trees.nwk").write_text("".join(f"{tree.to_newick()}\n" for tree in trees))
    return folder


def judge(written, read, _):
    right = [
        sorted(tips) == sorted(tree.names) and isclose(length, np.nansum(tree.lengths))
        for tree, (tips, length) in zip(written, read, strict=True)
    ]
    return {"Read right": np.mean(right)}


def run(bench):
    warm_up, scale = write(bench.folder(), simulated(2, 50)), 1 if bench.quick else 100
    for sizes in (((1, 100 * scale), (1, 1000 * scale)), ((3 * scale, 50), (30 * scale, 50))):
        for n_trees, n_tips in sizes:
            trees = simulated(n_trees, n_tips)
            title = f"{n_trees:,} trees" if n_trees > 1 else f"{n_tips:,} tips"
            inputs, check = [write(bench.folder(), trees)], partial(judge, trees)
            case = bench.case(title, PROGRAMS, inputs, warm_up, check)
            bench.target(f"{title} read right", case[PROGRAMS[0]]["Read right"] == 1)
