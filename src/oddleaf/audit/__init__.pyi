"""The public names. Type checkers read them here, and so does `__init__.py`."""

from .folds.kfold import TreeKFold as TreeKFold
from .folds.make import make_folds as make_folds
from .folds.next_tips import Selection as Selection
from .folds.next_tips import select as select
from .guarantee.hypotheses import Rules as Rules
from .paper.configuration import Configuration as Configuration
from .paper.witness import Witness as Witness
from .result import Audit as Audit
from .split_audit import audit_split as audit_split
from .validation.validate import validate as validate
from .validation.wording import Validation as Validation
