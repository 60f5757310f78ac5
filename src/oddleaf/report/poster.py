"""The report as one figure."""

import textwrap

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from oddleaf.core.tree import Tree
from oddleaf.errors import count
from oddleaf.report import charts, outline
from oddleaf.report.assess import Assessment, Misfit
from oddleaf.report.figures import FAINT, clipped

_ROWS, _MOST_ROWS = 70, 150
_ROW, _HEAD = 0.155, 1.25  # inches


def draw_poster(tree: Tree, title: str, found: Assessment | None) -> Figure:
    """The tree, folded to some seventy rows; beside it the charts and what fits worst."""
    is_open = outline.unfolded(tree, _ROWS)
    rows = list(outline.visible(tree, is_open))
    ends = [row.node for row in rows if not is_open[row.node]]
    height = max(_HEAD + 0.3 + _ROW * min(len(ends), _MOST_ROWS), 10.5 if found else 3)
    width = 14.0 if found else 8.0
    figure = Figure(figsize=(width, height))

    def box(left: float, top: float, wide: float, high: float) -> Axes:
        return figure.add_axes(
            (left / width, 1 - (top + high) / height, wide / width, high / height)
        )

    def write(left: float, top: float, text: str, letters: int, **style: object) -> None:
        lines = "\n".join(textwrap.fill(line, letters) for line in text.split("\n"))
        figure.text(left / width, 1 - top / height, lines, va="top").update(style)

    write(
        0.3,
        0.2,
        f"{clipped(title, 60)}: {count(tree.n_leaves, 'item')}",
        90,
        size=13,
        weight="bold",
    )
    write(0.3, 0.52, outline.about_support(tree), 110, color=FAINT)
    _draw_tree(box(0.3, _HEAD, 7.4, min(height - _HEAD - 0.3, 0.4 * len(ends))), tree, rows, ends)
    if found:
        write(8.2, 0.22, found.verdict, 62, size=11, weight="bold")
        charts.draw_accuracy(box(9.0, 0.9, 4.7, 1.7), found, getattr(tree, "method", ""))
        write(8.2, 3.2, charts.about_accuracy(found), 92, size=8, color=FAINT)
        charts.draw_curve(box(9.0, 4.6, 4.7, 2.5), found)
        write(
            8.2,
            7.8,
            f"Fitting worst; the model agrees with {found.agreement:.1%} of all answers",
            70,
            weight="bold",
        )
        write(8.2, 8.1, _listed("Items", found.items), 60)
        if found.participants:
            write(11.1, 8.1, _listed("Participants", found.participants), 60)
    return figure


def _listed(title: str, misfits: list[Misfit]) -> str:
    lines = [f"{m.agreement:.0%} of {m.answers:,}:  {clipped(m.name, 22)}" for m in misfits]
    return "\n".join([title, *(lines or ["none stands out"])])


def _draw_tree(axes: Axes, tree: Tree, rows: list[outline.Row], ends: list[int]) -> None:
    depth, support, size = dict(rows), outline.support_shares(tree), tree._layout[0]
    deepest, spans = max(1, *depth.values()), {node: [float(y)] for y, node in enumerate(ends)}
    lines, colours = [], []
    for node, level in reversed(rows):
        y = (min(spans[node]) + max(spans[node])) / 2
        if len(spans[node]) > 1:
            lines.append([(level, min(spans[node])), (level, max(spans[node]))])
            colours.append(outline.NO_SUPPORT)
        if level:
            spans.setdefault(int(tree._parent[node]), []).append(y)
            lines.append([(level - 1, y), (level, y)])
            colours.append(outline.NO_SUPPORT)
        if not np.isnan(support[node]):
            colour = next(
                c for least, c in outline.SUPPORT_COLOURS if max(0, support[node]) >= least
            )
            axes.plot(level, y, "o", color=colour, ms=5.5, zorder=3, clip_on=False)
    axes.add_collection(LineCollection(lines, colors=colours, lw=0.9), autolim=False)
    reach = max(2.1 * deepest, 12)
    for y, node in enumerate(ends[:_MOST_ROWS]):
        names = ", ".join(outline.examples(tree, node, 4))
        label = clipped(f"{size[node]:,} items: {names}" if size[node] > 1 else names, 62)
        axes.text(depth[node] + reach / 90, y, label, va="center", size=8)
    if len(ends) > _MOST_ROWS:
        axes.text(0, _MOST_ROWS + 0.5, f"and {len(ends) - _MOST_ROWS:,} more rows", color=FAINT)
    axes.set(xlim=(-0.1, reach), ylim=(min(len(ends), _MOST_ROWS) - 0.5, -0.5))
    axes.set_axis_off()
    if tree._supports is not None:
        labels = ("0.9 or more", "0.5 to 0.9", "under 0.5")
        keys = [Line2D([], [], ls="", marker="o", color=c) for _, c in outline.SUPPORT_COLOURS]
        axes.legend(
            keys, labels, ncols=3, frameon=False, loc="lower left", bbox_to_anchor=(-0.02, 1)
        )
