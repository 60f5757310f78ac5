"""Results kept one by one, so that an interrupted run goes on where it stopped."""

import hashlib
import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from oddleaf import __version__
from oddleaf.formats.output import writing

_VERSION = 1


class Trial(NamedTuple):
    """One run at one point of one curve."""

    figure: str
    series: str
    x: float
    run: int
    measure: Callable[[np.random.Generator], dict[str, float]]
    """Gives a value for each method."""
    data: str = ""
    """A digest of the file that it depends on."""


class Store:
    """A small JSON file for each finished trial. One that cannot be read is redone."""

    def __init__(self, folder: Path, seed: int) -> None:
        self._folder, self._seed = folder, seed
        self.reused = 0

    def result(self, trial: Trial) -> dict[str, float]:
        """The stored values, or else newly measured ones. The seed depends on the trial alone."""
        identity: list[Any] = [self._seed, *trial[:4], trial.data]
        digest = hashlib.sha256(json.dumps(identity).encode()).digest()
        path, header = self._folder / f"{digest[:10].hex()}.json", [_VERSION, __version__, identity]
        with suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
            stored = json.loads(path.read_text(encoding="utf-8"))
            if [stored["version"], stored["oddleaf"], stored["trial"]] == header:
                values = {method: float(value) for method, value in stored["values"].items()}
                self.reused += 1
                return values
        values = trial.measure(np.random.default_rng(list(digest)))
        record = dict(
            zip(("version", "oddleaf", "trial", "values"), [*header, values], strict=True)
        )
        with writing(path) as stream:
            stream.write(json.dumps(record).encode())
        return values


class Point(NamedTuple):
    """The runs at one point of a curve."""

    series: str
    method: str
    x: float
    runs: int
    mean: float
    low: float
    """The 10% quantile."""
    high: float
    """The 90% quantile."""


def summarised(trials: Sequence[Trial], results: Sequence[dict[str, float]]) -> list[Point]:
    """One point for each series, method and x."""
    values: dict[tuple[str, str, float], list[float]] = {}
    for trial, result in zip(trials, results, strict=True):
        for method, value in result.items():
            values.setdefault((trial.series, method, trial.x), []).append(value)
    return [
        Point(*key, len(runs), float(np.mean(runs)), *np.quantile(runs, [0.1, 0.9]).tolist())
        for key, runs in values.items()
    ]
