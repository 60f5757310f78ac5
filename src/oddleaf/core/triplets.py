"""Answers about three items each."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from oddleaf.core.names import Names, as_cells, read_only, require_distinct
from oddleaf.core.titles import by_title
from oddleaf.errors import InputError, Location, require_choice
from oddleaf.kernels.arrays import Flags, Floats, Ints

KINDS = ("odd", "anchor")


class Origin(NamedTuple):
    """For each row, an index into `files` and a line."""

    files: tuple[str | None, ...]
    file: Ints
    line: Ints


class Participants(NamedTuple):
    """For each row, an index into `names`."""

    code: Ints
    names: Names

    @staticmethod
    def of(given: Iterable[object]) -> "Participants":
        cells = list(map(str, given))
        names = Names.in_order(set(cells))
        return Participants(names.find(cells), names)


class Triplets:
    """Immutable answers, the close pair first: `a, b, odd` or `anchor, near, far`.

    Args:
        rows: shape (m, 3); names, or integer indices into `names`.
        kind: "odd" for odd-one-out answers, "anchor" for "which is nearer to the anchor".
        names: the items. By default the names in `rows`, or "0", "1", ... for integer ids.
        weights: one finite, non-negative number a row; a whole number counts as that many answers.
        fans: which rows say that no item is odd, `[a|b|c]`.
        participants: who gave each answer.

    >>> Triplets([["cat", "dog", "plane"]]).rows.tolist()
    [[0, 1, 2]]
    """

    _rows: Ints
    _weights: Floats
    _fans: Flags
    _names: Names
    _kind: str
    _origin: Origin | None
    _participants: Participants | None = None

    def __init__(
        self,
        rows: ArrayLike | Sequence[Sequence[str]],
        kind: str = "odd",
        names: Iterable[object] | None = None,
        weights: ArrayLike | None = None,
        *,
        fans: ArrayLike | None = None,
        participants: Iterable[object] | None = None,
    ) -> None:
        require_choice("kind", kind, KINDS)
        self._rows, self._names = _index_rows(as_cells(by_title(rows, kind)[0], 3), names)
        require_distinct(self._rows)
        self._weights = _one_per_row("weights", weights, np.ones(len(self)))
        self._fans = _one_per_row("fans", fans, np.zeros(len(self), bool))
        self._kind, self._origin = kind, None
        usable = np.isfinite(self._weights) & (self._weights >= 0)
        if not usable.all():
            where = self.location(int(usable.argmin()))
            raise InputError("a weight must be finite and not negative", where)
        if kind == "anchor" and self._fans.any():
            raise InputError('only rows of kind "odd" can be fans')
        if participants is not None:
            self._participants = Participants.of(participants)
            if len(self._participants.code) != len(self):
                raise InputError(f"participants needs one value for each of the {len(self)} rows")

    @property
    def rows(self) -> Ints:
        """Indices into `names`, shape (m, 3)."""
        return read_only(self._rows)

    @property
    def names(self) -> Names:
        """The items' names, a tuple."""
        return self._names

    @property
    def kind(self) -> str:
        """Either "odd" or "anchor"."""
        return self._kind

    @property
    def weights(self) -> Floats:
        """Each row's weight; 1 unless weights were given."""
        return read_only(self._weights)

    @property
    def fans(self) -> Flags:
        """Which rows are fans."""
        return read_only(self._fans)

    @property
    def participants(self) -> NDArray[np.object_] | None:
        """Who gave each answer, as text; None if that is not known."""
        people = self._participants
        return None if people is None else people.names.array[people.code]

    @property
    def shape(self) -> tuple[int, int]:
        """That of `rows`; with it, scikit-learn can split `Triplets` as it does an array."""
        return len(self), 3

    def location(self, row: int) -> Location:
        """The file and line that a row came from."""
        if self._origin is None:
            return Location(None, row + 1)
        files, file, line = self._origin
        return Location(files[file[row]], int(line[row]))

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, chosen: slice | ArrayLike) -> "Triplets":
        """The rows chosen by an index, slice, mask or list of indices, over the same items."""
        picked = np.atleast_1d(np.arange(len(self))[chosen])  # type: ignore[index]
        (files, file, line), people = origin_of(self), self._participants
        return replace(
            self,
            participants=people and people._replace(code=people.code[picked]),
            rows=self._rows[picked],
            weights=self._weights[picked],
            fans=self._fans[picked],
            origin=Origin(files, file[picked], line[picked]),
        )

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.rows, dtype, copy=copy)

    def __repr__(self) -> str:
        return f"<Triplets: {len(self):,} rows of kind {self._kind!r}, {len(self._names):,} items>"


def _index_rows(cells: NDArray[Any], given: Iterable[object] | None) -> tuple[Ints, Names]:
    if cells.dtype == object:
        if given is None:  # as a plain tuple, so that an empty name is still refused
            given = tuple(Names.in_order(map(str, set(cells.ravel()))))
        names = Names.checked(given)
        return names.locate(cells), names
    n_ids = int(cells.max()) + 1 if cells.size else 0
    if cells.size and cells.min() < 0:
        where = Location(None, int((cells < 0).any(axis=1).argmax()) + 1)
        raise InputError("an id is negative; ids count from 0", where)
    if given is None and _mostly_unused(cells, n_ids):
        ids, rows = np.unique(cells, return_inverse=True)
        return np.array(rows.reshape(-1, 3), np.int32), Names(map(str, ids.tolist()))
    names = Names.numbered(n_ids) if given is None else Names.checked(given)
    if n_ids > len(names):
        raise InputError(f"id {n_ids - 1} has no name: {len(names)} were given; ids count from 0")
    return np.array(cells, np.int32, order="C"), names


def _mostly_unused(ids: NDArray[Any], n_ids: int) -> bool:
    """Whether the ids are labels, such as database keys, rather than positions from 0."""
    if n_ids <= 1000:
        return False
    if n_ids > 10 * ids.size:
        return True
    used = np.zeros(n_ids, bool)
    used[ids] = True
    return n_ids > 10 * int(used.sum())


def _one_per_row(what: str, values: ArrayLike | None, default: NDArray[Any]) -> NDArray[Any]:
    if values is None:
        return default
    try:
        array = np.array(values, default.dtype)
    except (TypeError, ValueError):
        raise InputError(f"{what} must be numbers") from None
    if array.shape != default.shape:
        raise InputError(f"{what} needs one value for each of the {len(default)} rows")
    return array


def odd_last(rows: Ints, odd: NDArray[np.integer[Any]]) -> Ints:
    """Move the item at each row's position `odd` to its end, in place; a fan's row stays."""
    for column in range(2):
        moved = np.flatnonzero(odd == column)
        rows[moved, column:] = np.roll(rows[moved, column:], -1, axis=1)
    return rows


def replace(triplets: Triplets, **fields: object) -> Triplets:
    """A copy with some fields replaced, unchecked: for values that are right by construction."""
    result = object.__new__(Triplets)
    vars(result).update(vars(triplets), **{f"_{name}": value for name, value in fields.items()})
    return result


def origin_of(triplets: Triplets) -> Origin:
    """Each row's origin; rows made in memory are known by their number."""
    if triplets._origin is not None:
        return triplets._origin
    numbers = np.arange(1, len(triplets) + 1, dtype=np.int32)
    return Origin((None,), np.zeros_like(numbers), numbers)


def require_triplets(given: object) -> None:
    """Refuse anything but answers."""
    if not isinstance(given, Triplets):
        raise InputError("expected answers; make them with Triplets(rows) or read_triplets(path)")


def file_of(triplets: Triplets) -> Location:
    """The place to name in a message about the rows as a whole."""
    files = triplets._origin.files if triplets._origin else ()
    return Location(", ".join(filter(None, files)) or None)


def concatenate(parts: Sequence[Triplets]) -> Triplets:
    """The rows of all parts, matching items by name."""
    if len(parts) == 1:
        return parts[0]
    for part in parts:
        if part.kind != parts[0].kind:
            raise InputError(
                "odd-one-out and anchored answers cannot be mixed; fit each kind by itself",
                file_of(part),
            )
    names = Names.in_order({name for part in parts for name in part.names})
    origins = [origin_of(part) for part in parts]
    offsets = np.cumsum([0] + [len(origin.files) for origin in origins[:-1]], dtype=np.int32)
    return replace(
        parts[0],
        names=names,
        participants=_all_participants(parts),
        rows=np.concatenate([names.find(part.names)[part._rows] for part in parts]),
        weights=np.concatenate([part._weights for part in parts]),
        fans=np.concatenate([part._fans for part in parts]),
        origin=Origin(
            tuple(file for origin in origins for file in origin.files),
            np.concatenate([o.file + offset for o, offset in zip(origins, offsets, strict=True)]),
            np.concatenate([origin.line for origin in origins]),
        ),
    )


def _all_participants(parts: Sequence[Triplets]) -> Participants | None:
    """A part that names nobody counts as one participant, called by its file."""
    if all(part._participants is None for part in parts):
        return None
    columns = [
        [file_of(part).file or ""] * len(part) if part.participants is None else part.participants
        for part in parts
    ]
    return Participants.of(name for column in columns for name in column)
