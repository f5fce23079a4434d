"""From a pair's columns to the log-odds that it is a missing link, by two of the predictor's perceptrons.

The first reads all but the factors, and learns from every hidden part. The second corrects it by the factors. It can
learn only from the one part that those never saw.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from gpu_embed.answers.learners.descent import descend
from gpu_embed.answers.learners.mlp import first_layers, forward
from gpu_embed.curriculum.links.examples import Examples

FACTOR_COLUMNS = 3
WIDTHS, BLENDING = (48, 96), (16,)  # the first layer is about as wide as its input
BATCH, RATE, DECAY = 1024, 8e-3, 0.1
PASSES, FEWEST_STEPS, MOST_STEPS = 8, 100, 1200

Network = list[Tensor]  # the inputs' means and scales, and then the layers


@dataclass(frozen=True, eq=False)
class Ranker:
    first: Network
    second: Network  # empty without factors
    lifts: Tensor  # (hops, 2): for a query without and with an edge, to make up for the queries that were not drawn

    @classmethod
    def fit(cls, lessons: Sequence[Examples], held: Examples | None, seed: int) -> "Ranker":
        """`held` has the factors' columns too."""
        plain = [held._replace(columns=held.columns[:, :-FACTOR_COLUMNS])] if held else []
        examples = Examples.chain([*lessons, *plain])
        width = int(np.clip(examples.columns.shape[1] // 16 * 16, *WIDTHS))
        first, second = _fit(examples, (width, width // 2), seed), []
        if held:
            logits, inputs = _blending(first, held.columns)
            second = _fit(held._replace(columns=inputs, offsets=held.offsets + logits), BLENDING, seed)
        drawn, everyone = examples.coverage.sum(0)
        lifts = ((drawn + 1) / (everyone + 1)).log_().clamp_max_(0)
        return cls(first, second, lifts * (len(lifts) > 1))

    def logits(self, columns: Tensor) -> Tensor:
        """(pairs, columns) -> (pairs,), without the `lifts`."""
        if not self.second:
            return _apply(self.first, columns)
        logits, inputs = _blending(self.first, columns)
        return logits + _apply(self.second, inputs)

    def tensors(self) -> dict[str, Tensor]:
        networks = {"first": self.first, "second": self.second, "lifts": [self.lifts]}
        return {f"{name}{place}": each for name, own in networks.items() for place, each in enumerate(own)}

    @classmethod
    def of(cls, tensors: dict[str, Tensor], device: torch.device) -> "Ranker":
        def network(name: str) -> Network:
            count = sum(key.startswith(name) for key in tensors)
            return [tensors[f"{name}{place}"].to(device, non_blocking=True) for place in range(count)]

        return cls(network("first"), network("second"), *network("lifts"))


def _blending(first: Network, columns: Tensor) -> tuple[Tensor, Tensor]:
    logits = _apply(first, columns[:, :-FACTOR_COLUMNS])
    return logits, torch.cat([logits[:, None], columns[:, -FACTOR_COLUMNS:]], 1)


def _inputs(network: Network, columns: Tensor) -> Tensor:
    return (columns - network[0]).mul_(network[1]).clamp_(-10, 10)


def _apply(network: Network, columns: Tensor) -> Tensor:
    return forward(network[2:], _inputs(network, columns).T[None])[0, 0]


def _fit(examples: Examples, hidden: tuple[int, ...], seed: int) -> Network:
    columns, linked, offsets, weights, _ = examples
    random, shares = torch.Generator(columns.device).manual_seed(seed), weights.sign() / weights.sign().sum()
    means = shares @ columns
    scaling = [means, (shares @ (columns - means).square_()).sqrt_().add_(0.02).reciprocal_()]
    start = first_layers(1, [columns.shape[1], *hidden, 1], random)
    start[-1] += (linked.sum() / (weights * ~linked * offsets.exp()).sum().clamp_min(1)).log()
    steps = int(np.clip(PASSES * len(columns) // BATCH, FEWEST_STEPS, MOST_STEPS))
    totals, facts = shares.double().cumsum(0), torch.stack([linked, offsets, weights], 1)
    draws = torch.rand(steps, BATCH, generator=random, device=columns.device)
    batches = iter(torch.searchsorted(totals, draws * totals[-1]).clamp_max_(len(columns) - 1))

    inputs = _inputs(scaling, columns)

    def batch(layers: Network) -> tuple[Tensor, Tensor]:
        rows = next(batches)
        logits = forward(layers, inputs.index_select(0, rows).T[None])[0, 0]
        truth, offset, weight = facts.index_select(0, rows).unbind(1)
        return logits, (logits.detach() + offset).sigmoid_().sub_(truth).mul_(weight / BATCH)

    (layers,) = descend(start, batch, [steps], lambda step: RATE * min(step / 20, 1.1 - step / steps), DECAY)
    return [*scaling, *layers]
