"""cblearn's t-STE on one odd-one-out set. cblearn needs NumPy 1, so `human.py` runs this apart."""

import json
import sys
from pathlib import Path

import numpy as np
from cblearn.embedding import TSTE
from common import timed


def main(folder, dimensions):
    train, test = (
        np.loadtxt(folder / f"{part}.csv", int, delimiter=",", skiprows=1)
        for part in ("train", "test")
    )
    anchored = np.concatenate([train, train[:, [1, 0, 2]]])
    points, seconds = timed(lambda: TSTE(dimensions, random_state=0).fit_transform(anchored))
    a, b, odd = points[test.T]
    sides = [np.linalg.norm(x - y, axis=1) for x, y in ((a, b), (a, odd), (b, odd))]
    print(json.dumps({"accuracy": np.mean(np.argmin(sides, axis=0) == 0), "seconds": seconds}))


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]))
