"""What the environment needs from a set of actions."""

from collections.abc import Callable, Sequence
from typing import Protocol

from torch import Tensor

from gpu_embed.curriculum.projector import Projector
from gpu_embed.curriculum.snapshots import Snapshots, State
from gpu_embed.planning.tree import Path

# Called between pieces of long work, so that Ctrl-C and checkpoints need not wait for its end.
Pulse = Callable[[], None]


class Moves(Protocol):
    """A state depends only on its path and the run's seed, so any state can be recomputed."""

    names: list[str]
    samples: int  # edges that LINE has sampled, simulations included
    forks: bool  # whether `fork` copies anything

    def allowed(self, path: Path) -> Sequence[int]: ...

    def start(self) -> State: ...

    def step_bytes(self, action: int) -> int:
        """The size of the blocks that the action replaces."""

    def fork(self, parents: Sequence[State], paths: Sequence[Path], snapshots: Snapshots) -> list[State]:
        """The parents' states, with copies of the blocks that each path's last action would change in place."""

    def advance(self, states: Sequence[State], paths: Sequence[Path]) -> list[State]:
        """Take the last action of each path, from its parent's forked state."""

    def vectors(self, state: State, path: Path, rows: Tensor) -> Tensor:
        """(rows, dim) of the centres' vectors."""

    def finish(self, path: Path, state: State | None) -> tuple[Tensor, Projector]:
        """All the centres' vectors, and the way to new ones. Without a state, the path is replayed."""
