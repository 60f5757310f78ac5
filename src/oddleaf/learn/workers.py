"""Independent tasks on threads, with progress and a prompt stop."""

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, CancelledError, ThreadPoolExecutor, wait
from typing import TypeVar

from oddleaf.errors import InputError

Result = TypeVar("Result")
Progress = Callable[[float], None]


class Meter:
    """A task's link to its caller: set `done` from 0 to 1, and call `check` often."""

    def __init__(self, stop: threading.Event, told: Progress | None = None) -> None:
        self._done, self._stop, self._told = 0.0, stop, told

    @property
    def done(self) -> float:
        return self._done

    @done.setter
    def done(self, share: float) -> None:
        self._done = share
        if self._told:
            self._told(share)

    def report(self, share: float) -> None:
        """Set `done`, and `check`."""
        self.done = share
        self.check()

    def part(self, low: float, high: float) -> "Meter":
        """A meter for a stretch of this one."""
        return Meter(self._stop, lambda share: self.report(low + (high - low) * share))

    def check(self) -> None:
        """End the task if its result is no longer wanted."""
        if self._stop.is_set():
            raise CancelledError


class Workers:
    """Runs tasks whose results do not depend on the number of threads."""

    def __init__(self, threads: int | None = None, progress: Progress | None = None) -> None:
        if threads is not None and threads < 1:
            raise InputError(f"the number of threads is at least 1, not {threads}")
        if progress is not None and not callable(progress):
            raise InputError("progress is a function that takes the share done, such as print")
        self.threads = threads or _cores()
        self.report = progress or (lambda done: None)

    def within(self, low: float, high: float) -> "Workers":
        """The same workers, for a stretch of the progress."""
        return Workers(self.threads, lambda share: self.report(low + (high - low) * share))

    def run(
        self, tasks: Sequence[Callable[[Meter], Result]], span: tuple[float, float] = (0.0, 1.0)
    ) -> list[Result]:
        """The tasks' results in order, while the reported progress crosses `span`."""
        stop = threading.Event()
        meters = [Meter(stop) for _ in tasks]
        with ThreadPoolExecutor(self.threads) as pool:
            try:
                futures = [pool.submit(*job) for job in zip(tasks, meters, strict=True)]
                pending = set(futures)
                while pending:
                    finished, pending = wait(pending, 0.1, FIRST_EXCEPTION)
                    for future in finished:
                        future.result()
                    done = sum(meter.done for meter in meters) / len(meters) if pending else 1.0
                    self.report(span[0] + (span[1] - span[0]) * done)
            finally:
                stop.set()
        return [future.result() for future in futures]


def _cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
