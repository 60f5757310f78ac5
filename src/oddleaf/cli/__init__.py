"""The command line. Each command imports what it needs when it runs, so `--help` is quick."""

import sys
import warnings
from typing import Annotated

import typer

from oddleaf import __version__
from oddleaf.cli.commands import (
    add,
    audit,
    bounds,
    check,
    collect,
    compare,
    draw,
    embed,
    evaluate,
    export,
    fit,
    matrix,
    plan,
    predict,
    propose,
    report,
    reproduce,
    score,
    select,
    simulate,
    split,
    validate,
)
from oddleaf.cli.common import process
from oddleaf.errors import InputError, InputWarning, naming_flags

_MOST_NOTES = 12

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command()(fit.fit)
app.command()(check.check)
app.command()(predict.predict)
app.command()(score.score)
app.command()(evaluate.evaluate)
app.command()(report.report)
app.command()(matrix.matrix)
app.command()(draw.draw)
app.command()(embed.embed)
app.command()(add.add)
app.command()(export.export)
app.command()(compare.compare)
app.command()(plan.plan)
app.command()(collect.collect)
app.command()(propose.propose)
app.command()(validate.validate)
app.command()(audit.audit)
app.command()(split.split)
app.command()(select.select)
app.command()(bounds.bounds)
app.command()(simulate.simulate)
app.command()(reproduce.reproduce)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"oddleaf {__version__}")
        raise typer.Exit


@app.callback()
def _oddleaf(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Learn a tree from odd-one-out answers, or validate a classifier on a phylogeny."""


def main(arguments: list[str] | None = None) -> None:
    """Run a command. Bad input ends it with one message and status 2; otherwise notes follow it."""
    if arguments is None:
        process.take_over()
    with process.standard_streams(), naming_flags(), warnings.catch_warnings(record=True) as notes:
        warnings.simplefilter("always", InputWarning)
        try:
            app(arguments, prog_name="oddleaf")
        except (InputError, MemoryError) as error:
            notes.clear()
            cause = error if isinstance(error, InputError) else "the input does not fit in memory"
            print(f"error: {cause}", file=sys.stderr)
            raise SystemExit(2) from None
        finally:
            said = list(dict.fromkeys(str(note.message) for note in notes))
            for message in said[:_MOST_NOTES]:
                print(f"note: {message}", file=sys.stderr)
            if said[_MOST_NOTES:]:
                print(f"note: and {len(said) - _MOST_NOTES:,} more notes", file=sys.stderr)
