"""Who may ask what, how much, and how often."""

import hashlib
import hmac
import ipaddress
import time
from collections import OrderedDict

from oddleaf.collect.ledger import Question

_MOST_BUCKETS = 10_000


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

    def issue(self, question: Question, participant: str) -> str:
        """The text for a question, valid for one participant."""
        body = ".".join(map(str, (question.ticket, *question.items)))
        return f"{body}.{self._signature(body, question.is_random, participant)}"

    def read(self, text: str, participant: str) -> Question | None:
        """The question; None if this server did not put it to that participant."""
        body, _, signature = text.rpartition(".")
        # Whether it is a random one is told by the signature alone, and so is hidden.
        for is_random in (False, True):
            if same(signature, self._signature(body, is_random, participant)):
                ticket, a, b, c = body.split(".")
                return Question(ticket, (int(a), int(b), int(c)), is_random)
        return None

    def _signature(self, body: str, is_random: bool, participant: str) -> str:
        message = repr((body, is_random, participant)).encode()
        return hmac.new(self._secret, message, hashlib.sha256).hexdigest()[:32]
