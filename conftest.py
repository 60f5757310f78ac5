"""Tests run with bounds checking, since a kernel otherwise reads past an array's end silently."""

import os

os.environ.setdefault("NUMBA_BOUNDSCHECK", "1")
