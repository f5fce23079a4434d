"""One state of a graph on the device, with what the ranker knows of each node and each hop."""

from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from gpu_embed.algebra.dense import upload
from gpu_embed.curriculum.links.closeness import Closeness
from gpu_embed.curriculum.links.frontier import Adjacency
from gpu_embed.curriculum.links.sizes import POOL, Blocks, Design
from gpu_embed.kernels.backend import Backend
from gpu_embed.tasks.links import Edges


class Scene:
    def __init__(self, edges: Edges, features: Tensor | None, design: Design, blocks: Blocks, backend: Backend) -> None:
        self.edges, self.numbering, self.design, self.blocks = edges, edges.numbering, design, blocks
        self.device, self._features, self._backend = backend.device, features, backend
        self.graph = Adjacency([edges], self.device, blocks.entries)
        self.reverse = upload(self.numbering.reverse, self.device)
        self.bounds = upload(self.numbering.bounds, self.device)
        self._popular = torch.empty(0, 0)

    @cached_property
    def closeness(self) -> Closeness | None:
        given = self.edges, self.graph, self._features, self.design, self.blocks.queries, self._backend
        return Closeness(*given) if self.design.closeness else None

    @cached_property
    def pool(self) -> Tensor:
        """In order: all nodes, or the best linked of each type."""
        degrees, spans, nodes = self.edges.degrees, self.numbering.spans.values(), self.numbering.nodes
        if nodes <= POOL:
            return torch.arange(nodes, device=self.device)
        best = [each.start + np.argsort(-degrees[each], kind="stable")[: POOL // len(spans)] for each in spans]
        return upload(np.sort(np.concatenate(best)), self.device)

    @cached_property
    def nodes(self) -> Tensor:
        """(nodes, columns)."""
        everyone = torch.arange(self.numbering.nodes, device=self.device)
        columns = [self.graph.spans(hop, everyone)[1].float().log1p_()[:, None] for hop in self.design.profile]
        return torch.cat([self.closeness.nodes if self.closeness else everyone[:, None][:, :0].float(), *columns], 1)

    @cached_property
    def hops(self) -> Tensor:
        """(hops, columns): which of the commonest it is, its edges, and its mean degree at either end."""
        numbering, count = self.numbering, len(self.numbering.hops)
        edges = np.bincount(np.r_[self.edges.links.hops, numbering.reverse[self.edges.links.hops]], minlength=count)
        degrees = edges / np.bincount(numbering.queries % count, minlength=count).clip(1)
        which, sizes = np.arange(count)[:, None] == self.design.profile, [edges, degrees, degrees[numbering.reverse]]
        return upload(np.hstack([which, np.log1p(sizes).T], dtype=np.float32), self.device)

    def popular(self, count: int) -> Tensor:
        """(hops, count at most): the nodes at which each hop ends most often, or -1."""
        if self._popular.shape[1] < (count := min(count, len(self.pool))):
            lists, pool = [], self.pool
            for reverse, (low, high) in zip(self.numbering.reverse, self.numbering.bounds.tolist(), strict=True):
                degrees = self.graph.spans(int(reverse), pool)[1].masked_fill_((pool < low) | (pool >= high), -1)
                values, places = degrees.sort(descending=True, stable=True)
                lists.append(self.pool[places[:count]].masked_fill_(values[:count] < 0, -1))
            self._popular = torch.stack(lists)
        return self._popular[:, :count]
