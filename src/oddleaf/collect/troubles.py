"""Failures while a study runs, which the owner must hear of."""

import sys
from contextlib import suppress
from datetime import UTC, datetime


class Troubles:
    """The last failure of each job. It is printed once, and stays on the owner's page."""

    def __init__(self) -> None:
        self._last: dict[str, tuple[str, datetime, bool]] = {}

    def report(self, job: str, cause: str) -> None:
        """Record that a job such as "saving answers" has failed."""
        known, _, is_over = self._last.get(job, ("", None, True))
        self._last[job] = cause, datetime.now(UTC), False
        if is_over or cause != known:
            _say(f"error: {job} failed: {cause}")

    def clear(self, job: str) -> None:
        """Record that the job has worked."""
        if job in self._last and not self._last[job][2]:
            self._last[job] = *self._last[job][:2], True
            _say(f"note: {job} works again")

    def sentences(self) -> list[str]:
        """One for each job that has ever failed."""
        return [
            f"{job[0].upper()}{job[1:]} failed at {time:%H:%M} UTC: {cause}. "
            + ("It has worked since." if is_over else "It has not worked since.")
            for job, (cause, time, is_over) in list(self._last.items())
        ]


def _say(line: str) -> None:
    with suppress(OSError):  # the output may go to the disk that is full
        print(line, file=sys.stderr, flush=True)
