"""The decorators that turn a function into a kernel: machine code that runs without the GIL.

Numba compiles a kernel at its first call, and later processes load the result from a disk cache.
A kernel may call only the kernels of its own file and of `kernels/`, because an edit to any other
file does not renew its cache.
"""

import inspect
import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from functools import update_wrapper
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.extending import overload

from oddleaf.kernels.cache import CacheEntry

Function = TypeVar("Function", bound=Callable[..., Any])

_OPENING = threading.Lock()  # Threads must share a dispatcher, or each would compile the kernel.
_INTERPRETING = ContextVar("interpreting", default=False)
PATIENCE = 0.0 if numba.config.BOUNDSCHECK else 0.15
"""The seconds for which a process may interpret one kernel. Checking bounds needs machine code."""
_LOG = logging.getLogger("oddleaf.kernels")
_COMPILING = "compiling for this machine; later runs load the result and start at once"
_NO_CACHE = "compiling; to do that only once, set NUMBA_CACHE_DIR to a folder you can write"


def kernel(function: Function) -> Function:
    """Make a kernel that may allocate arrays and return them."""
    return _make_kernel(function, _nrt=True)


def lean_kernel(function: Function) -> Function:
    """Make a kernel that allocates nothing, and so need not count references to its arrays.

    Counting is atomic, so it would dominate a short call, above all on arrays that threads share.
    """
    return _make_kernel(function, _nrt=False)


def numeric_kernel(function: Function) -> Function:
    """Make a lean kernel whose sums may be reordered to use the processor's vector instructions."""
    return _make_kernel(function, _nrt=False, fastmath={"reassoc", "contract", "nsz"})


def interpreted_up_to(**most: int) -> Callable[[Function], Function]:
    """Let a kernel run as plain Python while the named array has at most so many entries.

    On a small input that is far quicker than compiling it, which still happens once those runs have
    taken a while. The result must be the same, although in Python, NumPy's scalars keep their type
    in arithmetic.
    """
    [(name, entries)] = most.items()

    def marked(made: Function) -> Function:
        if isinstance(made, _Kernel):
            made.small = list(inspect.signature(made.py_func).parameters).index(name), entries
        return made

    return marked


def _entries(value: Any) -> int:
    return sum(map(_entries, value)) if isinstance(value, tuple) else int(np.size(value))


def _plain(value: Any) -> Any:
    """NumPy's scalars as Python's, which is how machine code returns them."""
    if isinstance(value, tuple):
        return tuple(map(_plain, value))
    return value.item() if isinstance(value, np.generic) else value


def _make_kernel(function: Function, **options: Any) -> Function:
    if numba.config.DISABLE_JIT:
        return function
    options |= {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    made = _Kernel(function, options)
    # Other kernels call a version without the code that unpacks Python's arguments, which takes
    # longer to compile than a short kernel does. It is cached as a part of its callers.
    overload(made, jit_options=options, strict=False)(lambda *_, **__: function)
    return cast(Function, made)


class _Kernel:
    """A kernel as Python calls it. It does not touch the cache before its first call."""

    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        update_wrapper(self, function)
        self.py_func, self._options = function, options
        self.signatures: list[Any] = []
        """The types of arguments for which this process has machine code."""
        self.small: tuple[int, int] | None = None
        """The position of an argument, and the most entries at which it may be interpreted."""
        self._interpreted = 0.0
        self._dispatcher: Any = None
        self._was_cached = False
        self._entry = CacheEntry(Path(inspect.getfile(function)), function.__name__)
        function.__qualname__ = self._entry.name

    def __reduce__(self) -> str:
        """Pickle by name, as a function does."""
        return self.py_func.__name__

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        if _INTERPRETING.get():
            return self.py_func(*arguments, **keywords)
        if self._dispatcher is None:
            with _OPENING:
                self._dispatcher = self._dispatcher or self._open()
        dispatcher = self._dispatcher
        if not (dispatcher.overloads or self._was_cached):
            small = self.small and _entries(arguments[self.small[0]]) <= self.small[1]
            if small and self._interpreted < PATIENCE:
                return self.interpret(*arguments, **keywords)
            _LOG.info(_COMPILING if dispatcher.stats.cache_path else _NO_CACHE)
        try:
            result = dispatcher(*arguments, **keywords)
        except OSError:
            # Numba compiled the kernel but could not save it, as on a full disk. The kernel has
            # not run yet, and the second call finds its code in memory.
            self.signatures = dispatcher.signatures
            with suppress(OSError):
                self._entry.discard(Path(dispatcher.stats.cache_path))
            return dispatcher(*arguments, **keywords)
        if len(dispatcher.overloads) > len(self.signatures):
            self.signatures = dispatcher.signatures
            if dispatcher.stats.cache_path and dispatcher.stats.cache_misses:
                if self._was_cached:  # The cache held code only for other types or processors.
                    _LOG.info(_COMPILING)
                with suppress(OSError):
                    self._entry.seal(Path(dispatcher.stats.cache_path))
        return result

    def interpret(self, *arguments: Any, **keywords: Any) -> Any:
        """Run it as plain Python, and with it the kernels that it calls."""
        start, outside = time.thread_time(), _INTERPRETING.set(True)
        try:
            with np.errstate(all="ignore"):  # as in machine code
                return _plain(self.py_func(*arguments, **keywords))
        finally:
            _INTERPRETING.reset(outside)
            self._interpreted += time.thread_time() - start

    def _open(self) -> Any:
        """Return Numba's dispatcher for the kernel, with a verified cache or else with none."""
        try:
            dispatcher = numba.njit(cache=True, **self._options)(self.py_func)
            self._was_cached = self._entry.verify(Path(dispatcher.stats.cache_path))
            return dispatcher
        except (OSError, RuntimeError):  # Numba raises the latter if it can write to no folder.
            return numba.njit(**self._options)(self.py_func)
