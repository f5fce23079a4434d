"""Link prediction: hide edges, fit on the rest, and rank the hidden ones against pairs that are no edge."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.metrics import roc_auc_score

from gpu_embed.data.graphs import Graph
from gpu_embed.data.ids import Ids
from gpu_embed.data.interactions import Interactions
from gpu_embed.data.networks import AttributedNetwork
from gpu_embed.data.relations import Relation
from gpu_embed.errors import InputError, quietly
from gpu_embed.evaluation.options import LinkOptions
from gpu_embed.models import LQANR, SpectralCodes
from gpu_embed.options import checks_keywords
from gpu_embed.readers.assembly import undirected
from gpu_embed.readers.attributed import read_attributed
from gpu_embed.readers.graph import read_graph

_HIDDEN_SHARE = 0.1
_PAIRS = 20_000  # non-edges drawn, and the most hidden edges scored


@checks_keywords
def evaluate_links(
    model: SpectralCodes | LQANR, network: Any, *, repeats: int = LinkOptions.repeats, split: str = LinkOptions.split
) -> pd.DataFrame:
    """Return the AUC in percent of the codes' dot product and of Adamic-Adar, on hidden edges of `network`.

    A model with the options of `model` is fitted anew for each of `repeats` splits. The `split` "uniform" hides a
    tenth of all edges, and "neighbours" a tenth of each node's. Where edges join two types, a hidden one competes with
    pairs of the same types. Those share no neighbour, so the product of their degrees takes Adamic-Adar's place.

    >>> scores = ge.evaluate_links(ge.SpectralCodes(dim=8, for_="links"), network, repeats=1)
    """
    if not isinstance(model, SpectralCodes | LQANR):
        name = type(model).__name__
        raise InputError(f"Links are scored for SpectralCodes or LQANR, not {name}. A log has `evaluate_ranking`.")
    chosen, scores = LinkOptions(repeats=repeats, split=split), []
    network, types = _as_one_type(read_linked(network))
    rival, rival_name = (adamic_adar, "adamic-adar") if types is None else (degree_products, "popularity")
    for repeat in range(chosen.repeats):
        random = np.random.default_rng([model.options.seed, repeat])
        rest, hidden = hide_edges(network, chosen.split, random)
        hidden = random.permutation(hidden, axis=1)[:, :_PAIRS]
        first, second = pairs = np.hstack([hidden, _non_edges(network.adjacency, types, hidden, random)])
        codes = type(model)(**model.options.as_dict()).fit(rest).embedding.vectors
        products = np.einsum("ij,ij->i", codes[first], codes[second], dtype=np.int32)
        linked = np.arange(len(first)) < hidden.shape[1]
        scores.append([100 * roc_auc_score(linked, each) for each in (products, rival(rest.adjacency, pairs))])
    names = [model.kind, rival_name]
    return pd.DataFrame({"method": names, "auc": np.mean(scores, axis=0), "auc_std": np.std(scores, axis=0)})


def read_linked(source: Any, features: Any = None, **reading: Any) -> AttributedNetwork | Graph:
    """A graph where the nodes are of several types, such as users and films, and else an attributed network."""
    if isinstance(source, Graph | AttributedNetwork):
        return source
    if isinstance(source, Interactions):
        return Graph({"user": source.users, "item": source.items}, (Relation("had", "user", "item", source.matrix),))
    if features is None and not (reading.get("id") and reading.get("edges")):  # such a table describes linked nodes
        with suppress(InputError), quietly():  # the other reader reports the fault
            graph = read_graph(source, **reading)
            if len(graph.nodes) > 1:
                return graph
    return read_attributed(source, features, **reading)


def _as_one_type(graph: AttributedNetwork | Graph) -> tuple[AttributedNetwork, np.ndarray | None]:
    """The nodes of one type after those of another, with each one's type. A graph's features are left out."""
    if isinstance(graph, AttributedNetwork):
        return graph, None
    sizes = [len(ids) for ids in graph.nodes.values()]
    count, firsts = sum(sizes), dict(zip(graph.nodes, np.cumsum([0, *sizes]), strict=False))
    edges = sparse.csr_array((count, count), dtype=np.float32)
    for relation in graph.relations:
        entries = relation.matrix.tocoo()
        ends = entries.row + firsts[relation.source], entries.col + firsts[relation.target]
        edges += sparse.csr_array((entries.data, ends), edges.shape)
    blank = sparse.csr_array((count, 0), dtype=np.float32)
    network = AttributedNetwork(Ids.numbered(count), undirected(edges), blank, Ids([]), name=graph.name)
    return network, np.repeat(np.arange(len(sizes)), sizes) if len(sizes) > 1 else None


def hide_edges(
    network: AttributedNetwork, split: str, random: np.random.Generator
) -> tuple[AttributedNetwork, np.ndarray]:
    """The network without some edges, in either direction, and those edges as (2, hidden) rows.

    "uniform" hides a tenth of the edges. With "neighbours", as in the LQANR paper, each node hides a tenth of its
    own (rounded, so none below five), and an edge is hidden if either end chose it.
    """
    edges = network.adjacency
    entries = edges.tocoo()
    if split == "uniform":
        once = np.flatnonzero(entries.row < entries.col)
        chosen = random.choice(once, int(_HIDDEN_SHARE * len(once)), replace=False)
    else:
        shuffled = np.lexsort((random.random(edges.nnz), entries.row))  # within each row
        place = np.arange(edges.nnz) - edges.indptr[entries.row]
        chosen = shuffled[place < np.floor(_HIDDEN_SHARE * np.diff(edges.indptr) + 0.5)[entries.row]]
    if not len(chosen):
        raise InputError(
            f"The {split} split hides none of the network's {network.edge_count:,} edges: it is too small."
        )
    mask = sparse.csr_array((np.ones(len(chosen), bool), (entries.row[chosen], entries.col[chosen])), edges.shape)
    mask = mask + mask.T
    rest = sparse.csr_array(edges - edges.multiply(mask)).sorted_indices()
    return replace(network, adjacency=rest, labels=None), np.array(sparse.triu(mask).nonzero())


def adamic_adar(edges: sparse.csr_array, pairs: np.ndarray) -> np.ndarray:
    """Σ 1 / ln(degree) over the neighbours that each pair shares."""
    linked, weights = edges.astype(bool), 1 / np.log(np.diff(edges.indptr).clip(min=2))
    batches = np.array_split(pairs, 1 + pairs.shape[1] // 1000, axis=1)  # hubs have long rows
    return np.concatenate([linked[first].multiply(linked[second]) @ weights for first, second in batches])


def degree_products(edges: sparse.csr_array, pairs: np.ndarray) -> np.ndarray:
    return np.diff(edges.indptr).astype(np.float64)[pairs].prod(axis=0)


def _non_edges(
    edges: sparse.csr_array, types: np.ndarray | None, hidden: np.ndarray, random: np.random.Generator
) -> np.ndarray:
    """(2, pairs), drawn uniformly among the nodes that have an edge, and of the same `types` as the hidden edges."""
    linked = np.flatnonzero(np.diff(edges.indptr))
    if types is None:
        drawn = random.choice(linked, (2, _PAIRS))
    else:
        wanted = types[random.choice(hidden, _PAIRS, axis=1)]
        drawn = linked[random.integers(*(types[linked].searchsorted(wanted, side) for side in ("left", "right")))]
    first, second = drawn
    absent = drawn[:, (first != second) & (edges[first, second] == 0)]
    if not absent.size:
        raise InputError("Every pair of linked nodes is an edge, so there is nothing to rank the hidden ones against.")
    return absent
