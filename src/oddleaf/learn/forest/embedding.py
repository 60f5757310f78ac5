"""A smooth estimate of the items' distances, which the forest's trees are boosted towards.

Residuals of single answers are too sparse to shape a tree by. So items are taken as points, and the
closest pair of a question wins by a softmax of distances, or by a slip. Langevin dynamics samples
the points; the prior's variance along each axis is fitted as it runs, so there is no dimension to
choose. A mean of Euclidean distances is a sum of cuts, which suits a sum of trees.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import cycle
from typing import NamedTuple

import numpy as np

from oddleaf.core.triplets import Triplets
from oddleaf.kernels.arrays import Floats, Ints, Singles
from oddleaf.kernels.jit import numeric_kernel
from oddleaf.parallel.workers import Workers

_AXES = 24
_STEP, _FRICTION, _HEAT = 0.5, 0.15, 0.9
_SOFTENING = 0.1  # added to a squared distance, so that its root is smooth
_WIDEST = 100.0  # the points' spread; consistent answers would drive it up without end
_BATCH_ROWS, _BATCH_PER_ITEM = 30_000, 10
_SAMPLES = 24


class Batch(NamedTuple):
    """Rows, the close pair first, and how many answers each stands for."""

    rows: Ints
    counts: Singles


def batches_of(triplets: Triplets, rng: np.random.Generator) -> list[Batch]:
    """The answers, weighted by count, in random order. A fan is a third of a vote for each pair."""
    rows, fans = triplets.rows, triplets.fans
    counts = triplets.weights / np.where(fans, 3, 1)
    rows = np.concatenate([rows, rows[fans][:, [1, 2, 0]], rows[fans][:, [2, 0, 1]]])
    counts = np.concatenate([counts, counts[fans], counts[fans]])
    number = 1 + len(rows) // max(_BATCH_ROWS, _BATCH_PER_ITEM * len(triplets.names))
    parts = np.array_split(rng.permutation(len(rows)), number)
    return [
        Batch(np.ascontiguousarray(rows[part]), counts[part].astype(np.float32)) for part in parts
    ]


@dataclass
class PointChain:
    """The state of one chain."""

    points: Singles
    velocity: Singles
    information: Floats
    """For each item, its answers' mean squared gradient; its steps are scaled by that."""
    precision: Singles
    slips: float
    """The share of answers that are given at random."""
    anchored: bool

    @staticmethod
    def start(
        batches: list[Batch], n_items: int, anchored: bool, rng: np.random.Generator
    ) -> "PointChain":
        """Points in a small cloud."""
        points = 0.1 * rng.standard_normal((n_items, _AXES), np.float32)
        answers = sum(np.bincount(b.rows.ravel(), b.counts.repeat(3), n_items) for b in batches)
        information = 0.3 * np.asarray(answers, np.float64)
        return PointChain(
            points, 0 * points, information, np.ones(_AXES, np.float32), 0.05, anchored
        )

    def samples(
        self,
        batches: list[Batch],
        settling: int,
        steps: int,
        rng: np.random.Generator,
        workers: Workers,
    ) -> Iterator[Singles]:
        """Settle, warming up from a cold start; then yield the points now and then."""
        for step, batch in zip(range(-settling, steps), cycle(batches), strict=False):
            workers.check()
            workers.report((step + settling + 1) / (settling + steps))
            warmth = min(1.0, 1.3 * (step + settling) / settling) if settling else 1.0
            self._step(batch, len(batches), _HEAT * warmth, rng, adapt=warmth > 0.3)
            if step % 10 == 0 and warmth > 0.3:
                self._fit_prior()
            if step >= 0 and (step + 1) % (steps // _SAMPLES) == 0:
                yield self.points

    def _step(
        self, batch: Batch, scale: int, heat: float, rng: np.random.Generator, adapt: bool
    ) -> None:
        pull, information = np.zeros_like(self.points), np.zeros(len(self.points))
        slips, stretch = _gradient(
            self.points, *batch, self.anchored, self.slips, pull, information
        )
        self.information += 0.05 * (scale * information - self.information)
        if adapt:
            self.slips = float(np.clip(2 * slips - self.slips, 1e-4, 0.8))
            growth = 0.02 * (self.precision.min() > _WIDEST**-2)
            self.points *= np.float32(np.exp(np.clip(0.3 * stretch, -0.02, growth)))
        step = _STEP / (self.information.astype(np.float32)[:, None] + self.precision)
        self.velocity *= 1 - _FRICTION
        self.velocity += step * (scale * pull - self.precision * self.points)
        self.velocity += np.sqrt(2 * _FRICTION * heat * step) * rng.standard_normal(
            step.shape, np.float32
        )
        self.points = self.points + self.velocity

    def _fit_prior(self) -> None:
        """Turn to the principal axes, and take the variance along each as the prior's."""
        centred = self.points - self.points.mean(axis=0)
        variance, axes = np.linalg.eigh(centred.T @ centred / len(centred))
        self.points, self.velocity = centred @ axes, self.velocity @ axes
        # Among a few items, an axis would shrink away by chance.
        self.precision = 1 / (variance.clip(min=0) + np.float32(1e-3 + 2 / len(centred) ** 2))


def distances(some: Singles, others: Singles) -> Singles:
    """The matrix of softened distances between two sets of points."""
    squares = some @ (-2 * others.T)
    squares += (some**2).sum(axis=1)[:, None] + np.float32(_SOFTENING)
    squares += (others**2).sum(axis=1)
    return np.sqrt(squares.clip(min=_SOFTENING, out=squares), out=squares)


def opposite_distances(points: Singles, rows: Ints) -> Singles:
    """For each position of each row, the softened distance of the other two items."""
    sides = points[rows[:, [1, 2, 0]]] - points[rows[:, [2, 0, 1]]]
    return np.sqrt((sides**2).sum(axis=2) + np.float32(_SOFTENING))


@numeric_kernel
def _gradient(
    points: Singles,
    rows: Ints,
    counts: Singles,
    anchored: bool,
    slips: float,
    pull: Singles,
    information: Floats,
) -> tuple[float, float]:
    """Add the log likelihood's gradient to `pull`, and its square to `information`.

    Returns the share of answers that look like slips, and a Newton step in the log of the scale.
    """
    one, most = np.float32(1), np.float32(30)
    careful, lucky = np.float32(1 - slips), np.float32(slips / (2 if anchored else 3))
    total = slipped = slope = curvature = 1e-12
    for row in range(len(rows)):
        a, b, c = np.uint32(rows[row, 0]), np.uint32(rows[row, 1]), np.uint32(rows[row, 2])
        ab = ac = bc = np.float32(_SOFTENING)
        for axis in range(_AXES):
            ab += (points[a, axis] - points[b, axis]) ** 2
            ac += (points[a, axis] - points[c, axis]) ** 2
            bc += (points[b, axis] - points[c, axis]) ** 2
        ab, ac, bc = np.sqrt(ab), np.sqrt(ac), np.sqrt(bc)
        odds_ac = np.exp(min(ab - ac, most))
        odds_bc = np.float32(0) if anchored else np.exp(min(ab - bc, most))
        right = one / (one + odds_ac + odds_bc)
        meant = careful * right / (careful * right + lucky)
        # How the log likelihood changes with each distance.
        by_ab, by_ac, by_bc = (
            meant * (right - one),
            meant * right * odds_ac,
            meant * right * odds_bc,
        )
        count, by_scale = counts[row], by_ab * ab + by_ac * ac + by_bc * bc
        total, slipped = total + count, slipped + count * (one - meant)
        slope, curvature = slope + count * by_scale, curvature + count * by_scale**2
        information[a] += count * (by_ab**2 + by_ac**2)
        information[b] += count * (by_ab**2 + by_bc**2)
        information[c] += count * (by_ac**2 + by_bc**2)
        by_ab, by_ac, by_bc = count * by_ab / ab, count * by_ac / ac, count * by_bc / bc
        for axis in range(_AXES):
            along_ab = by_ab * (points[a, axis] - points[b, axis])
            along_ac = by_ac * (points[a, axis] - points[c, axis])
            along_bc = by_bc * (points[b, axis] - points[c, axis])
            pull[a, axis] += along_ab + along_ac
            pull[b, axis] += along_bc - along_ab
            pull[c, axis] -= along_ac + along_bc
    return slipped / total, slope / curvature
