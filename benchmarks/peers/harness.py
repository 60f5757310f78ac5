"""Runs the programs of a job, each in a fresh process under a time cap, and gathers the results."""

import json
import os
import platform
import re
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from peers.records import Case, Record, Run

CAP = 60
_UNTIMED = 300  # seconds allowed beyond the cap, for importing, compiling and loading


class Program(NamedTuple):
    name: str
    package: str
    function: Callable
    options: dict = {}  # noqa: RUF012 (never changed)


class Bench:
    """What a job works with. Its scratch folders last as long as the `with` block."""

    def __init__(self, data, cblearn, quick):
        self.data, self.quick, self.record = data and data.resolve(), quick, Record(machine())
        # Not resolved: a virtual environment's Python is a link to the system's.
        self._pythons = {"cblearn": Path(cblearn).absolute()}

    def __enter__(self):
        self._scratch = tempfile.TemporaryDirectory()
        return self

    def __exit__(self, *_):
        self._scratch.cleanup()

    def folder(self):
        """A new, empty folder."""
        return Path(tempfile.mkdtemp(dir=self._scratch.name))

    def find(self, name):
        """A file or folder of the data sets; or None, and the run says that it was left out."""
        if self.data and (self.data / name).exists():
            return self.data / name
        self.record.left_out.append(name)
        return None

    def target(self, claim, met):
        if not self.quick:
            self.record.targets[claim] = bool(met)

    def case(self, title, programs, inputs, warm_up, judge, *, cap=CAP):
        """Run each program on the input folders; `judge(output, folder)` gives its scores."""
        case = Case(title, {})
        for program in programs:
            run = case.runs[program.name] = self._run(program, inputs, warm_up, judge, cap)
            print(f"{title}: {program.name}, {run.failure or f'{run.seconds:.3g} s'}", flush=True)
            if run.ours and run.failure:
                self.record.targets[f"{program.name} finishes on {title}"] = False
        self.record.cases.append(case)
        return case

    def _run(self, program, inputs, warm_up, judge, cap):
        ours, task = program.package == "oddleaf", {"warm_up": warm_up, "inputs": inputs}
        reply = self._start(program, task, cap)
        if reply.get("compiled"):  # the compiler's time and memory are no part of a warm run
            reply = self._start(program, task, cap)
        if "failure" in reply:
            return Run(ours, **reply)
        scores = list(map(judge, reply["outputs"], inputs))
        means = {name: float(np.mean([each[name] for each in scores])) for name in scores[0]}
        seconds, cores, peak, added = np.transpose(reply["readings"])
        return Run(ours, seconds.mean(), cores.mean(), peak.max(), added.max(), scores=means)

    def _start(self, program, task, cap):
        folder, function = self.folder(), program.function
        order = {"module": function.__module__, "function": function.__name__, "cap": cap}
        order |= task | {"package": program.package, "options": program.options}
        (folder / "order.json").write_text(json.dumps(order, default=str))
        python = self._pythons.get(program.package, sys.executable)
        failure = wait_for([python, "-m", "peers.child", folder], cap, len(task["inputs"]))
        if (folder / "version").exists():
            self.record.versions[program.package] = (folder / "version").read_text()
        return failure or json.loads((folder / "reply.json").read_text())


def wait_for(command, cap, calls):
    """Run a child to its end. If it fails, the fields of a `Run` that say how."""
    limit, home = cap * calls + _UNTIMED, Path(__file__).parents[1]
    try:
        ended = subprocess.run(command, cwd=home, capture_output=True, text=True, timeout=limit)
    except subprocess.TimeoutExpired:
        return {"failure": "hung outside the timed call"}
    if ended.returncode == -signal.SIGALRM:
        return {"failure": f"over {cap} s", "seconds": cap / calls}
    if not ended.returncode:
        return None
    print(ended.stderr[-2000:], file=sys.stderr)
    errors = re.findall(r"^[\w.]*?(\w+Error)\b", ended.stderr, re.MULTILINE)
    return {"failure": f"failed: {errors[-1] if errors else f'status {ended.returncode}'}"}


def machine():
    named = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 1e9
    processor, cores = named[1] if named else platform.machine(), len(os.sched_getaffinity(0))
    return f"{processor}, {cores} cores, {memory:.0f} GB, Linux, Python {platform.python_version()}"
