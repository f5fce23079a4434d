"""The link benchmarks' data: real from the folder that GPU_EMBED_DATA names, or generated at any size."""

import os
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

import gpu_embed as ge
from gpu_embed.data.ids import Ids
from gpu_embed.data.relations import Relation
from gpu_embed.readers.assembly import undirected
from gpu_embed.tasks.links import Edges

PLAIN, FACTS = ("usair", "ns", "pb", "yeast", "power", "cora"), ("umls", "codex_s", "wn18rr")


class Case(NamedTuple):
    graph: ge.Graph
    test: Any
    validation: Any = None


def load(name: str, split: int = 1) -> Case:
    if name == "generated":
        return hidden(ge.generate_graph(200), 200)
    folder = Path(os.environ["GPU_EMBED_DATA"]) / ("facts" if name in FACTS else "links") / name
    if name in FACTS:
        return Case(ge.read_graph(folder / "train.tsv.gz"), folder / "test.tsv.gz", folder / "validation.tsv.gz")
    features = next(folder.glob("features.tsv.gz"), None)
    return Case(ge.read_graph(folder / f"train{split}.tsv.gz", features), folder / f"test{split}.tsv.gz")


def hidden(graph: ge.Graph, count: int) -> Case:
    edges = Edges.of(graph)
    rows = np.random.default_rng(0).choice(edges.links.size, min(count, edges.links.size // 10), replace=False)
    (sources, hops, targets), ids = edges.links.take(rows), Ids.chain(*graph.nodes.values())
    relations = [edges.numbering.hops[hop].relation.name for hop in hops]
    test = pd.DataFrame({"source": ids[sources].tolist(), "relation": relations, "target": ids[targets].tolist()})
    return Case(edges.graph_without(rows), test)


def with_hubs(nodes: int) -> ge.Graph:
    """About ten edges a node: four in five within its group of 100, and the rest to nodes of very unequal fame."""
    random, count = np.random.default_rng(0), int(11 * nodes)
    sources = random.integers(nodes, size=count)
    near, famous = sources // 100 * 100 + random.integers(100, size=count), nodes * random.random(count) ** 4
    targets = np.where(random.random(count) < 0.8, near, famous.astype(int) * 7919) % nodes
    matrix = undirected(sparse.csr_array((np.ones(count, np.float32), (sources, targets)), (nodes, nodes))).sign()
    return ge.Graph({"node": Ids.numbered(nodes)}, (Relation("node-node", "node", "node", matrix),))
