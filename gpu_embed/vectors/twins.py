"""Rows that a fit has seen, under whatever id, get their fitted vectors back.

A model places a new row by what the training rows say of its values. For a training row that would include what it
says of itself, which the fit took out, and a classifier would learn to trust an echo that new rows do not have.
"""

import numpy as np
from scipy import sparse

from gpu_embed.data.contents import realigned
from gpu_embed.vectors import lookup
from gpu_embed.vectors.base import VectorsT


def recognised(new: VectorsT, asked: np.ndarray, fitted: VectorsT, known: np.ndarray) -> VectorsT:
    """`new`, with fitted rows wherever its checksums `asked` are among the `known` ones: by choice, the id's own."""
    rows = lookup.find_rows(fitted.ids, new.ids)
    rows[realigned(known, rows) != asked] = -1
    if len(twins := np.flatnonzero(np.isin(known, asked[rows < 0]))):
        checksums, groups = np.unique(known[twins], return_inverse=True)
        renamed = (rows < 0) & np.isin(asked, checksums)
        typical = twins[_most_typical(fitted._take(twins).vectors, groups)]
        rows[renamed] = typical[np.searchsorted(checksums, asked[renamed])]
    if (rows < 0).all():
        return new
    found = fitted._take(rows[rows >= 0])
    found.ids, found.fingerprint = new.ids[rows >= 0], new.fingerprint
    return new.add(found, replace=True)


def _most_typical(vectors: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """The row of each group that points most nearly along the group's mean. Sampling leaves equal rows apart."""
    values, rows = vectors.astype(np.float64), np.arange(len(groups))
    sums = sparse.csr_array((np.ones(len(rows)), (groups, rows))) @ values
    nearness = (values * sums[groups]).sum(axis=1) / np.linalg.norm(values, axis=1).clip(1e-30)
    order = np.lexsort((-nearness, groups))
    return order[np.unique(groups[order], return_index=True)[1]]
