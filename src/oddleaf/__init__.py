"""Learn a tree from odd-one-out answers, and predict the answers nobody has given.

Names load on first use, so that importing the package, or asking for `--help`, stays quick.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from oddleaf.errors import Conflict, InputError, InputWarning

if TYPE_CHECKING:
    from oddleaf import audit, estimators, simulate, theory
    from oddleaf.core.compare import Comparison, compare
    from oddleaf.core.edit import collapse, reroot
    from oddleaf.core.fitted import FittedTree
    from oddleaf.core.forest import Forest
    from oddleaf.core.linkage import from_linkage
    from oddleaf.core.posterior import Posterior
    from oddleaf.core.scoring import Score
    from oddleaf.core.sources.support import Support, support
    from oddleaf.core.tree import Tree
    from oddleaf.core.triplets import Triplets
    from oddleaf.formats.answers.answer_files import read_triplets, write_triplets
    from oddleaf.formats.models.model_file import read_model, write_model
    from oddleaf.formats.trees.edge_list import read_hierarchy
    from oddleaf.formats.trees.tree_files import parse_trees, read_trees
    from oddleaf.learn.active.ask import ask
    from oddleaf.learn.active.propose import propose
    from oddleaf.learn.build import build
    from oddleaf.learn.check import Citation, Verdict, check
    from oddleaf.learn.cross_validation import CrossValidation, cross_validate
    from oddleaf.learn.data.folds import Ceiling, answer_folds, noise_ceiling
    from oddleaf.learn.fit import fit
    from oddleaf.learn.search.add_items import add_items
    from oddleaf.online import OnlineLearner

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
    "Ceiling": "learn.data.folds",
    "Citation": "learn.check",
    "Comparison": "core.compare",
    "CrossValidation": "learn.cross_validation",
    "FittedTree": "core.fitted",
    "Forest": "core.forest",
    "OnlineLearner": "online",
    "Posterior": "core.posterior",
    "Score": "core.scoring",
    "Support": "core.sources.support",
    "Tree": "core.tree",
    "Triplets": "core.triplets",
    "Verdict": "learn.check",
    "add_items": "learn.search.add_items",
    "answer_folds": "learn.data.folds",
    "ask": "learn.active.ask",
    "build": "learn.build",
    "check": "learn.check",
    "collapse": "core.edit",
    "compare": "core.compare",
    "cross_validate": "learn.cross_validation",
    "fit": "learn.fit",
    "from_linkage": "core.linkage",
    "noise_ceiling": "learn.data.folds",
    "parse_trees": "formats.trees.tree_files",
    "propose": "learn.active.propose",
    "read_hierarchy": "formats.trees.edge_list",
    "read_model": "formats.models.model_file",
    "read_trees": "formats.trees.tree_files",
    "read_triplets": "formats.answers.answer_files",
    "reroot": "core.edit",
    "support": "core.sources.support",
    "write_model": "formats.models.model_file",
    "write_triplets": "formats.answers.answer_files",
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
