"""A fitted ranker at work on a graph: the scores of given pairs, each query's best answers, and the paths to them."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from gpu_embed.algebra.dense import upload
from gpu_embed.curriculum.links.factors import Factors
from gpu_embed.curriculum.links.frontier import closed, find
from gpu_embed.curriculum.links.look import Look, looks
from gpu_embed.curriculum.links.ranker import Ranker
from gpu_embed.curriculum.links.rules import Rules
from gpu_embed.curriculum.links.scene import Scene
from gpu_embed.tasks.links import Links

SHORTLIST = 256  # answers of a query that the ranker scores, or half as many again as are asked for


@dataclass(frozen=True, eq=False)
class Scorer:
    scene: Scene
    rules: Rules
    factors: Factors | None
    ranker: Ranker
    validation: Links  # true links that are no edges of the scene. No list has them

    def pairs(self, links: Links) -> np.ndarray:
        """(pairs,) log-odds: infinite for a known edge. A pair without a direction gets the mean of its two ends'."""
        numbering = self.scene.numbering
        backward = np.array([hop.backward for hop in numbering.hops])[links.hops]  # the same link, named from its end
        links = Links(*np.where(backward, numbering.reversed(links), links))
        exact = self.scene.design.exact and not self.scene.design.rules and len(numbering.hops) == 1
        twice = np.flatnonzero(numbering.reverse[links.hops] == links.hops)[: 0 if exact else None]
        both = Links.chain(links, numbering.reversed(links.take(twice)))
        (sources, hops), owners, order = self._by_query(both)
        rows, nodes = upload(np.array([owners, both.targets[order]]), self.scene.device)
        parts = []
        for own, look in looks(self.scene, sources, hops, self.rules, self.factors):
            places = slice(*owners.searchsorted([own.start, own.stop]))
            pairs = rows[places] - own.start, nodes[places]
            logits = self._logits(look, *pairs).masked_fill_(pairs[1] == look.sources[pairs[0]], -torch.inf)
            parts.append(logits.masked_fill_(find(self.scene.graph.keys, look.keys(*pairs))[1], torch.inf))
        odds = torch.cat(parts).cpu().numpy()[order.argsort()]
        odds[twice] = (odds[twice] + odds[links.size :]) / 2
        return odds[: links.size]

    def best(self, sources: np.ndarray, hops: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
        """Each query's new answers and their log-odds, (queries, k at most), best first. -inf marks none."""
        order, count = sources.argsort(kind="stable"), min(max(SHORTLIST, 3 * k // 2), len(self.scene.pool))
        nodes, logits, numbering = [], [], self.scene.numbering
        known = closed(upload(np.sort(numbering.keys(numbering.both_ways(self.validation))), self.scene.device))
        for _, look in looks(self.scene, sources[order], hops[order], self.rules, self.factors):
            lists = look.shortlist(count)
            scores = self._logits(look, look.rows.repeat_interleave(count), lists.clamp_min(0).ravel()).view_as(lists)
            scores.masked_fill_((lists < 0) | find(known, look.keys(look.rows[:, None], lists))[1], -torch.inf)
            scores, places = scores.sort(descending=True, stable=True)
            nodes.append(lists.gather(1, places[:, :k]))
            logits.append(scores[:, :k].clone())
        return torch.cat(nodes).cpu().numpy()[order.argsort()], torch.cat(logits).cpu().numpy()[order.argsort()]

    def reasons(self, links: Links) -> np.ndarray:
        """(pairs, 1 + longest): as `Rules.reasons`."""
        queries, owners, order = self._by_query(links)
        sources, hops = upload(np.array(queries), self.scene.device)
        rows, nodes = upload(np.array([owners, links.targets[order]]), self.scene.device)
        return self.rules.reasons(self.scene.graph, sources, hops, rows, nodes).cpu().numpy()[order.argsort()]

    def _by_query(self, links: Links) -> tuple[tuple[np.ndarray, np.ndarray], np.ndarray, np.ndarray]:
        """The distinct sources and hops; the place among them of each pair, in their order; and that order."""
        count = len(self.scene.numbering.hops)
        queries, owners = np.unique(links.sources * count + links.hops, return_inverse=True)
        order = owners.argsort(kind="stable")
        return np.divmod(queries, count), owners[order], order

    def _logits(self, look: Look, rows: Tensor, nodes: Tensor) -> Tensor:
        size, linked = self.scene.blocks.pairs, self.scene.graph.spans(look.hops, look.sources)[1] > 0
        pieces = zip(rows.split(size), nodes.split(size), strict=True)
        logits = torch.cat([self.ranker.logits(look.columns(*piece)) for piece in pieces])
        return logits.add_(self.ranker.lifts[look.hops, linked.long()][rows])
