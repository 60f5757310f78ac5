"""Certificates, folds and selections on real phylogenies, and speed on simulated ones.

Usage: audit.py DATA
"""

import contextlib
import io
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from common import finish, in_fresh_process, peak_gigabytes, row, table, target, timed

import oddleaf
from oddleaf.audit import audit_split, make_folds, select
from oddleaf.cli import main
from oddleaf.simulate import binary_genomes, random_tree

GOALS = ("same-population", "new-lineage")
SEEDS = range(20)


def read(folder, tree, listing):
    separator = "\t" if listing.endswith(".tsv") else ","
    tips = pl.read_csv(folder / listing, separator=separator, infer_schema=False)
    return oddleaf.read_trees(folder / tree)[0], tips


def certificates(data):
    table("Split", "Test tips", "Matched", "Test errors", "One hypothesis", "A million")
    for name, matched in (("random", 607), ("clade", 17)):
        tree, tips = read(data / "gonorrhoeae", "tree.nwk", f"split-{name}.csv")
        outcomes = {"labels": tips["label"], "predictions": tips["prediction"]}
        one, many = (
            audit_split(tree, tips["id"], tips["split"], **outcomes, hypotheses=size)
            for size in (1, 10**6)
        )
        seen = one.test_tips, one.matched, one.errors.test
        row(f"gonorrhoeae, {name}", *seen, one.max_test_errors, many.max_test_errors)
        if name == "random":
            stated = [
                audit_split(
                    tree, tips["id"], tips["split"], **outcomes, hypotheses=size, random_split=True
                ).max_test_errors
                for size in (1, 10**6)
            ]
            row("the same, stated to be random", *seen, *stated)
            target("the hypergeometric bound", stated == [24, 46])
        bounded = one.max_test_errors <= 80 if name == "random" else not one.useful
        target(f"gonorrhoeae, {name}", one.matched == matched and bounded)
    tree, tips = read(data / "ecoli", "iqtree.treefile", "train_test_split_ciprofloxacin.tsv")
    found = audit_split(
        tree, tips["genome_id"], tips["split"], test="clade_1", train="training", hypotheses=1
    )
    row("ecoli, clade_1", f"{found.test_tips:,}", found.matched, "", "none", "none")
    target("ecoli", found.matched == 1 and not found.useful)


def folds(data):
    table("Tree", "Goal", "Matched", "Largest fold", "Rare class off by", "Different splits")
    for name, files, label in (
        ("klebsiella", ("st258.tree", "labels.csv"), "resistant"),
        ("gonorrhoeae", ("tree.nwk", "split-random.csv"), "label"),
    ):
        tree, tips = read(data / name, *files)
        rare = (tips[label] == tips[label].value_counts(sort=True)[-1, 0]).to_numpy()
        for goal, stratify in ((goal, given) for goal in GOALS for given in (None, rare)):
            made = [
                make_folds(tree, goal, ids=tips["id"], stratify=stratify, seed=s) for s in SEEDS
            ]
            shares = [audit_split(tree, tips["id"], fold).matched_share for fold in made]
            largest = max(np.bincount(fold).max() for fold in made) * 5 / len(tips)
            rates = np.array([np.bincount(fold, rare) / np.bincount(fold) for fold in made])
            off = np.abs(rates / rare.mean() - 1).max(axis=1).mean()
            different = len({frozenset((fold == k).tobytes() for k in range(5)) for fold in made})
            kind = goal + ", stratified" * (stratify is not None)
            span = f"{min(shares):.1%} to {max(shares):.1%}"
            row(name, kind, span, f"{largest:.2f}", f"{off:.0%}", different)
            mixed = min(shares) >= 0.95
            met = mixed if goal == "same-population" else max(shares) <= 0.05
            target(f"{name}, {kind}", met and largest <= 1.25)


def selections(data):
    table("Labelled", "Budget", "Matchings", "Targets", "Covered before", "After", "At random")
    tree, tips = read(data / "gonorrhoeae", "tree.nwk", "split-clade.csv")
    for have, budget in (([], 100), (tips.filter(split="train")["id"], 50)):
        found = select(tree, have, budget)
        counts = found.targets, found.covered_before, found.covered, found.random_covered[-1]
        row(f"{len(have):,}", budget, found.matchings, *(f"{count:,.0f}" for count in counts))


def phylogeny(n_tips, shape="yule"):
    """A simulated tree with branch lengths."""
    tree = random_tree([f"tip{i}" for i in range(n_tips)], shape)
    lengths = np.random.default_rng(0).exponential(0.01, len(tree.parent)).round(7)
    return oddleaf.Tree(tree.parent, tree.names, lengths=lengths)


def write_inputs(tree, folder):
    rng, labels = np.random.default_rng(0), binary_genomes(tree, 1).labels
    (folder / "tree.nwk").write_text(tree.to_newick())
    columns = {
        "id": list(tree.names),
        "split": np.where(rng.random(len(labels)) < 0.2, "test", "train"),
        "label": labels,
        "prediction": labels ^ (rng.random(len(labels)) < 0.02),
    }
    pl.DataFrame(columns).sample(fraction=1, shuffle=True, seed=0).write_csv(folder / "tips.csv")


def command(job, folder):
    """A whole command, from reading its files to writing its result."""
    words = ["split", folder / "tree.nwk", "--goal", job, "-o", folder / "folds.csv"]
    if job == "audit":
        words = ["audit", folder / "tree.nwk", folder / "tips.csv", "--hypotheses", "1000"]
    with contextlib.redirect_stdout(io.StringIO()):
        try:
            main(list(map(str, words)))
        except SystemExit as ended:
            assert not ended.code


def measured(job, small, large):
    seconds = timed(lambda: command(job, small), 4)[1], timed(lambda: command(job, large), 2)[1]
    return *seconds, peak_gigabytes()


def growth(folder):
    table("Simulated tree", "Job", "10^5 tips, s", "10^6 tips, s", "Ratio", "GB")
    places = folder / "small", folder / "large"
    for shape in ("yule", "ladder"):
        for place, size in zip(places, (10**5, 10**6), strict=True):
            place.mkdir(exist_ok=True)
            write_inputs(phylogeny(size, shape), place)
        for job in ("audit", *GOALS):
            small, large, memory = in_fresh_process(measured, job, *places)
            row(shape, job, f"{small:.2f}", f"{large:.1f}", f"{large / small:.1f}", f"{memory:.2f}")
            target(f"{job} on {shape} scales", large <= 15 * small and memory < 1)


if __name__ == "__main__":
    phylogenies = Path(sys.argv[1]) / "phylogenies"
    certificates(phylogenies)
    folds(phylogenies)
    selections(phylogenies)
    with tempfile.TemporaryDirectory() as scratch:
        growth(Path(scratch))
    finish()
