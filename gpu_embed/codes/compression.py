"""Any float matrix in a few bytes a row: codebooks for a row's direction, and a factor that restores its length."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from gpu_embed.codes.codebooks import CodebookFit
from gpu_embed.codes.memory import compress_plan
from gpu_embed.codes.options import CompressOptions
from gpu_embed.codes.rounds import Rounds
from gpu_embed.data.ids import Ids
from gpu_embed.errors import InputError, notice, warn
from gpu_embed.kernels.backend import Backend
from gpu_embed.kernels.blocks import CPU, row_blocks
from gpu_embed.kernels.memory import MemoryPlan
from gpu_embed.kernels.nearest import ENTRIES
from gpu_embed.kernels.search import search_floats
from gpu_embed.kernels.transfer import upload
from gpu_embed.runs.session import Session
from gpu_embed.vectors.cells import Probing
from gpu_embed.vectors.codebooks import SHORTEST, nearest_level, unit_block
from gpu_embed.vectors.compressed import Compressed
from gpu_embed.vectors.embedding import inverse_lengths
from gpu_embed.vectors.reranking import exact_scores

_SAMPLE, _SAMPLE_CELLS = 50_000, 2**24  # rows that the books are learnt from, and the most numbers in those rows
_CELL_ROWS = 32  # of the sample, for each cell
_MANY_ROWS, _MANY_BYTES = 20_000, 16  # from which a second byte for the cell pays
_FEW_ROWS = 10_000  # below which a full scan is about as quick as a probe
_SHARED, _SHARED_UP_TO = 990_000, 64  # bytes of the basis and books at least; in proportion above so many bytes a row
_TWO_FACTORS_FROM = 24  # bytes a row
_LONGEST = 1e18  # beyond it, float32 loses the dot products
_QUERIES, _NEIGHBOURS = 200, 10  # of the measured recall
_PROBING_QUERIES, _UNUSUAL = 700, 150  # from which the default number of cells is measured
_EXACT_CELLS = 2**22  # at least, in a block of the exact search


def fit(ids: Ids, matrix: np.ndarray, options: CompressOptions, session: Session) -> tuple[Compressed, dict]:
    backend, (count, dim), rounds = session.backend, matrix.shape, Rounds(session)
    lengths, cosine = _lengths(matrix), options.metric == "cosine"
    if not lengths.any():
        raise InputError("There are no vectors to compress: all of them are zero.")
    filled, room = np.flatnonzero(lengths), _room(count * dim, options.bytes)
    most = min(len(filled), max(8 * ENTRIES, _SAMPLE_CELLS // dim))
    cells = _cell_count(len(filled), options.bytes, min(most // _CELL_ROWS, room // 2 // dim))
    size = min(most, max(_SAMPLE, _CELL_ROWS * cells))
    plan = compress_plan(count, dim, options.bytes, size, cells, backend)
    plan.require(MemoryPlan.budget(options, backend.device), "Allow more with `memory`.")
    random = np.random.default_rng(options.seed)
    sample = random.choice(filled, size, replace=False)
    wanted = (lengths > 0).astype(float) if cosine else lengths
    # Long rows win most dot products, so they get half of the weight. The other half serves the cosine.
    weights = np.square(wanted[sample] / np.quantile(wanted[sample], 0.99)).clip(max=1)
    factors = 1 + int(options.bytes >= _TWO_FACTORS_FROM and wanted.max() > 2 * wanted[sample].min())
    learner = CodebookFit(
        rows=unit_block(matrix, lengths, sample, backend.device),
        weights=upload(1 + weights[:, None] / weights.mean(), backend.device).float(),
        cells=cells,
        bytes=options.bytes - factors,
        room=room,
        seed=options.seed,
        backend=backend,
    )
    books = learner.learn(rounds)
    del learner
    chosen, sizes = books.choose(matrix, lengths, backend, rounds.poll)
    books = replace(books, lengths=_learn_factors((wanted / sizes)[filled], factors))
    index = Compressed._of(ids, books.with_factors(chosen, wanted / sizes)[0], lengths > 0, books, cosine)
    asked = random.choice(filled, min(len(filled), _PROBING_QUERIES), replace=False)
    queries = unit_block(matrix, lengths, asked, CPU).numpy()
    if len(filled) >= _FEW_ROWS:
        by_dot, alike = _probing(index, queries, asked, "dot", backend), wanted.max() < 1.01 * wanted[filled].min()
        index._probing = {
            "dot": by_dot,
            "cosine": by_dot if alike else _probing(index, queries, asked, "cosine", backend),
        }
    index.recall = _recall(index, matrix, lengths, queries[:_QUERIES], asked[:_QUERIES], backend)
    if not lengths.all():
        notice(f"Search never returns the {count - len(filled):,} rows that are zero.")
    facts = {name: getattr(index, name) for name in ("recall", "bytes", "nbytes", "cells", "probes")}
    shape = {
        "coarse_books": len(books.layers) - 1,
        "fine_books": len(books.layers[-1]),
        "width": min(books.basis.shape),
    }
    return index, facts | shape | {
        "planned_bytes": plan.total,
        "steps": rounds.steps,
        "resumed_from_step": rounds.resumed_from,
    }


def encode(ids: Ids, matrix: np.ndarray, fitted: Compressed, cosine: bool, backend: Backend) -> Compressed:
    if matrix.shape[1] != fitted.dim:
        raise InputError(f"The new rows have {matrix.shape[1]} dimensions, and the run's have {fitted.dim}.")
    lengths, books = _lengths(matrix), fitted._books
    chosen, sizes = books.choose(matrix, lengths, backend)
    codes, missed = books.with_factors(chosen, (lengths > 0 if cosine else lengths) / sizes)
    if far := np.count_nonzero((missed > 0.25) & (lengths > 0)):
        warn(f"{far:,} new rows are much longer or shorter than the run's, and lose their length. Compress all again.")
    return fitted._like(ids, None, codes, lengths > 0)


def _room(numbers: int, row_bytes: int) -> int:
    """The float16 numbers that the basis and the books may hold: up to a twentieth of a large matrix's size."""
    return max(_SHARED * max(row_bytes, _SHARED_UP_TO) // _SHARED_UP_TO, 4 * numbers // 20) // 2


def _cell_count(count: int, row_bytes: int, most: int) -> int:
    """With about 4 √n cells, a query spends as long on choosing some as on scanning them."""
    if count < _MANY_ROWS or row_bytes < _MANY_BYTES or most < 2 * ENTRIES:
        return ENTRIES
    return min(4 * math.isqrt(count), most, ENTRIES**2) // 16 * 16


def _lengths(matrix: np.ndarray) -> np.ndarray:
    lengths = np.empty(len(matrix))
    for rows in row_blocks(*matrix.shape):
        block = matrix[rows].astype(np.float64)
        lengths[rows] = np.sqrt(np.einsum("ij,ij->i", block, block))
    if len(bad := np.flatnonzero(~(lengths <= _LONGEST))):
        fault = "is too long for float32" if np.isfinite(matrix[bad[0]]).all() else "holds NaN or infinity"
        raise InputError(f"Vectors must be finite, but row {bad[0]} {fault} ({len(bad):,} such rows in all).")
    return np.where(lengths < SHORTEST, 0, lengths)


def _learn_factors(scales: np.ndarray, count: int) -> Tensor:
    """(count, 256), each ascending. Half of the levels follow the rows, and half cover their whole range evenly."""
    logs, factors, shares = np.log(scales), [], np.linspace(0, 1, ENTRIES // 2)
    for _ in range(count):
        crowded = np.quantile(logs, shares * (1 - 2 / ENTRIES) + 1 / ENTRIES)
        factors.append(np.sort(np.r_[crowded, logs.min() + np.ptp(logs) * shares]))
        logs = logs - factors[-1][nearest_level(logs, factors[-1])]
    return torch.from_numpy(np.exp(factors)).float()


def _probing(index: Compressed, queries: np.ndarray, asked: np.ndarray, metric: str, backend: Backend) -> Probing:
    """From the `asked` rows, and two kinds of query that lie between the cells: blends of two rows, and noise."""
    noise = np.random.default_rng(0).standard_normal((_UNUSUAL, index.dim), np.float32)
    unusual = np.r_[queries[:_UNUSUAL] + queries[-_UNUSUAL:], noise]
    queries = np.r_[queries, unusual * inverse_lengths(unusual)[:, None]]
    keys, rows = index._top(queries, _NEIGHBOURS + 1, metric, index._with_evidence, backend, index.cells)
    own = rows == np.r_[asked, np.full(len(unusual), -1)][:, None]  # always found, so it is left out
    others = np.arange(len(rows))[:, None], np.argsort(own, kind="stable")[:, :-1]
    cells = index._books.cells_of(index._data)[rows[others]]
    return index._cells(metric, backend).measure(queries, keys[others], cells, [len(asked), len(asked) + _UNUSUAL])


def _recall(
    index: Compressed, matrix: np.ndarray, lengths: np.ndarray, queries: np.ndarray, asked: np.ndarray, backend: Backend
) -> float:
    """The share of the `asked` rows' true neighbours, other than themselves, that the index finds. A tie counts."""
    cosine = index._unit
    metric = "cosine" if cosine else "dot"
    found = index.search(queries, _NEIGHBOURS + 1, metric=metric, device=backend.device.type, backend=backend.name)[1]
    if (k := found.shape[1] - 1) < 1:
        return 1.0

    def true_best() -> Iterator[np.ndarray]:
        for rows in row_blocks(*matrix.shape, device=backend.device, least=max(1, _EXACT_CELLS // matrix.shape[1])):
            scales = None if cosine else upload(lengths[rows], backend.device).float()
            block = unit_block(matrix, lengths, rows, backend.device)
            keys, places = search_floats(block, queries, min(k + 1, len(block)), scales, lengths[rows] > 0)
            yield np.where(places + rows.start == asked[:, None], -np.inf, keys)

    least = np.sort(np.hstack([*true_best()]))[:, -k, None]
    others = found != asked[:, None]
    good = exact_scores(matrix, queries, found, cosine, backend)[0] >= least - 1e-6 * np.abs(least)
    return float(np.mean((good & others & (others.cumsum(axis=1) <= k)).sum(axis=1)) / k)
