"""`line:TYPE`, the paper's action: LINE on the edges of one type."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from gpu_embed.curriculum.action import Action
from gpu_embed.curriculum.snapshots import State
from gpu_embed.kernels.line import Branch, LineTrainer


@dataclass(frozen=True)
class LineStep(Action):
    kind = "line"

    edge_type: int
    samples: int

    @classmethod
    def apply(
        cls,
        actions: Sequence[Self],
        states: Sequence[State],
        seeds: Sequence[int],
        trainer: LineTrainer,
        span: range,
        rate: float,
    ) -> int:
        """Train the states in place on the `span` of their steps' samples, and return how many were drawn."""
        branches = [
            Branch(action.edge_type, state[0], state[1 + action.edge_type], seed)
            for action, state, seed in zip(actions, states, seeds, strict=True)
            if span.start < action.samples
        ]
        trainer.train(branches, len(span), rate)
        return len(span) * len(branches)
