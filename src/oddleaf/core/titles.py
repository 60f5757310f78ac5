"""The column titles that say what part a column plays."""

from typing import Any

from oddleaf.errors import InputError

_TITLED = {
    ("a", "b", "odd"): "odd",
    ("anchor", "near", "far"): "anchor",
    ("anchor", "left", "right"): "anchor",
}


def by_title(rows: Any, kind: str | None) -> tuple[Any, str | None]:
    """A data frame's columns in their proper order, and the kind that their titles tell."""
    titles = {str(title).lower(): title for title in getattr(rows, "columns", ())}
    for wanted, told in _TITLED.items():
        if all(title in titles for title in wanted) and len(titles) == 3:
            if kind not in (None, told):
                raise InputError(f'the columns {", ".join(wanted)} need kind="{told}"')
            return rows[[titles[title] for title in wanted]], told
    return rows, kind
