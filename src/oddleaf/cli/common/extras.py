"""The optional parts: whether one is installed, and the Dask cluster."""

import logging
import re
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from oddleaf import __version__
from oddleaf.errors import InputError, quoted

_PACKAGES = {"collect": ("starlette", "uvicorn"), "dask": ("dask", "distributed")}
_PATIENCE = 10  # seconds for the scheduler to answer, and again for a first worker


def require_extra(extra: str, needed_by: str) -> None:
    """Refuse to go on without an extra's packages."""
    packages = _PACKAGES[extra]
    if not all(map(find_spec, packages)):
        raise InputError(
            f'{needed_by} needs the extra "{extra}": run pip install ".[{extra}]" in a copy of '
            f"oddleaf's source, or pip install {' '.join(packages)}"
        )


@contextmanager
def cluster(scheduler: str | None) -> Iterator[None]:
    """Send the work inside to a Dask scheduler, named by its address or its scheduler file."""
    if scheduler is None:
        yield
        return
    require_extra("dask", "--scheduler")
    from distributed import Client, KilledWorker
    from distributed.comm import CommClosedError
    from joblib import parallel_config

    for logger in ("distributed", "distributed.client"):  # they repeat errors, with tracebacks
        logging.getLogger(logger).handlers = [logging.NullHandler()]
    is_file = Path(scheduler).is_file()
    if not is_file and not re.search(r":\d+$", scheduler):
        cause = f"--scheduler {quoted(scheduler)} is no file, and no address with a port"
        raise InputError(f"{cause}; write it as tcp://HOST:8786")
    try:
        place = {"scheduler_file" if is_file else "address": scheduler}
        client = Client(timeout=_PATIENCE, **place)
    except (OSError, ValueError, LookupError):
        cause = f"no Dask scheduler answers at {quoted(scheduler)}"
        raise InputError(f"{cause}; start one with `dask scheduler`, or correct this") from None
    try:
        with client:
            _require_workers(client)
            with parallel_config("dask", client=client):
                yield
    except KilledWorker:
        raise InputError("one task ended several Dask workers; give them more memory") from None
    except (CommClosedError, CancelledError):
        raise InputError("the Dask scheduler is gone; start it again, and then this") from None


def _require_workers(client: Any) -> None:
    try:
        client.wait_for_workers(1, timeout=_PATIENCE)
    except TimeoutError:
        raise InputError("the scheduler has no worker; add one with `dask worker`") from None

    def version() -> str:  # local, so that it travels whole to a machine that lacks oddleaf
        return import_module("oddleaf").__version__ if find_spec("oddleaf") else "none"

    found = {**client.run(version), "the scheduler": client.run_on_scheduler(version)}
    for place, other in found.items():
        if other != __version__:
            cause = f"the version of oddleaf at {place} is {other}"
            raise InputError(f"{cause}; install {__version__} there too")
