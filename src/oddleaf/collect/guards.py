"""Who may ask what, how much, and how often."""

import hmac
import ipaddress
import time
from collections import OrderedDict

_MOST_BUCKETS = 10_000


class Refusal(Exception):
    """A participant's request cannot be met. The message is for them."""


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
