"""A cblearn embedding's held-out accuracy. cblearn needs NumPy 1, so others run this apart.

Usage: embeddings.py FOLDER TSTE|SOE DIMENSIONS, where the folder holds train.csv and test.csv.
"""

import json
import sys
from pathlib import Path

import numpy as np
from cblearn import embedding
from common import timed


def main(folder, method, dimensions):
    train, test = (
        np.loadtxt(folder / f"{part}.csv", int, delimiter=",", skiprows=1)
        for part in ("train", "test")
    )
    odd_one_out = (folder / "train.csv").read_text().startswith("a,b,odd")
    anchored = np.concatenate([train, train[:, [1, 0, 2]]]) if odd_one_out else train
    model = getattr(embedding, method)(dimensions, random_state=0)
    points, seconds = timed(lambda: model.fit_transform(anchored))
    a, b, c = points[test.T]
    sides = [np.linalg.norm(x - y, axis=1) for x, y in ((a, b), (a, c), (b, c))][: 2 + odd_one_out]
    print(json.dumps({"accuracy": np.mean(np.argmin(sides, axis=0) == 0), "seconds": seconds}))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], int(sys.argv[3]))
