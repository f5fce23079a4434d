"""The first action: one round of propagation from the spectral start, or from noise if that is left out."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from gpu_embed.curriculum.action import History
from gpu_embed.curriculum.star.batch import Batch, LinearAction, Star
from gpu_embed.curriculum.star.linear import Linear


@dataclass(frozen=True)
class Start(LinearAction):
    def may_follow(self, history: History) -> bool:
        return not history

    @classmethod
    def apply(cls, actions: Sequence[Self], batch: Batch) -> Linear:
        star = batch.star
        return star.round(batch.histories, lambda kind: star.propagators[kind].spread(star.opening))


def offered(star: Star) -> list[Start]:
    return [Start("random" if "spectral" in star.options.without else "spectral")]
