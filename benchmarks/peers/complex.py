"""A plain ComplEx, with the reversed relations, softmax and cubic penalty of Lacroix et al. (2018)."""

import numpy as np
import torch
from torch.nn.functional import cross_entropy, embedding

from gpu_embed.evaluation.link_rivals import Product
from gpu_embed.tasks.links import Edges

RANK, BATCH, RATE, PENALTY = 128, 1000, 0.1, 0.01
ALL_NODES, DRAWN = 4096, 1024  # up to so many nodes the softmax is over all, and beyond that over a draw


def train_complex(edges: Edges, samples: int) -> Product:
    numbering, random = edges.numbering, torch.Generator().manual_seed(0)
    facts, count = torch.from_numpy(np.stack(numbering.both_ways(edges.links), 1)), numbering.nodes
    nodes, hops = (1e-3 * torch.randn(each, 2 * RANK, generator=random) for each in (count, len(numbering.hops)))
    optimiser = torch.optim.Adagrad([nodes.requires_grad_(), hops.requires_grad_()], RATE)

    def turned(first: torch.Tensor, second: torch.Tensor) -> torch.Tensor:
        (a, b), (c, d) = first.chunk(2, 1), second.chunk(2, 1)
        return torch.cat([a * c - b * d, a * d + b * c], 1)

    passes = [torch.randperm(len(facts), generator=random) for _ in range(-(-samples // len(facts)))]
    for rows in torch.cat(passes)[:samples].split(BATCH):
        sources, ways, targets = facts[rows].T
        if count <= ALL_NODES:
            first, rivals, wanted = nodes[sources], nodes, targets
        else:
            noise = torch.randint(count, (DRAWN,), generator=random)
            drawn, wanted = torch.cat([targets, noise]).unique(return_inverse=True)
            first, rivals = embedding(torch.cat([sources, drawn]), nodes, sparse=True).split([len(rows), len(drawn)])
            wanted = wanted[: len(rows)]
        sizes = torch.stack([first, hops[ways], rivals[wanted]]).square().unflatten(2, (2, -1)).sum(2)
        loss = cross_entropy(turned(first, hops[ways]) @ rivals.T, wanted) + PENALTY * sizes.pow(1.5).sum() / len(rows)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
    nodes, hops = nodes.detach(), hops.detach()
    return Product(edges, lambda sources, ways: turned(nodes[sources], hops[ways]).numpy(), nodes.numpy())
