"""The names under which files are written."""

from functools import partial

import pytest

import oddleaf
from oddleaf.formats.trees.tree_files import write_tree
from oddleaf.simulate import answers_from_tree, random_tree


@pytest.mark.parametrize("name", ["x.csv.gz", "x.GZ", "x.bz2", "x.xlsx", "x.parquet", "x.nex"])
def test_no_file_gets_the_name_of_another_format(tmp_path, name):
    tree = random_tree(5)
    for write in (
        partial(oddleaf.write_triplets, answers_from_tree(tree, 5)),
        partial(oddleaf.write_model, tree),
        partial(write_tree, tree),
        oddleaf.OnlineLearner(tree.names).save,
    ):
        with pytest.raises(oddleaf.InputError, match=r"is written as .*; end the name in"):
            write(tmp_path / name)
    assert not list(tmp_path.iterdir())
