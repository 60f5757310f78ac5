"""What a job leaves behind, and the table that keeps it."""

import csv
from dataclasses import dataclass, field
from math import isnan, nan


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
    """The programs' runs on one input."""

    title: str
    runs: dict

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


def save(job, record, path):
    """Replace the job's rows in a CSV file, which has a row for each program and input."""
    kept = csv.DictReader(path.read_text(encoding="utf-8").splitlines()) if path.exists() else ()
    rows = [*(row for row in kept if row["job"] != job), *_rows(job, record)]
    rows.sort(key=lambda row: row["job"])
    titles = dict.fromkeys(title for row in rows for title in row)
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, titles, lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


def _rows(job, record):
    versions = "; ".join(f"{name} {version}" for name, version in record.versions.items())
    for case in record.cases:
        for program, run in case.runs.items():
            costs = {"seconds": run.seconds, "cores": run.cores}
            costs |= {"peak_gb": run.peak, "added_gb": run.added}
            yield (
                {"job": job, "input": case.title, "program": program, "failure": run.failure}
                | _rounded(costs, 3)
                | {"machine": record.machine, "versions": versions}
                | _rounded(run.scores, 12)
            )


def _rounded(figures, digits):
    return {name: "" if isnan(x) else f"{x:.{digits}g}" for name, x in figures.items()}
