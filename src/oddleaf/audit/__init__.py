"""Classifiers whose examples are tips of a phylogeny: what a split guarantees, and good splits."""

from typing import TYPE_CHECKING

from oddleaf.audit.folds.make import make_folds
from oddleaf.audit.folds.next_tips import Selection, select
from oddleaf.audit.guarantee.hypotheses import Rules
from oddleaf.audit.paper.configuration import Configuration
from oddleaf.audit.paper.witness import Witness
from oddleaf.audit.result import Audit
from oddleaf.audit.split_audit import audit_split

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
    from oddleaf.audit.folds.kfold import TreeKFold
else:

    def __getattr__(name: str) -> object:
        """scikit-learn is slow to load, so the splitter waits until it is asked for."""
        if name != "TreeKFold":
            raise AttributeError(f"module 'oddleaf.audit' has no attribute {name!r}")
        from oddleaf.audit.folds.kfold import TreeKFold

        return TreeKFold
