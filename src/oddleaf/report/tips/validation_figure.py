"""A validation's figure: the scores, accuracy by distance, and the tree with its bands."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import NullLocator, PercentFormatter

from oddleaf.audit.validation.findings import Findings
from oddleaf.audit.validation.wording import title_of
from oddleaf.kernels.arrays import Floats
from oddleaf.report.figures import FAINT, INK, clipped
from oddleaf.report.layout import elbows, positions
from oddleaf.report.tips import bands

_KINDS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#999933")
_BAND = 0.13  # of the tree's height


def draw_validation(found: Findings) -> Figure:
    """Three panels, laid out by hand, since a layout engine would double the time."""
    figure = Figure(figsize=(11, 7.4))
    panels = {
        "a  Held-out accuracy, with its 95% interval": ((0.15, 0.63, 0.33, 0.31), _scores),
        "b  Accuracy by distance from training": ((0.57, 0.63, 0.41, 0.31), _curves),
        "c  The tree; a node's height shows the size of its clade": (
            (0.15, 0.06, 0.83, 0.43),
            _tree,
        ),
    }
    for title, (place, draw) in panels.items():
        axes = figure.add_axes(place)
        axes.set_title(title, loc="left", fontsize=10, weight="bold", y=1.02)
        draw(axes, found)
    return figure


def _scores(axes: Axes, found: Findings) -> None:
    places, names = [], []
    for number, (kind, own) in enumerate(found.results.items()):
        rows, values = 4.4 * number + np.arange(1, 4), [own.accuracy, own.baseline, own.majority]
        axes.barh(rows, values, 0.8, color=[_KINDS[number], "#8a919b", "#cfd4da"])
        axes.plot(own.interval, rows[[0, 0]], color=INK, lw=1.2, marker="|")
        axes.text(0.01, rows[0] - 0.6, title_of(kind), color=_KINDS[number], weight="bold")
        for row, value, end in zip(rows, values, [own.interval[1], *values[1:]], strict=True):
            axes.text(end + 0.015, row, f"{value:.1%}", va="center")
        places += rows.tolist()
        names += ["classifier", "nearest train tip", "commonest class"]
    axes.set(xlim=(0, 1.15), ylim=(places[-1] + 0.7, -0.5), xticks=[0, 0.25, 0.5, 0.75, 1])
    axes.set_yticks(places, names)
    axes.tick_params(axis="y", length=0)
    axes.xaxis.set_major_formatter(PercentFormatter(1))


def _curves(axes: Axes, found: Findings) -> None:
    distances = [point.distance for own in found.results.values() for point in own.curve]
    for colour, (kind, own) in zip(_KINDS, found.results.items(), strict=False):
        along = [point.distance for point in own.curve]
        axes.plot(
            along, [p.accuracy for p in own.curve], "o-", c=colour, ms=4, label=title_of(kind)
        )
        axes.plot(along, [p.baseline for p in own.curve], "o:", c=colour, ms=4, mfc="white")
    axes.plot([], [], "o:", c=FAINT, ms=4, mfc="white", label="nearest train tip")
    least = min((own for own in distances if own > 0), default=1)
    if max(distances) > 30 * least:
        axes.set_xscale("symlog", linthresh=10 ** np.floor(np.log10(least)), linscale=0.4)
        axes.set_xlim(min(distances) * 0.7, max(distances) * 1.4)
        axes.xaxis.set_major_formatter("{x:g}")
        axes.xaxis.set_minor_locator(NullLocator())
    unit = next(iter(found.results.values())).distance.unit
    low = min(min(p.accuracy, p.baseline) for own in found.results.values() for p in own.curve)
    axes.set(xlabel=f"distance to the nearest train tip, in {unit}")
    axes.set(ylim=(max(-0.02, min(0.5, low - 0.1)), 1.02))
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.legend(frameon=False, loc="lower left")


def _tree(axes: Axes, found: Findings) -> None:
    widest = max((own._tips for own in found.results.values()), key=lambda own: len(own.label))
    tree = widest.audit._detail.tree
    rows: dict[str, Floats] = {"label": to_rgba_array(bands.LABELS)[widest.label.astype(int)]}
    for kind, own in found.results.items():
        tips = own._tips
        place = tips.audit._detail.tree.names.find(tree.names)
        fold = np.append(tips.audit._detail.fold, -1)[place]
        wrong = np.append(tips.tested & (tips.label != tips.predicted), False)[place]
        rows[f"{title_of(kind)}: fold"] = bands.fold_colours(len(own.folds))[fold]
        rows[f"{title_of(kind)}: errors"] = bands.error_colours(wrong)
    axes.set(xlim=(-0.5, tree.n_leaves - 0.5), ylim=(-_BAND * len(rows), 1.03), xticks=[])
    bands.draw_branches(axes, elbows(tree, *positions(tree)), "#8a919b", 1.3)
    bands.draw_bands(axes, tree, rows, _BAND)
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0)
    folds = max(len(own.folds) for own in found.results.values())
    keys = [
        *zip(
            bands.LABELS,
            (clipped(own, 20) for own in (found.negative, found.positive)),
            strict=False,
        ),
        (bands.ERROR, "misclassified"),
        *((colour, f"fold {n}") for n, colour in enumerate(bands.FOLDS[:folds], 1)),
    ]
    axes.legend(
        handles=[Patch(color=colour, label=name) for colour, name in keys],
        loc="upper left",
        bbox_to_anchor=(-0.01, 0),
        ncols=len(keys),
        frameon=False,
        handlelength=1,
        columnspacing=1,
    )
