"""Species trees from gene trees, beside ASTRAL-IV, weighted ASTRAL and ASTRAL-Pro.

Usage: species_trees.py DATA ASTER_BIN [quartets] [weighted] [species] [large]

ASTER_BIN is the folder that holds ASTER's programs astral4, wastral and astral-pro3.
Times are CPU seconds on one thread, with reading the file and the branches' values.
"""

import re
import resource
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
from common import finish, in_fresh_process, peak_gigabytes, row, table, target

import oddleaf
from oddleaf.simulate import gene_trees, random_tree


def simulated(folder, taxa, genes, length, seed, **options):
    """A Yule tree whose inner branches have that mean length, and the file of its gene trees."""
    shape = random_tree([f"s{taxon}" for taxon in range(taxa)], seed=seed)
    lengths = np.random.default_rng(seed).exponential(length, len(shape.parent))
    lengths[:taxa] += 1
    truth = oddleaf.Tree(shape.parent, shape.names, lengths=lengths)
    trees, path = gene_trees(truth, genes, seed=seed, **options), folder / "genes.nwk"
    path.write_text("".join(f"{tree.to_newick()}\n" for tree in trees))
    tips = {tip for tree in trees for tip in tree.names}
    (folder / "genes.map").write_text("".join(f"{tip} {tip.split('_')[0]}\n" for tip in tips))
    return truth, path


def theirs(program, path, *options):
    before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime
    done = subprocess.run(
        [program, *options, "-i", path], capture_output=True, text=True, check=True
    )
    seconds = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime - before
    return oddleaf.parse_trees(done.stdout)[0], seconds, done.stdout


def ours(path, species=False, **options):
    start, trees = time.process_time(), oddleaf.read_trees(path)
    if species:
        trees = oddleaf.by_species(trees, species_pattern="(.*)_", rooted=False)
    return oddleaf.fit(trees, rooted=False, threads=1, **options), time.process_time() - start


def missed(tree, truth):
    return oddleaf.compare(tree, truth, rooted=False).rf // 2


def largest_difference(tree, text, sources):
    """From ASTRAL's own values on its tree: of the posterior, the length and the frequencies."""
    found, worst = oddleaf.support(tree, sources, rooted=False).branches, 0.0
    [numbered] = oddleaf.parse_trees(re.sub(r"'\[[^]]*\]'", lambda label: str(label.start()), text))
    assert np.array_equal(numbered.parent, tree.parent)
    for node in np.flatnonzero(~np.isnan(found.genes)):
        label = text[int(numbered.supports[node]) :].partition("]")[0]
        given = {key: float(value) for key, value in re.findall(r"(\w+)=([^;]+)", label)}
        wanted = (
            given["localPP"],
            given["CULength"],
            given["q1"],
            *sorted([given["q2"], given["q3"]]),
        )
        first, *others = found.frequencies[node]
        own = found.posterior[node], found.length[node], first, *sorted(others)
        worst = max(worst, np.abs(np.subtract(own, wanted)).max())
    return worst


def quartets(data, aster, folder):
    table("Set", "ASTRAL-IV's quartets", "Ours, more", "Its seconds", "Ours", "Ratio", "Values")
    sets = dict.fromkeys(["mammals", "plants-unrooted"]) | {
        "50 taxa, 100 genes, 30% missing": (50, 100, 0.1, 0.3),
        "100 taxa, 100 genes, 70% missing": (100, 100, 0.3, 0.7),
        "100 taxa, 200 genes, 30% missing": (100, 200, 0.3, 0.3),
        "200 taxa, 100 genes, 20% missing": (200, 100, 0.2, 0.2),
        "48 taxa, 2,000 genes, 10% missing": (48, 2000, 0.1, 0.1),
    }
    for name, sizes in sets.items():
        path = data / "source-trees" / f"{name}.sources.nwk"
        if sizes:
            path = simulated(folder, *sizes[:3], 2, missing=sizes[3], sites=100)[1]
        (peer, slow, text), (tree, fast) = theirs(aster / "astral4", path, "-u", "2"), ours(path)
        sources = oddleaf.read_trees(path)
        bar, own = (t.evaluate(sources, rooted=False).quartet_score for t in (peer, tree))
        apart = largest_difference(peer, text, sources)
        times = f"{slow:.1f}", f"{fast:.2f}", f"{slow / fast:.0f}"
        row(name, f"{bar:,}", f"{own - bar:,}", *times, f"{apart:.0e}")
        target(f"{name}: as many quartets", own >= bar)
        target(f"{name}: five times as fast", slow > 5 * fast)


def weighted(_, aster, folder):
    table("Sites", "True branches", "Weighted ASTRAL misses", "Weighted", "Unweighted")
    for sites in (50, 200):
        total = np.zeros(3, int)
        for seed in range(10):
            truth, path = simulated(folder, 50, 100, 0.5, seed, missing=0.2, sites=sites)
            runs = theirs(aster / "wastral", path), ours(path, weigh_branches=True), ours(path)
            total += [missed(run[0], truth) for run in runs]
        row(sites, 470, *total)
        target(f"weighted, {sites} sites", total[1] <= total[0])


def species(_, aster, folder):
    table("Tips", "Peer", "True branches", "It misses", "We miss", "Its seconds", "Ours")
    for name, program, options in (
        ("3 individuals", "astral4", {"individuals": 3}),
        ("Copies, rate 0.1", "astral-pro3", {"duplication": 0.1}),
        ("Copies, rate 0.4", "astral-pro3", {"duplication": 0.4}),
    ):
        total = np.zeros(4)
        for seed in range(10):
            truth, path = simulated(folder, 30, 100, 0.5, seed, sites=200, **options)
            runs = theirs(aster / program, path, "-a", folder / "genes.map"), ours(path, True)
            total += [*(missed(run[0], truth) for run in runs), *(run[1] for run in runs)]
        row(name, program, 270, *(f"{value:.0f}" for value in total))


def measured(path):
    return *ours(path), peak_gigabytes()


def large(_, __, folder):
    table("Taxa", "Genes", "Seconds", "Peak GB", "True branches missed")
    for taxa, genes, length in ((48, 15_000, 0.2), (1000, 1000, 0.5)):
        truth, path = simulated(folder, taxa, genes, length, 1, missing=0.1, sites=200)
        tree, seconds, peak = in_fresh_process(measured, path)
        row(f"{taxa:,}", f"{genes:,}", f"{seconds:.0f}", f"{peak:.2f}", missed(tree, truth))
        target(f"{taxa} taxa under 2 GB", peak < 2)


if __name__ == "__main__":
    warnings.simplefilter("ignore", oddleaf.InputWarning)
    parts = {part.__name__: part for part in (quartets, weighted, species, large)}
    with tempfile.TemporaryDirectory() as scratch:
        ours(simulated(Path(scratch), 20, 20, 0.1, 0)[1])  # loads the kernels
        for chosen in sys.argv[3:] or parts:
            parts[chosen](Path(sys.argv[1]), Path(sys.argv[2]), Path(scratch))
    finish()
