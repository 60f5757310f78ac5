"""The model file: a zip archive of one JSON text and plain arrays. docs/files.md specifies it."""

import io
import json
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from oddleaf.core.fitted import SUPPORT_KINDS, Ensemble, FittedTree
from oddleaf.core.forest import Forest
from oddleaf.core.names import Names
from oddleaf.core.posterior import Posterior
from oddleaf.core.tree import Tree
from oddleaf.core.triplets import Triplets
from oddleaf.errors import InputError, Location, quoted, require_share
from oddleaf.formats.files.limits import BYTES
from oddleaf.formats.files.reading import FilePath, decoded, name_of, read_bytes
from oddleaf.formats.files.writing import writing
from oddleaf.formats.trees.tree_files import only_tree, trees_in

VERSION = 1
ENDING = ".oddleaf"

_HEADER = "oddleaf.json"
_TYPES = {
    "parent": "<i4",
    "lengths": "<f8",
    "supports": "<f8",
    "transfer_supports": "<f8",
    "trees": "<i4",
    "levels": "<f4",
    "item_weights": "<f4",
    "answers": "<i4",
    "answer_weights": "<f8",
    "answer_fans": "u1",
}
_MOST_ANSWERS = 5_000_000
_STEP = 2**22
# What zipfile, zlib and json raise on damaged bytes, and the checks below on damaged content.
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, LookupError, RuntimeError, OSError)
_NONSENSE = (ValueError, TypeError, OverflowError)

Arrays = dict[str, NDArray[Any] | None]


def write_model(model: Tree, path: FilePath, *, answers: bool = True) -> None:
    """Write a tree, a posterior or a forest. The file appears whole or not at all.

    Args:
        answers: include the answers that it was learned from, up to five million, without their
            participants. The report needs them for its comparisons.
    """
    if not isinstance(model, Tree):
        raise InputError(f"expected a tree, a posterior or a forest, not a {type(model).__name__}")
    header, arrays = _contents(
        model if isinstance(model, FittedTree) else FittedTree(model, ""), answers
    )
    _require_whole_characters(model.names)
    entries = {_HEADER: json.dumps(header).encode()} | {
        name: array.astype(_TYPES[name]).tobytes()
        for name, array in arrays.items()
        if array is not None
    }
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, data in entries.items():
            entry = zipfile.ZipInfo(name)  # undated, so that one model gives one file
            entry.create_system, entry.external_attr = 3, 0o644 << 16
            archive.writestr(entry, data, zipfile.ZIP_DEFLATED, 3)
    with writing(path) as stream:
        stream.write(buffer.getbuffer())


def _require_whole_characters(texts: Iterable[str]) -> None:
    """JSON can spell halves of characters, which nothing else can hold."""
    try:
        "".join(texts).encode()
    except UnicodeEncodeError as error:
        half = ascii(error.object[error.start])
        raise InputError(f"a name holds {half}, half of a character; rename it") from None


def _contents(model: FittedTree, with_answers: bool) -> tuple[dict[str, Any], Arrays]:
    arrays: Arrays = {
        "parent": model._parent,
        "lengths": model._lengths,
        "supports": model._supports,
        "transfer_supports": model._transfer,
    }
    header: dict[str, Any] = {"format": "oddleaf model", "version": VERSION, "model": "tree"}
    header |= {"method": model.method, "noise": model.noise, "support_kind": model.support_kind}
    if isinstance(model, Ensemble):
        arrays["trees"] = np.concatenate([tree._parent for tree in model.trees])
    if isinstance(model, Posterior):
        header |= {"model": "posterior", "disagreement": model.disagreement}
    if isinstance(model, Forest):
        header["model"] = "forest"
        arrays |= {"levels": np.concatenate(model._levels), "item_weights": model._item_weights}
    given = model._answers
    if with_answers and given is not None and len(given) <= _MOST_ANSWERS:
        given = given[given._weights > 0]
        header["kind"] = given.kind
        arrays["answers"] = model.names.find(given.names)[given._rows]
        arrays |= {"answer_weights": given._weights, "answer_fans": given._fans}
    return header | {
        "weight": model.weight,
        "arrays": sorted(k for k, v in arrays.items() if v is not None),
        "names": model.names,
    }, arrays


def read_model(path: FilePath) -> Tree:
    """A model file's `FittedTree`, `Posterior` or `Forest`; or a Newick or NEXUS file's tree."""
    data, where = read_bytes(path), Location(name_of(path))
    if not data.startswith(b"PK\x03\x04") and not name_of(path).lower().endswith(ENDING):
        return only_tree(trees_in(decoded(data, where), name_of(path)))
    with _as_damage(where):
        archive = zipfile.ZipFile(io.BytesIO(data))
    BYTES.require(sum(entry.file_size for entry in archive.infolist()), where)
    with _as_damage(where):
        header = json.loads(_entry(archive, _HEADER))
        if _version(header) <= VERSION:
            n_items = len(header["names"])
            arrays = {name: _array(archive, name, n_items) for name in set(header["arrays"])}
            model = _model(header, dict.fromkeys(_TYPES) | arrays)
            model._where = where
            return model
    newer = (
        f"the model file has version {header['version']}, and this oddleaf reads up to {VERSION}"
    )
    raise InputError(f"{newer}; upgrade oddleaf", where)


@contextmanager
def _as_damage(where: Location) -> Iterator[None]:
    remedy = "copy it again, or fit again"
    try:
        yield
    except InputError as error:
        raise InputError(f"the model file is damaged ({error.cause}); {remedy}", where) from None
    except (*_DAMAGE, *_NONSENSE):
        cause = "this is no model file, or it is damaged or cut off"
        raise InputError(f"{cause}; {remedy}", where) from None


def _entry(archive: zipfile.ZipFile, name: str) -> bytearray:
    # Only these methods are unpacked a step at a time.
    if archive.getinfo(name).compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError(name)
    # Asked for all at once, zipfile would unpack past the stated size before it cuts back to it.
    data = bytearray()
    with archive.open(name) as stream:
        while piece := stream.read(_STEP):
            data += piece
    if len(data) != archive.getinfo(name).file_size:
        raise ValueError(name)
    return data


def _array(archive: zipfile.ZipFile, name: str, n_items: int) -> NDArray[Any]:
    kind = np.dtype(_TYPES[name])
    most = 3 * _MOST_ANSWERS if name.startswith("answer") else 2 * n_items
    if name not in ("trees", "levels") and archive.getinfo(name).file_size > most * kind.itemsize:
        raise InputError(f"its entry {name} is too large")
    return np.frombuffer(_entry(archive, name), kind).astype(kind.newbyteorder("="), copy=False)


def _version(header: Any) -> int:
    if (
        header["format"] != "oddleaf model"
        or type(header["version"]) is not int
        or header["version"] < 1
    ):
        raise ValueError(header["version"])
    return header["version"]


def _model(header: dict[str, Any], arrays: dict[str, Any]) -> FittedTree:
    texts = [header["method"], *header["names"]]
    if not isinstance(header["names"], list) or not all(isinstance(text, str) for text in texts):
        raise InputError("a name is not text")
    _require_whole_characters(texts)
    numbers = {name: arrays[name] for name in ("lengths", "supports")}
    tree = Tree(
        arrays["parent"], Names.checked(header["names"]), weight=header["weight"], **numbers
    )
    noise = header["noise"]
    if noise is not None or header["model"] != "tree":
        require_share("noise", noise := float(noise))
    if header["model"] == "tree":
        model = FittedTree(tree, header["method"], noise)
    elif header["model"] == "posterior":
        model = Posterior(tree, noise, _trees(arrays["trees"], tree), float(header["disagreement"]))
    elif header["model"] == "forest":
        trees = _trees(arrays["trees"], tree)
        ends = np.cumsum([len(own._parent) for own in trees])
        levels = np.split(_finite(arrays["levels"], ends[-1]), ends[:-1])
        model = Forest(tree, noise, trees, levels, _finite(arrays["item_weights"], tree.n_leaves))
    else:
        raise InputError(f"the kind of model is {quoted(str(header['model']))}")
    if header["support_kind"] not in (None, *SUPPORT_KINDS):
        raise InputError("the kind of support is unknown")
    model._support_kind = header["support_kind"]
    model._transfer = Tree(tree._parent, tree.names, supports=arrays["transfer_supports"])._supports
    if arrays["answers"] is not None:
        rows, weights = arrays["answers"].reshape(-1, 3), arrays["answer_weights"]
        model._answers = Triplets(
            rows, header["kind"], tree.names, weights, fans=arrays["answer_fans"]
        )
    return model


def _trees(parents: NDArray[Any] | None, summary: Tree) -> list[Tree]:
    if parents is None or not len(parents) or parents[-1] != -1:
        raise InputError("its trees are missing")
    if np.count_nonzero(parents < 0) * summary.n_leaves > len(parents):
        raise InputError("its trees lack leaves")
    return [
        Tree(part, summary.names)
        for part in np.split(parents, np.flatnonzero(parents < 0)[:-1] + 1)
    ]


def _finite(values: NDArray[Any] | None, length: int) -> NDArray[Any]:
    if values is None or len(values) != length or not np.isfinite(values).all():
        raise InputError("weights are missing, or are not numbers")
    return values
