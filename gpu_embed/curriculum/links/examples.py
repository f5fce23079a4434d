"""What the ranker learns from: hidden edges and other pairs, described on the graph without those edges."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from gpu_embed.algebra.dense import upload
from gpu_embed.curriculum.links.factors import Factors
from gpu_embed.curriculum.links.frontier import closed, find
from gpu_embed.curriculum.links.look import Look, looks
from gpu_embed.curriculum.links.rules import Rules
from gpu_embed.curriculum.links.scene import Scene
from gpu_embed.curriculum.moves import Pulse
from gpu_embed.tasks.links import Links

# Random pairs teach little about the top of a list. So a query also gives one from each stretch of its shortlist.
_STEPS, _RANDOM = np.repeat([1, 4, 14, 32], [6, 4, 3, 3]), 6  # the stretches' lengths, and the random pairs
_HEAVIEST = 4.0  # of a query without a hidden edge


class Examples(NamedTuple):
    """With each offset added to its logit, the logit estimates the log-odds among all pairs, not among those drawn."""

    columns: Tensor  # (pairs, columns), with the factors' last if there are any
    linked: Tensor  # (pairs,), like the rest
    offsets: Tensor  # minus the log of the chance that a pair such as this is drawn if it is no link
    weights: Tensor  # 0 where a draw gave no new pair
    coverage: Tensor  # (lessons, 2, hops, 2)

    @classmethod
    def chain(cls, parts: list["Examples"]) -> "Examples":
        return cls(*map(torch.cat, zip(*parts, strict=True)))


class Lesson:
    """A scene, and the edges that are hidden from it."""

    def __init__(self, scene: Scene, hidden: Links) -> None:
        numbering, self.scene = scene.numbering, scene
        hidden = numbering.both_ways(hidden)
        queries = hidden.sources * len(numbering.hops) + hidden.hops
        self._hidden, self._queries = hidden.take(queries.argsort(kind="stable")), np.sort(queries)
        self._keys = closed(upload(np.sort(numbering.keys(hidden)), scene.device))

    def count(self, rules: Rules) -> Tensor:
        queries = np.divmod(np.unique(self._queries), len(self.scene.numbering.hops))
        sources, hops = upload(np.array(queries), self.scene.device)
        return rules.count(self.scene.graph, sources, hops, self._keys)

    def examples(self, rules: Rules, factors: Factors | None, random: np.random.Generator, pulse: Pulse) -> Examples:
        scene, numbering = self.scene, self.scene.numbering
        queries, weights = self._with_idle_queries(random)
        owners, (sources, hops) = queries.searchsorted(self._queries), np.divmod(queries, len(numbering.hops))
        places = random.integers(_STEPS.cumsum() - _STEPS, _STEPS.cumsum(), (len(hops), len(_STEPS)))
        thinning = np.log(np.diff(numbering.bounds)[hops, 0] / _RANDOM, dtype=np.float32)
        draws = weights, places, numbering.random_answers(hops, _RANDOM, random), thinning
        parts: list[tuple[Tensor, ...]] = []
        for own, look in looks(scene, sources, hops, rules, factors):
            pulse()
            found = slice(*owners.searchsorted([own.start, own.stop]))
            given = owners[found] - own.start, self._hidden.targets[found], *(each[own] for each in draws)
            parts += self._described(look, *(upload(each, scene.device) for each in given))
        return Examples._make([*map(torch.cat, zip(*parts, strict=True)), self._coverage(queries, weights)[None]])

    def _described(self, look: Look, *given: Tensor) -> Iterator[tuple[Tensor, ...]]:
        """`given` are the hidden edges' rows and nodes, and then each query's weight, its places in its shortlist,
        its random nodes, and their offset.
        """
        askers, targets, weights, places, drawn, rare = given
        lists, device = look.shortlist(int(_STEPS.sum())), self.scene.device
        unlisted = drawn.masked_fill((drawn[..., None] == lists[:, None]).any(2), -1)
        others = torch.cat([lists.gather(1, places), unlisted], 1)
        rows = torch.cat([askers, look.rows.repeat_interleave(others.shape[1])])
        nodes = torch.cat([targets, others.ravel()])
        linked = torch.arange(len(rows), device=device) < len(askers)
        usable = linked | (look.is_open(rows, nodes) & ~find(self._keys, look.keys(rows, nodes))[1])
        steps = upload(np.log(_STEPS).repeat(_STEPS).astype(np.float32), device)  # the offset of each place
        listed, place = (lists[askers] == targets[:, None]).max(1)
        offsets = torch.cat([steps[places], rare[:, None].expand(-1, _RANDOM)], 1).ravel()
        offsets = torch.cat([torch.where(listed, steps[place], rare[askers]), offsets])
        facts = rows, nodes.clamp_min(0), linked, offsets, weights[rows] * usable
        for own, ends, *rest in zip(*(each.split(self.scene.blocks.pairs) for each in facts), strict=True):
            yield look.columns(own, ends), *rest

    def _coverage(self, queries: np.ndarray, weights: np.ndarray) -> Tensor:
        """(2, hops, 2): the weight of these queries, and the number of all; of those without an edge, then the rest."""
        scene, count = self.scene, len(self.scene.numbering.hops)
        sources, hops = upload(np.array(np.divmod(queries, count)), scene.device)
        cells, drawn = 2 * hops + (scene.graph.spans(hops, sources)[1] > 0), torch.zeros(count, 2, device=scene.device)
        drawn.view(-1).index_add_(0, cells, upload(weights, scene.device))
        linked = np.bincount(scene.numbering.queries % count, minlength=count)
        everyone = np.diff(scene.numbering.bounds)[scene.numbering.reverse, 0]
        return torch.stack([drawn, upload(np.stack([everyone - linked, linked], 1).astype(np.float32), scene.device)])

    def _with_idle_queries(self, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Queries that miss no edge take part too, or the scores of different sources would not compare."""
        numbering, asked = self.scene.numbering, np.unique(self._queries)
        others = np.setdiff1d(numbering.queries, asked, assume_unique=True)
        count = min(len(others), len(asked) // (2 if len(numbering.hops) == 1 else 8))
        queries = np.union1d(asked, random.choice(others, count, replace=False))
        weights = np.where(np.isin(queries, asked), 1, min(_HEAVIEST, len(others) / max(1, count)))
        return queries, weights.astype(np.float32)
