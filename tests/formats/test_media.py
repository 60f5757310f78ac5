"""Pictures are read as a browser shows them."""

import numpy as np
import pytest
from PIL import Image

from oddleaf import InputError
from oddleaf.formats.files.media import is_presentable, read_picture

LEVELS = np.tile(np.repeat([0, 64, 128, 255], 200), (400, 1))
GREY = Image.fromarray(LEVELS.astype(np.uint8))
DEEP = Image.fromarray((257 * LEVELS).astype(np.uint16))


def bands(path):
    assert is_presentable(path)
    return np.asarray(read_picture(path, 80))[20, 10::20].mean(axis=1).tolist()


@pytest.mark.parametrize(
    ("picture", "ending"),
    [
        (DEEP, "png"),
        *((GREY.convert(mode), "png") for mode in ("L", "LA", "P", "RGBA")),
        *((GREY.convert(mode), "jpg") for mode in ("L", "RGB", "CMYK")),
    ],
)
def test_every_mode_keeps_its_shades(tmp_path, picture, ending):
    picture.save(path := tmp_path / f"x.{ending}")
    assert bands(path) == pytest.approx([0, 64, 128, 255], abs=2)


@pytest.mark.parametrize(("picture", "shade"), [(GREY, 64), (DEEP, 64 * 257)])
def test_a_transparent_shade_shows_the_white_ground(tmp_path, picture, shade):
    picture.save(path := tmp_path / "x.png", transparency=shade)
    assert bands(path) == [0, 255, 128, 255]


@pytest.mark.parametrize("mode", ["I", "F"])
def test_levels_without_a_fixed_range_are_refused(tmp_path, mode):
    GREY.convert(mode).save(path := tmp_path / "x.png", "TIFF")
    with pytest.raises(InputError, match="save it as PNG or JPEG"):
        read_picture(path, 80)
