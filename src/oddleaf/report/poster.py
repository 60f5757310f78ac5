"""The report as one figure."""

import textwrap

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from oddleaf.core.fitted import FittedTree
from oddleaf.errors import count
from oddleaf.report import charts, outline
from oddleaf.report.assess import Assessment, Misfit
from oddleaf.report.figures import FAINT, clipped

_ROWS, _MOST_ROWS = 70, 150
_ROW, _HEAD = 0.155, 1.35  # inches
_LETTERS = 115  # of a label, across the tree's box


def draw_poster(tree: FittedTree, title: str, found: Assessment | None) -> Figure:
    """The tree, folded to some seventy rows; beside it the charts and what fits worst."""
    view = outline.overview(tree, _ROWS)
    ends = [row for row in outline.visible(tree, view) if row.node not in view.opened]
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
    halves = " The right half of a dot forgives a few stray items (transfer support)."
    about = tree._about_support() + halves * (tree.transfer_supports is not None)
    about += outline.ABOUT_COUNTS * (tree.sources_for is not None)
    runs = ' "On side branches" gathers small groups that branch off one after another.'
    about += runs * any(row.node < 0 for row in ends)
    write(0.3, 0.52, about, 110, color=FAINT)
    _draw_tree(box(0.3, _HEAD, 7.4, min(height - _HEAD - 0.3, 0.4 * len(ends))), tree, view, ends)
    if found:
        write(8.2, 0.22, found.headline, 62, size=11, weight="bold")
        charts.draw_accuracy(box(9.0, 0.9, 4.7, 1.7), found, tree.method)
        write(8.2, 3.2, f"{found.verdict} {charts.about_accuracy(found)}", 92, size=8, color=FAINT)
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


def _draw_tree(
    axes: Axes, tree: FittedTree, view: outline.Overview, ends: list[outline.Row]
) -> None:
    support, transfer = outline.support_shares(tree), tree.transfer_supports
    spans, lines = {row.node: [float(y)] for y, row in enumerate(ends)}, []
    labels = [clipped(outline.label(tree, view, row.node), 62) for row in ends[:_MOST_ROWS]]
    deepest, for_labels = max(row.depth for row in ends), (max(map(len, labels)) + 2) / _LETTERS
    reach = max(deepest / (1 - for_labels), 8)
    roomy, (pro, contra) = reach < 24, outline.counts(tree)
    for node, depth, above in reversed(list(outline.visible(tree, view))):
        low, high = min(spans[node]), max(spans[node])
        y = (low + high) / 2
        lines.append([(depth, low), (depth, high)])
        if above is not None:
            spans.setdefault(above, []).append(y)
            lines.append([(depth - 1, y), (depth, y)])
        if node >= 0 and not np.isnan(support[node]):
            left, right = (
                outline.colour_of(s[node])
                for s in (support, support if transfer is None else transfer)
            )
            [dot] = axes.plot(depth, y, "o", mfc=left, mfcalt=right, mew=0, ms=7, clip_on=False)
            dot.set(fillstyle="left", zorder=3)
            if roomy or pro[node] >= 0:
                counted = f"{pro[node]:.0f}:{contra[node]:.0f}"
                number = counted if pro[node] >= 0 else f"{support[node]:.2f}"
                shift = 0.42 if len(spans.get(above or -1, ())) == 1 else -0.1  # off the parent
                axes.text(depth - reach / 150, y + shift, number, size=6, color=FAINT, ha="right")
    axes.add_collection(LineCollection(lines, colors=outline.NO_SUPPORT, lw=0.9), autolim=False)
    for y, (node, depth, _) in enumerate(ends[:_MOST_ROWS]):
        text = axes.text(depth + reach / 90, y, labels[y], size=8)
        text.set(va="center", style="italic" if node < 0 else "normal")
    if len(ends) > _MOST_ROWS:
        axes.text(0, _MOST_ROWS + 0.5, f"and {len(ends) - _MOST_ROWS:,} more rows", color=FAINT)
    axes.set(xlim=(-0.1, reach), ylim=(min(len(ends), _MOST_ROWS) - 0.5, -0.5))
    axes.set_axis_off()
    if tree.supports is not None:
        bins = ("0.9 or more", "0.5 to 0.9", "under 0.5")
        keys = [Line2D([], [], ls="", marker="o", color=c) for _, c in outline.SUPPORT_COLOURS]
        axes.legend(keys, bins, ncols=3, frameon=False, loc="lower left", bbox_to_anchor=(-0.02, 1))
