"""Triplet distance.

Two simulated Yule trees, binary or with half of their branches collapsed. Both programs start from
Newick text, which is all that tqdist takes. The distance is the share of triplets that differ.
"""

from math import isclose

from oddleaf.simulate import random_tree
from peers import ours, theirs
from peers.harness import Program

PROGRAMS = (
    Program("`compare`", "oddleaf", ours.distance),
    Program("tqdist", "tqdist", theirs.tqdist),
)


def write(folder, n_leaves, collapsed):
    for seed, name in enumerate("ab", 1):
        tree = random_tree(n_leaves, polytomies=collapsed, seed=seed)
        (folder / f"{name}.nwk").write_text(tree.to_newick())
    return folder


def judge(share, _):
    return {"Distance": share}


def run(bench):
    for shape, collapsed in (("binary", 0), ("half collapsed", 0.5)):
        warm_up = write(bench.folder(), 50, collapsed)
        for size in (100, 1000) if bench.quick else (10**4, 10**5):
            title, inputs = f"{size:,} leaves, {shape}", [write(bench.folder(), size, collapsed)]
            case = bench.case(title, PROGRAMS, inputs, warm_up, judge)
            own, other = case.runs.values()
            same = isclose(own["Distance"], other["Distance"], rel_tol=1e-14)
            bench.target(f"the same to 14 digits on {title}", same)
        bench.target(f"5 times faster on {title}", other.seconds >= 5 * own.seconds)
