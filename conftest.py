"""Tests run with bounds checking, since a kernel otherwise reads past an array's end silently."""

import os

os.environ.setdefault("NUMBA_BOUNDSCHECK", "1")
# The tests run in a process for each core, where the threads of linear algebra only get in the way.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
