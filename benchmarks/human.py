"""Default `fit` on five sets of human judgments, and cblearn's t-STE on THINGS."""

import argparse
from functools import partial
from pathlib import Path

import numpy as np
from common import embedding, finish, row, table, target, timed

import oddleaf

SETS = ("things", "food", "material", "car", "cfd36")
SEEDS = range(5)


def measure(folder):
    """Held-out accuracy for each seed, and the mean seconds."""
    train, test = (oddleaf.read_triplets(folder / f"{part}.csv") for part in ("train", "test"))
    oddleaf.fit(train[:2000])
    trees, times = zip(*(timed(partial(oddleaf.fit, train, seed)) for seed in SEEDS), strict=True)
    accuracy = np.array([tree.score(test) for tree in trees])
    sizes = f"{len(train.names):,}", f"{len(train):,}"
    row(folder.name, *sizes, *spread(accuracy), f"{np.mean(times):.1f}")
    return accuracy, np.mean(times)


def spread(accuracy):
    return f"{accuracy.mean():.4f}", f"{accuracy.min():.4f} to {accuracy.max():.4f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds triplets/SET/train.csv and test.csv")
    parser.add_argument("cblearn", help="a Python that has cblearn")
    options = parser.parse_args()
    table("Set", "Items", "Training rows", "Held-out accuracy", "Range over seeds", "Seconds")
    results = {name: measure(options.data / "triplets" / name) for name in SETS}
    mean = np.mean([accuracy for accuracy, _ in results.values()], axis=0)
    row("mean", "", "", *spread(mean), "")
    accuracy, seconds = results["things"]
    target("mean accuracy at least .680", mean.mean() >= 0.680)
    target("things at least .540", accuracy.mean() >= 0.540)
    table("t-STE on things", "Held-out accuracy", "Seconds")
    peer = embedding(options.cblearn, options.data / "triplets/things", "TSTE", 2)
    row("2 dimensions", f"{peer[0]:.4f}", f"{peer[1]:.1f}")
    target("faster than t-STE", seconds < peer[1])
    finish()


if __name__ == "__main__":
    main()
