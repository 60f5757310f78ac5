"""Regenerate the table behind `oddleaf plan`: the default fit's error on simulated answers.

It takes about a quarter of an hour on two cores. Run it again whenever the default fit changes.
"""

import json
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from pathlib import Path

import numpy as np

import oddleaf
from oddleaf.simulate import answers_from_tree, random_tree

TREES = {6: 20, 20: 12, 100: 12, 1000: 4, 10_000: 2}  # for each number of items
NOISES = (0.0, 0.1, 0.2, 0.3, 0.5)
PER_ITEM = (1, 2.5, 6, 20, 60, 180)
TABLE = Path(oddleaf.__file__).parent / "theory" / "calibration.json"


def mean_error(cell):
    n_items, noise, per_item = cell
    rng, errors = np.random.default_rng([n_items, round(100 * noise), round(10 * per_item)]), []
    for _ in range(TREES[n_items]):
        truth = random_tree(n_items, seed=rng)
        answers = answers_from_tree(truth, round(per_item * n_items), noise=noise, seed=rng)
        fitted = oddleaf.fit(answers, rng, threads=1)
        errors.append(1 - fitted.score(answers_from_tree(truth, 200_000, seed=rng)))
    return float(f"{np.mean(errors):.3g}")


if __name__ == "__main__":
    with ProcessPoolExecutor() as pool:
        errors = list(pool.map(mean_error, product(TREES, NOISES, PER_ITEM)))
    axes = {"items": list(TREES), "noise": NOISES, "answers_per_item": PER_ITEM}
    table = axes | {"errors": np.reshape(errors, [len(axis) for axis in axes.values()]).tolist()}
    TABLE.write_text(json.dumps(table).replace("], [", "],\n[") + "\n")
