"""One fit on one thread, on two, and on two Dask workers. `--largest` adds a million items.

The serial share is the time of the fit on one thread outside the tasks that it spreads. Amdahl's
law turns it into the most that more cores could gain.
"""

import sys
from unittest.mock import patch

from common import finish, row, table, target, timed
from distributed import Client
from joblib import parallel_config
from scale import NOISE, ROWS_AN_ITEM

import oddleaf
from oddleaf.parallel.workers import Workers
from oddleaf.simulate import answers_from_tree, random_tree


def spread(n_items):
    answers = answers_from_tree(random_tree(n_items), ROWS_AN_ITEM * n_items, noise=NOISE)
    small, shared = answers_from_tree(random_tree(8000), 60_000, noise=NOISE), []

    def clocked(workers, tasks, run=Workers.spread):
        results, seconds = timed(lambda: run(workers, tasks))
        shared.append(seconds)
        return results

    oddleaf.fit(small)
    with patch.object(Workers, "spread", clocked):
        runs = [timed(lambda: oddleaf.fit(answers, threads=1))]
    runs.append(timed(lambda: oddleaf.fit(answers, threads=2)))
    with Client(n_workers=2, threads_per_worker=1, dashboard_address=None), parallel_config("dask"):
        oddleaf.fit(small)
        runs.append(timed(lambda: oddleaf.fit(answers)))
    serial = 1 - sum(shared) / runs[0][1]
    gains = [f"{1 / (serial + (1 - serial) / cores):.1f}" for cores in (16, 64)]
    row(f"{n_items:,}", *(f"{seconds:.1f}" for _, seconds in runs), f"{serial:.0%}", *gains)
    same = len({tree.parent.tobytes() for tree, _ in runs}) == 1
    target(f"the same result on threads and on Dask, n = {n_items}", same)


if __name__ == "__main__":
    table("Items", "One thread", "Two", "Two Dask workers", "Serial", "Gain on 16 cores", "On 64")
    for size in (10**5, 10**6) if "--largest" in sys.argv else (10**5,):
        spread(size)
    finish()
