"""`follow:TYPE`: mix in the vectors of the centres that a centre links to, as by citations."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from gpu_embed.algebra.dense import directions
from gpu_embed.curriculum.star.batch import SHARE, Batch, LinearAction, Star
from gpu_embed.curriculum.star.linear import Linear


@dataclass(frozen=True)
class Follow(LinearAction):
    edge_type: int

    @classmethod
    def apply(cls, actions: Sequence[Self], batch: Batch) -> Linear:
        inputs, kinds = directions(batch.states.vectors, 0), [each.edge_type for each in actions]
        followed = {kind: batch.star.propagators[kind].follow(inputs).split() for kind in dict.fromkeys(kinds)}
        return batch.states.mixed(Linear.join([followed[kind][branch] for branch, kind in enumerate(kinds)]), SHARE)


def offered(star: Star) -> list[Follow]:
    return [Follow(f"follow:{star.types[each.kind]}", each.kind) for each in star.propagators if each.linked]
