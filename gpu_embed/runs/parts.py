"""The parts of a saved result that every model has: its vectors and its data."""

from dataclasses import replace

from gpu_embed.data.bundle import Bundle
from gpu_embed.data.graphs import Graph
from gpu_embed.data.ids import Ids
from gpu_embed.vectors.base import Vectors
from gpu_embed.vectors.codes import Codes
from gpu_embed.vectors.compressed import Compressed
from gpu_embed.vectors.embedding import Embedding


def vectors_from(bundle: Bundle) -> Vectors:
    kinds: dict[str, type[Vectors]] = {"Codes": Codes, "Compressed": Compressed}
    return kinds.get(bundle.meta["class"], Embedding)._from_bundle(bundle)


def data_bundle(graph: Graph, vectors: Vectors) -> Bundle:
    """Where the graph's targets are just the vectors' nodes, those ids and titles, which are mapped, serve both."""
    if shared := graph.ids == vectors.ids:
        graph = replace(graph, nodes=graph.nodes | {graph.choose_target(): Ids([])}, titles=None)
    own = graph.bundle()
    return replace(own, meta=own.meta | {"shared_ids": shared})


def data_from(bundle: Bundle, vectors: Vectors) -> Graph:
    graph = Graph.from_bundle(bundle)
    if not bundle.meta["shared_ids"]:
        return graph
    return replace(graph, nodes=graph.nodes | {graph.choose_target(): vectors.ids}, titles=vectors.titles)
