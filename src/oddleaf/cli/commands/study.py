"""`oddleaf study`."""

import os
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from oddleaf.errors import InputError, Location


def study(
    items: Annotated[
        Path,
        Argument(
            metavar="ITEMS",
            help="A list or a folder of items. Or a store, to get back the file that it keeps.",
        ),
    ],
    output: Annotated[
        Path, Option("-o", "--output", metavar="FILE", help="The study file to write.")
    ] = Path("study.toml"),
) -> None:
    """Write a commented study file, to edit and then give to `collect`."""
    from oddleaf.collect.design import template
    from oddleaf.formats.answers.study_store import is_store
    from oddleaf.formats.answers.study_tables import export_study_file
    from oddleaf.formats.files.writing import writing
    from oddleaf.formats.lists.items import read_items

    if output.suffix.lower() != ".toml":
        raise InputError("the name of a study file ends in .toml", Location(str(output)))
    if output.exists():
        cause = "this file exists, and may hold your own texts; remove it, or name another with -o"
        raise InputError(cause, Location(str(output)))
    if is_store(items):
        export_study_file(items, output)
    else:
        read_items(items)
        listed = items.parent.resolve() / items.name  # a link keeps its own name and folder
        from_file = Path(os.path.relpath(listed, output.resolve().parent))
        with writing(output) as stream:
            stream.write(template(from_file.as_posix()).encode())
    print(f"Wrote {output}. Edit it, and then run: oddleaf collect {output}")
