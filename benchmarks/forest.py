"""The default forest beside cblearn's embeddings, on human judgments and on simulated points.

Usage: forest.py DATA PYTHON, where that Python has cblearn.
"""

import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from common import calibration_error, embedding, finish, row, table, target, timed

import oddleaf
from oddleaf.simulate import answers_from_vectors

# The peer's best setting on each test set, of those tried; see docs/benchmarks.md.
PEERS = {
    "things": ("TSTE", 3),
    "food": ("TSTE", 10),
    "material": ("TSTE", 5),
    "car": ("TSTE", 5),
    "cfd36": ("TSTE", 10),
}
SEEDS = range(3)


def measure(folder, python, method, dimensions):
    """Print a row; return each seed's accuracy and calibration error, and both sides' figures."""
    train, test = (oddleaf.read_triplets(folder / f"{part}.csv") for part in ("train", "test"))
    fits = [timed(partial(oddleaf.fit, train, seed, method="forest")) for seed in SEEDS]
    accuracy = np.array([forest.score(test) for forest, _ in fits])
    calibration = np.mean([calibration_error(forest, test) for forest, _ in fits])
    seconds, peer = (
        np.mean([spent for _, spent in fits]),
        embedding(python, folder, method, dimensions),
    )
    ours = f"{accuracy.mean():.4f}", f"{accuracy.min():.4f} to {accuracy.max():.4f}"
    theirs = f"{method}, {dimensions}", f"{peer[0]:.4f}", f"{peer[1]:.1f}"
    row(folder.name, *ours, f"{calibration:.3f}", f"{seconds:.1f}", *theirs)
    return accuracy.mean(), calibration, seconds, *peer


def simulated(folder, dimensions):
    points = np.random.default_rng(0).random((200, dimensions))
    folder.mkdir()
    for seed, (part, rows) in enumerate((("train", 8000), ("test", 20_000))):
        answers = answers_from_vectors(points, rows, kind="anchor", noise=0.1, seed=seed + 1)
        oddleaf.write_triplets(answers, folder / f"{part}.csv")
    return folder


def main(data, python):
    oddleaf.fit(answers_from_vectors(np.eye(9).cumsum(axis=0), 300, noise=0.1), method="forest")
    table(
        "Set",
        "Forest",
        "Range over seeds",
        "Calibration error",
        "Seconds",
        "Peer, dimensions",
        "Accuracy",
        "Seconds",
    )
    found = {name: measure(data / "triplets" / name, python, *peer) for name, peer in PEERS.items()}
    accuracy, _, seconds, peer_accuracy, peer_seconds = np.sum(list(found.values()), axis=0)
    ours = f"{accuracy / 5:.4f}", "", "", f"{seconds:.1f}"
    row("mean; total time", *ours, "", f"{peer_accuracy / 5:.4f}", f"{peer_seconds:.1f}")
    target("mean accuracy at least .752", accuracy / 5 >= 0.752)
    target("things at least .585", found["things"][0] >= 0.585)
    target("calibration error on things at most .02", found["things"][1] <= 0.02)
    target("less time than cblearn", seconds < peer_seconds)
    with tempfile.TemporaryDirectory() as scratch:
        for dimensions, name in enumerate(("line", "plane"), 1):
            measure(simulated(Path(scratch) / name, dimensions), python, "TSTE", 2)
    ceiling = oddleaf.noise_ceiling(oddleaf.read_triplets(data / "triplets/things/repeats.csv"))
    print(f"\nNoise ceiling of things: {ceiling.majority:.1%}; lower, {ceiling.leave_one_out:.1%}")
    finish()


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
