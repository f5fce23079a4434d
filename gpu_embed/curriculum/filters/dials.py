"""The state of a recommender's search, and the actions that change it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from gpu_embed.curriculum.action import Action

# The weight of each of an `ItemGraph`'s named parts. What it does not name is 0.
Filter = Mapping[str, float]


@dataclass(frozen=True)
class Turn(Action):
    """Moves one of a filter's numbers to the next of its `stops`."""

    dial: str
    stops: tuple[float, ...]

    def apply(self, state: Filter) -> Filter | None:
        """The next state, or None at the last stop."""
        place = self.stops.index(state.get(self.dial, 0.0)) + 1
        return {**state, self.dial: self.stops[place]} if place < len(self.stops) else None


def settings_of(filters: Sequence[Filter], dials: Collection[str]) -> np.ndarray:
    """(filters, dials)."""
    return np.array([[state.get(name, 0.0) for name in dials] for state in filters], np.float32)


def both_ways(up: str, down: str, dial: str, stops: Sequence[float]) -> list[Turn]:
    return [Turn(up, dial, tuple(stops)), Turn(down, dial, tuple(reversed(stops)))]
