"""Learn a tree from odd-one-out answers, and predict the answers nobody has given.

Names load on first use, so that importing the package, or asking for `--help`, stays quick.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from oddleaf.errors import Conflict, InputError, InputWarning

if TYPE_CHECKING:
    from oddleaf import audit, simulate
    from oddleaf.core.answers import Score
    from oddleaf.core.compare import Comparison, compare
    from oddleaf.core.edit import collapse, reroot
    from oddleaf.core.support import Support, support
    from oddleaf.core.tree import Tree
    from oddleaf.core.triplets import Triplets
    from oddleaf.formats.linkage import from_linkage
    from oddleaf.formats.trees import parse_trees, read_trees
    from oddleaf.formats.triplets import read_triplets, write_triplets
    from oddleaf.learn.build import build
    from oddleaf.learn.check import Citation, Verdict, check
    from oddleaf.learn.fit import FittedTree, fit

__version__ = "0.1.0"

__all__ = [
    "Citation",
    "Comparison",
    "Conflict",
    "FittedTree",
    "InputError",
    "InputWarning",
    "Score",
    "Support",
    "Tree",
    "Triplets",
    "Verdict",
    "audit",
    "build",
    "check",
    "collapse",
    "compare",
    "fit",
    "from_linkage",
    "parse_trees",
    "read_trees",
    "read_triplets",
    "reroot",
    "simulate",
    "support",
    "write_triplets",
]

_HOMES = {
    "Citation": "learn.check",
    "Comparison": "core.compare",
    "FittedTree": "learn.fit",
    "Score": "core.answers",
    "Support": "core.support",
    "Tree": "core.tree",
    "Triplets": "core.triplets",
    "Verdict": "learn.check",
    "build": "learn.build",
    "check": "learn.check",
    "collapse": "core.edit",
    "compare": "core.compare",
    "fit": "learn.fit",
    "from_linkage": "formats.linkage",
    "parse_trees": "formats.trees",
    "read_trees": "formats.trees",
    "read_triplets": "formats.triplets",
    "reroot": "core.edit",
    "support": "core.support",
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
