"""Reading a MODEL argument."""

from collections.abc import Mapping
from pathlib import Path

from oddleaf.core.fitted import with_names
from oddleaf.core.tree import Tree
from oddleaf.errors import note, some
from oddleaf.formats.models.model_file import read_model


def named_model(path: Path, named: Mapping[str, str] | None) -> Tree:
    """The model, under the names that --names gives if it was fitted on ids."""
    model = read_model(path)
    if not named or set(named.values()).issuperset(model.names):
        return model
    unnamed = [item for item in model.names if item not in named]
    if not unnamed:
        return with_names(model, named)
    if set(named.values()).isdisjoint(model.names):
        note(f"--names has no name for {some(unnamed)}, so the items keep their ids", model._where)
    return model
