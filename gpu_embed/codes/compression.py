"""Any float matrix in a few bytes a row: codebooks for a row's direction, and a factor that restores its length."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from gpu_embed.codes.codebooks import CodebookFit
from gpu_embed.codes.options import CompressOptions
from gpu_embed.codes.rounds import Rounds
from gpu_embed.data.ids import Ids
from gpu_embed.errors import InputError, notice, warn
from gpu_embed.kernels.backend import Backend
from gpu_embed.kernels.blocks import row_blocks
from gpu_embed.kernels.memory import MemoryPlan
from gpu_embed.kernels.nearest import ENTRIES
from gpu_embed.kernels.search import search_floats
from gpu_embed.runs.session import Session
from gpu_embed.vectors.codebooks import SHORTEST, Codebooks, nearest_level, unit_block
from gpu_embed.vectors.compressed import Compressed
from gpu_embed.vectors.reranking import exact_scores

_SAMPLE, _SAMPLE_CELLS = 50_000, 2**24  # the most rows, and numbers, that the books are learnt from
_SHARED, _SHARED_UP_TO = 990_000, 64  # bytes of the basis and books; in proportion above so many bytes a row
_TWO_FACTORS_FROM = 24  # bytes a row
_LONGEST = 1e18  # beyond it, float32 loses the dot products
_QUERIES, _NEIGHBOURS = 200, 10  # of the measured recall


def fit(ids: Ids, matrix: np.ndarray, options: CompressOptions, session: Session) -> tuple[Compressed, dict]:
    backend, (count, dim), rounds = session.backend, matrix.shape, Rounds(session)
    lengths, cosine = _lengths(matrix), options.metric == "cosine"
    if not lengths.any():
        raise InputError("There are no vectors to compress: all of them are zero.")
    size = min(int(np.count_nonzero(lengths)), _SAMPLE, max(8 * ENTRIES, _SAMPLE_CELLS // dim))
    parts = {"sample": size * (32 * dim + 16 * options.bytes), "codes": count * (options.bytes + 48)}
    plan = MemoryPlan(parts | {"axes": 48 * dim**2})
    plan.require(MemoryPlan.budget(options, backend.device), "Allow more with `memory`.")
    sample = np.random.default_rng(options.seed).choice(np.flatnonzero(lengths), size, replace=False)
    wanted = (lengths > 0).astype(float) if cosine else lengths
    # Long rows win most dot products, so they get half of the weight. The other half serves the cosine.
    weights = np.square(wanted[sample] / np.quantile(wanted[sample], 0.99)).clip(max=1)
    factors = 1 + int(options.bytes >= _TWO_FACTORS_FROM and wanted.max() > 2 * wanted[sample].min())
    learner = CodebookFit(
        rows=unit_block(matrix, lengths, sample, backend.device),
        weights=torch.from_numpy(1 + weights[:, None] / weights.mean()).float().to(backend.device),
        books=options.bytes - factors,
        room=_SHARED * max(options.bytes, _SHARED_UP_TO) // _SHARED_UP_TO // 2,
        seed=options.seed,
        backend=backend,
    )
    basis, layers = learner.learn(rounds)
    del learner
    books = Codebooks(_stored(basis), tuple(map(_stored, layers)), torch.empty(0, device="cpu"))
    chosen, sizes = books.choose(matrix, lengths, backend, rounds.poll)
    books = replace(books, lengths=_learn_factors((wanted / sizes)[lengths > 0], factors))
    index = Compressed._of(ids, books.with_factors(chosen, wanted / sizes)[0], lengths > 0, books, cosine, 0.0)
    index.recall = _recall(index, matrix, lengths, sample[:_QUERIES], cosine, backend)
    if not lengths.all():
        notice(f"Search never returns the {count - np.count_nonzero(lengths):,} rows that are zero.")
    facts = {"recall": index.recall, "bytes": index.bytes, "nbytes": index.nbytes, "planned_bytes": plan.total}
    shape = {"coarse_books": len(layers) - 1, "fine_books": len(layers[-1]), "width": min(dim, basis.shape[1])}
    return index, facts | shape | {"steps": rounds.steps, "resumed_from_step": rounds.resumed_from}


def encode(ids: Ids, matrix: np.ndarray, fitted: Compressed, cosine: bool, backend: Backend) -> Compressed:
    if matrix.shape[1] != fitted.dim:
        raise InputError(f"The new rows have {matrix.shape[1]} dimensions, and the run's have {fitted.dim}.")
    lengths, books = _lengths(matrix), fitted._books
    chosen, sizes = books.choose(matrix, lengths, backend)
    codes, missed = books.with_factors(chosen, (lengths > 0 if cosine else lengths) / sizes)
    if far := np.count_nonzero((missed > 0.25) & (lengths > 0)):
        warn(f"{far:,} new rows are much longer or shorter than the run's, and lose their length. Compress all again.")
    return Compressed._of(ids, codes, lengths > 0, books, cosine, fitted.recall)


def _stored(values: Tensor) -> Tensor:
    return values.half().cpu().contiguous()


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


def _recall(
    index: Compressed, matrix: np.ndarray, lengths: np.ndarray, asked: np.ndarray, cosine: bool, backend: Backend
) -> float:
    """The share of the `asked` rows' true neighbours, other than themselves, that the index finds. A tie counts."""
    queries = unit_block(matrix, lengths, asked, backend.device).cpu().numpy()
    metric = "cosine" if cosine else "dot"
    found = index.search(queries, _NEIGHBOURS + 1, metric=metric, device=backend.device.type, backend=backend.name)[1]
    if (k := found.shape[1] - 1) < 1:
        return 1.0

    def true_best() -> Iterator[np.ndarray]:
        for rows in row_blocks(len(matrix), max(1, matrix.shape[1] // 16)):
            scales = None if cosine else torch.from_numpy(lengths[rows]).float().to(backend.device)
            block = unit_block(matrix, lengths, rows, backend.device)
            keys, places = search_floats(block, queries, min(k + 1, len(block)), scales, lengths[rows] > 0)
            yield np.where(places + rows.start == asked[:, None], -np.inf, keys)

    least = np.sort(np.hstack([*true_best()]))[:, -k, None]
    others = found != asked[:, None]
    good = exact_scores(matrix, queries, found, cosine)[0] >= least - 1e-6 * np.abs(least)
    return float(np.mean((good & others & (others.cumsum(axis=1) <= k)).sum(axis=1)) / k)
