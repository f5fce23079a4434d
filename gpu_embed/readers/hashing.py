"""The distinct texts of a long column, in time that grows with its length alone.

One hash table of millions of ids misses the processor's cache on every row. So the rows are dealt into piles by their
last bytes, and each pile gets a table of its own.
"""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

_BLOCK = 1 << 17  # rows that are dealt at once
_PILES = 64
_FEW = 1 << 12  # distinct texts in the first block, for which one table does

# From a number for each distinct text to that of each row.
Spread = Callable[[np.ndarray], np.ndarray]


def distinct_texts(texts: pa.ChunkedArray) -> tuple[pa.Array, Spread]:
    if len(texts) < 2 * _BLOCK or len(pc.unique(texts[: _BLOCK // 8])) < _FEW:
        chunks = pc.dictionary_encode(texts).chunks
        return chunks[-1].dictionary, lambda values: np.concatenate(
            [values[each.indices.to_numpy()] for each in chunks]
        )
    blocks = [chunk[start : start + _BLOCK] for chunk in texts.chunks for start in range(0, len(chunk), _BLOCK)]
    orders, bounds, dealt = zip(*map(_dealt, blocks), strict=True)
    coded, tables, count = [np.empty(len(block), np.int32) for block in blocks], [], 0
    for pile in range(_PILES):
        spans = [(row, slice(*ends[pile : pile + 2])) for row, ends in enumerate(bounds) if ends[pile] < ends[pile + 1]]
        if spans:
            chunks = pc.dictionary_encode(pa.chunked_array([dealt[row][span] for row, span in spans])).chunks
            for (row, span), chunk in zip(spans, chunks, strict=True):
                coded[row][span] = chunk.indices.to_numpy() + count
            tables.append(chunks[-1].dictionary)
            count += len(tables[-1])

    def spread(values: np.ndarray) -> np.ndarray:
        found, start = np.empty(len(texts), values.dtype), 0
        for order, codes in zip(orders, coded, strict=True):
            found[start : (start := start + len(order))][order] = values[codes]
        return found

    return pa.concat_arrays([table.cast(pa.large_string()) for table in tables]), spread


def _dealt(block: pa.Array) -> tuple[np.ndarray, list[int], pa.Array]:
    """The order of the rows by pile, where each pile starts, and the texts in that order."""
    _, offsets, data = block.buffers()
    width = np.int64 if block.type == pa.large_string() else np.int32
    ends: np.ndarray = np.frombuffer(offsets, width)[block.offset : block.offset + len(block) + 1]
    text, lengths = np.frombuffer(data if data and data.size else b"\0", np.uint8), np.diff(ends)
    piles = lengths.astype(np.uint8)
    for back in 1, 2, 3:
        piles = piles * np.uint8(11) + text.take(ends[1:] - back, mode="clip") * (lengths >= back)
    piles %= _PILES
    order = np.argsort(piles, kind="stable").astype(np.int32)
    return order, [0, *np.cumsum(np.bincount(piles, minlength=_PILES)).tolist()], block.take(order)
