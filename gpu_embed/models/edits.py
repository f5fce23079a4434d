"""A result's nodes with their edges, and what `add` and `remove` keep of them."""

from dataclasses import dataclass, replace
from typing import Any, Self

import pyarrow as pa

from gpu_embed.data.bundle import Bundle
from gpu_embed.data.graphs import CENTER, Features, Graph
from gpu_embed.data.growth import grown, table_rows, without_edges
from gpu_embed.data.ids import Ids
from gpu_embed.data.labels import Labels
from gpu_embed.data.networks import EdgeType, StarNetwork
from gpu_embed.data.relations import Relation
from gpu_embed.errors import quietly
from gpu_embed.vectors.base import Vectors


@dataclass(frozen=True, eq=False)
class Added:
    graph: Graph  # the run's, with the edges and numbers that came with added rows
    ids: Ids  # those rows

    def with_rows(self, new: Vectors) -> Self:
        """A row that came without its data has no edges."""
        data, graph = new._source, self.graph
        if isinstance(data, StarNetwork):
            own = data.take(data.ids.rows(new.ids))
            data = star_graph(own.ids, own.types, own.numbers)
            graph = without_edges(graph, new.ids, list(graph.relations))
        if not isinstance(data, Graph) or not graph.relations:
            return self.without(new.ids)
        with quietly():  # `transform` has told of what the run does not know
            graph = grown(graph, data, table_rows(data))
        return type(self)(graph, self.ids.extended(new.ids))

    def without(self, ids: Ids) -> Self:
        return replace(self, ids=self.ids[ids.rows(self.ids) < 0])

    def bundle(self) -> Bundle:
        return Bundle.join(graph=self.graph.bundle(), rows=Bundle(tables={"ids": pa.table({"id": self.ids.array})}))

    @classmethod
    def from_bundle(cls, bundle: Bundle) -> Self:
        return cls(Graph.from_bundle(bundle.part("graph")), Ids(bundle.tables["rows.ids"]["id"]))


def star_graph(ids: Ids, types: dict[str, EdgeType], numbers: Features | None, recipe: Any = None) -> Graph:
    """Without a copy. Unlike in `Graph.from_star`, cited centres stay attribute nodes, with vectors of their own."""
    renamed = {name + "_" * (name == CENTER): edges for name, edges in types.items()}
    nodes = {name: edges.ids for name, edges in renamed.items()} | {CENTER: ids}
    relations = tuple(Relation(name, CENTER, name, edges.matrix) for name, edges in renamed.items())
    return Graph(nodes, relations, target=CENTER, numbers={CENTER: numbers} if numbers else {}, recipe=recipe)


def labels_of(new: Vectors) -> Labels | None:
    """Those that came with the data that `transform` made these rows from."""
    labels = getattr(new._source, "labels", None)
    return (labels and labels.take(new.ids.rows(labels.ids) >= 0)) or None


def merged(old: Labels | None, new: Labels) -> Labels:
    """A node's new labels replace its old ones."""
    if not old:
        return new
    (nodes, classes), (more, theirs) = old.without(new.ids).pairs(), new.pairs()
    return Labels.from_pairs(Ids.chain(nodes, more), Ids.chain(classes, old.classes.respelt(theirs)))
