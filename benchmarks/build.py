"""`build` on consistent simulated answers, against one pass of SciPy's over the same edges."""

import numpy as np
from common import finish, in_fresh_process, peak_gigabytes, row, table, target, timed
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

import oddleaf
from oddleaf.simulate import answers_from_tree, random_tree


def answers(n_items):
    return answers_from_tree(random_tree(n_items, seed=1), 10 * n_items, seed=2)


def largest():
    """Seconds and peak memory in a fresh process, making the input included in the memory."""
    oddleaf.build(answers(100))
    triplets = answers(10**6)
    tree, seconds = timed(lambda: oddleaf.build(triplets))
    peak = peak_gigabytes()
    assert tree.score(triplets) == 1
    return seconds, peak


def main():
    n_items = 10**5
    triplets = answers(n_items)
    tree, ours = timed(lambda: oddleaf.build(triplets), repeats=6)
    assert tree.score(triplets) == 1
    pairs = triplets.rows[:, 0], triplets.rows[:, 1]
    graph = coo_array((np.ones(len(triplets)), pairs), (n_items, n_items)).tocsr()
    _, scipy = timed(lambda: connected_components(graph, directed=False), repeats=6)
    table("n = 100,000, m = 1,000,000", "Seconds", "Times `build`")
    row("`build`", f"{ours:.3f}", 1)
    row("SciPy `connected_components`, matrix ready", f"{scipy:.3f}", f"{scipy / ours:.2f}")
    target("at most 3 times connected_components", ours <= 3 * scipy)
    seconds, peak = in_fresh_process(largest)
    print(f"\nn = 1,000,000, m = 10,000,000: {seconds:.2f} s, peak {peak:.2f} GB")
    target("under 1.5 GB", peak < 1.5)
    finish()


if __name__ == "__main__":
    main()
