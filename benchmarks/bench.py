"""Run oddleaf beside its peers, and write docs/peers.csv. Exits with 1 if a target is missed."""

import argparse
import sys
import time
from pathlib import Path

from common import finish, target
from peers import records
from peers.harness import Bench
from peers.jobs import JOBS

ROOT = Path(__file__).resolve().parents[1]


def parse():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="the data sets; see docs/performance.md")
    parser.add_argument("--cblearn", default=sys.executable, help="a Python that has cblearn")
    parser.add_argument(
        "--only",
        nargs="*",
        choices=JOBS,
        default=list(JOBS),
        help="run these jobs, and keep the others' last results",
    )
    parser.add_argument(
        "--quick",
        action="store_true",
        help="try the harness on tiny inputs, without targets; writes .bench/peers.csv",
    )
    options = parser.parse_args()
    if options.data and not options.data.is_dir():
        parser.error(f"{options.data} is not a folder")
    return options


def main(options):
    out = ROOT / (".bench" if options.quick else "docs") / "peers.csv"
    out.parent.mkdir(exist_ok=True)
    for name in options.only:
        start = time.perf_counter()
        with Bench(options.data, options.cblearn, options.quick) as bench:
            JOBS[name].run(bench)
        records.save(name, bench.record, out)
        for claim, met in bench.record.targets.items():
            target(f"{name}: {claim}", met)
        for absent in bench.record.left_out:
            print(f"Left out, since the data sets lack it: {absent}")
        print(f"{name} took {time.perf_counter() - start:.0f} s\n", flush=True)
    print(f"Wrote {out.relative_to(ROOT)}")
    finish()


if __name__ == "__main__":
    main(parse())
