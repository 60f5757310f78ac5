"""How the processor time of reading simulated exports grows with their rows, columns and files."""

import json
import tempfile
import time
import warnings
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from common import finish, row, table, target

import oddleaf
from oddleaf.audit import make_folds
from oddleaf.simulate import random_tree


def items(n_rows, width):
    """Columns of names, all different within a row."""
    rng = np.random.default_rng(0)
    ids = rng.integers(1, 10, (n_rows, width)).cumsum(axis=1) + rng.integers(999, size=(n_rows, 1))
    return [pl.select(pl.format("item{}", pl.Series(column))).to_series() for column in ids.T]


def as_lists(columns):
    return pl.select(pl.format('["{}"]', pl.concat_str(columns, separator='","'))).to_series()


def answers(path, cells, **options):
    pl.DataFrame(cells).write_csv(path)
    return partial(oddleaf.read_triplets, path, **options)


def lists(path, size):
    anchor, *options = items(size, 3)
    task = np.where(np.arange(size) % 10, "main", "practice")
    columns = {
        "target": anchor,
        "shown": as_lists(options),
        "key": np.arange(size) % 2,
        "task": task,
    }
    return answers(path, columns, columns="options=shown,position0=key")


def rankings(path, size):
    anchor, *options = items(size, 5)
    columns = {"target": anchor, "shown": as_lists(options), "order": as_lists(options[::-1])}
    return answers(path, columns, columns="options=shown,ranking=order")


def parallel_lists(path, size):
    asked = pl.DataFrame(dict(zip("xyz", items(size, 3), strict=True))).rows()
    path.write_text(json.dumps({"asked": asked, "counts": [[2, 1]] * size}))
    return partial(oddleaf.read_triplets, path, columns="anchored=asked,votes=counts")


def wide(path, size, columns="position=P*"):
    people = {f"P{number}": np.arange(number, number + 50) % 3 + 1 for number in range(size)}
    return answers(path, dict(zip("abc", items(50, 3), strict=True)) | people, columns=columns)


def folder(path, size):
    path.mkdir()
    for number in range(size):
        answers(path / f"{number}.csv", dict(zip(("a", "b", "odd"), items(100, 3), strict=True)))
    return partial(oddleaf.read_triplets, path)


def genes(write, path, size):
    tree = random_tree(50, seed=0)
    flags = {f"gene{number}": np.arange(number, number + 50) % 2 for number in range(size)}
    write(pl.DataFrame({"id": list(tree.names), "split": ["test"] * 50} | flags), path)
    return partial(oddleaf.read_tip_table, path, tree)


def measurements(path, size):
    tree = oddleaf.Tree(random_tree(size, seed=0).parent, [f"s{k}.fasta" for k in range(size)])
    ids, mics = [f"s{k}" for k in range(size)], ["<=0.25", "8/4"] * (size // 2)
    options = {"ids": ids, "stratify": mics, "breakpoint": 4, "tip_pattern": "(.*)[.]"}
    return partial(make_folds, tree, "same-population", **options)


def auspice(path, size):
    step = '{{"name":"n{0}","children":[{{"name":"t{0}","node_attrs":{{"div":{0}}}}},'.format
    path.write_text(f'{{"tree":{"".join(map(step, range(size)))}{{"name":"z"}}{"]}" * size}}}')
    return partial(oddleaf.read_trees, path)


LAYOUTS = {
    "Lists in cells, with practice trials": (lists, 50_000, "rows"),
    "Rankings of four": (rankings, 20_000, "rows"),
    "An object of parallel lists": (parallel_lists, 10_000, "rows"),
    "One column a participant": (wide, 1000, "columns"),
    "The same, refused with advice": (partial(wide, columns=None), 1000, "columns"),
    "One file a participant": (folder, 20, "files"),
    "Genes in CSV": (partial(genes, pl.DataFrame.write_csv), 1500, "columns"),
    "Genes in JSON Lines": (partial(genes, pl.DataFrame.write_ndjson), 1500, "columns"),
    "Genes in Parquet": (partial(genes, pl.DataFrame.write_parquet), 1500, "columns"),
    "Folds from MICs, with a tip pattern": (measurements, 100_000, "tips"),
    "A ladder in Auspice JSON": (auspice, 10_000, "tips"),
}


def seconds(layout, size):
    """The better of two runs, so that the kernels are warm."""
    with tempfile.TemporaryDirectory() as place:
        read, times = layout(Path(place, "export"), size), []
        for _ in range(2):
            start = time.process_time()
            refused = getattr(layout, "keywords", None)
            with suppress(*[oddleaf.InputError] if refused else []):
                read()
            times.append(time.process_time() - start)
    return min(times)


def main():
    warnings.simplefilter("ignore", oddleaf.InputWarning)
    table("Layout", "Size", "Time", "At ten times the size", "Ratio")
    ratios = []
    for name, (layout, size, unit) in LAYOUTS.items():
        small, large = seconds(layout, size), seconds(layout, 10 * size)
        ratios.append(large / small)
        row(name, f"{size:,} {unit}", f"{small:.2f} s", f"{large:.2f} s", f"{ratios[-1]:.1f}")
    target("ten times the size in at most 15 times the time", max(ratios) <= 15)
    finish()


if __name__ == "__main__":
    main()
