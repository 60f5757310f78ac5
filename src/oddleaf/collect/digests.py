"""Files named by their content, so that a browser's cache never shows one for another."""

import hashlib
from functools import lru_cache
from pathlib import Path


def digest_of(path: Path) -> str:
    """The digest of what the file holds now, or "missing" if it cannot be read."""
    try:
        found = path.stat()
        return _digest_of_version(path, (found.st_size, found.st_mtime_ns, found.st_ctime_ns))
    except OSError:
        return "missing"


def content_of(path: Path, digest: str) -> bytes | None:
    """What the file holds, provided that it has this digest."""
    try:
        content = path.read_bytes()
    except OSError:
        return None
    return content if _digest(content) == digest else None


@lru_cache(maxsize=2**16)
def _digest_of_version(path: Path, _version: tuple[int, int, int]) -> str:
    return _digest(path.read_bytes())


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]
