"""`embed` with small pretrained models, which are downloaded. `make pretrained` runs this."""

import numpy as np
import pytest
from PIL import Image, ImageDraw

import oddleaf
from oddleaf.cli import main

WORDS = "sentence-transformers/all-MiniLM-L6-v2"


def test_a_list_of_words_becomes_a_tree_in_two_commands(tmp_path, saved):
    words = saved("cat\ndog\nsheep\noak\nmaple\npine_tree\nbus\ncar\ntruck\n", "words.txt")
    vectors, tree = str(tmp_path / "vectors.csv"), str(tmp_path / "tree.nwk")
    for command in (
        ["embed", str(words), "-o", vectors, "--model", WORDS],
        ["fit", "--features", vectors, "-o", tree],
    ):
        with pytest.raises(SystemExit, match="0"):
            main(command)
    asked = [["cat", "dog", "bus"], ["oak", "car", "pine_tree"], ["sheep", "truck", "car"]]
    assert oddleaf.read_model(tree).predict(asked).tolist() == ["bus", "car", "sheep"]


def test_a_template_surrounds_each_word():
    plain = oddleaf.embed(["a small cat", "a small oak"], WORDS)
    filled = oddleaf.embed(["cat", "oak"], WORDS, template="a small {}")
    assert filled.names == ("cat", "oak") and filled.values == pytest.approx(plain.values, abs=1e-5)


def test_pictures_of_one_shape_come_together(tmp_path):
    for colour in ("red", "blue"):
        for shape, box in (("ellipse", (40, 20, 160, 140)), ("rectangle", (20, 70, 180, 90))):
            picture = Image.new("RGBA", (200, 160))
            getattr(ImageDraw.Draw(picture), shape)(box, fill=colour)
            picture.save(tmp_path / f"{colour} {shape}.png")
    found = oddleaf.embed(tmp_path)
    assert np.isfinite(found.values).all()
    odd = oddleaf.fit(None, features=found).predict(
        [["red ellipse", "red rectangle", "blue ellipse"]]
    )
    assert odd[0] == "red rectangle"


def test_a_folder_that_holds_no_model_is_refused(tmp_path):
    with pytest.raises(oddleaf.InputError, match="cannot load"):
        oddleaf.embed(["cat"], str(tmp_path))
