"""The decorators that turn a function into a kernel: machine code that runs without the GIL.

Numba compiles a kernel at its first call, and later processes load the result from a disk cache.
A kernel may call only the kernels of its own file and of `kernels/`, because an edit to any other
file does not renew its cache.
"""

import inspect
import logging
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import update_wrapper
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.extending import overload

from oddleaf.kernels.cache import CacheEntry

Function = TypeVar("Function", bound=Callable[..., Any])

_OPENING = threading.Lock()  # Threads must share a dispatcher, or each would compile the kernel.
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
        self._dispatcher: Any = None
        self._was_cached = False
        self._entry = CacheEntry(Path(inspect.getfile(function)), function.__name__)
        function.__qualname__ = self._entry.name

    def __reduce__(self) -> str:
        """Pickle by name, as a function does."""
        return self.py_func.__name__

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        if self._dispatcher is None:
            with _OPENING:
                self._dispatcher = self._dispatcher or self._open()
        dispatcher = self._dispatcher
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

    def _open(self) -> Any:
        """Return Numba's dispatcher for the kernel, with a verified cache or else with none."""
        try:
            dispatcher = numba.njit(cache=True, **self._options)(self.py_func)
            self._was_cached = self._entry.verify(Path(dispatcher.stats.cache_path))
            if not self._was_cached:
                _LOG.info(_COMPILING)
            return dispatcher
        except (OSError, RuntimeError):  # Numba raises the latter if it can write to no folder.
            _LOG.info(_NO_CACHE)
            return numba.njit(**self._options)(self.py_func)
