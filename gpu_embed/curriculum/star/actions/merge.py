"""`merge`: the top principal components of the vectors and LINE's side by side, at equal mean lengths."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import torch

from gpu_embed.algebra.dense import covariance, mean_length
from gpu_embed.algebra.svd import power_rounds
from gpu_embed.curriculum.star.batch import Batch, LinearAction, Star
from gpu_embed.curriculum.star.linear import Linear


@dataclass(frozen=True)
class Merge(LinearAction):
    @classmethod
    def apply(cls, actions: Sequence[Self], batch: Batch) -> Linear:
        star, own = batch.star, batch.states

        def spread(kind: int) -> Linear:
            return star.remember(("line", kind), lambda: star.propagators[kind].spread(star.line_result))

        line = star.round(batch.histories, spread)
        factor = mean_length(own.vectors) / mean_length(line.vectors)
        both = covariance(torch.cat([own.vectors, line.vectors * factor], dim=2))
        # LINE set out from the same start, so the sums of matching columns are a good first guess.
        axes = power_rounds(both.bmm, torch.add(*both.chunk(2, dim=2)), rounds=4).chunk(2, dim=1)
        return own.mapped(axes[0]).plus(line.mapped(axes[1]), factor, reuse=True)


def offered(star: Star) -> list[Merge]:
    return [Merge("merge")]
