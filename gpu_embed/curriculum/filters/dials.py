"""The state of a recommender's search, and the actions that change it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from gpu_embed.curriculum.action import Action

# The weight of each of an `ItemGraph`'s named parts. What it does not name is 0.
Filter = Mapping[str, float]


@dataclass(frozen=True)
class Turn(Action):
    """Moves one of a filter's numbers to the next of its `stops`."""

    dial: str
    stops: tuple[float, ...]

    @cached_property
    def after(self) -> dict[float, float]:
        """The next stop for each but the last."""
        return dict(pairwise(self.stops))


def settings_of(filters: Sequence[Filter], dials: Collection[str]) -> np.ndarray:
    """(filters, dials)."""
    return np.array([[state.get(name, 0.0) for name in dials] for state in filters], np.float32)


def both_ways(up: str, down: str, dial: str, stops: Sequence[float]) -> list[Turn]:
    return [Turn(up, dial, tuple(stops)), Turn(down, dial, tuple(reversed(stops)))]
