"""Damping of the few edge weights that would drown all others."""

import numpy as np
from scipy import sparse

from gpu_embed.errors import warn

_TYPICAL, _TIMES = 0.99, 100  # the ceiling is so many times this quantile of the weights
_HARMLESS = 0.1  # of the damped total: weight above the ceiling that is left as it is


def damped(matrix: sparse.csr_array, what: str) -> sparse.csr_array:
    """The matrix itself, or with a warning a copy whose outliers are cut to the ceiling. `what` names the edges."""
    weights = matrix.data
    if len(weights) < 3 or float(weights.max()) <= _TIMES * float(weights.min()):
        return matrix
    place = min(int(_TYPICAL * len(weights)), len(weights) - 3)  # an undirected edge is stored twice
    ceiling = min(_TIMES * float(np.partition(weights, place)[place]), float(weights.max()))
    cut = np.minimum(weights, weights.dtype.type(ceiling))
    largest = float(weights.max())  # the unit of the sums, which could overflow
    if np.sum((weights - cut) / largest, dtype=np.float64) <= _HARMLESS * np.sum(cut / largest, dtype=np.float64):
        return matrix
    warn(
        f"A few weights of {what}, up to {largest:.3g}, would drown the others, so they count as {ceiling:.3g}. "
        "Check them, or give the weights' logarithms."
    )
    return sparse.csr_array((cut, matrix.indices, matrix.indptr), matrix.shape)
