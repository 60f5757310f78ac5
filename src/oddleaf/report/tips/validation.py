"""A validation as a page, a figure, and a table of tips."""

from collections.abc import Mapping

import polars as pl

from oddleaf.audit.validation.wording import Validation
from oddleaf.formats.tables.writing import write_table


def write(found: Validation, targets: Mapping[str, str]) -> None:
    """Write any of "report", "picture" and "table"."""
    for path in (targets[kind] for kind in ("report", "picture") if kind in targets):
        from oddleaf.report.tips.pages import write_findings

        write_findings(found, path)
    if "table" in targets:
        frame = pl.DataFrame(found.predictions())
        write_table(
            targets["table"], frame.columns, frame.cast(pl.String).fill_null("").get_columns()
        )
