"""Vectors for new centres: a sparse product of their edges with one table for each edge type."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from gpu_embed.curriculum.star.feature_edges import FeatureEdges
from gpu_embed.curriculum.star.weighting import rarities, weighted_rows
from gpu_embed.data.bundle import Bundle
from gpu_embed.data.networks import EdgeType, StarNetwork
from gpu_embed.errors import InputError, notice, suggestion, warn
from gpu_embed.kernels.backend import Backend
from gpu_embed.kernels.sparse import SparseMatrix


def with_anchor(vectors: Tensor, anchor: float | None) -> Tensor:
    """Append a constant to each row that is not zero.

    Classifiers and cosines see only a row's direction. Beside a constant, its length, which tells how well the
    node's edges agree, becomes part of that direction.
    """
    if anchor is None:
        return vectors
    return torch.cat([vectors, anchor * vectors.any(dim=-1, keepdim=True).to(vectors.dtype)], dim=-1)


@dataclass(frozen=True, eq=False)
class Projector:
    tables: dict[int, Tensor]  # by the type's position: (its attribute nodes, width)
    anchor: float | None = None
    features: FeatureEdges | None = None  # the type after the known ones

    def apply(self, new: StarNetwork, known: dict[str, EdgeType], dim: int, backend: Backend) -> Tensor:
        """(new centres, dim). `known` holds the training edges."""
        if not new.types.keys() & known.keys() and new.types and not (self.features and new.features):
            name = next(iter(new.types))
            raise InputError(f"The run has no edge type {name!r}, only {', '.join(known)}.{suggestion(name, known)}")
        if unknown := [name for name in new.types if name not in known]:
            notice(f"Ignored the edges of {len(unknown)} unknown types: {', '.join(unknown)}.")
        width = dim - (self.anchor is not None)
        total = torch.zeros(len(new.ids), width, dtype=torch.float32, device=backend.device)
        for kind, edges in self._weighted(new, known):
            SparseMatrix(edges, backend).multiply(self.tables[kind].to(backend.device), add_to=total)
        return with_anchor(total, self.anchor)

    def _weighted(self, new: StarNetwork, known: dict[str, EdgeType]) -> Iterator[tuple[int, sparse.csr_array]]:
        """The new edges of each type that has a table, in its columns."""
        for kind, (name, old) in enumerate(known.items()):
            if name in new.types and kind in self.tables:
                yield kind, _in_old_columns(name, new.types[name], old)
        if self.features and len(known) in self.tables:
            if new.features:
                yield len(known), self.features.weighted(new.features)
            else:
                warn("The run's centres have features, and the new ones have none. Give them with `features`.")

    def bundle(self) -> Bundle:
        return Bundle({"anchor": self.anchor}, {str(kind): table for kind, table in self.tables.items()})

    @classmethod
    def from_bundle(cls, bundle: Bundle, features: FeatureEdges | None = None) -> Self:
        tables = {int(kind): table for kind, table in bundle.tensors.items()}
        return cls(tables, bundle.meta["anchor"], features)


def _in_old_columns(name: str, new: EdgeType, old: EdgeType) -> sparse.csr_array:
    columns = old.ids.value_rows(new.ids)
    if (missing := columns < 0).any():
        notice(f"{name}: {missing.sum():,} of {len(columns):,} values are unknown, such as {new.ids[missing][0]!r}.")
    # An unknown value still takes its share of the row's length, as a value of one centre did in training.
    counts = np.append(np.bincount(old.matrix.indices, minlength=len(old.ids)), 1)[columns]
    rows = weighted_rows(new.matrix, rarities(counts, old.matrix.shape[0]))[:, ~missing]
    layout = rows.data, columns[~missing][rows.indices], rows.indptr
    return sparse.csr_array(layout, (rows.shape[0], len(old.ids))).sorted_indices()
