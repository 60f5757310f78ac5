"""Independent tasks on threads or on a cluster, with progress and a prompt stop."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, CancelledError, ThreadPoolExecutor, wait
from functools import partial
from typing import TypeVar

from oddleaf.errors import InputError
from oddleaf.parallel import joblib_backend

Result = TypeVar("Result")
Progress = Callable[[float], None]


class Meter:
    """A task's link to its caller: set `done` from 0 to 1, and call `check` often."""

    def __init__(
        self, stop: threading.Event, told: Progress | None = None, threads: int = 1
    ) -> None:
        self._done, self._stop, self._told, self._threads = 0.0, stop, told, threads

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

    def workers(self) -> "Workers":
        """Workers for the task's own parts, on its share of the threads."""
        return Workers(self._threads, self.report)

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
        return _in_order(self.within(*span)._on_threads(tasks))

    def spread(
        self, tasks: Sequence[Callable[[Meter], Result]], span: tuple[float, float] = (0.0, 1.0)
    ) -> list[Result]:
        """The same for tasks that may run elsewhere, as in `as_finished`."""
        return _in_order(self.within(*span).as_finished(tasks))

    def as_finished(
        self, tasks: Sequence[Callable[[Meter], Result]]
    ) -> Iterator[tuple[int, Result]]:
        """Each task's number and result, from joblib's backend if one is chosen.

        A task must pickle, and change nothing that is used after it, such as a shared generator.
        """
        if not joblib_backend.is_chosen():
            yield from self._on_threads(tasks)
            return
        for done, result in enumerate(
            joblib_backend.results(partial(_alone, task) for task in tasks), 1
        ):
            yield result
            self.report(done / len(tasks))

    def _on_threads(
        self, tasks: Sequence[Callable[[Meter], Result]]
    ) -> Iterator[tuple[int, Result]]:
        stop, pool = threading.Event(), ThreadPoolExecutor(self.threads)
        meters = [Meter(stop, threads=-(-self.threads // len(tasks))) for _ in tasks]
        try:
            pending = {
                pool.submit(task, meters[number]): number for number, task in enumerate(tasks)
            }
            while pending:
                for future in wait(pending, 0.1, FIRST_EXCEPTION).done:
                    number = pending.pop(future)
                    yield number, future.result()
                    meters[number].done = 1.0
                self.report(sum(meter.done for meter in meters) / len(meters))
        finally:
            stop.set()
            pool.shutdown(cancel_futures=True)


def _alone(task: Callable[[Meter], Result]) -> Result:
    return task(Meter(threading.Event()))


def _in_order(finished: Iterator[tuple[int, Result]]) -> list[Result]:
    return [result for _, result in sorted(finished, key=lambda pair: pair[0])]


def _cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
