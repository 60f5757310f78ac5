"""The owner's page: the current tree, and how well it predicts."""

import math

from oddleaf.collect.chooser import Standing
from oddleaf.errors import count
from oddleaf.report.page import page

_WAITING = """<!doctype html>
<html lang="en"><meta charset="utf-8"><meta http-equiv="refresh" content="3">
<meta name="viewport" content="width=device-width, initial-scale=1"><title>Answers so far</title>
<body style="font: 16px/1.5 system-ui, sans-serif; margin: 2rem">
<h1>Answers so far</h1><p>There is no tree yet. It appears here soon after the first answers.</p>
"""


def owner_page(standing: Standing) -> str:
    """The report's page of the last fit."""
    model, learned_from, score, people = standing
    if model is None:
        return _WAITING
    total = learned_from + (score.rows if score else 0)
    status = f"{count(total, 'answer')} from {count(people, 'participant')}. "
    if score is None:
        status += "No random question has been answered yet, so the accuracy is unknown."
    else:
        margin = 100 / math.sqrt(score.rows)
        status += (
            f"Accuracy: {score.accuracy:.1%} (±{margin:.0f} points) on the "
            f"{count(score.rows, 'answer')} to random questions, which the tree has not seen; "
            f"chance is {score.chance:.1%}."
        )
    return page(model, "Answers so far", None, f"{status} Reload for the latest.")
