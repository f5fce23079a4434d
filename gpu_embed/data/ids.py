"""The user's ids, kept in one Arrow buffer so that millions of them are not Python objects."""

import hashlib
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpu_embed.data.spelling import spelled, spelling_of, texts_of, value_keys


class Ids:
    """An immutable sequence of texts. Position i names row i of whatever it belongs to.

    Texts are kept as they are. Values of any other type, in any container, get the text that a file's would.
    """

    def __init__(self, values: "Ids | pa.Array | pa.ChunkedArray | Iterable[Any]") -> None:
        if isinstance(values, Ids):
            values = values.array
        elif isinstance(values, pa.ChunkedArray):
            values = values.combine_chunks()
        elif not isinstance(values, pa.Array):
            values = _as_array(values)
        self.array: pa.Array = values if values.type == pa.large_string() else texts_of(values).cast(pa.large_string())

    @classmethod
    def numbered(cls, count: int, prefix: str = "") -> "Ids":
        """`prefix` followed by 0, 1, 2 and so on."""
        digits = pa.array(np.arange(count)).cast(pa.large_string())
        return cls(pc.binary_replace_slice(digits, 0, 0, prefix) if prefix else digits)

    @classmethod
    def chain(cls, *groups: "Ids") -> "Ids":
        """One group after another."""
        return cls(pa.chunked_array([group.array for group in groups], pa.large_string()))

    def extended(self, others: "Ids") -> "Ids":
        """These ids, and then those of `others` that are new."""
        return Ids.chain(self, new) if len(others) and (new := others[self.rows(others) < 0]) else self

    def __len__(self) -> int:
        return len(self.array)

    def __iter__(self) -> Iterator[str]:
        return iter(self.tolist())

    def __getitem__(self, rows: Any) -> Any:
        """One text for a row number, and `Ids` for a slice, a mask or an array of row numbers."""
        if isinstance(rows, int | np.integer):
            return self.array[int(rows)].as_py()
        if isinstance(rows, slice):
            return self if rows.indices(len(self)) == (0, len(self), 1) else Ids(self.array[rows])
        rows = np.asarray(rows)
        return Ids(self.array.filter(rows) if rows.dtype == bool else self.array.take(rows.astype(np.int64)))

    def __contains__(self, name: object) -> bool:
        return bool(self.rows([name])[0] >= 0)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Ids | list | tuple) and self.array.equals(Ids(other).array)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self.array.to_numpy(zero_copy_only=False), dtype=dtype)

    def __repr__(self) -> str:
        shown = ", ".join(map(repr, self[:5]))
        return f"Ids([{shown}{', ...' if len(self) > 5 else ''}], {len(self):,} in all)"

    def tolist(self) -> list[str]:
        return self.array.to_pylist()

    def rows(self, names: "Ids | Iterable[Any]") -> np.ndarray:
        """The row of each name, or -1 where it is unknown. Either side may be in another spelling, as 1.0 is of 1."""
        rows = _places((names := Ids(names)).array, self.array)
        if (unknown := rows < 0).any():
            others = spelled(rest := names.array.filter(unknown))
            if self.respellings is not None or not others.equals(rest):
                rows[unknown] = _places(others, self.respellings or self.array)
        return rows

    @cached_property
    def respellings(self) -> pa.Array | None:
        """The ids as the readers would spell them, or None if they do. A caller's or an older run's may differ."""
        return None if (texts := spelled(self.array)).equals(self.array) else texts

    def value_rows(self, values: "Ids") -> np.ndarray:
        """Like `rows`, for the values of a column, whose other cells decide whether True or 1 is read."""
        rows = self.rows(values)
        if (unknown := rows < 0).any():
            rows[unknown] = _places(values[unknown].canonical().array, self.canonical().array)
        return rows

    def canonical(self) -> "Ids":
        """Texts that are equal where `value_rows` would match."""
        return self._keys or self

    @cached_property
    def _keys(self) -> "Ids | None":
        return None if (keys := value_keys(self.respellings or self.array)).equals(self.array) else Ids(keys)

    def respelt(self, values: "Ids") -> "Ids":
        """The values, spelt as these ids have them."""
        rows = self.value_rows(values)
        return Ids(pc.coalesce(self.array.take(pa.array(rows, mask=rows < 0)), values.array))

    def forgetting(self, names: "Ids") -> "Ids":
        """With a blank in the place of each of these names."""
        return Ids(pc.if_else(pc.is_in(self.array, names.array), "", self.array))

    def digest(self) -> bytes:
        """A checksum of the texts and their order."""
        hasher = hashlib.sha256(pc.binary_length(self.array).to_numpy().tobytes())
        _, offsets, data = self.array.buffers()
        if len(self):
            bounds = np.frombuffer(offsets, np.int64)[self.array.offset :]
            hasher.update(memoryview(data)[bounds[0] : bounds[len(self)]])
        return hasher.digest()


def checksum(*parts: Any) -> str:
    """Of `Ids`, arrays and sparse matrices."""
    hasher = hashlib.sha256()
    for part in parts:
        if isinstance(part, Ids):
            hasher.update(part.digest())
        elif isinstance(part, np.ndarray):
            hasher.update(np.ascontiguousarray(part).data)
        else:
            for array in (part.indptr.astype(np.int64), part.indices.astype(np.int32, copy=False), part.data):
                hasher.update(np.ascontiguousarray(array).data)
    return hasher.hexdigest()


def _places(names: pa.Array, known: pa.Array) -> np.ndarray:
    if 4 * len(names) < len(known):  # to look texts up is far quicker than to build a table of them
        rows = pc.indices_nonzero(pc.is_in(known, value_set=names))
        found = rows.take(pc.index_in(names, value_set=known.take(rows))).cast(pa.int64())
    else:
        found = pc.index_in(names, value_set=known)
    return pc.fill_null(found, -1).to_numpy().astype(np.int64)


def _as_array(values: Any) -> pa.Array:
    if hasattr(values, "detach"):  # a tensor, on any device
        values = values.detach().cpu().numpy()
    if isinstance(kind := getattr(values, "dtype", None), np.dtype) and kind.kind in "biuf" and values.ndim == 1:
        return pc.fill_null(texts_of(pa.array(np.asarray(values, kind.newbyteorder("=")))), "nan")
    return pa.array([value if type(value) is str else spelling_of(value) for value in values], pa.large_string())
