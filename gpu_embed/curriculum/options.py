"""The options of the curriculum model."""

from dataclasses import dataclass

from gpu_embed.curriculum.actions import STAR_KINDS
from gpu_embed.errors import InputError, suggestion
from gpu_embed.options import Texts, TrainingOptions, option

POLICIES = ("drl", "planning", "learning", "greedy", "random", "weighted", "brute-force")
ACTION_KINDS = STAR_KINDS


@dataclass(frozen=True, kw_only=True)
class StarOptions(TrainingOptions):
    """An option left at None follows the network's size, the actions and the preset: see `settings.py`."""

    policy: str = option("drl", "How the next action is chosen.", choices=POLICIES)
    actions: str | None = option(
        None, "The planner's moves. Default: all, or line with `preset='paper'`.", choices=("all", "line")
    )
    without: Texts = option((), f"Leave a kind of action out of all: {', '.join(ACTION_KINDS)}. Repeatable.")
    preset: str | None = option(None, "Use the paper's constants for the options not given.", choices=("paper",))
    steps: int | None = option(None, "The most steps to take.", low=1, high=10_000)
    step_samples: int | None = option(None, "Edges that a LINE step samples. Default: by type.", low=1, high=10**11)
    rate: float | None = option(None, "LINE's learning rate.", low=1e-6, high=1)
    negatives: int = option(5, "Noise nodes for each edge that LINE samples.", low=1, high=32)
    simulations: int | None = option(None, "Simulations before each step.", low=1, high=10_000)
    branches: int | None = option(None, "Leaves of the search that are simulated as one batch.", low=1, high=256)
    exploration: float | None = option(None, "λ of the selection rule. Default: the recent rewards' spread.", low=0)
    penalty: float | None = option(None, "Taken from each action's reward; larger stops sooner.", low=0)
    patience: int | None = option(None, "Stop once STOP was the best action this many steps in a row.", low=1)
    semi_supervised: bool = option(False, "Let the training labels shape the vectors, beyond the reward.")
    shuffle: bool = option(False, "Replay the curriculum in a random order.")

    def __post_init__(self) -> None:
        super().__post_init__()
        for kind in self.without:
            if kind not in ACTION_KINDS:
                raise InputError(f"`without` takes {', '.join(ACTION_KINDS)}.{suggestion(kind, ACTION_KINDS)}")
        if self.without and self.line_only:
            raise InputError("`without` applies to `actions='all'`.")
        if self.policy == "weighted" and not self.line_only:
            raise InputError("`policy='weighted'` mixes LINE steps, so it needs `actions='line'`.")

    @property
    def line_only(self) -> bool:
        if self.actions is None:
            return self.preset == "paper" or self.policy == "weighted"
        return self.actions == "line"
