"""`oddleaf bounds`."""

import json
from typing import Annotated

from typer import Argument

from oddleaf.cli.common.options import Hypotheses, Json, VcDimension
from oddleaf.errors import InputError


def bounds(
    config: Annotated[
        str,
        Argument(metavar="CONFIG", help="The leaves in order, such as 01010101; 1 is a test leaf."),
    ],
    hypotheses: Hypotheses = None,
    vc_dimension: VcDimension = None,
    as_json: Json = False,
) -> None:
    """Give the published bounds for a split of a complete binary tree."""
    from oddleaf.audit import Configuration
    from oddleaf.cli.common.hypothesis_options import stated_class
    from oddleaf.report.bounds import in_words, record

    configuration = Configuration(config)
    for side, mark in (("test", "1"), ("train", "0")):
        if mark not in str(configuration):
            raise InputError(f"the {side} side is empty; CONFIG needs at least one {mark}")
    found = record(configuration, stated_class(hypotheses), vc_dimension)
    print(json.dumps(found) if as_json else in_words(found))
