"""The public interface as text. `python -m tests.interface` writes it."""

import dataclasses
import inspect
from functools import cached_property
from importlib import import_module
from pathlib import Path

from typer.main import get_command

from oddleaf.cli import app
from oddleaf.core.immutable import Immutable

MODULES = ("oddleaf", "oddleaf.audit", "oddleaf.estimators", "oddleaf.simulate", "oddleaf.theory")
# Attributes that the package shares within itself, and that no user doc shows.
INTERNAL = {"topology", "clade_labels", "rooted", "marked", "where", "files", "lines", "people"}
INTERNAL |= {"learned_from", "members", "levels", "item_weights", "counts", "paths"}
INTERNAL |= {"held_out", "samples", "group_of", "chosen", "for_test"}


def parameters(function):
    """The signature without its types."""
    signature = inspect.signature(function)
    bare = [
        p.replace(annotation=p.empty) for p in signature.parameters.values() if p.name != "self"
    ]
    return str(inspect.Signature(bare))


def members(name, kind):
    """What a class of ours, or a base class of ours with no public name, defines."""
    fields = [*getattr(kind, "_fields", ()), *getattr(kind, "__dataclass_fields__", ())]
    own = {
        key for base in kind.__mro__ if base.__module__.startswith("oddleaf") for key in vars(base)
    }
    for key in sorted(key for key in {*fields, *own} - INTERNAL if not key.startswith("_")):
        member = inspect.getattr_static(kind, key, None)
        if key in fields or member is None or isinstance(member, property | cached_property):
            yield f"{name}.{key}"
        elif callable(getattr(kind, key)) and not key.endswith("_request"):  # scikit-learn's own
            yield f"{name}.{key}{parameters(getattr(kind, key))}"


def is_record(value):
    has_fields = dataclasses.is_dataclass(value) or hasattr(value, "_fields")
    return has_fields and not issubclass(value, Immutable)


def library():
    for module in map(import_module, MODULES):
        for key in sorted(module.__all__):
            name, value = f"{module.__name__}.{key}", getattr(module, key)
            if not callable(value) or is_record(value) or key in ("Conflict", "InputWarning"):
                yield name
            else:
                yield name + parameters(value)
            if inspect.isclass(value):
                yield from members(name, value)


def shown(argument):
    name = argument.metavar + "..." * (argument.nargs != 1)
    return name if argument.required else f"[{name}]"


def commands():
    for name, command in sorted(get_command(app).commands.items()):
        arguments = [shown(p) for p in command.params if p.param_type_name == "argument"]
        yield " ".join(["oddleaf", name, *arguments])
        for option in command.params:
            if option.param_type_name == "option":
                default = "" if option.is_flag or option.default is None else f" = {option.default}"
                yield f"oddleaf {name} {'/'.join(option.opts)}{default}"


if __name__ == "__main__":
    lines = [*library(), *commands(), ""]
    Path(__file__).with_suffix(".txt").write_text("\n".join(lines), encoding="utf-8")
