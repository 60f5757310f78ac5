"""The report as one HTML page, which loads nothing else. Users' text stays text."""

import json
from collections.abc import Callable

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from oddleaf.core.fitted import FittedTree, as_fitted
from oddleaf.core.forest import Forest
from oddleaf.core.tree import Tree
from oddleaf.errors import count, printable
from oddleaf.kernels.arrays import Floats
from oddleaf.report import charts, disputes, document, outline
from oddleaf.report.assess import Assessment, Misfit
from oddleaf.report.document import table as _table
from oddleaf.report.document import text as _text
from oddleaf.report.fit_summary import no_structure
from oddleaf.report.sources import Judged

_ROWS, _WHOLE_UP_TO = 36, 60


def page(
    tree: Tree, title: str, found: Assessment | None, status: str = "", judged: Judged | None = None
) -> str:
    """The whole document. A `status`, or what source trees say, stands where comparisons would."""
    model = as_fitted(tree)
    forest = model if isinstance(model, Forest) else found.forest if found else None
    by_sources = model.sources_for is not None or judged is not None
    sections = [
        f'<p class="verdict">{_text(no_structure(model))}</p>' if model.signal is False else "",
        f'<p class="verdict">{_text(status)}</p>' if status else "",
        _accuracy(model, found) if found or not (status or by_sources) else "",
        disputes.overview(model, judged) if by_sources else "",
        _tree(model),
        disputes.lists(model, judged) if by_sources else "",
        _heaviest(forest) if forest and forest.signal is not False else "",
        _misfits(found) if found else "",
    ]
    facts = f'<p class="faint">{_text(_facts(model))}</p>'
    data = f'<script type="application/json" id="data">{_data(model)}</script>'
    return document.document(title, "".join([facts, *sections, data]), "page.js")


def _facts(model: FittedTree) -> str:
    facts = [count(model.n_leaves, "item")]
    if model.method:
        facts.append(f"method: {model.method}")
        if model.learned_from is not None:
            facts.append(f"learned from {count(len(model.learned_from), 'answer')}")
        if "estimated noise" in model._summary_lines():
            facts.append(f"estimated noise: {model.noise:.1%}")
    return " · ".join(facts)


def _chart(draw: Callable[[Axes], None], label: str) -> str:
    def figure() -> Figure:
        made = Figure(figsize=(5.2, 2.9), layout="constrained")
        draw(made.subplots())
        return made

    return document.figure(figure, label)


def _accuracy(model: FittedTree, found: Assessment | None) -> str:
    if found is None:
        return '<p class="faint">No answers were used, so no accuracy is shown.</p>'
    method, last = model.method, found.curve[-1]
    said = f"{found.headline} Held-out accuracy: one tree {last.tree:.1%}, forest {last.forest:.1%}"
    return f"""<section id="accuracy">
<h2>How well are new answers predicted?</h2>
<p class="verdict">{_text(found.headline)}</p>
<p>{_text(found.verdict)}</p>
<div class="pair">
{_chart(lambda axes: charts.draw_accuracy(axes, found, printable(method)), said)}
{_chart(lambda axes: charts.draw_curve(axes, found), "Learning curve")}
</div>
<p class="faint">{_text(charts.about_accuracy(found))}
A learning curve that still climbs means that more answers would help.</p>
</section>"""


def _tree(model: FittedTree) -> str:
    about = model._about_support() + outline.ABOUT_COUNTS * (model.sources_for is not None)
    controls = ""
    if model.transfer_supports is not None and model.supports is not None:
        # Where stray items leave next to no exact support, the other measure has more to show.
        lenient = " selected" * bool(np.nanmean(outline.support_shares(model)) < 0.1)
        controls += f"""<label>Support for <select id="measure">
<option value="support">the exact clade</option>
<option value="transfer"{lenient}>most of its items (transfer support)</option></select></label>"""
    if model.supports is not None:
        controls += """<label>Merge clades under
<input type="range" id="least" min="0" max="1" step="0.05" value="0">
<output id="least-shown">0</output></label>"""
    return f"""<section id="tree">
<h2>The tree</h2>
<p id="about-transfer" hidden><strong>Transfer support is shown</strong>: it is high if most of a
clade's items stay together, even where the exact clade is unlikely. For the exact clade:</p>
<p>{_text(about)}</p>
<p class="faint">Click a clade to fold or unfold it. A row "on side branches" is no clade: it
gathers the small groups that branch off one after another.</p>
<div class="controls">
<input type="search" id="search" placeholder="Find an item" aria-label="Find an item">
<button id="unfold">Unfold all</button> <button id="fold">Fold</button>
{controls}
<span id="found" role="status"></span>
</div>
<div id="legend"></div>
<div id="view"></div>
<noscript>The tree needs JavaScript; a report ending in .svg or .pdf does not.</noscript>
</section>"""


def _heaviest(forest: Forest) -> str:
    rows = [
        (", ".join(items[:10]) + ", …" * (len(items) > 10), f"{len(items):,}", f"{weight:.2f}")
        for items, weight in forest.heaviest_clades(8)
    ]
    return f"""<section id="clades">
<h2>The forest's heaviest clades</h2>
<p>Unlike a tree's clades, these may overlap.
Each stands for similar clades in many trees, and has the sum of their weights.
They are ranked by weight and size together.</p>
{_table(("Most typical items", "Items", "Weight"), rows)}
</section>"""


def _misfits(found: Assessment) -> str:
    def listed(title: str, misfits: list[Misfit]) -> str:
        rows = [(m.name, f"{m.answers:,}", f"{m.agreement:.1%}") for m in misfits]
        return f"<div>{_table((title, 'Answers', 'Agreement'), rows)}</div>" if rows else ""

    people = (
        "" if found.participants else " Participants are listed if the answers given name them."
    )
    return f"""<section id="worst">
<h2>What fits worst</h2>
<p>The model agrees with {found.agreement:.1%} of all the answers.
These fall furthest below that, for their number of answers.{people}</p>
<div class="pair">{listed("Item", found.items)}{listed("Participant", found.participants)}</div>
</section>"""


def _data(model: FittedTree) -> str:
    def numbers(values: Floats | None) -> list[float | None] | None:
        return (
            None
            if values is None
            else np.where(np.isnan(values), np.array(None), values.round(6)).tolist()
        )

    view = outline.overview(model, _WHOLE_UP_TO if model.n_leaves <= _WHOLE_UP_TO else _ROWS)
    data = {
        "names": list(map(printable, model.names)),
        "children": outline.children_of(model),
        "open": sorted(view.opened),
        "runs": view.runs,
        "support": None if model.supports is None else numbers(outline.support_shares(model)),
        "transfer": numbers(model.transfer_supports),
        "for": numbers(model.sources_for),
        "against": numbers(model.sources_against),
        "unbacked": outline.UNBACKED,
        "colours": outline.SUPPORT_COLOURS,
    }
    return json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")
