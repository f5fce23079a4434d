"""Vectors for new centres: a sparse product of their edges with one table for each edge type."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from gpu_embed.curriculum.star.feature_edges import FeatureEdges
from gpu_embed.data.bundle import Bundle
from gpu_embed.data.edits import Erasure
from gpu_embed.data.graphs import Graph
from gpu_embed.data.ids import Ids
from gpu_embed.data.networks import StarNetwork
from gpu_embed.data.relations import Relation
from gpu_embed.data.tfidf import column_counts, rarities, unit_rows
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
    tables: dict[int, Tensor]  # by the type's place in `counts`: (its attribute nodes, width)
    anchor: float | None = None
    features: FeatureEdges | None = None  # the type after those of `counts`
    counts: dict[str, np.ndarray] = field(default_factory=dict)  # by type: each attribute's centres in the fit
    centers: int = 0  # in the fit

    def fitted_to(self, network: StarNetwork, features: FeatureEdges | None) -> Self:
        """On the host, and with all that it needs to know of the training edges."""
        counts = {name: column_counts(edges.matrix) for name, edges in network.types.items()}
        tables = {kind: table.cpu() for kind, table in self.tables.items()}
        return type(self)(tables, self.anchor, features, counts, len(network.ids))

    def apply(self, new: Graph, known: Graph, dim: int, backend: Backend) -> Tensor:
        """(new centres, dim). `known` has the attribute nodes' ids."""
        types, features = [each.name for each in new.relations], new.features.get(new.choose_target())
        unknown = [name for name in types if name not in self.counts]
        if types and unknown == types and not (self.features and features):
            hint = suggestion(types[0], self.counts)
            raise InputError(f"The run has no edge type {types[0]!r}, only {', '.join(self.counts)}.{hint}")
        if unknown:
            notice(f"Ignored the edges of {len(unknown)} unknown types: {', '.join(unknown)}.")
        width = dim - (self.anchor is not None)
        total = torch.zeros(len(new.ids), width, dtype=torch.float32, device=backend.device)
        for kind, edges in self._weighted(new, known):
            SparseMatrix(edges, backend).multiply(self.tables[kind].to(backend.device), add_to=total)
        return with_anchor(total, self.anchor)

    def _weighted(self, new: Graph, known: Graph) -> Iterator[tuple[int, sparse.csr_array]]:
        """The new edges of each type that has a table, in its columns."""
        relations = {each.name: each for each in new.relations}
        for kind, name in enumerate(self.counts):
            if (edges := relations.get(name)) and kind in self.tables:
                yield kind, self._in_old_columns(edges, new.nodes[edges.target], known.nodes[edges.target])
        if self.features and len(self.counts) in self.tables:
            if features := new.features.get(new.choose_target()):
                yield len(self.counts), self.features.weighted(features)
            else:
                warn("The run's centres have features, and the new ones have none. Give them with `features`.")

    def _in_old_columns(self, edges: Relation, new: Ids, old: Ids) -> sparse.csr_array:
        counts = self.counts[edges.name]
        columns = old[: len(counts)].value_rows(new)
        if (missing := columns < 0).any():
            notice(f"{edges.name}: {missing.sum():,} of {len(new):,} values are unknown, such as {new[missing][0]!r}.")
        # An unknown value still takes its share of the row's length, as a value of one centre did in training.
        rows = unit_rows(edges.matrix, rarities(np.append(counts, 1)[columns], self.centers))[:, ~missing]
        layout = rows.data, columns[~missing][rows.indices], rows.indptr
        return sparse.csr_array(layout, (rows.shape[0], len(counts))).sorted_indices()

    def keeping(self, erasure: Erasure) -> Self:
        """Without the rows of erased attribute nodes, and the names of erased features."""
        masks = {each.name: erasure.kept[each.target] for each in erasure.rest.relations}
        tables, counts = dict(self.tables), {}
        for kind, (name, old) in enumerate(self.counts.items()):
            counts[name] = old[kept := masks[name][: len(old)]]
            if kind in tables:
                tables[kind] = tables[kind][torch.from_numpy(kept)]
        features = self.features and replace(self.features, names=self.features.names.forgetting(erasure.features))
        return replace(self, tables=tables, counts=counts, features=features)

    def bundle(self) -> Bundle:
        about = {"anchor": self.anchor, "types": [*self.counts], "centers": self.centers}
        return Bundle.join(
            tables=Bundle(about, {str(kind): table for kind, table in self.tables.items()}),
            features=self.features.bundle() if self.features else None,
            **{f"counts{kind}": Bundle.of_matrix(each) for kind, each in enumerate(self.counts.values())},
        )

    @classmethod
    def from_bundle(cls, bundle: Bundle) -> Self:
        about, features = bundle.meta["tables"], bundle.optional("features", FeatureEdges.from_bundle)
        tables = {int(kind): table for kind, table in bundle.part("tables").tensors.items()}
        counts = {name: bundle.part(f"counts{kind}").matrix() for kind, name in enumerate(about["types"])}
        return cls(tables, about["anchor"], features, counts, about["centers"])
