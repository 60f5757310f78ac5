"""Reading the picture of an item."""

from pathlib import Path

from PIL import Image, ImageOps

from oddleaf.errors import InputError, Location


def read_picture(path: Path, longest_side: int) -> Image.Image:
    """The picture upright, in colour on a white ground, and no larger than needed."""
    try:
        with Image.open(path) as opened:
            opened.thumbnail((longest_side, longest_side))
            picture = (ImageOps.exif_transpose(opened) or opened).convert("RGBA")
    except (OSError, ValueError, Image.DecompressionBombError):
        cause = "cannot read this picture; save it as PNG or JPEG"
        raise InputError(cause, Location(str(path))) from None
    return Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture).convert("RGB")
