"""The default fit's error on simulated answers, from the table of benchmarks/calibrate.py."""

import json
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np

from oddleaf.kernels.arrays import Floats
from oddleaf.theory.guarantees import separation

GUESSING = 2 / 3
"""The error of a tree that knows nothing."""

SHAPES = ("yule", "balanced", "ladder")
"""The shapes of the simulated trees: random ones, and the two extremes."""

_ERRORS = np.geomspace(0.999 * GUESSING, 1e-12, 600)
_FLOOR = 5e-4  # on a few items, a mean error under this is luck


@cache
def _table(shape: str) -> dict[str, Any]:
    return json.loads(files(__package__).joinpath("calibration.json").read_text())[shape]


def is_calibrated(items: int, noise: float, answers: float) -> bool:
    """Whether the table spans this case; outside, its nearest entry is scaled."""
    table = _table("yule")
    given = {"items": items, "noise": noise, "answers_per_item": answers / items}
    return all(table[axis][0] <= value <= table[axis][-1] for axis, value in given.items())


def answers_for(items: int, noise: float, error: float, shape: str = "yule") -> float:
    """The number of answers at which the mean error is as given."""
    return items * float(
        np.exp(np.interp(-np.log(error), -np.log(_ERRORS), _curve(items, noise, shape)))
    )


def error_after(items: int, noise: float, answers: float, shape: str = "yule") -> float:
    """The mean error after that many answers."""
    return float(
        np.exp(np.interp(np.log(answers / items), _curve(items, noise, shape), np.log(_ERRORS)))
    )


def _curve(items: int, noise: float, shape: str) -> Floats:
    """The log of the answers an item that each of `_ERRORS` needs."""
    table, curves = _table(shape), _curves(shape)
    place = np.log(table["items"]), [-np.log(separation(share, 2)) for share in table["noise"]]
    for known, wanted in zip(place, (np.log(items), -np.log(separation(noise, 2))), strict=True):
        weights = [np.interp(wanted, known, unit) for unit in np.eye(len(known))]
        curves = np.tensordot(weights, curves, 1)
    return curves + max(0.0, wanted - known[-1])


@cache
def _curves(shape: str) -> Floats:
    errors, log_answers = (
        np.array(_table(shape)["errors"]),
        np.log(_table(shape)["answers_per_item"]),
    )
    curves = np.empty((*errors.shape[:2], len(_ERRORS)))
    for cell in np.ndindex(errors.shape[:2]):
        falling = np.minimum.accumulate(errors[cell].clip(_FLOOR, 0.99 * GUESSING))
        last = int(falling.argmin())
        # Before the table the error starts from guessing, and past it, it falls as 1 / answers.
        x = np.log([GUESSING, *falling[: last + 1], falling[last] * 1e-12])
        y = [log_answers[0] - 3, *log_answers[: last + 1], log_answers[last] + np.log(1e12)]
        curves[cell] = np.interp(-np.log(_ERRORS), -x, y)
    return curves
