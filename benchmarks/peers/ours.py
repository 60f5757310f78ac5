"""oddleaf's side of each job, as `child` calls it. Each process imports only what it uses."""

import oddleaf
from oddleaf.kernels import jit

jit.PATIENCE = 0  # so that the tiny input which warms a program compiles its kernels


def _answers(folder):
    import numpy as np

    return oddleaf.Triplets(np.load(folder / "rows.npy"))


def build(clock, folder):
    answers = _answers(folder)
    return clock(lambda: oddleaf.build(answers)).to_newick()


def fit(clock, folder, method="auto"):
    answers = _answers(folder)
    tree = clock(lambda: oddleaf.fit(answers, method=method))
    return {"newick": tree.to_newick(), "noise": tree.noise if method == "auto" else None}


def accuracy(clock, folder, method):
    train = oddleaf.read_triplets(folder / "train.csv")
    model = clock(lambda: oddleaf.fit(train, method=method))
    return model.score(oddleaf.read_triplets(folder / "test.csv"))


def supertree(clock, folder):
    sources = oddleaf.read_trees(folder / "sources.nwk")
    return clock(lambda: oddleaf.fit(sources)).to_newick()


def distance(clock, folder):
    from sources import compared

    texts = [(folder / f"{name}.nwk").read_text() for name in "ab"]
    result = clock(lambda: compared(texts))
    return result.triplet_distance / result.triplets


def command(clock, folder, job):
    import audit

    clock(lambda: audit.command(job, folder))
    return {"folds": (folder / "folds.csv").read_text()} if job == "new-lineage" else {}


def read_newick(clock, folder):
    import numpy as np

    trees = clock(lambda: oddleaf.read_trees(folder / "trees.nwk"))
    return [[list(tree.names), float(np.nansum(tree.lengths))] for tree in trees]


def read_csv(clock, folder):
    answers = clock(lambda: oddleaf.read_triplets(folder / "answers.csv"))
    return len(answers), answers.names.array[answers.rows[::1000]].tolist()
