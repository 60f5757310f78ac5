"""An audit as a page, a picture, a table of tips, and an annotation for iTOL."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from oddleaf.audit.result import Audit
from oddleaf.audit.tips.tip_ids import as_in_tree_file
from oddleaf.errors import count, note
from oddleaf.formats.files.reading import FilePath
from oddleaf.formats.files.writing import writing
from oddleaf.formats.tables.writing import write_table
from oddleaf.report.tips.tip_states import STATES, states


def write(audit: Audit, targets: Mapping[str, str]) -> None:
    """Write any of "report", "picture", "table" and "annotation"."""
    for path in (targets[kind] for kind in ("report", "picture") if kind in targets):
        from oddleaf.report.tips.pages import write_findings

        write_findings(audit, path)
    if "table" in targets:
        _write_tips(audit, targets["table"])
    if "annotation" in targets:
        _write_itol(audit, targets["annotation"])


def _write_tips(audit: Audit, path: FilePath) -> None:
    tree, fold, partner, uncovered, label, prediction, values = audit._detail
    several = len(audit.folds) > 1
    sides = [fold.name for fold in audit.folds]
    columns: dict[str, tuple[Sequence[str], Any]] = {
        "id": (tree.names, np.arange(tree.n_leaves)),
        "fold" if several else "split": (["train", *sides], fold + 1),
        "matched": (["", "yes", "no"], states(audit)),
        "partner": (["", *tree.names], partner + 1),
        "uncovered_clade": (["", *(found.clade.name for found in audit.uncovered)], uncovered + 1),
    }
    if audit.errors is not None:
        judged = (label >= 0) & (prediction >= 0)
        columns["label"] = (["", *values], label + 1)
        columns["prediction"] = (["", *values], prediction + 1)
        columns["error"] = (["", "no", "yes"], judged * (1 + (label != prediction)))
    cells = [pl.Series(list(texts)).gather(codes) for texts, codes in columns.values()]
    write_table(path, list(columns), cells)


def _write_itol(audit: Audit, path: FilePath) -> None:
    names, state = list(map(as_in_tree_file, audit._detail.tree.names)), states(audit).tolist()
    legend = list(STATES)[0 not in state :]
    endings = [f"\t{colour}\t{title}" for title, colour in STATES.items()]
    # The format has no quoting: a line that starts with # is a comment, and a|b is the
    # common ancestor of a and b.
    rows = [
        name + endings[own]
        for name, own in zip(names, state, strict=True)
        if name.isprintable() and not name.startswith("#") and "|" not in name
    ]
    if len(rows) < len(names):
        lost = count(len(names) - len(rows), "tip")
        note(f"iTOL's format cannot hold the names of {lost}; rename those with | or a leading #")
    head = [
        "DATASET_COLORSTRIP",
        "SEPARATOR TAB",
        "DATASET_LABEL\tsplit and matching",
        f"COLOR\t{STATES['test, matched']}",
        "LEGEND_TITLE\tSplit",
        "LEGEND_SHAPES" + "\t1" * len(legend),
        "\t".join(["LEGEND_COLORS", *(STATES[title] for title in legend)]),
        "\t".join(["LEGEND_LABELS", *legend]),
        "DATA",
    ]
    with writing(path) as stream:
        stream.write("\n".join([*head, *rows, ""]).encode())
