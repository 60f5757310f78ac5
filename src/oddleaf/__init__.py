"""Learn a tree from odd-one-out answers, and predict the answers nobody has given.

Names load on first use, so that importing the package, or asking for `--help`, stays quick.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from oddleaf.errors import Conflict, InputError, InputWarning

if TYPE_CHECKING:
    from oddleaf import audit, estimators, simulate, theory
    from oddleaf.core.answers import Score
    from oddleaf.core.compare import Comparison, compare
    from oddleaf.core.edit import collapse, reroot
    from oddleaf.core.fitted import FittedTree
    from oddleaf.core.forest import Forest
    from oddleaf.core.posterior import Posterior
    from oddleaf.core.support import Support, support
    from oddleaf.core.tree import Tree
    from oddleaf.core.triplets import Triplets
    from oddleaf.formats.hierarchy import read_hierarchy
    from oddleaf.formats.linkage import from_linkage
    from oddleaf.formats.model import read_model, write_model
    from oddleaf.formats.trees import parse_trees, read_trees
    from oddleaf.formats.triplets import read_triplets, write_triplets
    from oddleaf.learn.ask import ask
    from oddleaf.learn.build import build
    from oddleaf.learn.check import Citation, Verdict, check
    from oddleaf.learn.extend import add_items
    from oddleaf.learn.fit import fit
    from oddleaf.learn.holdout import Ceiling, answer_folds, noise_ceiling
    from oddleaf.learn.online import OnlineLearner
    from oddleaf.learn.propose import propose
    from oddleaf.learn.validate import CrossValidation, cross_validate

__version__ = "0.1.0"

__all__ = [
    "Ceiling",
    "Citation",
    "Comparison",
    "Conflict",
    "CrossValidation",
    "FittedTree",
    "Forest",
    "InputError",
    "InputWarning",
    "OnlineLearner",
    "Posterior",
    "Score",
    "Support",
    "Tree",
    "Triplets",
    "Verdict",
    "add_items",
    "answer_folds",
    "ask",
    "audit",
    "build",
    "check",
    "collapse",
    "compare",
    "cross_validate",
    "estimators",
    "fit",
    "from_linkage",
    "noise_ceiling",
    "parse_trees",
    "propose",
    "read_hierarchy",
    "read_model",
    "read_trees",
    "read_triplets",
    "reroot",
    "simulate",
    "support",
    "theory",
    "write_model",
    "write_triplets",
]

_HOMES = {
    "Ceiling": "learn.holdout",
    "Citation": "learn.check",
    "Comparison": "core.compare",
    "CrossValidation": "learn.validate",
    "FittedTree": "core.fitted",
    "Forest": "core.forest",
    "OnlineLearner": "learn.online",
    "Posterior": "core.posterior",
    "Score": "core.answers",
    "Support": "core.support",
    "Tree": "core.tree",
    "Triplets": "core.triplets",
    "Verdict": "learn.check",
    "add_items": "learn.extend",
    "answer_folds": "learn.holdout",
    "ask": "learn.ask",
    "build": "learn.build",
    "check": "learn.check",
    "collapse": "core.edit",
    "compare": "core.compare",
    "cross_validate": "learn.validate",
    "fit": "learn.fit",
    "from_linkage": "formats.linkage",
    "noise_ceiling": "learn.holdout",
    "parse_trees": "formats.trees",
    "propose": "learn.propose",
    "read_hierarchy": "formats.hierarchy",
    "read_model": "formats.model",
    "read_trees": "formats.trees",
    "read_triplets": "formats.triplets",
    "reroot": "core.edit",
    "support": "core.support",
    "write_model": "formats.model",
    "write_triplets": "formats.triplets",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'oddleaf' has no attribute {name!r}")
        if name in _HOMES:
            return getattr(import_module(f"oddleaf.{_HOMES[name]}"), name)
        return import_module(f"oddleaf.{name}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
