"""The manual's reference of commands and of Python. `python -m tests.manual` writes it."""

import ast
import inspect
import re
from collections import defaultdict
from functools import cache, cached_property
from importlib import import_module
from itertools import groupby, pairwise
from pathlib import Path

from typer.main import get_command

from oddleaf import FittedTree, Support
from oddleaf.audit import Rules
from oddleaf.cli import app
from tests import interface

FOLDER = Path(__file__).parents[1] / "docs" / "reference"
NOTICE = "<!-- Written from the code by `python -m tests.manual`. Edit the code, not this page. -->"


def escaped(text):
    """Text whose signs Markdown leaves alone, outside of code."""
    parts = text.split("`")
    parts[::2] = [re.sub(r"(?<!\S)--\w[\w-]*", r"`\g<0>`", part) for part in parts[::2]]
    parts[::2] = [part.replace("<", "&lt;") for part in parts[::2]]
    return "`".join(parts)


def table(titles, rows):
    lines = [titles, ["---"] * len(titles), *rows]
    return "\n".join("| " + " | ".join(line) + " |" for line in lines)


def option(parameter):
    """Its spelling and its meaning, as two cells."""
    if parameter.param_type_name == "argument":
        return f"`{interface.shown(parameter)}`", escaped(parameter.help or "")
    value = "" if parameter.is_flag else f" {parameter.metavar}"
    flags = ", ".join(f"`{flag}{value}`" for flag in [*parameter.opts, *parameter.secondary_opts])
    default = f" The default is `{parameter.default}`." * bool(value and parameter.default)
    return flags, escaped(parameter.help) + (" Required." if parameter.required else default)


def commands():
    yield "# Commands"
    yield (
        "This is what `oddleaf COMMAND --help` says. The examples run in the folder `examples`, "
        "some on files that another has written. [Results](results.md) describes the output, and "
        "[Files](files.md) the input."
    )
    shared = defaultdict(lambda: defaultdict(list))
    everything = get_command(app).commands.values()
    for job, members in groupby(everything, lambda command: command.rich_help_panel):
        yield f"## {job}"
        for command in members:
            yield from (f"### {command.name}", escaped(command.help))
            yield f"```text\n{command.epilog}\n```"
            own = [one for one in command.params if not one.rich_help_panel]
            own.sort(key=lambda one: one.param_type_name)
            yield table(["Argument", "Meaning"], map(option, own))
            others = [one for one in command.params if one.rich_help_panel]
            for one in others:
                shared[one.rich_help_panel][option(one)].append(command.name)
            if flags := [f"`{flag}`" for one in others for flag in one.opts + one.secondary_opts]:
                yield f"It also takes these [shared options](#shared-options): {', '.join(flags)}."
    yield "## Shared options"
    for panel, options in shared.items():
        rows = [(*cells, ", ".join(names)) for cells, names in options.items()]
        yield from (f"### {panel}", table(["Option", "Meaning", "Commands"], rows))


def prose(docstring):
    """A docstring as Markdown: its sections become lists, and its examples code."""
    for block in inspect.cleandoc(docstring or "").split("\n\n"):
        title, _, body = block.partition(":\n")
        if block.startswith(">>>"):
            yield f"```pycon\n{block}\n```"
        elif title in ("Args", "Attributes", "Raises"):
            yield {"Args": "Arguments:"}.get(title, f"{title}:")
            entries = re.findall(r"^    (\S.*?): (.*(?:\n     .*)*)", body, re.MULTILINE)
            yield "\n".join(
                f"- `{key}`: {escaped(' '.join(text.split()))}" for key, text in entries
            )
        elif block:
            yield escaped(block)


def signature(name, function):
    """Broken after commas, to fit a page."""
    lines = [""]
    for part in re.split("(?<=,) ", name + interface.parameters(function)):
        if len(lines[-1] + part) > 80:
            lines.append("   ")
        lines[-1] += " " + part
    return "```py\n" + "\n".join(lines).strip() + "\n```"


@cache
def field_docstrings(kind):
    """The strings that follow annotated names in the body of a class."""
    [definition] = ast.parse(inspect.getsource(kind)).body
    return {
        field.target.id: after.value.value
        for field, after in pairwise(definition.body)
        if isinstance(field, ast.AnnAssign) and isinstance(after, ast.Expr)
    }


def members(kind, public):
    """Its fields and its documented members, less those that a public base class shows."""
    ours = [base for base in kind.__mro__ if base.__module__.startswith("oddleaf")]
    bases = [base for base in ours[1:] if base in public]
    if bases:
        yield f"It also has all that [`{bases[0].__name__}`](#{bases[0].__name__.lower()}) has."
    fields = {key: text for base in ours[::-1] for key, text in field_docstrings(base).items()}
    entries = []
    for line in interface.members("", kind):
        key = line[1:].partition("(")[0]
        member = inspect.getattr_static(kind, key, None)
        if any(inspect.getattr_static(base, key, ...) is member for base in bases):
            continue
        has_own = "(" in line or isinstance(member, property | cached_property)
        text = inspect.getdoc(getattr(kind, key)) if has_own else fields.get(key)
        if text or (interface.is_record(kind) and not has_own):
            entries.append((line[1:], text))
    if bare := [f"`{name}`" for name, text in entries if not text]:
        yield f"Fields: {', '.join(bare)}."
    for name, text in entries:
        if text:
            first, *rest = prose(text)
            yield from (f"**`{name}`**  \n{first}", *rest)


def is_result(kind):
    """Whether users get it from the library, and never make it themselves."""
    return kind is not Rules and (
        interface.is_record(kind) or issubclass(kind, Exception | FittedTree | Support)
    )


def library():
    yield "# Python"
    yield "Here is each public name. A guide has [a tour](../guides/python.md)."
    modules = list(map(import_module, interface.MODULES))
    public = [getattr(module, name) for module in modules for name in module.__all__]
    for module in modules:
        yield from (f"## {module.__name__}", *prose(module.__doc__))
        for name in sorted(module.__all__, key=str.lower):
            value = getattr(module, name)
            if not callable(value):
                continue
            yield f"### {name}"
            is_class = inspect.isclass(value)
            if not (is_class and is_result(value)):
                yield signature(name, value)
            yield from prose(value.__doc__)
            if is_class:
                yield from members(value, public)


def pages():
    """Each page's path and text."""
    parts = {"commands.md": commands(), "api.md": library()}
    return {FOLDER / name: "\n\n".join([*each, NOTICE]) + "\n" for name, each in parts.items()}


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
