"""Folds of whole clades.

The whole command `split --goal new-lineage`, with reading and writing but without start-up, beside
TreeCluster's reading and default method, on simulated Yule trees and on a tree of GTDB. TreeCluster
makes clusters, not folds. So, untimed, it is given the largest threshold at which no cluster
outgrows a fifth of the tips, and scikit-learn's `GroupKFold` deals its clusters into five folds.
"Matched" is the share of test tips that have a match in training, which a
test of new lineages wants low. "Largest fold" is over the mean. On GTDB two more commands are
timed.
"""

import gzip
import io
from math import inf

import numpy as np
import polars as pl
from audit import phylogeny, write_inputs
from sklearn.model_selection import GroupKFold

import oddleaf
from oddleaf.audit import audit_split
from peers import ours, theirs
from peers.harness import Program

PEER = Program("TreeCluster", "treecluster", theirs.tree_cluster)
SPLIT = Program("`split`", "oddleaf", ours.command, {"job": "new-lineage"})
OTHERS = (
    Program("`split`, same-population", "oddleaf", ours.command, {"job": "same-population"}),
    Program("`audit`", "oddleaf", ours.command, {"job": "audit"}),
)


def threshold(tree):
    """Just under the least diameter of a clade that holds more than a fifth of the tips."""
    height, diameter = [0.0] * len(tree.parent), [0.0] * len(tree.parent)
    tips = [int(node < tree.n_leaves) for node in range(len(tree.parent))]
    lengths = np.nan_to_num(tree.lengths).tolist()
    for node, parent in enumerate(tree.parent[:-1].tolist()):
        reach = height[node] + lengths[node]
        diameter[parent] = max(diameter[parent], diameter[node], height[parent] + reach)
        height[parent], tips[parent] = max(height[parent], reach), tips[parent] + tips[node]
    return (1 - 1e-9) * np.where(5 * np.array(tips) > tree.n_leaves, diameter, inf).min()


def write(folder, tree):
    write_inputs(tree, folder)
    (folder / "threshold").write_text(str(threshold(tree)))
    return folder


def dealt(clusters):
    """The ids, and a fold for each."""
    group = np.repeat(np.arange(len(clusters)), list(map(len, clusters)))
    fold = np.empty(len(group), int)
    for number, (_, test) in enumerate(GroupKFold(5).split(group, groups=group)):
        fold[test] = number
    return [tip for cluster in clusters for tip in cluster], fold


def judge(output, folder):
    if "clusters" in output:
        ids, fold = dealt(output["clusters"])
    elif "folds" in output:
        ids, fold = pl.read_csv(io.StringIO(output["folds"]), schema_overrides={"id": pl.String})
    else:
        return {}
    [tree], fold = oddleaf.read_trees(folder / "tree.nwk"), np.asarray(fold)
    assert sorted(ids) == sorted(tree.names)
    matched = audit_split(tree, ids, fold).matched_share
    return {"Matched": matched, "Largest fold": 5 * np.bincount(fold).max() / len(fold)}


def run(bench):
    warm_up = write(bench.folder(), phylogeny(100))
    for size in (100, 1000) if bench.quick else (10**4, 10**5):
        title, inputs = f"Yule, {size:,} tips", [write(bench.folder(), phylogeny(size))]
        bench.case(title, (SPLIT, PEER), inputs, warm_up, judge)
    if packed := bench.find("phylogenies/large/gtdb.nwk.gz"):
        [tree] = oddleaf.read_trees(packed)
        title, folder = f"GTDB, {tree.n_leaves:,} tips", write(bench.folder(), tree)
        (folder / "tree.nwk").write_bytes(gzip.decompress(packed.read_bytes()))
        case = bench.case(title, (SPLIT, PEER, *OTHERS), [folder], warm_up, judge)
        for program in (SPLIT, *OTHERS):
            met = case[program].seconds < case[PEER].seconds
            bench.target(f"{program.name} faster on GTDB", met)
