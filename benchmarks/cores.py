"""One fit on one thread, on two, and on two Dask workers. `--largest` adds a million items.

On one thread, the time is split into what any number of threads could share, what two chains could
share, and the serial rest. Amdahl's law turns that into the most that more cores could gain.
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


def clocked(method, seconds):
    """The method, which now lists its calls' times, less those of the timed calls inside them."""

    def call(workers, tasks):
        before = sum(map(sum, seconds.values()))
        results, own = timed(lambda: method(workers, tasks))
        seconds[method.__name__].append(own - sum(map(sum, seconds.values())) + before)
        return results

    return call


def spread(n_items):
    answers = answers_from_tree(random_tree(n_items), ROWS_AN_ITEM * n_items, noise=NOISE)
    small, parts = (
        answers_from_tree(random_tree(8000), 60_000, noise=NOISE),
        {"run": [], "spread": []},
    )
    oddleaf.fit(small)
    with patch.multiple(
        Workers, **{name: clocked(getattr(Workers, name), parts) for name in parts}
    ):
        runs = [timed(lambda: oddleaf.fit(answers, threads=1))]
    runs.append(timed(lambda: oddleaf.fit(answers, threads=2)))
    with Client(n_workers=2, threads_per_worker=1, dashboard_address=None), parallel_config("dask"):
        oddleaf.fit(small)
        runs.append(timed(lambda: oddleaf.fit(answers)))
    by_all, by_two = (sum(own) / runs[0][1] for own in parts.values())
    serial = 1 - by_all - by_two
    gains = [f"{1 / (serial + by_two / 2 + by_all / cores):.1f}" for cores in (16, 64)]
    times = [f"{seconds:.1f}" for _, seconds in runs]
    row(f"{n_items:,}", *times, f"{serial:.0%}", f"{by_two:.0%}", *gains)
    same = len({tree.parent.tobytes() for tree, _ in runs}) == 1
    target(f"the same result on threads and on Dask, n = {n_items}", same)


if __name__ == "__main__":
    table("Items", "One thread", "Two", "Dask", "Serial", "On two", "Gain on 16 cores", "On 64")
    for size in (10**5, 10**6) if "--largest" in sys.argv else (10**5,):
        spread(size)
    finish()
