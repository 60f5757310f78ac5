"""Whether each tip of an audit is for training, matched or unmatched, and its colour."""

import numpy as np

from oddleaf.audit import Audit
from oddleaf.kernels.arrays import Ints

STATES = {"train": "#b8bec6", "test, matched": "#0072b2", "test, unmatched": "#e69f00"}
"""A tip's states, with colours that colour-blind readers can tell apart."""


def states(audit: Audit) -> Ints:
    """Each leaf's place in `STATES`."""
    detail = audit._detail
    return np.select([detail.fold < 0, detail.partner >= 0], [0, 1], 2)
