"""The task of finding missing links: a graph's edges by number, and the parts of them that are hidden."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from gpu_embed.data.graphs import Graph
from gpu_embed.errors import InputError

PARTS = 10  # a graph's edges are hidden a tenth at a time
MOST_HIDDEN = 10_000  # edges in a part
FEWEST_EDGES = 20
_NEWCOMERS = 0.25  # further edges, for each of a part


class Links(NamedTuple):
    """Edges or pairs in a `Numbering`. Each field is (links,)."""

    sources: np.ndarray
    hops: np.ndarray
    targets: np.ndarray

    @property
    def size(self) -> int:
        return len(self.hops)

    def take(self, rows: Any) -> "Links":
        return Links(*(each[rows] for each in self))

    @classmethod
    def chain(cls, *parts: "Links") -> "Links":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


class Numbering:
    """One run of numbers for the nodes of all types, and one for the hops.

    `bounds` (hops, 2) has the range of the nodes at which each hop may end, and `reverse` (hops,) the hop back.
    """

    def __init__(self, graph: Graph) -> None:
        self.graph, self.hops = graph, graph.hops()
        ends = np.cumsum([0, *map(len, graph.nodes.values())]).tolist()
        self.spans = {kind: range(*ends[place : place + 2]) for place, kind in enumerate(graph.nodes)}
        self.nodes, self.strangers = ends[-1] + 2, (ends[-1], ends[-1] + 1)  # the unknown ends of a pair
        self.places = {(hop.relation, hop.backward): place for place, hop in enumerate(self.hops)}
        self.bounds = np.array([(self.spans[hop.target].start, self.spans[hop.target].stop) for hop in self.hops])
        self.reverse = np.array([self.places[hop.relation, hop.reverse().backward] for hop in self.hops], np.int64)

    @cached_property
    def queries(self) -> np.ndarray:
        """Each source and hop that have an edge, as source × hops + hop."""
        starts = (self.spans[hop.source].start for hop in self.hops)
        sources = (
            start + np.flatnonzero(np.diff(hop.matrix.indptr)) for start, hop in zip(starts, self.hops, strict=True)
        )
        return np.concatenate([each * len(self.hops) + hop for hop, each in enumerate(sources)])

    def is_stranger(self, nodes: np.ndarray) -> np.ndarray:
        return nodes >= self.strangers[0]

    def shifted(self, links: Links, sign: int = 1) -> Links:
        """From rows within each end's type to these numbers, or with the sign -1, back."""
        first, second = (sign * self.bounds[hops, 0] for hops in (self.reverse[links.hops], links.hops))
        return Links(links.sources + first, links.hops, links.targets + second)

    def reversed(self, links: Links) -> Links:
        return Links(links.targets, self.reverse[links.hops], links.sources)

    def both_ways(self, links: Links) -> Links:
        return Links.chain(links, self.reversed(links))

    def side_by_side(self, copies: Sequence[Links]) -> Links:
        """As the links of one graph, which holds a copy of these nodes for each."""
        shifts = range(0, len(copies) * self.nodes, self.nodes)
        moved = [Links(own.sources + by, own.hops, own.targets + by) for by, own in zip(shifts, copies, strict=True)]
        return Links.chain(*moved)

    def keys(self, links: Links) -> np.ndarray:
        """One number for each link, in the order of hop, source and target."""
        return (links.hops * self.nodes + links.sources) * self.nodes + links.targets

    def random_answers(self, hops: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
        """(hops, count): nodes of the type at which each hop ends."""
        return random.integers(self.bounds[hops, :1], self.bounds[hops, 1:], (len(hops), count))


@dataclass(frozen=True, eq=False)
class Edges:
    """Each edge of a graph once, along its relation."""

    numbering: Numbering
    links: Links
    weights: np.ndarray  # (links,), float32, about 1 in each relation

    @classmethod
    def of(cls, graph: Graph) -> "Edges":
        numbering, parts, weights = Numbering(graph), [], []
        for each in graph.relations:
            entries = sparse.coo_array(sparse.triu(each.matrix) if each.symmetric else each.matrix)
            sources, targets = (
                ends.astype(np.int64) + numbering.spans[kind].start
                for ends, kind in ((entries.row, each.source), (entries.col, each.target))
            )
            parts.append(Links(sources, np.full(entries.nnz, numbering.places[each, False]), targets))
            # Damped, so that one heavy edge does not take every walk.
            relative = entries.data / np.float64(np.median(entries.data) if entries.nnz else 1)
            weights.append(np.log2(1 + relative).clip(0.01, 20).astype(np.float32))
        return cls(numbering, Links.chain(*parts), np.concatenate(weights))

    def without(self, rows: np.ndarray) -> "Edges":
        kept = np.ones(self.links.size, bool)
        kept[rows] = False
        return Edges(self.numbering, self.links.take(kept), self.weights[kept])

    def graph_without(self, rows: np.ndarray) -> Graph:
        """For edges as they come from `of`."""
        numbering, gone, relations = self.numbering, self.links.take(rows), []
        for each in numbering.graph.relations:
            sources, _, targets = gone.take(gone.hops == numbering.places[each, False])
            ends = sources - numbering.spans[each.source].start, targets - numbering.spans[each.target].start
            mask = sparse.csr_array((np.ones(len(sources), bool), ends), each.matrix.shape)
            matrix = each.matrix - each.matrix.multiply(mask + mask.T if each.symmetric else mask)
            relations.append(replace(each, matrix=sparse.csr_array(matrix).sorted_indices()))
        return replace(numbering.graph, relations=tuple(relations), records={})

    def tenth(self, split: str, random: np.random.Generator) -> np.ndarray:
        """The rows of the edges to hide for a test.

        "uniform" takes a tenth of them. With "neighbours", as in the LQANR paper, each node chooses a tenth of its own
        (rounded, so none below five), and an edge goes if either end chose it.
        """
        if split == "uniform":
            rows = random.choice(self.links.size, self.links.size // PARTS, replace=False)
        else:
            ends = np.r_[self.links.sources, self.links.targets]
            order = np.lexsort((random.random(len(ends)), ends))  # shuffled within each node
            places = np.arange(len(ends)) - ends[order].searchsorted(ends[order])
            rows = order[places < (np.bincount(ends)[ends[order]] + PARTS // 2) // PARTS] % self.links.size
        if not len(rows):
            raise InputError(
                f"The {split} split hides none of the network's {self.links.size:,} edges: it is too small."
            )
        return np.unique(rows)

    @cached_property
    def degrees(self) -> np.ndarray:
        return np.bincount(np.r_[self.links.sources, self.links.targets], minlength=self.numbering.nodes)

    def has(self, links: Links) -> np.ndarray:
        wanted = self.numbering.keys(links)
        return self._keys[self._keys.searchsorted(wanted)] == wanted

    def answers(self, sources: np.ndarray, hops: np.ndarray) -> sparse.coo_array:
        """(queries, nodes), bool: where each source's hop leads."""
        firsts = self.numbering.keys(Links(sources, hops, 0 * hops))
        low, high = (self._keys.searchsorted(each) for each in (firsts, firsts + self.numbering.nodes))
        rows = np.arange(len(hops)).repeat(high - low)
        nodes = self._keys[np.arange(len(rows)) + (high - (high - low).cumsum())[rows]] - firsts[rows]
        return sparse.coo_array((np.ones(len(rows), bool), (rows, nodes)), (len(hops), self.numbering.nodes))

    @cached_property
    def _keys(self) -> np.ndarray:
        """Of both directions, in order, and then one that no link has."""
        return np.append(np.sort(self.numbering.keys(self.numbering.both_ways(self.links))), 2**63 - 1)

    def parts(self, seed: Any) -> list[np.ndarray]:
        """Ten sets of rows, to be hidden in turn. With one hop there is less to learn, so they may be smaller."""
        most = MOST_HIDDEN if len(self.numbering.hops) > 1 else MOST_HIDDEN // 2
        require_edges(self.links.size)
        drawn = np.random.default_rng(seed).permutation(self.links.size)[: PARTS * most]
        return [np.sort(each) for each in np.array_split(drawn, PARTS)]

    def with_newcomers(self, rows: np.ndarray, random: np.random.Generator) -> np.ndarray:
        """These rows, and those of all edges of a few nodes: the features must also place a node that has no edge."""
        room = _NEWCOMERS * len(rows)
        nodes = random.permutation(np.flatnonzero((self.degrees > 0) & (self.degrees < room)))
        nodes = nodes[self.degrees[nodes].cumsum() <= room]
        return np.union1d(rows, np.flatnonzero(np.isin(self.links[::2], nodes).any(axis=0)))

    @cached_property
    def pooled(self) -> sparse.csr_array:
        """(nodes, nodes), symmetric: the edges of all relations. A pair that several link has their mean weight."""
        sources, _, targets = (each.astype(np.int32) for each in self.links)
        shape = (self.numbering.nodes,) * 2
        sums, counts = (
            sparse.csr_array((values, (sources, targets)), shape) for values in (self.weights, np.sign(self.weights))
        )
        sums, counts = sparse.csr_array(sums + sums.T), sparse.csr_array(counts + counts.T)
        sums.data /= counts.data
        return sums


def require_edges(count: int) -> None:
    if count < FEWEST_EDGES:
        raise InputError(
            f"The graph has {count} edge(s), which is too few: links are learnt by hiding a tenth of the edges, "
            f"and that takes at least {FEWEST_EDGES}."
        )
