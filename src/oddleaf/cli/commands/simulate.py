"""`oddleaf simulate`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from oddleaf.cli.common import console
from oddleaf.cli.common.options import Json, Output, Seed
from oddleaf.errors import InputError

if TYPE_CHECKING:
    from oddleaf.simulate.evolution import Genomes


def simulate(
    items: Annotated[
        int | None, Option(min=1, metavar="N", help="Draw a random tree of this many items.")
    ] = None,
    shape: Annotated[
        str, Option(metavar="S", help="With --items: yule, uniform, balanced or ladder.")
    ] = "yule",
    polytomies: Annotated[
        float, Option(metavar="SHARE", help="With --items: the chance that a branch is collapsed.")
    ] = 0.0,
    tree: Annotated[Path | None, Option(metavar="FILE", help="Answer from this tree.")] = None,
    vectors: Annotated[
        Path | None, Option(metavar="FILE", help="Answer by distance in this table of numbers.")
    ] = None,
    answers: Annotated[
        int | None, Option(min=1, metavar="M", help="Write this many answers; else, the tree.")
    ] = None,
    kind: Annotated[str, Option(metavar="K", help="The question: odd or anchor.")] = "odd",
    noise: Annotated[
        float, Option(metavar="SHARE", help="The chance of a wrong answer or label.")
    ] = 0.0,
    ties: Annotated[
        str | None, Option(metavar="T", help="For a question left open: guess, fan or skip.")
    ] = None,
    features: Annotated[
        int | None, Option(min=1, metavar="P", help="Evolve this many yes-or-no features instead.")
    ] = None,
    rule_size: Annotated[
        int, Option(metavar="J", help="With --features: the label is an OR of this many.")
    ] = 1,
    rate: Annotated[
        float, Option(metavar="R", help="With --features: changes from the root to a tip.")
    ] = 1.0,
    output: Output = None,
    save_tree: Annotated[
        Path | None, Option(metavar="FILE", help="Also write the tree behind the answers.")
    ] = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Make a random tree, simulated answers, or genomes evolved along a tree."""
    from oddleaf.core.sampling import generator
    from oddleaf.formats.answers.answer_files import write_triplets
    from oddleaf.formats.lists.vectors import read_vectors
    from oddleaf.formats.trees.tree_files import read_tree, write_tree
    from oddleaf.simulate import (
        answers_from_tree,
        answers_from_vectors,
        binary_genomes,
        random_tree,
    )

    if [items, tree, vectors].count(None) != 2:
        raise InputError("give one source: --items N, --tree FILE or --vectors FILE")
    if items is None and (shape != "yule" or polytomies or save_tree):
        raise InputError("--shape, --polytomies and --save-tree go with --items")
    if features and (answers or vectors or ties or kind != "odd"):
        raise InputError("--features evolves genomes, and --answers simulates answers; choose one")
    if not features and (rule_size != 1 or rate != 1):
        raise InputError("--rule-size and --rate go with --features")
    if not (answers or features) and (
        items is None or noise or ties or str(output).endswith(".csv")
    ):
        raise InputError("say how many answers to simulate, with --answers M")
    target = console.destination(output, "table" if answers or features else "tree")
    console.require_file_for_json(target, as_json)
    if save_tree:
        console.destination(save_tree, "tree")
    for_tree, for_answers = generator(seed).spawn(2)
    with console.progress_bar("Simulating", target):
        if vectors is not None:
            names, points = read_vectors(vectors)
            made = answers_from_vectors(
                points, answers or 0, kind=kind, noise=noise, names=names, seed=for_answers
            )
        else:
            source = (
                read_tree(tree)
                if tree
                else random_tree(items or 0, shape, polytomies=polytomies, seed=for_tree)
            )
            if answers is not None:
                made = answers_from_tree(
                    source, answers, kind=kind, noise=noise, ties=ties, seed=for_answers
                )
            if features:
                genomes = binary_genomes(
                    source, features, rule_size=rule_size, rate=rate, noise=noise, seed=for_answers
                )
            if save_tree:
                write_tree(source, save_tree)
        if features:
            rule = _write_genomes(genomes, source.names, target)
        elif answers is None:
            write_tree(source, target)
        else:
            write_triplets(made, target)
    values: dict[str, object] = {
        "items": len((made if answers else source).names),
        "rows": answers or 0,
    }
    lines = {"items": f"{values['items']:,}"}
    if answers:
        lines["answers"] = f"{answers:,} (simulated)"
    if features:
        values |= {"features": features, "rule": rule}
        lines |= {"features": f"{features:,} (simulated)", "label": " OR ".join(rule)}
    console.summarise(values, lines, as_json, console.beside(target))


def _write_genomes(genomes: "Genomes", names: Sequence[str], target: str) -> list[str]:
    """Write `id, label, f1, f2, ...`, and return the titles of the rule's features."""
    import polars as pl

    from oddleaf.formats.tables.writing import write_table

    titles = [f"f{number}" for number in range(1, genomes.features.shape[1] + 1)]
    bits = [pl.Series(column).cast(pl.String) for column in (genomes.labels, *genomes.features.T)]
    write_table(target, ["id", "label", *titles], [pl.Series(list(names)), *bits])
    return [titles[feature] for feature in genomes.rule]
