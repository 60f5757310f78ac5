"""Tasks in other processes, through whichever backend the caller has chosen for joblib."""

import pickle
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, TypeVar

Result = TypeVar("Result")


def is_chosen() -> bool:
    """Whether `joblib.parallel_config` names a backend other than this process's own threads."""
    if "joblib" not in sys.modules:  # then nobody has chosen one, and its import is spared
        return False
    from joblib.parallel import SequentialBackend, ThreadingBackend

    return type(_backend()) not in (SequentialBackend, ThreadingBackend)


def _backend() -> Any:
    from joblib.parallel import get_active_backend

    return get_active_backend(prefer="threads")[0]


def results(tasks: Iterable[Callable[[], Result]]) -> Iterator[tuple[int, Result]]:
    """Each task's number and result, as they finish.

    A task travels as bytes. So a second try, after its worker died, finds its random generator
    unused; Dask leaves none of its data on one worker alone; and its arrays arrive writable.
    """
    from joblib import Parallel, delayed
    from joblib.parallel import get_active_backend

    jobs = (
        delayed(partial(_run, number, pickle.dumps(task, 4)))() for number, task in enumerate(tasks)
    )
    n_jobs = get_active_backend()[1]
    streamed = "generator_unordered" if _backend().supports_return_generator else "list"
    warnings.filterwarnings("ignore", "Sending large graph", module="distributed")
    for number, result in Parallel(n_jobs or -1, batch_size=1, return_as=streamed)(jobs):
        yield number, pickle.loads(result)


def _run(number: int, task: bytes) -> tuple[int, bytes]:
    from joblib import parallel_config

    with parallel_config("sequential"):  # a task's own parts stay with it
        return number, pickle.dumps(pickle.loads(task)(), 4)
