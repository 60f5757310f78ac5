"""Run oddleaf beside its peers, and write docs/peers.md. Exits with 1 if a target is missed."""

import argparse
import sys
import time
from pathlib import Path

from common import finish, target
from peers import page, records
from peers.harness import Bench
from peers.jobs import JOBS

ROOT = Path(__file__).resolve().parents[1]


def parse():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="the data sets; see docs/benchmarks.md")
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
        help="try the harness on tiny inputs, without targets; writes .bench/quick/peers.md",
    )
    options = parser.parse_args()
    if options.data and not options.data.is_dir():
        parser.error(f"{options.data} is not a folder")
    return options


def main(options):
    store = ROOT / ".bench" / ("quick" if options.quick else "full")
    store.mkdir(parents=True, exist_ok=True)
    for name in options.only:
        start = time.perf_counter()
        with Bench(options.data, options.cblearn, options.quick) as bench:
            JOBS[name].run(bench)
        records.save(bench.record, store / f"{name}.json")
        print(f"{name} took {time.perf_counter() - start:.0f} s\n", flush=True)
    kept = {name: store / f"{name}.json" for name in JOBS}
    found = {name: records.load(path) for name, path in kept.items() if path.exists()}
    out = (store if options.quick else ROOT / "docs") / "peers.md"
    out.write_text(page.text(found), encoding="utf-8")
    print(f"Wrote {out.relative_to(ROOT)}")
    for name, record in found.items():
        for claim, met in record.targets.items():
            target(f"{name}: {claim}", met)
    finish()


if __name__ == "__main__":
    main(parse())
