"""Columns of numbers as one more edge type of a star network, so that every action and the planner can use them.

A column gives two attribute nodes, one for values above its mean and one for those below, and an edge weighs as much
as the value is far from the mean. Rows that are near each other then share most of their heavy edges.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa
import torch
from scipy import sparse

from gpu_embed.algebra.scaling import moments
from gpu_embed.algebra.svd import host_svd
from gpu_embed.data.bundle import Bundle
from gpu_embed.data.features import Features
from gpu_embed.data.ids import Ids
from gpu_embed.data.networks import EdgeType, StarNetwork
from gpu_embed.data.tfidf import rarities, unit_rows
from gpu_embed.errors import notice

MOST_COLUMNS = 64  # wider dense features are reduced to this many, which bounds a row's edges
SAMPLE = 20_000  # rows that the scaling is learnt from, and that are scaled at a time
MOST_DEVIATIONS = 5.0
BLANK_FROM = 8  # with this many columns, a row of zeros is a row without features


@dataclass(frozen=True, eq=False)
class FeatureEdges:
    """What the training rows' features settle. All on the host."""

    type: str  # its name among the edge types
    names: Ids  # of the features' columns
    arrays: dict[str, np.ndarray]  # for dense features `mean`, `scale` and maybe `axes`; the attributes' `rarity`

    @classmethod
    def join(cls, network: StarNetwork, seed: int) -> tuple[StarNetwork, Self | None]:
        """The network with its features as its last edge type, and the way to give new rows such edges."""
        if not (features := network.features):
            return network, None
        name = "features"
        while name in network.types:
            name += "_"
        dense = isinstance(features.matrix, np.ndarray)
        made = cls(name, features.names, _scaling(features.matrix, seed) if dense else {})
        matrix = made.edges(features)
        if not matrix.nnz:
            notice("The `features` are the same in every row, and are left out.")
            return network, None
        made.arrays["rarity"] = rarities(np.bincount(matrix.indices, minlength=matrix.shape[1]), matrix.shape[0])
        types = {**network.types, name: EdgeType(Ids.numbered(matrix.shape[1]), matrix)}
        return replace(network, types=types), made

    def edges(self, features: Features) -> sparse.csr_array:
        """(rows, attributes), in the same columns for new rows as for the training rows."""
        dense = "mean" in self.arrays
        if len(unknown := features.names[self.names.value_rows(features.names) < 0]):
            notice(f"Ignored {len(unknown):,} unknown features, such as {unknown[0]!r}.")
        model = Features((np.zeros if dense else sparse.csr_array)((0, len(self.names))), self.names)
        parts = []
        for first in range(0, features.matrix.shape[0], SAMPLE):
            rows = Features(features.matrix[first : first + SAMPLE], features.names).like(model).matrix
            parts.append(_by_sign(sparse.csr_array(self._scaled(rows) if dense else rows, dtype=np.float64)))
        return sparse.vstack(parts, format="csr")

    def weighted(self, features: Features) -> sparse.csr_array:
        """New rows' edges, weighted as those of the training rows were."""
        return unit_rows(self.edges(features), self.arrays["rarity"])

    def _scaled(self, rows: np.ndarray) -> np.ndarray:
        values = _standard(rows, self.arrays)
        values = values @ self.arrays["axes"] if "axes" in self.arrays else values
        return (values * _filled(rows)[:, None]).astype(np.float32)

    def bundle(self) -> Bundle:
        tensors = {name: torch.from_numpy(np.ascontiguousarray(array)) for name, array in self.arrays.items()}
        return Bundle({"type": self.type}, tensors, {"names": pa.table({"name": self.names.array})})

    @classmethod
    def from_bundle(cls, bundle: Bundle) -> Self:
        arrays = {name: tensor.numpy() for name, tensor in bundle.tensors.items()}
        return cls(bundle.meta["type"], Ids(bundle.tables["names"]["name"]), arrays)


def _scaling(matrix: np.ndarray, seed: int) -> dict[str, np.ndarray]:
    generator, filled = np.random.default_rng(seed), np.flatnonzero(_filled(matrix))
    sample = matrix[np.sort(generator.permutation(filled)[:SAMPLE]) if len(filled) else [0]].astype(np.float64)
    mean, scale = moments(sample, blanks=False).values()
    scaling = {"mean": mean, "scale": scale}
    if matrix.shape[1] <= MOST_COLUMNS or not scale.any():
        return scaling
    values = _standard(sample, scaling)
    axes = host_svd(values, MOST_COLUMNS, seed)[1]
    # Turned at random: along the principal axes each attribute would count alike, be it strong or noise.
    axes = axes @ np.linalg.qr(generator.standard_normal((axes.shape[1], axes.shape[1]))).Q
    return scaling | {"axes": axes / (values @ axes).std()}


def _standard(rows: np.ndarray, scaling: dict[str, np.ndarray]) -> np.ndarray:
    return ((rows - scaling["mean"]) * scaling["scale"]).clip(-MOST_DEVIATIONS, MOST_DEVIATIONS)


def _filled(rows: np.ndarray) -> np.ndarray:
    return rows.any(axis=1) | (rows.shape[1] < BLANK_FROM)


def _by_sign(values: sparse.csr_array) -> sparse.csr_array:
    """(rows, 2 columns + 1). Rows get unit length later, and beside the last, constant edge their lengths survive."""
    values.eliminate_zeros()
    layout = np.abs(values.data), 2 * values.indices + (values.data < 0), values.indptr
    split = sparse.csr_array(layout, (values.shape[0], 2 * values.shape[1]))
    constant = sparse.csr_array((np.diff(values.indptr) > 0)[:, None].astype(np.float64))
    return sparse.hstack([split, constant], format="csr").sorted_indices()
