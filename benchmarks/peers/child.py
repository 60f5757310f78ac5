"""The fresh process in which one program runs. It takes a folder with order.json, and adds a reply.

A program is a function of `ours` or `theirs`. It loads its input, passes the call to be measured
to `clock`, and returns what came of it as plain data.
"""

import gc
import json
import signal
import sys
import time
from contextlib import nullcontext
from importlib import import_module, metadata
from pathlib import Path

from common import gigabytes, peak_gigabytes, timed

MOST_CALLS, ENOUGH_SECONDS = 5, 0.5


class Clock:
    """Measures calls. At the cap an alarm ends the process, which stops compiled code too."""

    def __init__(self, cap):
        self.cap, self.readings = cap, []

    def __call__(self, function):
        gc.collect()
        Path("/proc/self/clear_refs").write_text("5")  # the peak starts again from here
        before, busy = gigabytes("VmRSS"), time.process_time()
        signal.setitimer(signal.ITIMER_REAL, self.cap)
        result, first = timed(function)
        signal.setitimer(signal.ITIMER_REAL, 0)
        cores, peak, times = (time.process_time() - busy) / first, peak_gigabytes(), [first]
        while len(times) < MOST_CALLS and sum(times) < ENOUGH_SECONDS:
            times.append(timed(function)[1])
        self.readings.append([min(times), cores, peak, max(peak - before, 0)])
        return result


def compilations(module):
    """Records what Numba compiles for oddleaf; a peer's process is spared the import."""
    if module != "peers.ours":
        return nullcontext()
    from numba.core.event import install_recorder

    return install_recorder("numba:compile")


def carry_out(module, function, options, warm_up, inputs, cap):
    program, clock = getattr(import_module(module), function), Clock(cap)
    with compilations(module) as events:
        program(lambda call: call(), Path(warm_up), **options)
        outputs = [program(clock, Path(path), **options) for path in inputs]
    compiled = bool(events and events.buffer)
    return {"readings": clock.readings, "outputs": outputs, "compiled": compiled}


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    order = json.loads((folder / "order.json").read_text())
    (folder / "version").write_text(metadata.version(order.pop("package")))
    (folder / "reply.json").write_text(json.dumps(carry_out(**order)))
