"""A key and its row as one whole number, its rank. Ranks sort far faster than pairs do."""

import numpy as np

LAST_ROW = 2**32 - 1
NO_RANK = (-(2**31 - 2**23) - 1) << 32  # that of -inf at the row -1


def ranked(keys: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """They sort by the float32 key, and then by the row reversed."""
    return _in_order((keys + np.float32(0)).view(np.int32)).astype(np.int64) << 32 | (LAST_ROW - rows) & LAST_ROW


def unranked(ranks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    rows = np.where(ranks > NO_RANK, LAST_ROW - (ranks & LAST_ROW), -1)
    return _in_order((ranks >> 32).astype(np.int32)).view(np.float32), rows


def _in_order(bits: np.ndarray) -> np.ndarray:
    """Positive floats sort as their bits do, and negative ones the other way. This is its own inverse."""
    return bits ^ (bits >> 31) & (2**31 - 1)
