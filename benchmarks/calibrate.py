"""Regenerate the tables behind `oddleaf plan`: the default fit's error on simulated answers.

Usage: calibrate.py [SHAPE ...]

All shapes take about half an hour on two cores. Run it again whenever the default fit changes.
"""

import json
import sys
import warnings
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from pathlib import Path

import numpy as np

import oddleaf
from oddleaf.simulate import answers_from_tree, random_tree

# For each shape: the number of trees for each number of items, and the levels of noise.
GRIDS = {
    "yule": ({6: 20, 20: 12, 100: 12, 1000: 4, 10_000: 2}, (0.0, 0.1, 0.2, 0.3, 0.5)),
    "balanced": ({6: 12, 20: 8, 100: 4, 1000: 1}, (0.0, 0.2, 0.5)),
    "ladder": ({6: 12, 20: 8, 100: 4, 1000: 1, 5000: 1}, (0.0, 0.2, 0.5)),
}
PER_ITEM = (1, 2.5, 6, 20, 60, 180)
TABLES = Path(oddleaf.__file__).parent / "theory" / "calibration.json"


def mean_error(cell):
    shape, n_items, noise, per_item = cell
    warnings.simplefilter("ignore", oddleaf.InputWarning)
    rng, errors = np.random.default_rng([n_items, round(100 * noise), round(10 * per_item)]), []
    for _ in range(GRIDS[shape][0][n_items]):
        truth = random_tree(n_items, shape, seed=rng)
        answers = answers_from_tree(truth, round(per_item * n_items), noise=noise, seed=rng)
        fitted = oddleaf.fit(answers, rng, threads=1)
        errors.append(1 - fitted.score(answers_from_tree(truth, 200_000, seed=rng)))
    return float(f"{np.mean(errors):.3g}")


if __name__ == "__main__":
    for shape in sys.argv[1:] or GRIDS:
        trees, noises = GRIDS[shape]
        with ProcessPoolExecutor() as pool:
            errors = list(pool.map(mean_error, product([shape], trees, noises, PER_ITEM)))
        axes = {"items": list(trees), "noise": noises, "answers_per_item": PER_ITEM}
        errors = np.reshape(errors, [len(axis) for axis in axes.values()]).tolist()
        tables = json.loads(TABLES.read_text()) | {shape: axes | {"errors": errors}}
        TABLES.write_text(json.dumps(tables).replace("], [", "],\n[") + "\n")
