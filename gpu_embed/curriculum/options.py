"""The options of the models that plan a curriculum."""

from collections.abc import Sequence
from dataclasses import dataclass

from gpu_embed.curriculum.kinds import FILTER_KINDS, GRAPH_KINDS, STAR_KINDS
from gpu_embed.errors import InputError, suggestion
from gpu_embed.options import Texts, TrainingOptions, option

POLICIES = ("drl", "planning", "learning", "greedy", "random", "weighted", "brute-force")
GRAPH_POLICIES = (*POLICIES, "start")


@dataclass(frozen=True, kw_only=True)
class PolicyOptions(TrainingOptions):
    """An option left at None follows the data's size, the actions and the preset."""

    policy: str = option("drl", "How the next action is chosen.", choices=POLICIES)

    @property
    def shuffle_seed(self) -> int | None:
        """With which a replayed curriculum is reordered, if it is."""
        return None


@dataclass(frozen=True, kw_only=True)
class LinkPredictorOptions(PolicyOptions):
    dim: int = option(128, "Width of the vectors.", low=2, high=4096)
    policy: str = option(
        "drl", "How the next meta-paths are chosen.", choices=[each for each in POLICIES if each != "weighted"]
    )
    paths: int | None = option(
        None, "The most meta-paths that the search may score. Default: by the graph's density.", low=1, high=100_000
    )
    hops: int | None = option(None, "The longest meta-path. Default: 4, or 3 in a dense graph.", low=1, high=6)
    target: str | None = option(None, "The type of node whose vectors `export` gives. Default: the first.")
    without: Texts = option((), "Leave out paths, or factors and with them all but the paths.")

    def __post_init__(self) -> None:
        super().__post_init__()
        _check_kinds(self.without, ("paths", "factors"))
        if len(set(self.without)) == 2:
            raise InputError("`without` both paths and factors, nothing is left to score a link by.")


@dataclass(frozen=True, kw_only=True)
class SearchOptions(PolicyOptions):
    """For the models that take one sequence of actions. `settings.py` has the values of those left at None."""

    steps: int | None = option(None, "The most steps to take.", low=1, high=10_000)
    simulations: int | None = option(None, "Simulations before each step.", low=1, high=10_000)
    branches: int | None = option(None, "Leaves of the search that are simulated as one batch.", low=1, high=256)
    exploration: float | None = option(None, "λ of the selection rule. Default: the recent rewards' spread.", low=0)
    penalty: float | None = option(None, "Taken from each action's reward; larger stops sooner.", low=0)
    patience: int | None = option(None, "Stop once STOP was the best action this many steps in a row.", low=1)
    shuffle: bool = option(False, "Replay the curriculum in a random order.")

    @property
    def shuffle_seed(self) -> int | None:
        return self.seed if self.shuffle else None


@dataclass(frozen=True, kw_only=True)
class FilterOptions(SearchOptions):
    policy: str = option("drl", "How the next action is chosen; start takes none.", choices=GRAPH_POLICIES)
    again: bool = option(False, "Items that a user had may be recommended again, as in a shop.")
    rank: int | None = option(
        None, "Eigenvectors that the filter may use. Default: by the log's size.", low=1, high=4096
    )
    without: Texts = option((), f"Leave out a kind of action: {', '.join(FILTER_KINDS)}. Repeatable.")

    def __post_init__(self) -> None:
        super().__post_init__()
        _check_kinds(self.without, FILTER_KINDS)


@dataclass(frozen=True, kw_only=True)
class PlanningOptions(SearchOptions):
    """For the models that plan by labels."""

    task: str = option(
        "classification", "Whether labels are classes or numbers.", choices=("classification", "regression")
    )


@dataclass(frozen=True, kw_only=True)
class MetaPathOptions(PlanningOptions):
    policy: str = option("drl", "How the next action is chosen; start takes none.", choices=GRAPH_POLICIES)
    target: str | None = option(None, "The type of node that gets vectors. Default: that of the labelled nodes.")
    without: Texts = option((), f"Leave out a kind of action: {', '.join(GRAPH_KINDS)}. Repeatable.")

    def __post_init__(self) -> None:
        super().__post_init__()
        _check_kinds(self.without, GRAPH_KINDS)


@dataclass(frozen=True, kw_only=True)
class StarOptions(PlanningOptions):
    actions: str | None = option(
        None, "The planner's moves. Default: all, or line with `preset='paper'`.", choices=("all", "line")
    )
    without: Texts = option((), f"Leave a kind of action out of all: {', '.join(STAR_KINDS)}. Repeatable.")
    preset: str | None = option(None, "Use the paper's constants for the options not given.", choices=("paper",))
    step_samples: int | None = option(None, "Edges that a LINE step samples. Default: by type.", low=1, high=10**11)
    rate: float | None = option(None, "LINE's learning rate.", low=1e-6, high=1)
    negatives: int = option(5, "Noise nodes for each edge that LINE samples.", low=1, high=32)
    semi_supervised: bool = option(False, "Let the training labels shape the vectors, beyond the reward.")

    def __post_init__(self) -> None:
        super().__post_init__()
        _check_kinds(self.without, STAR_KINDS)
        if self.semi_supervised and self.task == "regression":
            raise InputError("`semi_supervised` spreads classes, so it does not go with `task='regression'`.")
        if self.without and self.line_only:
            raise InputError("`without` applies to `actions='all'`.")
        if self.policy == "weighted" and not self.line_only:
            raise InputError("`policy='weighted'` mixes LINE steps, so it needs `actions='line'`.")

    @property
    def line_only(self) -> bool:
        if self.actions is None:
            return self.preset == "paper" or self.policy == "weighted"
        return self.actions == "line"


def _check_kinds(given: Sequence[str], known: Sequence[str]) -> None:
    for kind in given:
        if kind not in known:
            raise InputError(f"`without` takes {', '.join(known)}.{suggestion(kind, known)}")
