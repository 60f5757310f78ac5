"""`compare` beside tqdist. Both start from Newick text, which is all that tqdist takes."""

import sys
from math import isclose
from pathlib import Path

import tqdist
from common import finish, row, table, target, timed

import oddleaf
from oddleaf.simulate import random_tree


def ours_on(texts):
    return oddleaf.compare(*(oddleaf.parse_trees(text)[0] for text in texts))


def main(folder):
    pair = [(folder / f"distance-{name}.nwk").read_text() for name in "ab"]
    distance = ours_on(pair).triplet_distance
    print(f"distance-a against distance-b: {distance:,}")
    target("187,793", distance == 187_793)
    table("Two Yule trees", "`compare`", "tqdist", "Times faster")
    for title, share in (("100,000 leaves, binary", 0), ("100,000 leaves, half collapsed", 0.5)):
        texts = [random_tree(10**5, polytomies=share, seed=seed).to_newick() for seed in (1, 2)]
        result, ours = timed(lambda texts=texts: ours_on(texts), repeats=2)
        peer_result, peer = timed(lambda texts=texts: tqdist.triplet_distance(*texts))
        ours_share = result.triplet_distance / result.triplets  # tqdist gives the share
        row(title, f"{ours:.2f} s", f"{peer:.1f} s", f"{peer / ours:.0f}")
        target(f"the same distance, {title}", isclose(ours_share, peer_result, rel_tol=1e-14))
        target(f"5 times faster, {title}", peer >= 5 * ours)
    texts = [random_tree(10**6, seed=seed).to_newick() for seed in (1, 2)]
    row("1,000,000 leaves, binary", f"{timed(lambda: ours_on(texts))[1]:.1f} s", "not run", "")
    finish()


if __name__ == "__main__":
    main(Path(sys.argv[1]) / "source-trees")
