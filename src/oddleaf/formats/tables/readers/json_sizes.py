"""Measuring the records of a JSON text before they are decoded, which takes many times the room."""

import numpy as np

from oddleaf.errors import Location
from oddleaf.formats.files.limits import ROW_BYTES
from oddleaf.kernels.arrays import Bytes
from oddleaf.kernels.jit import lean_kernel

_QUOTE, _BACKSLASH, _NEWLINE, _LIST, _END_LIST, _OBJECT, _END_OBJECT = b'"\\\n[]{}'
_HASH, _SLASH = b"#/"


def require_short_records(data: bytes, start: int, file: str) -> None:
    """Refuse a record that is too long, among those from an offset on."""
    most = ROW_BYTES.most
    if (
        len(data) > most
        and (found := _long_record(np.frombuffer(data, np.uint8), start, most)) >= 0
    ):
        ROW_BYTES.require(most + 1, Location(file, data.count(b"\n", 0, found) + 1))


@lean_kernel
def _long_record(data: Bytes, start: int, most: int) -> int:
    """Where the first record of more than `most` bytes starts, or -1."""
    depth, in_text, escaped, in_comment = 0, False, False, False
    for at in range(start, len(data)):
        byte = data[at]
        if depth <= 0:
            depth, start = 0, at
            in_comment = (in_comment or byte == _HASH or byte == _SLASH) and byte != _NEWLINE
        if in_text:
            in_text, escaped = escaped or byte != _QUOTE, not escaped and byte == _BACKSLASH
        elif not in_comment:
            in_text = byte == _QUOTE and depth > 0
            depth += (byte == _LIST or byte == _OBJECT) - (byte == _END_LIST or byte == _END_OBJECT)
        if at - start >= most:
            return start
    return -1
