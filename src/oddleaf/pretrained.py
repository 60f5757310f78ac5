"""Features from the items' words or pictures, by a pretrained model."""

from collections.abc import Callable, Iterable, Sequence
from importlib.util import find_spec
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from oddleaf.core.features import Features
from oddleaf.core.names import Names
from oddleaf.errors import InputError, argument, quoted, some
from oddleaf.formats.files.media import read_picture
from oddleaf.formats.lists.items import ItemList, read_items
from oddleaf.parallel.workers import Progress, Workers

WORD_MODEL = "sentence-transformers/all-mpnet-base-v2"
PICTURE_MODEL = "facebook/dinov2-small"
_AT_ONCE = 32


def embed(
    items: str | PathLike[str] | Iterable[str],
    model: str | None = None,
    *,
    template: str | None = None,
    progress: Progress | None = None,
) -> Features:
    """A vector for each item. This needs the extra "embed".

    Args:
        items: words; or the path of a list of items, or of a folder of pictures.
        model: a name on the Hugging Face hub, from which it is downloaded once, or a folder. No
            code that comes with a model is run.
        template: a text in which {} stands for each word, such as "a photo of a {}".
    """
    if isinstance(items, str | PathLike):
        listed = read_items(items)
    else:
        listed = ItemList(names := Names.checked(items), [None] * len(names))
    if template is not None and "{}" not in template:
        raise InputError(f"{argument('template')} needs {{}} where the word goes")
    pictures = [own for own in listed.media if own] if template is None else []
    if 0 < len(pictures) < len(listed.names):
        bare = some(name for name, own in zip(*listed, strict=True) if not own)
        how = f"add them, or go by the names with {argument('template', '{}')}"
        raise InputError(f"there is no picture of {bare}; {how}")
    if not find_spec("sentence_transformers"):
        how = 'run pip install ".[embed]" in a copy of oddleaf\'s source'
        raise InputError(f'embed needs the extra "embed": {how}')
    words = [(template or "{}").replace("{}", name.replace("_", " ")) for name in listed.names]
    name = model or (PICTURE_MODEL if pictures else WORD_MODEL)
    try:
        encode = (_picture_encoder if pictures else _word_encoder)(name)
    except (OSError, ValueError, ImportError) as error:
        cause = f"cannot load {quoted(name)} as a model of {'pictures' if pictures else 'words'}"
        reason = str(error).strip().partition("\n")[0]
        raise InputError(f"{cause}; check the name and the connection ({reason})") from None
    inputs, parts, workers = pictures or words, [], Workers(1, progress)
    for done in range(0, len(inputs), _AT_ONCE):
        workers.report(done / len(inputs))
        parts.append(encode(inputs[done : done + _AT_ONCE]))
    return Features(np.concatenate(parts), listed.names)


def _word_encoder(name: str) -> Callable[[Sequence[Any]], Any]:
    from sentence_transformers import SentenceTransformer

    return SentenceTransformer(name).encode


def _picture_encoder(name: str) -> Callable[[Sequence[Any]], Any]:
    from transformers import pipeline

    extract = pipeline("image-feature-extraction", name)

    def encode(paths: Sequence[Path]) -> Any:
        pictures = [read_picture(path, 512) for path in paths]
        return np.reshape(extract(pictures, pool=True), (len(paths), -1))

    return encode
