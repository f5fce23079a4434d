"""Scaling that does not depend on the features' unit, learnt once and kept for new nodes."""

from typing import TypeAlias

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from gpu_embed.data.tfidf import column_counts, idf, unit_rows
from gpu_embed.kernels.blocks import row_blocks

Features: TypeAlias = sparse.csr_array | np.ndarray
Scale = dict[str, np.ndarray]  # {"mean", "weight"} for measurements, {"unit", "weight"} for counts, or empty

QUANTILES = 1024  # values of a column that stand for its distribution
_MEDIAN_SAMPLE = 100_000


def stored_count(features: Features) -> int:
    return int(np.count_nonzero(features.data if sparse.issparse(features) else features))


def learn_scale(features: Features, *, tfidf: bool) -> Scale:
    """Mostly filled features are measurements, to be standardised. Sparser ones are counts."""
    if 2 * stored_count(features) > features.shape[0] * features.shape[1]:
        return moments(features)
    return learn_tfidf(sparse.csr_array(features)) if tfidf else {}


def learn_tfidf(counts: sparse.csr_array) -> Scale:
    """The median value stands for one occurrence, so a change of unit changes nothing."""
    sample = np.abs(counts.data[:: 1 + counts.nnz // _MEDIAN_SAMPLE])
    unit = np.median(sample[sample > 0]) if sample.any() else 1
    return {"unit": np.array([unit], np.float64), "weight": idf(column_counts(counts), counts.shape[0])}


def scaled(features: Features, scale: Scale) -> Features:
    """Scaled float32 features whose rows have unit length, or are empty."""
    if "mean" in scale:
        result = np.zeros(features.shape, np.float32)
        for rows in row_blocks(*features.shape):
            block = _dense(features[rows])
            block = (block - scale["mean"]) * scale["weight"] * block.any(axis=1, keepdims=True)
            result[rows] = block / _positive(np.linalg.norm(block, axis=1, keepdims=True))
        return result
    return unit_rows(sparse.csr_array(features), scale.get("weight"), scale.get("unit", 1.0))


def quantiles(values: Tensor) -> Tensor:
    """(rows, columns) -> (columns, QUANTILES), of the cells that are not NaN."""
    places = (torch.arange(QUANTILES, device=values.device) + 0.5) / QUANTILES
    known = (~values.isnan()).sum(0)[:, None]
    return values.T.sort(1).values.gather(1, (places * known).long().clamp_max_(len(values) - 1)).nan_to_num()


def ranks(values: Tensor, grid: Tensor) -> Tensor:
    """Each value's place from 0 to 1 among its column's `quantiles`, whatever its unit or outliers. NaN becomes 0.5."""
    columns = values.T.contiguous()
    places = sum(torch.searchsorted(grid.contiguous(), columns, right=right, out_int32=True) for right in (False, True))
    return torch.where(columns.isnan(), 0.5, places / (2 * QUANTILES)).T.contiguous()


def moments(features: Features, blanks: bool = True) -> Scale:
    """A constant column gets the weight 0. With `blanks`, a row of zeros has no features, and does not count."""
    blocks = list(row_blocks(*features.shape))

    def filled(rows: slice) -> np.ndarray:
        block = _dense(features[rows])
        return block[block.any(axis=1)] if blanks else block

    count = sum(len(filled(rows)) for rows in blocks)
    mean = sum(filled(rows).sum(axis=0) for rows in blocks) / count
    spread = np.sqrt(sum(((filled(rows) - mean) ** 2).sum(axis=0) for rows in blocks) / count)
    return {"mean": np.asarray(mean), "weight": (spread > 1e-9 * np.abs(mean)) / _positive(spread)}


def _dense(block: Features) -> np.ndarray:
    return (block if isinstance(block, np.ndarray) else block.toarray()).astype(np.float64)


def _positive(divisors: np.ndarray) -> np.ndarray:
    return np.where(divisors > 0, divisors, 1)
