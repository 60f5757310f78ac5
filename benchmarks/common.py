"""Timing and reporting for the benchmarks. Peers' processes load it, so it imports no library."""

import os
import platform
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

_missed = []


def timed(function, repeats=1):
    """The function's result, and its shortest wall time in seconds."""
    best = float("inf")
    for _ in range(repeats):
        start = time.perf_counter()
        result = function()
        best = min(best, time.perf_counter() - start)
    return result, best


def gigabytes(field):
    """One of the figures that Linux keeps on this process's memory."""
    status = Path("/proc/self/status").read_text()
    return int(status.split(f"{field}:")[1].split()[0]) * 1024 / 1e9


def peak_gigabytes():
    """This process's peak resident memory."""
    return gigabytes("VmHWM")


def in_fresh_process(function, *arguments):
    """Run apart, so that peak memory is the function's own."""
    with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
        return fresh.submit(function, *arguments).result()


def row(*cells):
    """Print a row of a Markdown table."""
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def table(*titles):
    """Start a Markdown table."""
    print()
    row(*titles)
    print("|" + "---|" * len(titles))


def target(claim, met):
    """Record whether a target was met."""
    if not met:
        _missed.append(claim)


def finish():
    """Print the machine and any missed target, and exit 1 if there is one."""
    print(f"\n{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}")
    print("\n".join(f"MISSED: {claim}" for claim in _missed) or "All targets met.")
    sys.exit(bool(_missed))
