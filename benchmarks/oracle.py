"""A simulated participant, for the benchmarks and the tests of chosen questions."""

import numpy as np


class Oracle:
    """Answers as a tree does, wrongly with chance `noise`, and counts the questions."""

    def __init__(self, tree, noise=0.0, seed=0):
        self.tree, self.noise, self.rng, self.asked = tree, noise, np.random.default_rng(seed), 0

    def __call__(self, *three):
        self.asked += 1
        odd = self.tree.predict([three])[0]
        wrong = [item for item in three if item != odd]
        return wrong[self.rng.integers(2)] if self.rng.random() < self.noise else odd
