"""`read_trees` beside TreeSwift. Each reads each file in a process of its own.

The times leave out imports and the loading of kernels, which the last lines give.
"""

import os
import tempfile
from pathlib import Path

from common import finish, in_fresh_process, peak_gigabytes, row, table, target, timed

SMALL_NEXUS = "#NEXUS\nbegin trees;\ntree a = (a:1,(b));\ntree b = (a,b);\nend;\n"


def tree_of(names, shape, with_lengths, rng):
    import oddleaf

    tree = oddleaf.simulate.random_tree(names, shape, seed=rng)
    lengths = rng.exponential(0.05, len(tree.parent)) if with_lengths else None
    return oddleaf.Tree(tree.parent, tree.names, lengths=lengths)


def write_large(path, shape, with_lengths):
    """Returns the seconds that making the text takes."""
    import numpy as np

    rng = np.random.default_rng(0)
    tree_of(["a", "b"], shape, with_lengths, rng).to_newick()
    tree = tree_of([f"t{tip}" for tip in range(10**6)], shape, with_lengths, rng)
    text, seconds = timed(tree.to_newick)
    path.write_text(text + "\n")
    return seconds


def write_small(path, n_trees, sizes, with_lengths):
    import numpy as np

    rng, in_nexus = np.random.default_rng(0), path.suffix == ".nex"
    taxa = {str(key): f"Species{key}" for key in range(1, 101)}
    pool = list(taxa if in_nexus else taxa.values())
    drawn = (rng.permutation(pool)[:size].tolist() for size in rng.choice(sizes, n_trees))
    lines = [tree_of(names, "yule", with_lengths, rng).to_newick() for names in drawn]
    if in_nexus:
        entries = ",\n".join(map(" ".join, taxa.items()))
        trees = [f"tree t{number} = [&R] {line}" for number, line in enumerate(lines)]
        lines = ["#NEXUS", "begin trees;", "translate", entries, ";", *trees, "end;"]
    path.write_text("\n".join(lines) + "\n")


def start(text):
    import oddleaf

    return timed(lambda: oddleaf.parse_trees(text))[1]


def ours(path, repeats):
    import oddleaf

    start(SMALL_NEXUS)
    trees, seconds = timed(lambda: oddleaf.read_trees(path), repeats)
    return seconds, peak_gigabytes(), sum(tree.n_leaves for tree in trees)


def theirs(path, repeats):
    import treeswift

    read = treeswift.read_tree_nexus if path.suffix == ".nex" else treeswift.read_tree_newick
    found, seconds = timed(lambda: read(str(path)), repeats)
    peak = peak_gigabytes()
    trees = found.values() if isinstance(found, dict) else found if type(found) is list else [found]
    tips = sum(t.num_nodes(internal=False) for t in trees if isinstance(t, treeswift.Tree))
    return seconds, peak, tips


def race(title, path, times, repeats):
    """The cells of a row, and our peak memory."""
    own, peak, tips = in_fresh_process(ours, path, repeats)
    peer, peer_peak, peer_tips = in_fresh_process(theirs, path, repeats)
    target(f"the same number of tips, {title}", tips == peer_tips)
    target(f"{times} times faster, {title}", peer >= times * own)
    both = ((own, peak), (peer, peer_peak))
    cells = [f"{seconds:.3g} s, {1000 * memory:,.0f} MB" for seconds, memory in both]
    return [title, *cells, f"{peer / own:.1f}"], peak


def main(folder):
    table("1,000,000 tips", "`read_trees`", "TreeSwift", "Times faster", "`to_newick`")
    for shape, name in (("yule", "Random"), ("ladder", "Ladder")):
        for with_lengths in (False, True):
            title, path = name + ", with lengths" * with_lengths, folder / "large.nwk"
            writing = in_fresh_process(write_large, path, shape, with_lengths)
            cells, peak = race(title, path, times=10, repeats=1)
            row(*cells, f"{writing:.1f} s")
            target(f"under 400 MB, {title}", peak < 0.4)
    table("Small trees", "`read_trees`", "TreeSwift", "Times faster")
    for title, n_trees, sizes, with_lengths in (
        ("10,000 of 4 tips", 10_000, [4], False),
        ("7,000 of 4 to 25 tips", 7000, range(4, 26), False),
        ("2,000 of 37 tips, with lengths", 2000, [37], True),
    ):
        for form, name in (("Newick", "small.nwk"), ("NEXUS", "small.nex")):
            in_fresh_process(write_small, folder / name, n_trees, sizes, with_lengths)
            row(*race(f"{title}, {form}", folder / name, times=3, repeats=3)[0])
    os.environ["NUMBA_CACHE_DIR"] = str(folder / "cache")
    compiling, loading = (in_fresh_process(start, "(a:1,b);") for _ in range(2))
    print(f"\nThe first read after installing takes {compiling:.1f} s more, to compile.")
    print(f"The first read of any later process takes {loading:.1f} s more, imports included.")
    finish()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
