"""From a network to the matrices S and X, and from new nodes to rows in the same terms."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import torch
from scipy import sparse

from gpu_embed.algebra.scaling import Features, Scale, learn_scale, learn_tfidf, scaled, stored_count
from gpu_embed.data.bundle import Bundle
from gpu_embed.data.ids import Ids
from gpu_embed.data.networks import AttributedNetwork
from gpu_embed.data.tfidf import entry_blocks
from gpu_embed.errors import InputError, notice


@dataclass(frozen=True, eq=False)
class NewNodes:
    ids: Ids
    attributes: sparse.csr_array  # (new, f), scaled as X was
    links: sparse.csr_array  # (new, m), weights of the edges to `neighbours`
    neighbours: np.ndarray  # (m,), rows of the fitted network

    @property
    def degrees(self) -> np.ndarray:
        """(new, 1), with the self-loop."""
        return 1 + self.links.sum(axis=1)[:, None]

    @property
    def echo(self) -> np.ndarray:
        """(new, 1), the weight of a node's own features. In a refit they would also return from its neighbours."""
        return np.where(self.degrees > 1, 1.4, 1.0)


@dataclass(frozen=True, eq=False)
class Inputs:
    """How a fit read its network. X holds the scaled features, the scaled rows of A + I, or both side by side."""

    feature_ids: Ids
    feature_scale: Scale | None
    link_scale: Scale | None
    edge_unit: float  # the mean weight, which a self-loop gets
    nodes: int = 0  # that the fit saw, and that new ones may link to

    @classmethod
    def learn(cls, network: AttributedNetwork, *, tfidf: bool, with_links: bool) -> Self:
        edges, scale = network.adjacency, learn_scale(network.features, tfidf=tfidf)
        varied = scale["weight"].any() if "mean" in scale else stored_count(network.features) > 0
        if not varied and not edges.nnz:
            raise InputError("The network has no edges, and no features that differ between its nodes.")
        if not varied:
            notice("No feature tells the nodes apart, so each node's neighbours stand in for its features.")
        link_scale = learn_tfidf(edges) if with_links or not varied else None
        unit = float(edges.data.mean(dtype=np.float64)) if edges.nnz else 1.0
        return cls(network.feature_ids, scale if varied else None, link_scale, unit, len(network.ids))

    @property
    def dense(self) -> bool:
        return self.link_scale is None and "mean" in (self.feature_scale or {})

    def size(self, network: AttributedNetwork) -> tuple[int, int]:
        """X's number of columns, and of stored values."""
        nodes, columns, stored = len(network.ids), 0, 0
        if self.feature_scale is not None:
            columns = len(self.feature_ids)
            stored = nodes * columns if "mean" in self.feature_scale else stored_count(network.features)
        if self.link_scale is not None:
            columns, stored = columns + nodes, stored + network.adjacency.nnz + nodes
        return columns, stored

    def attributes(self, network: AttributedNetwork) -> Features:
        """X. A lone node's self-loop says nothing about it, so it has none here."""
        edges = network.adjacency
        if self.link_scale is not None:
            edges = _with_loops(edges, self.link_scale["unit"] * (np.diff(edges.indptr) > 0))
        return self._side_by_side(network.features, edges)

    def _side_by_side(self, features: Features, links: sparse.csr_array) -> Features:
        pairs = (features, self.feature_scale), (links, self.link_scale)
        parts = [scaled(matrix, scale) for matrix, scale in pairs if scale is not None]
        return parts[0] if len(parts) == 1 else sparse.hstack([sparse.csr_array(part) for part in parts], format="csr")

    def degrees(self, network: AttributedNetwork) -> np.ndarray:
        """The diagonal of D, with the self-loops."""
        edges, totals = network.adjacency, np.empty(len(network.ids))
        for rows, entries, owners in entry_blocks(edges):
            totals[rows] = np.bincount(owners, edges.data[entries], rows.stop - rows.start)
        return 1 + totals / self.edge_unit

    def shift(self, network: AttributedNetwork, left: np.ndarray, right: np.ndarray) -> sparse.csr_array:
        """S = diag(left) (A + I) diag(right)."""
        matrix = _with_loops(network.adjacency, np.full(len(left), self.edge_unit))
        for rows, entries, owners in entry_blocks(matrix):
            matrix.data[entries] *= left[rows][owners] * right[matrix.indices[entries]] / self.edge_unit
        return matrix

    def new_nodes(self, network: AttributedNetwork, fitted: Ids) -> NewNodes:
        """The nodes that have no code or that come with features, and their edges to the nodes that the fit saw."""
        features, old_rows = sparse.csr_array(network.features), fitted.rows(network.ids)
        # Beside a table, a node that no edge names came as a row, even if all its cells are blank.
        blank = (np.diff(network.adjacency.indptr) == 0) & ("cells" in (network.recipe or {}))
        wanted = np.flatnonzero((old_rows < 0) | (np.diff(features.indptr) > 0) | blank)
        if not len(wanted):
            raise InputError("The data holds no new node: the run has all of its ids, and none comes with features.")
        known = self.feature_ids.value_rows(network.feature_ids)
        features, unknown = _renumber(features[wanted], known, len(self.feature_ids))
        links, among_new = _renumber(
            network.adjacency[wanted], np.where(old_rows < self.nodes, old_rows, -1), self.nodes
        )
        if unknown:
            notice(f"Ignored {unknown:,} values of unknown features, such as {network.feature_ids[known < 0][0]!r}.")
        if among_new:
            notice(f"Ignored {among_new:,} links to other new nodes, so that no result depends on its batch.")
        neighbours, columns = np.unique(links.indices, return_inverse=True)
        weights = links.data.astype(np.float64) / self.edge_unit
        compact = sparse.csr_array((weights, columns, links.indptr), (len(wanted), len(neighbours)))
        return NewNodes(network.ids[wanted], sparse.csr_array(self._side_by_side(features, links)), compact, neighbours)

    def bundle(self) -> Bundle:
        scales = {"feature_scale": self.feature_scale, "link_scale": self.link_scale}
        keys = {name: None if scale is None else list(scale) for name, scale in scales.items()}
        tensors = {
            f"{name}.{key}": torch.from_numpy(array)
            for name, scale in scales.items()
            for key, array in (scale or {}).items()
        }
        table = pa.table({"id": self.feature_ids.array})
        return Bundle({"scales": keys, "edge_unit": self.edge_unit, "nodes": self.nodes}, tensors, {"features": table})

    @classmethod
    def restore(cls, bundle: Bundle) -> Self:
        scales = {
            name: None if keys is None else {key: bundle.tensors[f"{name}.{key}"].numpy() for key in keys}
            for name, keys in bundle.meta["scales"].items()
        }
        ids, about = Ids(bundle.tables["features"]["id"]), bundle.meta
        return cls(ids, scales["feature_scale"], scales["link_scale"], about["edge_unit"], about["nodes"])


def _with_loops(edges: sparse.csr_array, loops: np.ndarray) -> sparse.csr_array:
    return sparse.csr_array(edges + sparse.diags_array(loops.astype(np.float32), format="csr"))


def _renumber(matrix: sparse.csr_array, columns: np.ndarray, width: int) -> tuple[sparse.csr_array, int]:
    """Column j becomes `columns[j]`. Entries whose column is -1 are dropped, and counted."""
    entries = matrix.tocoo()
    moved = columns[entries.col]
    kept = moved >= 0
    result = sparse.csr_array((entries.data[kept], (entries.row[kept], moved[kept])), (matrix.shape[0], width))
    return result, int(np.count_nonzero(~kept))
