"""Simulated genomes, as a table."""

from collections.abc import Sequence

import polars as pl

from oddleaf.formats.files.reading import FilePath
from oddleaf.formats.tables.table import write_table
from oddleaf.simulate.evolution import Genomes


def write_genomes(genomes: Genomes, names: Sequence[str], path: FilePath) -> list[str]:
    """Write `id, label, f1, f2, ...`, and return the titles of the rule's features."""
    titles = [f"f{number}" for number in range(1, genomes.features.shape[1] + 1)]
    bits = [pl.Series(column).cast(pl.String) for column in (genomes.labels, *genomes.features.T)]
    write_table(path, ["id", "label", *titles], [pl.Series(list(names)), *bits])
    return [titles[feature] for feature in genomes.rule]
