"""What commands print: summaries and progress."""

import json
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TextIO

from oddleaf.errors import InputError, Location

_PATIENCE = 0.5  # seconds before work counts as long


def destination(output: Path | None, inputs: Sequence[Path | None]) -> str:
    """Where a result goes, checked before the work starts; "-" is standard output."""
    from oddleaf.formats.files import check_writable

    if output is None or str(output) == "-":
        return "-"
    check_writable(output)
    if output.is_file() and any(p and p.is_file() and output.samefile(p) for p in inputs):
        raise InputError("this is also an input; write to another file", Location(str(output)))
    return str(output)


def summarise(
    values: Mapping[str, object], lines: Mapping[str, str], as_json: bool, stream: TextIO
) -> None:
    """Print `values` as JSON, or `lines` as aligned text."""
    if as_json:
        print(json.dumps(values), file=stream)
        return
    width = max(map(len, lines))
    for label, text in lines.items():
        print(f"{label:<{width}}  {text}", file=stream)


def beside(target: str) -> TextIO:
    """The stream for a summary: standard output, unless the result itself goes there."""
    return sys.stderr if target == "-" else sys.stdout


def require_file_for_json(target: str, as_json: bool) -> None:
    """Refuse to mix a table and a JSON summary on standard output."""
    if as_json and target == "-":
        raise InputError("--json prints the summary, so the table needs a file; add -o FILE")


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[float], None] | None]:
    """A callback for the share done. The bar appears on a terminal, once the work proves long."""
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.progress import Progress

    bar = Progress(console=Console(stderr=True), transient=True)
    task, started = bar.add_task(label, total=1), time.monotonic()
    with ExitStack() as shown:

        def report(done: float) -> None:
            bar.update(task, completed=done)
            if not bar.live.is_started and time.monotonic() - started > _PATIENCE:
                shown.enter_context(bar)

        yield report
