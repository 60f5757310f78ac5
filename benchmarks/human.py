"""How the tree and the forest vary with the seed on human judgments, and the forest's calibration.

Usage: human.py DATA
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from common import finish, row, table, target
from posterior import calibration_error

import oddleaf
from oddleaf.simulate import answers_from_vectors

SETS = ("things", "food", "material", "car", "cfd36")
SPACES = {"a line": 1, "a plane": 2}


def write_simulated(folder, dimensions, n_points=200):
    """A set of anchored answers about random points, 40 a point, a tenth of them wrong."""
    points = np.random.default_rng(0).random((n_points, dimensions))
    for seed, (part, rows) in enumerate((("train", 40 * n_points), ("test", 20_000))):
        answers = answers_from_vectors(points, rows, kind="anchor", noise=0.1, seed=seed + 1)
        oddleaf.write_triplets(answers, folder / f"{part}.csv")
    return folder


def spread(accuracy):
    return f"{min(accuracy):.4f} to {max(accuracy):.4f}" if len(accuracy) else ""


def measure(name, folder, tree_seeds):
    """Print a row; return the tree's accuracy for each seed, and the forest's calibration error."""
    train, test = (oddleaf.read_triplets(folder / f"{part}.csv") for part in ("train", "test"))
    by_tree = [oddleaf.fit(train, seed).score(test) for seed in range(tree_seeds)]
    forests = [oddleaf.fit(train, seed, method="forest") for seed in range(3)]
    calibration = np.mean([calibration_error(forest, test) for forest in forests])
    row(name, spread(by_tree), spread([f.score(test) for f in forests]), f"{calibration:.3f}")
    return by_tree, calibration


def main(sets):
    table("Set", "Tree, five seeds", "Forest, three seeds", "Forest's calibration error")
    found = {name: measure(name, sets / name, 5) for name in SETS}
    row("mean", spread(np.mean([by_tree for by_tree, _ in found.values()], axis=0)), "", "")
    target("calibration error on things at most .02", found["things"][1] <= 0.02)
    with tempfile.TemporaryDirectory() as scratch:
        for name, dimensions in SPACES.items():
            measure(f"{name}, simulated", write_simulated(Path(scratch), dimensions), 0)
    ceiling = oddleaf.noise_ceiling(oddleaf.read_triplets(sets / "things/repeats.csv"))
    print(f"\nNoise ceiling of things: {ceiling.majority:.1%}; lower, {ceiling.leave_one_out:.1%}")
    finish()


if __name__ == "__main__":
    main(Path(sys.argv[1]) / "triplets")
