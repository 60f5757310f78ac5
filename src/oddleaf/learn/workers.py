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

    def __init__(self, stop: threading.Event) -> None:
        self.done = 0.0
        self._stop = stop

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
        self._threads = threads or _cores()
        self._progress = progress or (lambda done: None)

    def run(
        self, tasks: Sequence[Callable[[Meter], Result]], span: tuple[float, float] = (0.0, 1.0)
    ) -> list[Result]:
        """The tasks' results in order, while the reported progress crosses `span`."""
        stop = threading.Event()
        meters = [Meter(stop) for _ in tasks]
        with ThreadPoolExecutor(self._threads) as pool:
            try:
                futures = [pool.submit(*job) for job in zip(tasks, meters, strict=True)]
                pending = set(futures)
                while pending:
                    finished, pending = wait(pending, 0.1, FIRST_EXCEPTION)
                    for future in finished:
                        future.result()
                    done = sum(meter.done for meter in meters) / len(meters) if pending else 1.0
                    self._progress(span[0] + (span[1] - span[0]) * done)
            finally:
                stop.set()
        return [future.result() for future in futures]


def _cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
