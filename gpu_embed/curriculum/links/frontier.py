"""Walks along meta-paths that keep only the nodes that they reach, so that their cost does not grow with the graph."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from gpu_embed.algebra.dense import upload
from gpu_embed.planning.tree import Path
from gpu_embed.tasks.links import Edges

_NO_KEY = 2**63 - 1
_MOST_STARTS = 2**24  # pairs of a hop and a node, up to which a table finds their edges


class Frontier(NamedTuple):
    """Where some walks have got to. Each field is (entries, ...)."""

    rows: Tensor  # the query that the walk began at
    paths: Tensor  # the number of its path or, on the way, of its place in the trie
    nodes: Tensor
    chances: Tensor  # that a random walk along the path ends there
    via: Tensor  # (entries, the longest path): the nodes between on one such walk, if they are traced

    def take(self, places: Tensor) -> "Frontier":
        return Frontier(*(each.index_select(0, places) for each in self))


def ranges(firsts: Tensor, counts: Tensor, total: int) -> tuple[Tensor, Tensor]:
    """Several ranges laid end to end: each entry's range, and the entry. `total` is the sum of the counts."""
    owners = torch.repeat_interleave(counts, output_size=total)
    shifts = (firsts + counts - counts.cumsum(0)).index_select(0, owners)
    return owners, shifts.add_(torch.arange(total, device=firsts.device))


def chosen(mask: Tensor, total: int) -> Tensor:
    """The places of the `total` true entries. Unlike `nonzero`, it does not wait for the device."""
    return torch.repeat_interleave(mask.long(), output_size=total)


def grouped(keys: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The keys in order, the order that sorts them, and whether each is the first of its value."""
    keys, order = keys.sort(stable=True)
    return keys, order, keys != pad(keys, (1, 0), value=-1)[:-1]


def closed(keys: Tensor) -> Tensor:
    """Sorted keys, and after them one that no search is for."""
    return torch.cat([keys, keys.new_full((1,), _NO_KEY)])


def find(keys: Tensor, wanted: Tensor) -> tuple[Tensor, Tensor]:
    """The place of each wanted key among the `closed` keys, and whether it is there."""
    places = torch.searchsorted(keys, wanted)
    return places, keys.take(places) == wanted


class Trie:
    """Lists of paths, each below a root of its own. Paths that begin alike share that part of a walk."""

    def __init__(self, lists: Sequence[Sequence[Path]], device: torch.device) -> None:
        """The paths are numbered through all the lists."""
        numbers = {each: place for place, each in enumerate((r, p) for r, paths in enumerate(lists) for p in paths)}
        prefixes = {(root, path[:end]) for root, path in numbers for end in range(1, len(path) + 1)}
        order = sorted(prefixes | {(root, ()) for root in range(len(lists))}, key=lambda each: (len(each[1]), each))
        places = {each: place for place, each in enumerate(order)}
        parents = np.array([places[root, path[:-1]] for root, path in order if path], np.int64)
        counts = np.bincount(parents, minlength=len(order))
        hops, ends = [path[-1] if path else 0 for _, path in order], [numbers.get(each, -1) for each in order]
        table = np.array([len(lists) + counts.cumsum() - counts, counts, hops, ends], np.int64)
        self.firsts, self.counts, self.hops, self.numbers = upload(table, device)  # of each place's children; its own
        self.longest = len(order[-1][1])


class Table(NamedTuple):
    """Numbers for the pairs of a query and a node that walks have joined. Any other pair has zeros."""

    keys: Tensor  # (pairs + 1,), `closed`: the query's row × the graph's nodes + the node
    values: Tensor  # (pairs + 1, columns)
    nodes: int

    def places(self, rows: Tensor, nodes: Tensor) -> Tensor:
        places, there = find(self.keys, rows * self.nodes + nodes)
        return torch.where(there, places, len(self.keys) - 1)

    def at(self, rows: Tensor, nodes: Tensor) -> Tensor:
        return self.values.index_select(0, self.places(rows, nodes))

    def pairs(self) -> tuple[Tensor, Tensor]:
        return self.keys[:-1] // self.nodes, self.keys[:-1] % self.nodes

    def best(self, scores: Tensor, queries: int, count: int) -> Tensor:
        """(queries, count): the nodes of each query's highest positive `scores` (pairs,), and then -1."""
        rows, nodes = self.pairs()
        # The bits of a positive float are in the order of its value.
        keys, order = (rows * 2**31 + (2**31 - 1) - scores.clamp_min(0).view(torch.int32)).sort(stable=True)
        wanted = torch.arange(queries, device=rows.device) * 2**31
        places = torch.searchsorted(keys, wanted)[:, None] + torch.arange(count, device=rows.device)
        beyond = places >= torch.searchsorted(keys, wanted + (2**31 - 1))[:, None]
        return pad(nodes[order], (0, 1), value=-1)[places.masked_fill_(beyond, len(rows))]


class Adjacency:
    """A graph's edges on the device, each in both directions, by hop, source and target."""

    def __init__(self, copies: Sequence[Edges], device: torch.device, most_entries: int, pooled: bool = False) -> None:
        """Several `copies` of a graph lie side by side, each with its own run of node numbers.

        A step of a walk may hold `most_entries`. If `pooled`, all relations are one hop.
        """
        numbering, self.device, self.most_entries = copies[0].numbering, device, most_entries
        sources, hops, targets = numbering.both_ways(numbering.side_by_side([each.links for each in copies]))
        self.nodes = len(copies) * numbering.nodes
        keys, order = upload(self.first_keys(0 if pooled else hops, sources) + targets, device).sort()
        del sources, hops, targets
        self.keys, self.targets, groups = closed(keys), keys % self.nodes, keys // self.nodes
        self._starts = None
        if (size := (1 if pooled else len(numbering.hops)) * self.nodes) <= _MOST_STARTS:
            self._starts = torch.searchsorted(groups, torch.arange(size + 1, device=device))
        weights = upload(np.concatenate([each.weights for each in copies]), device).repeat(2)[order]
        firsts = self._starts[groups] if self._starts is not None else torch.searchsorted(groups, groups)
        self.chances = weights.div_(torch.zeros_like(weights).index_add_(0, firsts, weights)[firsts])

    def spans(self, hops: Tensor | int, nodes: Tensor) -> tuple[Tensor, Tensor]:
        """The first of each node's edges along a hop, and their count."""
        groups = hops * self.nodes + nodes
        if self._starts is None:
            firsts, ends = (torch.searchsorted(self.keys, each * self.nodes) for each in (groups, groups + 1))
        else:
            firsts, ends = (each.take(groups) for each in (self._starts, self._starts[1:]))
        return firsts, ends.sub_(firsts)

    def first_keys(self, hops: Any, sources: Any) -> Any:
        """An edge's key is this plus its target, as in `Numbering.keys`."""
        return (hops * self.nodes + sources) * self.nodes

    def follow(
        self, trie: Trie, roots: Tensor, sources: Tensor, least: float, trace: bool = False
    ) -> Iterator[tuple[slice, Frontier]]:
        """Where the paths below each query's root lead from its source, for as many queries at a time as fit.

        A walk never comes back to its source, and does not spread into shares below `least`.
        """
        first, size = 0, len(sources)
        while first < len(sources):
            own = slice(first, min(first + size, len(sources)))
            ends = self._follow(trie, roots[own], sources[own], least, trace)
            if isinstance(ends, float):
                size = max(1, int(min(0.5, 0.7 / ends) * (own.stop - first)))
                continue
            yield own, ends._replace(rows=ends.rows + first)
            first = own.stop

    def tabulate(self, pieces: Iterator[Frontier], columns: Callable[[Frontier], Tensor]) -> Table:
        """For each query and node, the sum of `columns` (entries, width) over the paths between them."""
        keys, values = [], []
        for ends in pieces:
            pairs, order, new = grouped(ends.rows * self.nodes + ends.nodes)
            each, count = columns(ends.take(order)), int(new.sum())
            keys.append(pairs[chosen(new, count)])
            values.append(each.new_zeros(count, each.shape[1]).index_add_(0, new.cumsum(0) - 1, each))
        return Table(closed(torch.cat(keys)), pad(torch.cat(values), (0, 0, 0, 1)), self.nodes)

    def _follow(self, trie: Trie, roots: Tensor, sources: Tensor, least: float, trace: bool) -> Frontier | float:
        """Or, if that takes too much memory, how many times too much. It waits for the device twice a hop."""
        most, size = self.most_entries if len(sources) > 1 else float("inf"), len(sources)
        rows, via = torch.arange(size, device=self.device), sources.new_full((size, trace * trie.longest), -1)
        frontier = Frontier(rows, roots, sources, torch.ones(size, device=self.device), via)
        ends, held = [frontier.take(rows[:0])], 0
        children = trie.counts[roots]
        count = int(children.sum())
        for level in range(trie.longest):
            if count > most:
                return count / most
            owners, places = ranges(trie.firsts.take(frontier.paths), children, count)
            firsts, degrees = self.spans(trie.hops.take(places), frontier.nodes.take(owners))
            degrees.mul_(frontier.chances.take(owners) >= least * degrees)
            if held + (count := int(degrees.sum())) > most:
                return (held + count) / most
            steps, edges = ranges(firsts, degrees, count)
            owners, places, nodes = owners.take(steps), places.take(steps), self.targets.take(edges)
            rows = frontier.rows.take(owners)
            _, order, new = grouped((rows * len(trie.hops)).add_(places).mul_(self.nodes).add_(nodes))
            chances = frontier.chances.take(owners).mul_(self.chances.take(edges)).take(order)
            groups = new.cumsum(0).sub_(1)
            chances = torch.zeros_like(chances).index_add_(0, groups, chances)
            away = new.logical_and_((nodes != sources.take(rows)).take(order))
            children, ending = (each.take(places).take(order) * away for each in (trie.counts, trie.numbers >= 0))
            distinct, count, ended = torch.stack([away.sum(), children.sum(), ending.sum()]).tolist()
            kept = chosen(away, distinct)
            order, children = order.take(kept), children.take(kept)
            via = frontier.via.index_select(0, owners.take(order))
            frontier = Frontier(rows.take(order), places.take(order), nodes.take(order), chances[groups[kept]], via)
            own = frontier.take(chosen(ending.take(kept), ended))
            ends.append(own._replace(paths=trie.numbers.take(own.paths)))
            held += ended
            if trace:
                via[:, level] = frontier.nodes
            if not count:
                break
        return Frontier(*map(torch.cat, zip(*ends, strict=True)))
