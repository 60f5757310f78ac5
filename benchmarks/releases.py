"""The same simulated jobs in this checkout and in an earlier commit, by default release 0.1.0.

Usage: releases.py [--against COMMIT] [--largest]
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from unittest.mock import patch

import numpy as np
from common import finish, in_fresh_process, row, table, target, timed
from ladders import ladder
from scale import fitted

import oddleaf
from oddleaf.simulate import random_tree

ROOT = Path(__file__).resolve().parents[1]
FIRST_RUNS = {
    "`fit` of the example": ["fit {}/train.csv -o out.nwk"],
    "`fit` of source trees": ["fit {}/sources.nwk -o out.nwk"],
    "The commands of `make demo`": [
        "fit {}/train.csv --method posterior -o out.oddleaf",
        "score out.oddleaf {}/test.csv",
        "report out.oddleaf {}/test.csv -o out.html",
    ],
}


def first_run(lines):
    """The seconds of some commands, with nothing compiled."""
    with tempfile.TemporaryDirectory() as folder:
        variables = os.environ | {"NUMBA_CACHE_DIR": folder, "PYTHONPATH": sys.path[0]}
        options = {"cwd": folder, "env": variables, "check": True, "capture_output": True}
        words = [[word.format(ROOT / "examples") for word in line.split()] for line in lines]
        commands = [[sys.executable, "-m", "oddleaf", *own] for own in words]
        return [timed(lambda: [subprocess.run(command, **options) for command in commands])[1]]


def built(n_items):
    oddleaf.build(ladder(3000, 8, fans=True))
    answers = ladder(n_items, 8, fans=True)
    return [timed(lambda: oddleaf.build(answers), 2)[1]]


def joined(n_sources):
    """Source trees on 50 of 200 taxa, in each of which five pairs have changed places."""
    rng, truth, sources = np.random.default_rng(0), random_tree(200), []
    for _ in range(n_sources):
        leaves, below = rng.permutation(200)[:50], [[] for _ in truth.parent]
        for leaf, name in zip(leaves, [*leaves[9::-1], *leaves[10:]], strict=True):
            below[leaf] = [str(name)]
        for node, parent in enumerate(truth.parent[:-1]):
            below[parent] += [f"({','.join(below[node])})"] if len(below[node]) > 1 else below[node]
        sources += oddleaf.parse_trees(f"({','.join(below[-1])});")
    tree, seconds = timed(lambda: oddleaf.fit(sources), 1 + (n_sources <= 1000))
    return seconds, oddleaf.support(tree, sources).disagreement.mean()


def main(earlier, largest):
    def both(title, function, *arguments):
        """The seconds then and now, and the present error."""
        runs = []
        for root in (earlier, ROOT):
            with patch.object(sys, "path", [str(root / "src"), *sys.path]):
                runs.append(in_fresh_process(function, *arguments))
        (then, *old), (now, *new) = (run[:2] for run in runs)
        errors = [f"{error:.4f}" for error in old + new] or ["", ""]
        row(title, f"{then:.2f}", f"{now:.2f}", f"{then / now:.1f}", *errors)
        target(f"{title}: the error has not risen", not old or new[0] <= old[0] + 5e-4)
        return then, now, *new

    table("Job", "Seconds then", "Now", "Times faster", "Error then", "Now")
    for title, lines in FIRST_RUNS.items():
        then, now = both(f"{title}, first run", first_run, lines)
        target(f"{title}: half of the first run", now <= then / 2)
    small, large = (both(f"`build` with fans, {n:,} items", built, n)[1] for n in (2000, 20_000))
    target("fans: ten times the items, at most 25 times the time", large <= 25 * small)
    few, many = (both(f"{n:,} source trees", joined, n)[1] for n in (1000, 10_000))
    target("ten times the source trees, at most 11 times the time", many <= 11 * few)
    cases = [(10**4, "yule"), (10**5, "yule"), (10**5, "ladder")] + [(10**6, "yule")] * largest
    fits = [both(f"`fit`, {n:,} items, {shape}", fitted, n, shape) for n, shape in cases]
    target("10,000 items: 3 times faster", fits[0][0] >= 3 * fits[0][1])
    target("a ladder: at most twice the time", fits[2][1] <= 2 * fits[1][1])
    target("a ladder: an error under 0.035", fits[2][2] < 0.035)
    target("a million items: at most 12 times the time", fits[-1][1] <= 12 * fits[1][1])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", default="cc2d37b")
    parser.add_argument("--largest", action="store_true")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        packed = subprocess.check_output(["git", "archive", given.against, "src"], cwd=ROOT)
        subprocess.run(["tar", "-x"], input=packed, cwd=scratch, check=True)
        main(Path(scratch), given.largest)
    finish()
