"""Feature scaling that does not depend on the features' unit, learned once and kept for new nodes."""

from typing import TypeAlias

import numpy as np
from scipy import sparse

from gpu_embed.codes.blocks import row_blocks

Features: TypeAlias = sparse.csr_array | np.ndarray
Scale = dict[str, np.ndarray]  # {"mean", "weight"} for measurements, {"unit", "weight"} for counts, or empty

_MEDIAN_SAMPLE = 100_000


def stored_count(features: Features) -> int:
    return int(np.count_nonzero(features.data if sparse.issparse(features) else features))


def learn_scale(features: Features, *, tfidf: bool) -> Scale:
    """Mostly filled features are measurements, to be standardised. Sparser ones are counts."""
    if 2 * stored_count(features) > features.shape[0] * features.shape[1]:
        return _moments(features)
    return learn_tfidf(sparse.csr_array(features)) if tfidf else {}


def learn_tfidf(counts: sparse.csr_array) -> Scale:
    """The median value stands for one occurrence, so a change of unit changes nothing."""
    frequency = np.zeros(counts.shape[1])
    np.add.at(frequency, counts.indices if counts.data.all() else counts.indices[counts.data != 0], 1.0)
    sample = np.abs(counts.data[:: 1 + counts.nnz // _MEDIAN_SAMPLE])
    unit = np.median(sample[sample > 0]) if sample.any() else 1
    return {"unit": np.array([unit], np.float64), "weight": np.log((1 + counts.shape[0]) / (1 + frequency)) + 1}


def scaled(features: Features, scale: Scale) -> Features:
    """Scaled float32 features whose rows have unit length, or are empty."""
    if "mean" in scale:
        result = np.zeros(features.shape, np.float32)
        for rows in row_blocks(*features.shape):
            block = _dense(features[rows])
            block = (block - scale["mean"]) * scale["weight"] * block.any(axis=1, keepdims=True)
            result[rows] = block / _positive(np.linalg.norm(block, axis=1, keepdims=True))
        return result
    counts = sparse.csr_array(features)
    values = np.empty(counts.nnz, np.float32)
    for rows in row_blocks(counts.shape[0], counts.nnz // max(counts.shape[0], 1)):
        entries, owners = block_entries(counts, rows)
        block = counts.data[entries].astype(np.float64)
        if scale:
            block = np.copysign(np.log1p(np.abs(block) / scale["unit"]), block)
            block *= scale["weight"][counts.indices[entries]]
        values[entries] = block / _positive(np.sqrt(np.bincount(owners, block**2)))[owners]
    return sparse.csr_array((values, counts.indices, counts.indptr), counts.shape)


def block_entries(matrix: sparse.csr_array, rows: slice) -> tuple[slice, np.ndarray]:
    """Where a block of rows is stored, and each of those entries' row within the block."""
    starts = matrix.indptr[rows.start : rows.stop + 1]
    return slice(starts[0], starts[-1]), np.repeat(np.arange(len(starts) - 1), np.diff(starts))


def _moments(features: Features) -> Scale:
    """Over the nodes that have features. A constant column gets the weight 0."""
    blocks = list(row_blocks(*features.shape))

    def filled(rows: slice) -> np.ndarray:
        block = _dense(features[rows])
        return block[block.any(axis=1)]

    count = sum(len(filled(rows)) for rows in blocks)
    mean = sum(filled(rows).sum(axis=0) for rows in blocks) / count
    spread = np.sqrt(sum(((filled(rows) - mean) ** 2).sum(axis=0) for rows in blocks) / count)
    return {"mean": np.asarray(mean), "weight": (spread > 1e-9 * np.abs(mean)) / _positive(spread)}


def _dense(block: Features) -> np.ndarray:
    return (block if isinstance(block, np.ndarray) else block.toarray()).astype(np.float64)


def _positive(divisors: np.ndarray) -> np.ndarray:
    return np.where(divisors > 0, divisors, 1)
