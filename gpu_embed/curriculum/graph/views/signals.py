"""Signals: the views that a run starts from, each a few singular vectors of something sparse."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from gpu_embed.algebra.dense import orthonormal
from gpu_embed.algebra.meta_paths import Step, by_rows, product, with_values
from gpu_embed.algebra.svd import power_rounds, whitening
from gpu_embed.curriculum.graph.views.columns import scaled, top_axes, unit
from gpu_embed.curriculum.graph.views.fitted import FittedView
from gpu_embed.curriculum.star.propagation import Propagator
from gpu_embed.data.tfidf import column_counts, idf, rarities, tfidf, unit_rows
from gpu_embed.kernels.backend import Backend
from gpu_embed.kernels.sparse import SparseMatrix

POWER_ROUNDS, SPARE_COLUMNS = 3, 16  # of the randomized SVD
REFINING_ROUNDS, WHITENING = 2, 0.25


def signal(path: Sequence[sparse.csr_array], fitted: FittedView, width: int, backend: Backend) -> Tensor:
    """The SVD of the TF-IDF of a path of one or two hops, refined by going there and back."""
    values = _singular_vectors(path, fitted, width, backend)
    there_and_back = _there_and_back(path, backend)
    for _ in range(REFINING_ROUNDS):
        values = unit(values, fitted)
        white = values @ fitted.learn("whitening", partial(whitening, values, WHITENING))
        values = there_and_back(unit(white, fitted))
    return unit(values, fitted)


def smooth_axes(features: sparse.csr_array, blur: Step, fitted: FittedView, width: int, backend: Backend) -> Tensor:
    """Sparse features along the axes that are strongest after two hops. The rows themselves are not smoothed."""
    terms = SparseMatrix(tfidf(features), backend)

    def gram(basis: Tensor) -> Tensor:
        values = terms @ basis
        return terms.T @ blur(blur(blur(blur(values.sub_(values.mean(0))))))

    def axes() -> Tensor:
        return power_rounds(gram, fitted.noise(features.shape[1], min(features.shape[1], width)), POWER_ROUNDS)

    return scaled(terms @ fitted.table(features.shape[1], axes), fitted)


def _singular_vectors(path: Sequence[sparse.csr_array], fitted: FittedView, width: int, backend: Backend) -> Tensor:
    nodes, ends = path[0].shape[0], path[-1].shape[1]
    counts = np.ones(nodes)
    for matrix in path:
        counts = np.bincount(matrix.indices, np.repeat(counts, np.diff(matrix.indptr)), matrix.shape[1])
    hops = [_damped(path[0]), *(by_rows(_damped(matrix), 0.5) for matrix in path[1:])]
    hops[-1] = with_values(hops[-1], hops[-1].data * idf(counts.clip(max=nodes), nodes)[hops[-1].indices])
    there = [SparseMatrix(matrix, backend) for matrix in hops]
    # By a sketch, because the rows are not formed.
    lengths = product(there, fitted.noise(ends, width)).norm(dim=1, keepdim=True)
    scales = torch.where(lengths > 1e-15, 1 / lengths, 0)

    def forth(basis: Tensor) -> Tensor:
        return product(there, basis).mul_(scales)

    def back(rows: Tensor) -> Tensor:
        return product([each.T for each in reversed(there)], rows * scales)

    def axes() -> Tensor:
        noise = fitted.noise(ends, min(ends, width + SPARE_COLUMNS))
        if ends <= nodes:
            basis = power_rounds(lambda each: back(forth(each)), noise, POWER_ROUNDS)
        else:  # the same span, made orthonormal on the shorter side
            basis = orthonormal(
                back(power_rounds(lambda each: forth(back(each)), orthonormal(forth(noise)), POWER_ROUNDS - 1))
            )
        return basis @ top_axes(forth(basis), width)

    return forth(fitted.table(ends, axes))


def _there_and_back(path: Sequence[sparse.csr_array], backend: Backend) -> Step:
    if len(path) == 1:
        propagator = Propagator(0, path[0], backend)
        return lambda values: propagator.spread(values[None], level=False).vectors[0]
    first, second = map(_damped, path)
    out = unit_rows(path[0], rarities(column_counts(first), first.shape[0]))
    hops = [SparseMatrix(each, backend) for each in (out, *map(by_rows, (second, second.T.tocsr(), first.T.tocsr())))]
    return lambda values: product(hops, values)


def _damped(matrix: sparse.csr_array) -> sparse.csr_array:
    return with_values(matrix, np.log1p(matrix.data))
