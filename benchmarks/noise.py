"""Default `fit` on noisy simulated answers, against sc-supertree and the paper's min-cut."""

import numpy as np
from cogent3 import make_tree
from common import finish, row, table, target, timed
from sc_supertree import construct_supertree

import oddleaf
from oddleaf.simulate import answers_from_tree, random_tree

N_ITEMS, SEEDS = 200, range(5)
TARGETS = {(20, 0.1): 0.030, (100, 0.1): 0.006, (20, 0.3): 0.075, (100, 0.3): 0.015}


def one_run(per_item, noise, seed):
    """Error and seconds of each method, then the estimated noise."""
    for_tree, for_train, for_test = np.random.default_rng(seed).spawn(3)
    truth = random_tree([f"t{item}" for item in range(N_ITEMS)], seed=for_tree)
    train = answers_from_tree(truth, per_item * N_ITEMS, noise=noise, seed=for_train)
    fresh = answers_from_tree(truth, 200_000, seed=for_test)
    sources = [make_tree(f"((t{a},t{b}),t{odd});") for a, b, odd in train.rows.tolist()]
    ours, our_time = timed(lambda: oddleaf.fit(train))
    state = np.random.RandomState(seed)
    peer, peer_time = timed(lambda: construct_supertree(sources, random_state=state))
    [peer] = oddleaf.parse_trees(peer.get_newick(semicolon=True))
    cut, cut_time = timed(lambda: oddleaf.fit(train, method="mincut"))
    errors = [1 - tree.score(fresh) for tree in (ours, peer, cut)]
    return *errors, our_time, peer_time, cut_time, ours.noise


def main():
    one_run(5, 0.1, 0)
    table("Rows", "Noise", "Estimated", "`fit`", "sc-supertree", "`mincut`")
    for (per_item, noise), most in TARGETS.items():
        means = np.mean([one_run(per_item, noise, seed) for seed in SEEDS], axis=0)
        cells = [f"{means[method]:.4f} ({means[method + 3]:.2f} s)" for method in range(3)]
        row(f"{per_item}n", f"{noise:.0%}", f"{means[6]:.1%}", *cells)
        target(f"error at most {most} at {per_item}n, {noise}", means[0] <= most)
        target(f"faster than sc-supertree at {per_item}n, {noise}", means[3] < means[4])
    finish()


if __name__ == "__main__":
    main()
