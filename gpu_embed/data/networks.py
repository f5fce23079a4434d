"""Star networks and attributed networks, as the two papers define them."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import sparse

from gpu_embed.data.features import Features
from gpu_embed.data.graphs import CENTER, NODE, Graph
from gpu_embed.data.ids import Ids, checksum
from gpu_embed.data.inputs import FromFiles
from gpu_embed.data.labels import Labels
from gpu_embed.data.relations import Relation, as_weights


@dataclass(frozen=True, eq=False)
class EdgeType:
    """The edges between the centre nodes and one type of attribute node."""

    ids: Ids  # the attribute nodes
    matrix: sparse.csr_array  # (centres, attributes), positive finite float64 weights, sorted, no repeats

    def without_unused(self) -> "EdgeType":
        """The same edges, without the attribute nodes that have none."""
        matrix, used = self.matrix, np.zeros(len(self.ids), bool)
        used[matrix.indices] = True
        if used.all():
            return self
        columns = (np.cumsum(used, dtype=matrix.indices.dtype) - 1)[matrix.indices]
        shape = matrix.shape[0], int(used.sum())
        return EdgeType(self.ids[used], sparse.csr_array((matrix.data, columns, matrix.indptr), shape))


@dataclass(frozen=True, eq=False)
class StarNetwork(FromFiles):
    """Centre nodes linked to several types of attribute node (Definition 2.1 of the curriculum paper)."""

    ids: Ids  # the centre nodes
    types: dict[str, EdgeType]
    labels: Labels | None = None  # those that came with the data, such as a table's label column
    recipe: dict[str, Any] | None = None  # JSON that says how to read new rows in the same way
    name: str = ""  # where the data came from, for summaries
    titles: Ids | None = None  # what to show beside each id, from a table's `title` column
    features: Features | None = None  # finite columns that came beside the table, such as sentence embeddings
    numbers: Features | None = None  # the table's numbers and dates before binning: dense, NaN where blank

    @classmethod
    def _from_graph(cls, graph: Graph) -> Self:
        types = {each.name: EdgeType(graph.nodes[each.target], each.matrix) for each in graph.relations}
        columns = (blocks.get(graph.choose_target()) for blocks in (graph.features, graph.numbers))
        return cls(graph.ids, types, graph.labels, graph.recipe, graph.name, graph.titles, *columns)

    def _as_graph(self, center: str = CENTER, *taken: str) -> Graph:
        """Unlike in `Graph.from_star`, cited centres stay attribute nodes, with vectors of their own."""
        nodes, relations = {center: self.ids}, []
        for name, edges in self.types.items():
            nodes[kind := name + "_" * (name in (center, *taken))] = edges.ids
            relations.append(Relation(name, center, kind, as_weights(edges.matrix)))
        features, numbers = ({center: each} if each else {} for each in (self.features, self.numbers))
        about = self.titles, numbers, self.recipe, self.name
        return Graph(nodes, tuple(relations), features, self.labels, None, center, *about, inputs=self.inputs)

    @property
    def edge_count(self) -> int:
        return sum(edges.matrix.nnz for edges in self.types.values())

    def __repr__(self) -> str:
        types = ", ".join(f"{name} {edges.matrix.nnz:,}" for name, edges in self.types.items())
        return f"StarNetwork({len(self.ids):,} centres; edges: {types})"

    def take(self, rows: np.ndarray) -> Self:
        """Some of the centres, by position or mask, with their edges and without labels."""
        kept = {name: EdgeType(edges.ids, edges.matrix[rows]).without_unused() for name, edges in self.types.items()}
        types = {name: edges for name, edges in kept.items() if edges.matrix.nnz}
        features, numbers = (each and each.take(rows) for each in (self.features, self.numbers))
        ids, titles = self.ids[rows], self.titles and self.titles[rows]
        return replace(self, ids=ids, types=types, labels=None, titles=titles, features=features, numbers=numbers)

    def digest(self) -> str:
        """Without `numbers`, which shape the vectors only through their bins."""
        parts = [part for edges in self.types.values() for part in (edges.ids, edges.matrix)]
        parts += [self.features.names, self.features.matrix] if self.features else []
        return checksum(self.ids, Ids(self.types), *parts)


@dataclass(frozen=True, eq=False)
class AttributedNetwork(FromFiles):
    """Nodes with undirected edges and features (section 3 of the LQANR paper)."""

    ids: Ids
    adjacency: sparse.csr_array  # (nodes, nodes), symmetric, float32, no self-loops
    features: sparse.csr_array | np.ndarray  # (nodes, features), float32; no columns when there are none
    feature_ids: Ids
    labels: Labels | None = None
    recipe: dict[str, Any] | None = None
    name: str = ""
    titles: Ids | None = None

    @classmethod
    def _from_graph(cls, graph: Graph) -> Self:
        count = len(graph.ids)
        adjacency = graph.relations[0].matrix if graph.relations else sparse.csr_array((count, count), dtype="f")
        features = graph.features.get(NODE) or Features(sparse.csr_array((count, 0), dtype="f"), Ids([]))
        return cls(graph.ids, adjacency, features.matrix, features.names, recipe=graph.recipe)

    def _as_graph(self) -> Graph:
        return Graph.from_attributed(self)

    @property
    def edge_count(self) -> int:
        return self.adjacency.nnz // 2

    def __repr__(self) -> str:
        sizes = f"{len(self.ids):,} nodes, {self.edge_count:,} edges, {len(self.feature_ids):,} features"
        return f"AttributedNetwork({sizes})"

    def take(self, rows: np.ndarray) -> Self:
        """Some of the nodes, by position or mask, with the edges among them and without labels."""
        adjacency = self.adjacency[rows][:, rows].sorted_indices()
        ids, titles = self.ids[rows], self.titles and self.titles[rows]
        return replace(self, ids=ids, adjacency=adjacency, features=self.features[rows], labels=None, titles=titles)

    def digest(self) -> str:
        return checksum(self.ids, self.adjacency, self.features, self.feature_ids)
