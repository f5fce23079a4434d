"""The constants of one search."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Settings:
    steps: int  # of the longest curriculum
    simulations: int = 1  # in each step
    branches: int = 1  # leaves simulated in one batch
    exploration: float | None = None  # λ; None follows the spread of the rewards at the root
    penalty: float = 0.0  # taken from each action's reward
    patience: int = 1  # STOP is taken once it has been the best action this many steps in a row
    warm_up: int = 1  # steps before STOP is considered
    optimistic: bool = False  # see `Tree.back_up`
    keep_best: bool = True  # the result is the best simulated state, not the last
    updates: int = 24  # of the Q-learner, before each step
    thorough: bool = False  # see `Thorough`
    opening: int | None = None  # its simulations in the first step, if not as many as in the others
    revisits: bool = True  # a state at the horizon may be selected again, which uses up a simulation at no cost
