"""Ids among millions of others: finding, suggesting and saving them without a Python object or a hash slot each."""

from bisect import bisect_left
from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpu_embed.data.ids import Ids
from gpu_embed.data.inputs import as_frame
from gpu_embed.data.spelling import first_rounded, lost_digits
from gpu_embed.errors import InputError, suggestion

_CANDIDATES = 2000  # difflib reads this many in a blink
_COMPARED_LENGTH = 200
_WORTH_SORTING = 2_000_000  # ids; fewer are scanned in milliseconds
_IDS_IN_A_BISECTION = 10_000  # that a scan reads in the same time


class _SortedIds(Ids):
    """Saved ids with their sorted order, so that a look-up reads a few pages of the file and not all."""

    order: np.ndarray

    def bisect(self, name: str) -> int:
        place = bisect_left(self.order, name, key=self.__getitem__)
        return self.order[place] if place < len(self) and self[self.order[place]] == name else -1


def is_single(names: Any) -> bool:
    return isinstance(names, str | bytes) or not isinstance(names, Iterable) or getattr(names, "ndim", None) == 0


def as_ids(names: Any) -> Ids:
    """One id or several. Of a DataFrame, the column `id`, or its only one."""
    if hasattr(names := as_frame(names), "columns") and hasattr(names, "iloc"):
        if "id" not in names.columns and names.shape[1] != 1:
            raise InputError(f"A DataFrame of ids needs a column `id`, or just one column, and has {names.shape[1]}.")
        names = names["id"] if "id" in names.columns else names.iloc[:, 0]
    ids = Ids([names] if is_single(names) else names)
    if len(ids) > 2 and all({*some} <= {"True", "False"} for some in (ids[:3], ids)):  # else they match ids 1 and 0
        raise InputError("Expected ids, and found a mask of True and False. Give the ids that it selects.")
    return ids


def member_mask(ids: Ids, names: Ids) -> np.ndarray:
    """Which of the ids are among the names, in any spelling."""
    mask = np.array(pc.is_in(ids.array, value_set=names.array))
    if mask.sum() < len(names) and (ids.respellings or names.respellings):
        mask |= np.array(pc.is_in(ids.respellings or ids.array, value_set=names.respellings or names.array))
    return mask


def find_rows(ids: Ids, names: Ids) -> np.ndarray:
    """The row of each name, or -1. Without a saved order, it hashes the names and scans the ids."""
    if isinstance(ids, _SortedIds) and len(names) <= 1 + len(ids) // _IDS_IN_A_BISECTION:
        if (rows := np.array([ids.bisect(name) for name in names], np.int64)).min(initial=0) >= 0:
            return rows
    elif len(names) == 1 and (row := pc.index(ids.array, names.array[0]).as_py()) >= 0:
        return np.array([row])
    hits = np.flatnonzero(member_mask(ids, names))
    return np.append(hits, -1)[ids[hits].rows(names)]


def require_rows(ids: Ids, titles: Ids | None, names: Ids) -> np.ndarray:
    """The row of each name: an id, or else the title of exactly one node."""
    rows = find_rows(ids, names)
    if titles is not None and (rows < 0).any():
        hits = np.flatnonzero(member_mask(titles, names[rows < 0]))
        if (title := _first_repeated(titles[hits])) is not None:
            owners = ", ".join(map(repr, ids[member_mask(titles, Ids([title]))][:10]))
            raise InputError(f"Several nodes have the title {title!r}. Use one of their ids: {owners}.")
        rows[rows < 0] = find_rows(titles, names[rows < 0])
    if (rows < 0).any():
        rows[rows < 0] = ids.value_rows(names[rows < 0])
    if (rows < 0).any():
        raise unknown_id(names[rows < 0][0], [ids, titles])
    return rows


def unknown_id(name: str, searched: Iterable[Ids | None], start: str = "There is no node") -> InputError:
    alike = [each for ids in searched if ids for each in _candidates(ids, name.strip()[:_COMPARED_LENGTH])]
    # A title typed in part, or in another case, is nearer than difflib's ratio says.
    holding = min((each for each in alike if name.strip().lower() in each.lower()), key=len, default=None)
    hint = f" Did you mean {holding!r}?" if holding and name.strip() else suggestion(name[:_COMPARED_LENGTH], alike)
    return InputError(f"{start} {name!r}.{hint}")


def _candidates(ids: Ids, name: str) -> list[str]:
    """All of a few ids. Of many, those that hold the name or a half of it: one slip leaves a half whole."""
    if len(ids) <= _CANDIDATES:
        return ids.tolist()
    found = []
    for piece in (name, name[: len(name) // 2], name[len(name) // 2 :]):
        holding = pc.match_substring(ids.array, piece, ignore_case=True).to_numpy(zero_copy_only=False)
        found += ids[np.flatnonzero(holding)[:_CANDIDATES]].tolist()
    return found


def _first_repeated(ids: Ids) -> str | None:
    counts = pc.value_counts(ids.array)
    repeated = counts.field("values").filter(pc.greater(counts.field("counts"), 1))
    return repeated[0].as_py() if len(repeated) else None


def require_distinct(ids: Ids) -> None:
    if ids.array.null_count:
        raise InputError("An id is missing.")
    if rounded := first_rounded(ids.array):
        raise InputError(f"Among the ids, {lost_digits(rounded)}")
    if (name := _first_repeated(ids)) is not None:
        raise InputError(f"Each id must occur once, but {name!r} is repeated.")


def to_arrays(texts: pa.Array, name: str) -> dict[str, np.ndarray]:
    """Text i is NAME_text[NAME_offsets[i] : NAME_offsets[i + 1]], in UTF-8."""
    if not len(texts):
        return {f"{name}_offsets": np.zeros(1, np.int64), f"{name}_text": np.zeros(0, np.uint8)}
    _, offsets, text = texts.buffers()
    bounds = np.frombuffer(offsets, np.int64, len(texts) + 1, 8 * texts.offset)
    octets = np.frombuffer(text, np.uint8)[bounds[0] : bounds[-1]]
    arrays = {f"{name}_offsets": bounds - bounds[0], f"{name}_text": octets.copy()}
    if len(texts) >= _WORTH_SORTING:
        arrays[f"{name}_order"] = pc.sort_indices(texts).to_numpy().astype(np.int64)
    return arrays


def from_arrays(arrays: dict[str, np.ndarray], name: str) -> Ids:
    """The inverse of `to_arrays`, without a copy."""
    offsets, text = arrays[f"{name}_offsets"], arrays[f"{name}_text"]
    texts = pa.LargeStringArray.from_buffers(len(offsets) - 1, pa.py_buffer(offsets), pa.py_buffer(text))
    if f"{name}_order" not in arrays:
        return Ids(texts)
    ids = _SortedIds(texts)
    ids.order = arrays[f"{name}_order"]
    return ids
