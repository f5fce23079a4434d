"""The ways to score links that a model is shown beside. Each is a product of a row for either end."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from scipy import sparse

from gpu_embed.tasks.links import Edges, Links

_PAIRS_AT_ONCE, _SCORES_AT_ONCE = 1000, 2**22  # hubs have long rows


@dataclass(frozen=True, eq=False)
class Product:
    """It answers as a `Scorer` does."""

    edges: Edges
    left: Callable[[np.ndarray, np.ndarray], Any]  # sources and hops -> (queries, width), sparse or dense
    right: Any  # (nodes, width)

    def pairs(self, links: Links) -> np.ndarray:
        parts = map(links.take, np.array_split(np.arange(links.size), 1 + links.size // _PAIRS_AT_ONCE))
        return np.concatenate(
            [(self.left(sources, hops) * self.right[ends]).sum(axis=1) for sources, hops, ends in parts]
        )

    def best(self, sources: np.ndarray, hops: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
        numbering, parts = self.edges.numbering, []
        shuffled = np.random.default_rng(0).permutation(numbering.nodes)  # so that ties favour no node
        across = self.right[shuffled].T
        across, size = across.tocsr() if sparse.issparse(across) else across, max(1, _SCORES_AT_ONCE // numbering.nodes)
        for first in range(0, len(sources), size):
            own, ways = sources[first : first + size], hops[first : first + size]
            scores = self.left(own, ways) @ across
            scores = (scores.toarray() if sparse.issparse(scores) else scores).astype(np.float32)
            closed = self.edges.answers(own, ways).toarray()[:, shuffled] | (shuffled == own[:, None])
            scores[
                closed | (shuffled < numbering.bounds[ways, :1]) | (shuffled >= numbering.bounds[ways, 1:])
            ] = -np.inf
            values, places = torch.from_numpy(scores).topk(min(k, numbering.nodes))
            parts.append((shuffled[places.numpy()], values.numpy()))
        nodes, ranked = map(np.concatenate, zip(*parts, strict=True))
        return nodes, ranked


def dot_products(edges: Edges, vectors: np.ndarray) -> Product:
    rows = np.pad(vectors.astype(np.float32), ((0, edges.numbering.nodes - len(vectors)), (0, 0)))
    return Product(edges, lambda sources, _: rows[sources], rows)


def heuristics(edges: Edges) -> dict[str, Product]:
    """The first three take all relations as one. Popularity is the product of the two ends' degrees along the hop."""
    numbering, links = edges.numbering, edges.pooled.sign()
    degrees = np.diff(links.indptr).clip(min=1)

    def through(weights: np.ndarray) -> sparse.csr_array:
        return sparse.csr_array(links * weights)

    logs, shares, roots = map(through, (1 / np.log(degrees.clip(min=2)), 1 / degrees, degrees**-0.5))
    both, shape = numbering.both_ways(edges.links), (numbering.nodes, len(numbering.hops))
    counts = sparse.csr_array((np.ones(both.size), (both.sources, both.hops)), shape)

    def own_degrees(sources: np.ndarray, hops: np.ndarray) -> sparse.csr_array:
        entries = np.arange(len(hops)), numbering.reverse[hops]
        return sparse.csr_array((counts[sources, hops].clip(min=0.5), entries), (len(hops), shape[1]))

    return {
        "adamic-adar": Product(edges, lambda sources, _: logs[sources], links),
        "resource allocation": Product(edges, lambda sources, _: shares[sources], links),
        "paths of three": Product(edges, lambda sources, _: roots[sources] @ roots, links),
        "popularity": Product(edges, own_degrees, counts),
    }
