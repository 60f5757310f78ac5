"""Noisy answers.

Simulated answers from Yule trees, the noise not given. Error is on 200,000 fresh, noise-free
triplets. The figures are means over five trees, but at n = 2,000 there is one. sc-supertree
takes each answer as a tree of three leaves. `mincut` is the baseline of Avdiukhin et al.;
tralda has it too, with weighted edges, but is too slow for any but the smallest input.
"""

import numpy as np

import oddleaf
from oddleaf.simulate import answers_from_tree, random_tree
from peers import ours, theirs
from peers.harness import Program

FIT = Program("`fit`", "oddleaf", ours.fit)
PEER = Program("sc-supertree", "sc-supertree", theirs.sc_supertree)
MINCUT = Program("`mincut`", "oddleaf", ours.fit, {"method": "mincut"})
_WEIGHTED = {"mincut": True, "weighted_mincut": True}
TRALDA = Program("tralda's min-cut", "tralda", theirs.tralda, _WEIGHTED)
MOST_ERROR = {(20, 0.1): 0.030, (100, 0.1): 0.006, (20, 0.3): 0.075, (100, 0.3): 0.015}


def write(folder, n_items, per_item, noise, seed):
    for_tree, for_train, for_test = np.random.default_rng(seed).spawn(3)
    truth = random_tree(n_items, seed=for_tree)
    rows = answers_from_tree(truth, per_item * n_items, noise=noise, seed=for_train).rows
    np.save(folder / "rows.npy", rows)
    np.save(folder / "fresh.npy", answers_from_tree(truth, 200_000, seed=for_test).rows)
    (folder / "sources.nwk").write_text("".join(f"(({a},{b}),{c});\n" for a, b, c in rows.tolist()))
    return folder


def judge(output, folder):
    output = {"newick": output} if isinstance(output, str) else output
    [tree] = oddleaf.parse_trees(output["newick"])
    scores = {"Error": 1 - tree.score(oddleaf.Triplets(np.load(folder / "fresh.npy")))}
    return scores if output.get("noise") is None else scores | {"Noise, estimated": output["noise"]}


def run(bench):
    warm_up, n_items = write(bench.folder(), 30, 10, 0.1, 0), 20 if bench.quick else 200

    def case(programs, size, per_item, noise, trees=5):
        title = f"n = {size:,}, m = {per_item}n, {noise:.0%} wrong"
        seeds = range(1 if bench.quick else trees)
        inputs = [write(bench.folder(), size, per_item, noise, seed) for seed in seeds]
        return bench.case(title, programs, inputs, warm_up, judge)

    case((MINCUT, TRALDA), n_items // 4, 20, 0.1)
    cases = {}
    for setting, most in list(MOST_ERROR.items())[: 1 if bench.quick else None]:
        found = cases[setting] = case((FIT, PEER, MINCUT), n_items, *setting)
        bench.target(f"error at most {most} at {found.title}", found[FIT]["Error"] <= most)
    cases["large"] = case((FIT, PEER), 10 * n_items, 20, 0.1, trees=1)
    faster = all(found[FIT].seconds < found[PEER].seconds for found in cases.values())
    bench.target("`fit` faster than sc-supertree on each input", faster)
