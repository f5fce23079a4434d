"""What a kind of job brings to the trainer."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, Generic, TypeVar

from gpu_embed.curriculum.environment import Environment
from gpu_embed.curriculum.memory import Layout
from gpu_embed.curriculum.moves import Moves, Pulse
from gpu_embed.curriculum.options import PolicyOptions
from gpu_embed.curriculum.rewards import Reward
from gpu_embed.data.bundle import Bundle
from gpu_embed.kernels.backend import Backend
from gpu_embed.planning.learner import QLearner
from gpu_embed.planning.loop import Policy
from gpu_embed.planning.settings import Settings
from gpu_embed.planning.tree import Path, Tree

OptionsT = TypeVar("OptionsT", bound=PolicyOptions)
ResultT = TypeVar("ResultT")


class Family(ABC, Generic[OptionsT, ResultT]):
    """The moves, reward, memory plan and finish of one run. Its constructor leaves all heavy work for later."""

    moves: Moves
    reward: Reward | None
    settings: Settings  # of a run that begins on this device

    def __init__(self, options: OptionsT, backend: Backend) -> None:
        self.options, self.backend = options, backend
        self.on_pulse: Pulse = lambda: None  # the trainer sets both
        self.out_of_time: Callable[[], bool] = lambda: False

    def pulse(self) -> None:
        self.on_pulse()

    def fixed_plan(self) -> Sequence[str] | None:
        """The actions to take where there is nothing to search for, or nothing to search by. Otherwise None."""
        return [] if self.options.policy == "start" or not self.moves.actions else None

    @abstractmethod
    def lay_out(self, settings: Settings, plan: Sequence[str] | None, budget: int) -> Layout:
        """Fit the search, or else the fixed `plan`, into `budget` bytes."""

    def own_policy(self, settings: Settings, environment: Environment) -> tuple[Policy, QLearner | None] | None:
        """For a search that is not for one sequence of actions."""
        return None

    def bundle(self) -> Bundle | None:
        """What a checkpoint must hold beside the search."""
        return None

    def restore(self, saved: Bundle, tree: Tree) -> None:
        """Continue from a `bundle`."""

    def prepare(self) -> None:
        """Compute what the start and all other states are made from."""

    @abstractmethod
    def finish(self, path: Path, environment: Environment) -> tuple[ResultT, dict[str, Any]]:
        """The result of the chosen curriculum, and what this family adds to the summary."""
