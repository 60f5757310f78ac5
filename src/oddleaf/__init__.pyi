"""The public names. Type checkers read them here, and so does `__init__.py`."""

from . import audit as audit
from . import estimators as estimators
from . import simulate as simulate
from . import theory as theory
from .core.compare import Comparison as Comparison
from .core.compare import compare as compare
from .core.edit import collapse as collapse
from .core.edit import reroot as reroot
from .core.fitted import FittedTree as FittedTree
from .core.forest import Forest as Forest
from .core.linkage import from_linkage as from_linkage
from .core.posterior import Posterior as Posterior
from .core.scoring import Score as Score
from .core.sources.support import Support as Support
from .core.sources.support import support as support
from .core.tree import Tree as Tree
from .core.triplets import Triplets as Triplets
from .errors import Conflict as Conflict
from .errors import InputError as InputError
from .errors import InputWarning as InputWarning
from .formats.answers.answer_files import read_triplets as read_triplets
from .formats.answers.answer_files import write_triplets as write_triplets
from .formats.lists.tips import read_tip_table as read_tip_table
from .formats.models.model_file import read_model as read_model
from .formats.models.model_file import write_model as write_model
from .formats.trees.edge_list import read_hierarchy as read_hierarchy
from .formats.trees.tree_files import parse_trees as parse_trees
from .formats.trees.tree_files import read_trees as read_trees
from .learn.active.ask import ask as ask
from .learn.active.propose import propose as propose
from .learn.build import build as build
from .learn.check import Citation as Citation
from .learn.check import Verdict as Verdict
from .learn.check import check as check
from .learn.cross_validation import CrossValidation as CrossValidation
from .learn.cross_validation import cross_validate as cross_validate
from .learn.data.folds import Ceiling as Ceiling
from .learn.data.folds import answer_folds as answer_folds
from .learn.data.folds import noise_ceiling as noise_ceiling
from .learn.fit import fit as fit
from .learn.search.add_items import add_items as add_items
from .online import OnlineLearner as OnlineLearner

__version__: str
