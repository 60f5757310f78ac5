"""Classifiers whose examples are tips of a phylogeny: what a split guarantees, and good splits."""

from typing import TYPE_CHECKING

from oddleaf.audit.auditing import audit_split
from oddleaf.audit.configuration import Configuration
from oddleaf.audit.folds import make_folds
from oddleaf.audit.hypotheses import Rules
from oddleaf.audit.result import Audit
from oddleaf.audit.selection import Selection, select
from oddleaf.audit.witness import Witness

__all__ = [
    "Audit",
    "Configuration",
    "Rules",
    "Selection",
    "TreeKFold",
    "Witness",
    "audit_split",
    "make_folds",
    "select",
]

if TYPE_CHECKING:
    from oddleaf.audit.splitters import TreeKFold
else:

    def __getattr__(name: str) -> object:
        """scikit-learn is slow to load, so the splitter waits until it is asked for."""
        if name != "TreeKFold":
            raise AttributeError(f"module 'oddleaf.audit' has no attribute {name!r}")
        from oddleaf.audit.splitters import TreeKFold

        return TreeKFold
