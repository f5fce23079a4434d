"""Factors: LINE with a vector for each hop. A link scores Re⟨source, hop, conj(target)⟩, as in ComplEx.

Trouillon et al. (2016), with the softmax, the reversed hops and the cubic penalty of Lacroix et al. (2018).
"""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from gpu_embed.algebra.dense import upload
from gpu_embed.tasks.links import Edges, Links, Numbering

RATE, PENALTY, START = 0.25, 0.02, 1e-2
HOP_SHARE = 0.25  # the weight of also telling the hop from a link's two ends, as in Chen et al. (2021)
_PASSES, _FEWEST_STEPS, _MOST_STEPS = 25, 300, 1500
_PIECE = 50  # steps between two chances of a checkpoint


class Factors:
    """`nodes` (nodes, width) and `hops` (hops, width) hold the real parts, and then the imaginary ones."""

    def __init__(self, nodes: Tensor, hops: Tensor, numbering: Numbering) -> None:
        self.nodes, self.hops = nodes, hops
        # A relation without a direction has no imaginary part, so it scores the same from either end.
        kept = np.ones(hops.shape, np.float32)
        kept[numbering.reverse == np.arange(len(hops)), hops.shape[1] // 2 :] = 0
        self.kept = upload(kept, hops.device)

    def of_linked(self, edges: Edges) -> "Factors":
        """With zeros for the nodes that have no edge, and so were only ever noise."""
        linked = upload(edges.degrees > 0, self.nodes.device)
        return Factors(self.nodes * linked[:, None], self.hops, edges.numbering)

    def queries(self, sources: Tensor, hops: Tensor) -> Tensor:
        """(sources, width), whose dot product with a node's vector is its score."""
        return _product(self.nodes[sources], (self.hops * self.kept)[hops])


def _product(first: Tensor, second: Tensor, sign: int = 1) -> Tensor:
    """Of complex numbers. With the sign -1, the first is conjugated."""
    (a, b), (c, d) = first.chunk(2, -1), second.chunk(2, -1)
    return torch.cat([torch.addcmul(a * c, b, d, value=-sign), torch.addcmul(a * d, b, c, value=sign)], -1)


class Descent:
    """Adagrad with one sum for each row, which touches only the rows of a batch."""

    def __init__(self, edges: Edges, width: int, device: torch.device, seed: int) -> None:
        numbering, random, self.seed, self.step = edges.numbering, np.random.default_rng([seed, 1]), seed, 0
        counts, self.numbering = (numbering.nodes, len(numbering.hops)), numbering
        nodes, hops = (upload(START * random.standard_normal((each, width), np.float32), device) for each in counts)
        self.factors, self.sums = Factors(nodes, hops, numbering), [nodes.new_zeros(each) for each in counts]
        # Many passes over a small graph. A large one gets larger batches, and each edge about once.
        links = 2 * edges.links.size
        self.batch = int(np.clip(links // _MOST_STEPS, 512, 4096))
        one_pass = links // self.batch
        self.steps = max(one_pass // 2, int(np.clip(_PASSES * links // self.batch, _FEWEST_STEPS, _MOST_STEPS)))
        self.negatives = 512 if self.batch == 512 else 128  # a batch shares its noise nodes
        self._bounds = upload(numbering.bounds, device)
        # Noise nodes are drawn partly by degree, as in LINE. Each then stands for as many nodes as were passed over.
        chances = (edges.degrees / links + 1 / numbering.nodes) / 2
        self._noise = None if numbering.nodes <= self.negatives else chances.cumsum()
        self._lifts = upload(-np.log(chances * self.negatives, dtype=np.float32) * (self._noise is not None), device)

    def tensors(self) -> dict[str, Tensor]:
        factors, (nodes, hops) = self.factors, self.sums
        return {"nodes": factors.nodes, "hops": factors.hops, "node sums": nodes, "hop sums": hops}

    def run(self, edges: Edges, until: int) -> Iterator[None]:
        """It yields wherever it can be saved. Edges are drawn by weight, and from both ends."""
        numbering, device, half = self.numbering, self.factors.nodes.device, self.batch // 2
        totals = np.cumsum(edges.weights, dtype=np.float64)
        while self.step < until:
            steps, random = min(_PIECE, until - self.step), np.random.default_rng([self.seed, 2, self.step])
            drawn = edges.links.take(totals.searchsorted(totals[-1] * random.random((steps, half))))
            batch = Links(*np.concatenate([drawn, numbering.reversed(drawn)], axis=2))  # each (steps, batch)
            noise = np.tile(np.arange(min(numbering.nodes, self.negatives)), (steps, 1))
            if self._noise is not None:  # evenly spaced, so that a hub comes as often as it should
                noise = self._noise[:-1].searchsorted((noise + random.random(noise.shape)) / self.negatives)
            for each in upload(np.hstack([*batch, noise]), device):
                self._update(*each.split([2 * half] * 3 + [noise.shape[1]]))
            self.step += steps
            yield

    def _update(self, sources: Tensor, hops: Tensor, targets: Tensor, noise: Tensor) -> None:
        """One step. Each `by_` is the loss's gradient by what it names, (rows, width)."""
        factors, rows = self.factors, torch.cat([sources, targets, noise])
        first, second, others = factors.nodes.index_select(0, rows).split([len(sources), len(targets), len(noise)])
        table = factors.hops * factors.kept
        turns = table.index_select(0, hops)
        queries, wrong = _product(first, turns), noise == targets[:, None]
        if len(self.numbering.spans) > 1:
            wrong |= (noise < self._bounds[hops, :1]) | (noise >= self._bounds[hops, 1:])
        # The slopes of the softmax's loss by the noise nodes' scores. The target's is minus their sum.
        scores = torch.addmm(self._lifts[noise], queries, others.T).masked_fill_(wrong, -torch.inf)
        slopes = torch.cat([scores, torch.linalg.vecdot(queries, second)[:, None]], 1).softmax(1)[:, :-1]
        missed = slopes.sum(1, keepdim=True)
        by_queries = (slopes @ others).addcmul_(second, missed, value=-1)
        by_first, by_second = _product(turns, by_queries, -1), queries * -missed
        by_hops = torch.zeros_like(table).index_add_(0, hops, _product(first, by_queries, -1).add_(_cubic(turns)))
        if len(table) > 2:
            between = _product(first, second, -1)
            choices = (between @ table.T).softmax(1)
            choices.scatter_add_(1, hops[:, None], -torch.ones_like(missed)).mul_(HOP_SHARE)
            by_between = choices @ table
            by_hops.addmm_(choices.T, between)
            by_first += _product(by_between, second, -1)
            by_second += _product(first, by_between)
        by_nodes = torch.cat([by_first.add_(_cubic(first)), by_second.add_(_cubic(second)), slopes.T @ queries])
        # Rows that come twice are added up first, without asking the host how many there are.
        ordered = rows.sort().values
        by_nodes = torch.zeros_like(by_nodes).index_add_(0, torch.searchsorted(ordered, rows), by_nodes)
        _adagrad(factors.nodes, self.sums[0], ordered, by_nodes)
        _adagrad(factors.hops, self.sums[1], torch.arange(len(table), device=rows.device), by_hops.mul_(factors.kept))


def _cubic(vectors: Tensor) -> Tensor:
    """The gradient of the penalty on the cubes of the complex numbers' sizes."""
    pairs = vectors.unflatten(1, (2, -1))
    sizes = torch.addcmul(pairs[:, 0].square(), pairs[:, 1], pairs[:, 1]).sqrt_().mul_(3 * PENALTY)
    return (pairs * sizes[:, None]).flatten(1)


def _adagrad(table: Tensor, sums: Tensor, rows: Tensor, gradient: Tensor) -> None:
    sums.index_add_(0, rows, torch.linalg.vecdot(gradient, gradient), alpha=1 / gradient.shape[1])
    table.index_add_(0, rows, gradient.mul_(sums[rows].add_(1e-12).rsqrt_().mul_(-RATE)[:, None]))
