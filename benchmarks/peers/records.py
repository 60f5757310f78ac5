"""What a job leaves behind, and how it is kept between runs."""

import json
from dataclasses import asdict, dataclass, field
from math import nan


@dataclass
class Run:
    """One program on one input. After a failure, `seconds` is the cap that it passed, or NaN."""

    ours: bool
    seconds: float = nan
    cores: float = nan
    peak: float = nan  # gigabytes
    added: float = nan
    failure: str = ""
    scores: dict = field(default_factory=dict)

    def __getitem__(self, measure):
        """NaN if there is no such score, so that no target is met by it."""
        return self.scores.get(measure, nan)


@dataclass
class Case:
    """The programs' runs on one input, the first being the base of the ratios."""

    title: str
    runs: dict
    tenth: str | None = None  # the title of the case of a tenth the size

    def __getitem__(self, program):
        return self.runs[program.name]


@dataclass
class Record:
    """A job's results."""

    machine: str
    versions: dict = field(default_factory=dict)
    cases: list = field(default_factory=list)
    targets: dict = field(default_factory=dict)
    left_out: list = field(default_factory=list)


def save(record, path):
    path.write_text(json.dumps(asdict(record), indent=1))


def load(path):
    record = Record(**json.loads(path.read_text()))
    record.cases = [Case(**case) for case in record.cases]
    for case in record.cases:
        case.runs = {name: Run(**run) for name, run in case.runs.items()}
    return record
