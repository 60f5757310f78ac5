"""`oddleaf fit`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from oddleaf.cli import console
from oddleaf.cli.options import Columns, Json, NamesFile, Output, Seed
from oddleaf.errors import InputError, Location, some

if TYPE_CHECKING:
    from oddleaf import FittedTree, Triplets

_DRAWN_UP_TO = 60


def fit(
    inputs: Annotated[list[Path], Argument(metavar="INPUT...", help="Tables of answers.")],
    output: Output = None,
    method: Annotated[
        str, Option(metavar="M", help="auto, search, build (exact) or mincut (a baseline).")
    ] = "auto",
    binary: Annotated[
        bool, Option("--binary", help="With build: resolve at random what the rows leave open.")
    ] = False,
    names: NamesFile = None,
    columns: Columns = None,
    seed: Seed = 0,
    threads: Annotated[
        int | None, Option(min=1, metavar="N", help="By default one for each core.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Learn a tree from answers, and write it as Newick."""
    import oddleaf
    from oddleaf.core.triplets import concatenate
    from oddleaf.formats.names import read_names
    from oddleaf.formats.trees import write_tree

    target = console.destination(output, [*inputs, names])
    if Path(target).suffix.lower() in (".oddleaf", ".csv", ".tsv", ".nex", ".nexus"):
        raise InputError("the tree is written as Newick; end the name in .nwk", Location(target))
    if binary and method != "build":
        raise InputError("--binary goes with --method build; the other methods resolve the tree")
    named = read_names(names) if names else None
    answers = concatenate([oddleaf.read_triplets(p, columns=columns, names=named) for p in inputs])
    with console.progress_bar("Fitting") as progress:
        if binary:
            tree = oddleaf.FittedTree(oddleaf.build(answers, binary=True, seed=seed), method, 0.0)
        else:
            tree = oddleaf.fit(answers, seed, method=method, threads=threads, progress=progress)
    values, lines = _summary(tree, answers)
    if as_json and target == "-":
        values["newick"] = tree.to_newick()
    else:
        write_tree(tree, target)
    stream = console.beside("" if as_json else target)
    if tree.n_leaves <= _DRAWN_UP_TO and not as_json:
        from oddleaf.report.text import draw

        plain = "utf" not in (stream.encoding or "utf").lower()
        print(draw(tree, ascii_only=plain), end="\n\n", file=stream)
    console.summarise(values, lines, as_json, stream)


def _summary(tree: FittedTree, answers: Triplets) -> tuple[dict[str, object], dict[str, str]]:
    from oddleaf.learn.coverage import too_few_answers

    score = tree.evaluate(answers)
    needed, few = too_few_answers(answers, tree.noise or 0.0)
    values = {
        "items": tree.n_leaves,
        "rows": len(answers),
        "kind": answers.kind,
        "method": tree.method,
        "agreement": score.accuracy,
        "ties": score.ties,
        "noise": tree.noise,
        "too_few_answers": few,
    }
    lines = {
        "items": f"{tree.n_leaves:,}",
        "rows": f"{len(answers):,} ({'anchored' if answers.kind == 'anchor' else 'odd one out'})",
        "method": tree.method,
        "agreement": f"{score.accuracy:.1%} on these rows; chance is {score.chance:.1%}",
    }
    if tree.noise is not None:
        lines["estimated noise"] = f"{tree.noise:.1%} of answers depart from the tree"
    lines["too few answers"] = (
        f"{len(few):,} in fewer than {needed} rows, too few to place: {some(few)}"
        if few
        else "none"
    )
    return values, lines
