"""Exact construction.

Aho's tree from simulated, consistent answers: ten rows an item from a Yule tree, and the worst
case, a ladder with four rows an item. That tree is unique, so the check is the RF distance from
ours, which must agree with every row. The peers recurse, and Python's limit on that is raised for
them. The cap is 30 s.
"""

from functools import partial

import numpy as np
from build import answers
from ladders import ladder

import oddleaf
from peers import ours, theirs
from peers.harness import Program

BUILD = Program("`build`", "oddleaf", ours.build)
BMGEDIT = Program("bmgedit `Build2`", "bmgedit", theirs.bmgedit)
PROGRAMS = BUILD, BMGEDIT, Program("tralda `Build`", "tralda", theirs.tralda)


def write(folder, triplets):
    np.save(folder / "rows.npy", triplets.rows)
    return folder


def judge(newick, folder):
    triplets, [tree] = oddleaf.Triplets(np.load(folder / "rows.npy")), oddleaf.parse_trees(newick)
    distance = oddleaf.compare(tree, oddleaf.build(triplets)).rf
    return {"Rows that hold": tree.score(triplets), "RF": distance}


def pair(bench, shape, make, n_items):
    """Run at a size and at ten times that; return the latter."""
    warm_up = write(bench.folder(), make(100))
    for size in (n_items, 10 * n_items):
        title, inputs = f"{shape}, n = {size:,}", [write(bench.folder(), make(size))]
        case = bench.case(title, PROGRAMS, inputs, warm_up, judge, cap=30)
        finished = [run for run in case.runs.values() if not run.failure]
        agreed = all(run["Rows that hold"] == 1 and run["RF"] == 0 for run in finished)
        bench.target(f"one tree on {title}", agreed)
    return case


def run(bench):
    large = pair(bench, "Yule", answers, 100 if bench.quick else 10**4)
    faster = large[BMGEDIT].seconds >= 100 * large[BUILD].seconds
    bench.target(f"100 times faster than `Build2` on {large.title}", faster)
    pair(bench, "ladder", partial(ladder, span=None), 20 if bench.quick else 100)
