"""Default `fit` on sets of source trees, beside sc-supertree. Reading the files is not timed."""

import sys
import warnings
from functools import partial
from pathlib import Path

import numpy as np
from cogent3 import make_tree
from common import finish, row, table, target, timed
from sc_supertree import construct_supertree

import oddleaf

SETS = "compatible-1000 birth-death-100 birth-death-1000 mammals seabirds placentals smidgen-3910"


def numbered(trees, names):
    """The trees with plain names, which the peer's reader cannot alter."""
    plain = {name: f"t{number}" for number, name in enumerate(names)}
    return [oddleaf.Tree(t.parent, map(plain.get, t.names), lengths=t.lengths) for t in trees]


def load(folder, name):
    sources = oddleaf.read_trees(folder / f"{name}.sources.nwk")
    model = folder / f"{name}.model.nwk"
    models = oddleaf.read_trees(model) if model.exists() else []
    names = sorted({tip for tree in sources for tip in tree.names})
    return numbered(sources, names), next(iter(numbered(models, names)), None)


def judge(tree, seconds, sources, model):
    """The violated share, RF to the model, seconds, and the three as text."""
    violated = oddleaf.support(tree, sources).disagreement.mean()
    rf = None if model is None else oddleaf.compare(tree, model).rf
    text = f"{violated:.4f}", "" if rf is None else rf, f"{seconds:.2f}"
    return violated, rf, seconds, text


def peer_on(sources):
    trees = [make_tree(tree.to_newick()) for tree in sources]
    state = np.random.RandomState(0)
    result, seconds = timed(lambda: construct_supertree(trees, random_state=state))
    return oddleaf.parse_trees(result.get_newick(semicolon=True))[0], seconds


def main(folder):
    warnings.simplefilter("ignore", oddleaf.InputWarning)
    for name in ("birth-death-100", "birth-death-1000", "eleven-taxa"):
        oddleaf.fit(load(folder, name)[0])
    table("Set", "Violated", "RF", "Seconds", "Peer: violated", "RF", "Seconds")
    peer_seconds = {}
    for name in SETS.split():
        sources, model = load(folder, name)
        ours = judge(*timed(partial(oddleaf.fit, sources)), sources, model)
        peer = judge(*peer_on(sources), sources, model)
        row(name, *ours[3], *peer[3])
        measure, peer_seconds[name] = int(model is not None), peer[2]
        target(f"{name}: no worse than the peer", ours[measure] <= peer[measure] + 1e-12)
        target(f"{name}: 5 times faster", peer[2] <= 3 or 5 * ours[2] <= peer[2])
        target(f"{name}: exact", name != "compatible-1000" or ours[1] == 0)
    sources, _ = load(folder, "open-tree")
    ours = judge(*timed(partial(oddleaf.fit, sources)), sources, None)
    row("open-tree", *ours[3], "", "", "not run")
    target("open-tree in less time", ours[2] < peer_seconds["birth-death-1000"])
    sources, _ = load(folder, "eleven-taxa")
    print()
    for method in ("auto", "exact"):
        shown = round(16_500 * oddleaf.fit(sources, method=method).score(sources))
        print(f"eleven-taxa, {method}: {shown:,} of 16,500 triplets shown")
        target(f"eleven-taxa, {method}", shown == 15_135)
    finish()


if __name__ == "__main__":
    main(Path(sys.argv[1]) / "source-trees")
