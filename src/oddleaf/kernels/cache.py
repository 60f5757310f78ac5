"""Keeps Numba's disk cache from serving machine code that is stale or damaged.

Numba chooses the folder, writes the files and names them after the function. It watches only the
function's own source file, and it trusts whatever it reads. So we put a digest of all that the
machine code depends on into the function's name, and keep a checksum beside the files.
"""

import hashlib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import numba


def _digest(parts: Iterable[bytes]) -> str:
    return hashlib.sha256(b"".join(parts)).hexdigest()[:16]


# The shared kernels are compiled into their callers, so an edit to one concerns every kernel.
_SHARED = _digest(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))


class CacheEntry:
    """The files that hold one kernel's machine code, for its sources as they are now."""

    def __init__(self, source: Path, kernel_name: str) -> None:
        code = source.read_bytes() if source.is_file() else b""
        self._module = source.stem
        self._version = _digest([code, _SHARED.encode(), numba.__version__.encode()])
        checks = "checked" if numba.config.BOUNDSCHECK else "unchecked"
        self.name = f"{kernel_name}_{self._version}_{checks}"
        """The name under which Numba must compile the kernel."""

    def verify(self, folder: Path) -> bool:
        """Return whether the entry is as `seal` left it. If it is not, delete its files."""
        with suppress(FileNotFoundError):
            if self._checksum_file(folder).read_bytes() == self._checksum(folder):
                return True
        self.discard(folder)
        return False

    def discard(self, folder: Path) -> None:
        """Delete the files, so that Numba compiles the kernel again."""
        for path in self._files(folder):
            path.unlink(missing_ok=True)

    def seal(self, folder: Path) -> None:
        """Record the checksum of what Numba has written, and delete the module's older entries."""
        self._checksum_file(folder).write_bytes(self._checksum(folder))
        for path in folder.glob(f"{self._module}.*.nb*"):
            if self._version not in path.name:
                path.unlink(missing_ok=True)

    def _files(self, folder: Path) -> list[Path]:
        return sorted(folder.glob(f"{self._module}.{self.name}*.nb[ic]"))

    def _checksum(self, folder: Path) -> bytes:
        return _digest(path.read_bytes() for path in self._files(folder)).encode()

    def _checksum_file(self, folder: Path) -> Path:
        return folder / f"{self._module}.{self.name}.nbsum"
