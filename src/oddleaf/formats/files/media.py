"""The pictures and sounds of items."""

import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from PIL import Image, ImageOps

from oddleaf.errors import InputError, Location

MEDIA_TYPES = {
    **dict.fromkeys((".jpg", ".jpeg", ".jfif"), "image/jpeg"),
    **{f".{kind}": f"image/{kind}" for kind in ("png", "gif", "webp", "avif", "bmp")},
    ".svg": "image/svg+xml",
    **{f".{kind}": f"audio/{kind}" for kind in ("wav", "ogg", "flac")},
    ".mp3": "audio/mpeg",
    ".m4a": "audio/mp4",
    ".opus": "audio/ogg",
}
"""By a file's ending, its type, for the kinds that browsers can show or play."""
_IN_BROWSERS = ("JPEG", "PNG", "GIF", "WEBP", "AVIF", "BMP")
_SOUND_START = re.compile(rb"(?s)(RIFF....WAVE|OggS|fLaC|ID3|\xff[\xe0-\xff]|....ftyp).{40}")
_UNREADABLE = (OSError, ValueError, SyntaxError, Image.DecompressionBombError)


def is_sound(path: Path) -> bool:
    """Whether the file's ending is that of a sound."""
    return MEDIA_TYPES.get(path.suffix.lower(), "").startswith("audio")


def is_presentable(path: Path) -> bool:
    """Whether a browser could show the picture. Of a sound, only the first bytes are checked."""
    try:
        if is_sound(path):
            with path.open("rb") as stream:
                return _SOUND_START.match(stream.read(64)) is not None
        if path.suffix.lower() == ".svg":
            return ElementTree.parse(path).getroot().tag == "{http://www.w3.org/2000/svg}svg"
        with Image.open(path, formats=_IN_BROWSERS) as opened:
            opened.thumbnail((8, 8), Image.Resampling.NEAREST)
            opened.load()
    except _UNREADABLE:
        return False
    return True


def read_picture(path: Path, longest_side: int) -> Image.Image:
    """The picture upright, in colour on a white ground, and no larger than needed."""
    try:
        with Image.open(path, formats=_IN_BROWSERS) as opened:
            opened.draft(None, (2 * longest_side, 2 * longest_side))
            picture = _in_rgba(ImageOps.exif_transpose(opened) or opened)
    except _UNREADABLE:
        cause = "cannot read this picture; save it as PNG or JPEG"
        raise InputError(cause, Location(str(path))) from None
    picture.thumbnail((longest_side, longest_side))
    return Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture).convert("RGB")


def _in_rgba(picture: Image.Image) -> Image.Image:
    """Pillow scales 16 bits to 8 in every mode but plain grey, where it would cut them off."""
    if not picture.mode.startswith("I"):
        return picture.convert("RGBA")
    levels = np.asarray(picture)
    opacity = np.where(levels == picture.info.get("transparency", -1), 0, 255)
    return Image.fromarray(np.dstack([levels >> 8, opacity]).astype(np.uint8)).convert("RGBA")
