"""`check` on 100,000 simulated rows about 10,000 items, 10 of them wrong."""

from functools import partial

import numpy as np
from common import finish, row, table, target, timed

import oddleaf
from oddleaf.simulate import answers_from_tree, random_tree


def spoiled(n_items, seed):
    for_tree, for_rows = np.random.default_rng(seed).spawn(2)
    truth = random_tree(n_items, seed=for_tree)
    rows = answers_from_tree(truth, 10 * n_items, seed=for_rows).rows.copy()
    wrong = for_rows.choice(len(rows), 10, replace=False)
    rows[wrong] = rows[wrong][:, [0, 2, 1]]
    return oddleaf.Triplets(rows), wrong


def main():
    oddleaf.check(spoiled(300, 0)[0])
    table("Seed", "Suspects", "Of them wrong", "Rows in the proof", "`check`", "`fit`", "Ratio")
    for seed in range(3):
        triplets, wrong = spoiled(10_000, seed)
        verdict, checking = timed(partial(oddleaf.check, triplets))
        _, fitting = timed(partial(oddleaf.fit, triplets))
        suspects = [source.row_index for source in verdict.suspects]
        assert verdict.minimal and oddleaf.check(triplets[np.delete(np.arange(10**5), suspects)])
        counts = len(suspects), np.isin(suspects, wrong).sum(), f"{len(verdict.conflict):,}"
        row(seed, *counts, f"{checking:.1f} s", f"{fitting:.1f} s", f"{checking / fitting:.2f}")
        target(f"at most 20 suspects, seed {seed}", len(suspects) <= 20)
        target(f"at most twice the time of fit, seed {seed}", checking <= 2 * fitting)
    finish()


if __name__ == "__main__":
    main()
