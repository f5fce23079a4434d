"""A set of actions, with the states that they act on."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

from torch import Tensor

from gpu_embed.curriculum.action import Action
from gpu_embed.curriculum.snapshots import Snapshots, State
from gpu_embed.planning.tree import Path

# Called between pieces of long work, so that Ctrl-C and checkpoints need not wait for its end.
Pulse = Callable[[], None]
A = TypeVar("A", bound=Action)


class Moves(ABC, Generic[A]):
    """A state depends only on its path and the run's seed, so any state can be recomputed."""

    forks = False  # whether actions change blocks in place, so that `fork` has to copy them
    starts_whole = False  # whether the state before any action is already a result
    samples = 0  # edges that LINE has sampled, simulations included

    def __init__(self, actions: Sequence[A]) -> None:
        self.actions, self.names = list(actions), [action.name for action in actions]

    def history(self, path: Path) -> tuple[A, ...]:
        return tuple(self.actions[number] for number in path)

    def allowed(self, path: Path) -> Sequence[int]:
        history = self.history(path)
        return [number for number, action in enumerate(self.actions) if action.may_follow(history)]

    def by_class(self, paths: Sequence[Path]) -> dict[type[A], list[int]]:
        """The positions of the paths that end in each class of action."""
        groups: dict[type[A], list[int]] = {}
        for position, path in enumerate(paths):
            groups.setdefault(type(self.actions[path[-1]]), []).append(position)
        return groups

    def origin(self, path: Path) -> Path:
        """The state on the way to `path` from which the final result is made."""
        return path

    def fork(self, parents: Sequence[State], paths: Sequence[Path], snapshots: Snapshots) -> list[State]:
        """The parents' states, with copies of the blocks that each path's last action would change in place."""
        return list(parents)

    @abstractmethod
    def start(self) -> State: ...

    @abstractmethod
    def step_bytes(self, action: int) -> int:
        """The size of the blocks that the action replaces."""

    @abstractmethod
    def advance(self, states: Sequence[State], paths: Sequence[Path]) -> list[State]:
        """Take the last action of each path, from its parent's forked state."""

    @abstractmethod
    def vectors(self, states: Sequence[State], paths: Sequence[Path], rows: Tensor) -> Tensor:
        """(states, rows, dim) of the nodes' vectors."""


class PathMoves(Moves[A], ABC):
    """Moves whose states are a few numbers that follow from the path, so that none needs a snapshot."""

    starts_whole = True

    def start(self) -> State:
        return ()

    def step_bytes(self, action: int) -> int:
        return 0

    def advance(self, states: Sequence[State], paths: Sequence[Path]) -> list[State]:
        return list(states)
