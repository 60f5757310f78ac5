"""Who may ask what, how much, and how often."""

import hashlib
import hmac
import ipaddress
import json
import re
import time
from collections import OrderedDict

from oddleaf.collect.ledger import Question

_MOST_BUCKETS = 10_000
_TICKET = re.compile(r"(\w+)\.(\d{1,9})\.(\d{1,9})\.(\d{1,9})\.\w+", re.ASCII)

Shown = list[dict[str, str | None]]
"""The name of each of a question's items, and the address of its picture."""


def is_loopback(host: str) -> bool:
    """Whether a name or an address means this machine alone."""
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def same(given: str, wanted: str) -> bool:
    """Compare secrets in constant time."""
    return hmac.compare_digest(given.encode(errors="replace"), wanted.encode())


class Rate:
    """Allows each key so many requests a second, and a burst of three seconds' worth."""

    def __init__(self, per_second: float) -> None:
        self._rate = per_second
        self._buckets: OrderedDict[str, tuple[float, float]] = OrderedDict()

    def allows(self, key: str) -> bool:
        """Count one request."""
        now = time.monotonic()
        left, then = self._buckets.pop(key, (3 * self._rate, now))
        left = min(3 * self._rate, left + (now - then) * self._rate)
        self._buckets[key] = left - (left >= 1), now
        if len(self._buckets) > _MOST_BUCKETS:
            self._buckets.popitem(last=False)
        return left >= 1


class Tickets:
    """Questions as signed text, so that one handed out before a restart can still be answered."""

    def __init__(self, secret: str) -> None:
        self._secret = secret.encode()

    def issue(self, question: Question, shown: Shown, participant: str) -> str:
        """The text for a question, valid for one participant and for just these items."""
        body = ".".join(map(str, (question.ticket, *question.items)))
        message = json.dumps([body, question.is_random, shown, participant]).encode()
        return f"{body}.{hmac.new(self._secret, message, hashlib.sha256).hexdigest()[:32]}"


def readings(ticket: str, n_items: int) -> list[Question]:
    """The questions that a ticket may stand for. Whether it is a random one is told by the
    signature alone, and so is hidden from the participant."""
    found = _TICKET.fullmatch(ticket)
    if found is None:
        return []
    a, b, c = map(int, found.groups()[1:])
    known = max(a, b, c) < n_items
    return [Question(found[1], (a, b, c), is_random) for is_random in (False, True) if known]
