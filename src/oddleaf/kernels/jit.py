"""The decorators that compile kernels, with a disk cache that cannot go stale."""

import hashlib
import logging
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import numba
from numba import types
from numba.core.caching import FunctionCache, NullCache
from numba.core.registry import CPUDispatcher
from numba.core.runtime import rtsys

Function = TypeVar("Function", bound=Callable[..., Any])

_SOURCES = sorted(Path(__file__).parent.glob("*.py"))
_DIGEST = hashlib.sha256(b"".join(path.read_bytes() for path in _SOURCES)).hexdigest()
_LOG = logging.getLogger("oddleaf.kernels")


class _Cache(FunctionCache):  # type: ignore[misc]
    """Numba watches only a kernel's own file, though callees from here are compiled into it."""

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        return (*super()._index_key(signature, codegen), _DIGEST, numba.config.BOUNDSCHECK)

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Numba would first import all that its compiler needs, which takes longer than a small fit.
        rtsys.initialize(context)
        with suppress(OSError):
            if (compiled := self._load_overload(signature, context)) is not None:
                return compiled
        _LOG.info("compiling for this machine; later runs load the result and start at once")
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):  # a full disk costs only the cache
            super().save_overload(signature, compiled)


class _NoCache(NullCache):  # type: ignore[misc]
    def load_overload(self, signature: Any, context: Any) -> None:
        _LOG.info("compiling; to do that only once, set NUMBA_CACHE_DIR to a folder you can write")


class _Callee(CPUDispatcher):  # type: ignore[misc]
    """A kernel as other kernels call it."""

    def get_call_template(self, arguments: Any, keywords: Any) -> Any:
        """Else each constant and each width of integer would compile a version of its own."""
        plain = map(types.unliteral, arguments)
        widened = [types.int64 if given in types.signed_domain else given for given in plain]
        return super().get_call_template(widened, keywords)


class _Kernel(CPUDispatcher):  # type: ignore[misc]
    """A kernel as Python calls it. Other kernels get a version without the code that unpacks
    Python's arguments, which takes longer to compile than a short kernel does."""

    @cached_property
    def _callee(self) -> _Callee:
        return _Callee(self.py_func, {}, self.targetoptions | {"no_cpython_wrapper": True})

    @property
    def _numba_type_(self) -> Any:
        return types.Dispatcher(self._callee)


def _compile(function: Function, **options: Any) -> Function:
    if numba.config.DISABLE_JIT:
        return function
    options |= {"nopython": True, "nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    dispatcher = _Kernel(function, {}, options)
    try:
        dispatcher._cache = _Cache(function)
    except RuntimeError:  # no cache folder is writable
        dispatcher._cache = _NoCache()
    return dispatcher


def kernel(function: Function) -> Function:
    """Compile on first call. A kernel may call only kernels of its own file and of `kernels/`."""
    return _compile(function, _nrt=True)


def lean_kernel(function: Function) -> Function:
    """A kernel that allocates nothing, compiled without reference counting.

    Counting is atomic, so it would dominate a short call, above all on arrays that threads share.
    """
    return _compile(function, _nrt=False)


def numeric_kernel(function: Function) -> Function:
    """A lean kernel whose sums may be regrouped, so that they use the processor's vectors."""
    return _compile(function, _nrt=False, fastmath={"reassoc", "contract", "nsz"})
