"""A graph after new data has come, some of which may describe its target nodes anew."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from gpu_embed.data.graphs import Graph
from gpu_embed.data.ids import Ids
from gpu_embed.data.relations import Relation


def table_rows(new: Graph) -> Ids:
    """The target nodes that came as rows of a table, and not only as the end of an edge."""
    count = (new.recipe or {}).get("table_rows", 0)
    return new.ids[:count] if count else Ids([])


def grown(graph: Graph, new: Graph, renewed: Ids) -> Graph:
    """`graph.joined(new)`, where the target nodes `renewed` first lose their own edges of the kinds that `new` has."""
    target, kinds = graph.choose_target(), {each.name for each in new.relations}
    cleared = without_edges(graph, renewed, [each for each in graph.relations if each.name in kinds])
    nodes = {
        name: ids if name == target else graph.nodes.get(name, Ids([])).respelt(ids) for name, ids in new.nodes.items()
    }
    return cleared.joined(replace(new, nodes=nodes))


def without_edges(graph: Graph, ids: Ids, relations: list[Relation]) -> Graph:
    """Without the edges of those relations that start at the target nodes `ids`."""
    kept = ids.rows(graph.ids) < 0
    if kept.all():
        return graph

    def cleared(relation: Relation) -> Relation:
        if relation not in relations or relation.source != graph.target or relation.symmetric:
            return relation
        matrix = sparse.csr_array(relation.matrix.multiply(kept[:, np.newaxis]))
        matrix.eliminate_zeros()
        return replace(relation, matrix=matrix)

    return replace(graph, relations=tuple(map(cleared, graph.relations)))
