"""Times Kover's set covering machine. It runs in Kover's own Python 2, for `validate.py`.

Usage: kover_rule.py MATRIX.npy LABELS.npy SIZE. It prints CPU seconds and the train errors.
"""

import os
import sys

import h5py
import numpy as np
from kover.learning.common.rules import KmerRuleClassifications, LazyKmerRuleList
from kover.learning.learners.scm import SetCoveringMachine
from kover.utils import _pack_binary_bytes_to_ints

matrix, labels, size = np.load(sys.argv[1]), np.load(sys.argv[2]), int(sys.argv[3])
# Kover reads its bits from HDF5. Here they are in memory and uncompressed, which is its best case.
store = h5py.File("kover.h5", "w", driver="core", backing_store=False)
bits = _pack_binary_bytes_to_ints(matrix, 64)
stored = store.create_dataset("bits", data=bits, chunks=(1, bits.shape[1]))
numbers = np.arange(matrix.shape[1])
rules = LazyKmerRuleList(numbers.astype(str), numbers)
classifications = KmerRuleClassifications(stored, len(labels))
start, repeats = sum(os.times()[:2]), 50
for _ in range(repeats):
    machine = SetCoveringMachine("disjunction", 1.0, size)
    machine.fit(
        rules,
        classifications,
        np.flatnonzero(labels),
        np.flatnonzero(~labels),
        tiebreaker=lambda tied: tied,
    )
seconds = (sum(os.times()[:2]) - start) / repeats
errors = (machine.predict(matrix) != labels).sum()
sys.stdout.write(str(seconds) + " " + str(errors))
