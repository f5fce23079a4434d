"""The options of `compare`."""

from dataclasses import dataclass
from typing import TypedDict

from gpu_embed.options import Options, Texts, option

QUICK_METHODS = ("default", "label-free", "semi-supervised")
GRAPH_METHODS = ("drl", "start", "greedy", "random")
TRAIN_SHARE = 0.2


@dataclass(frozen=True, kw_only=True)
class CompareOptions(Options):
    seeds: int = option(3, "How many seeds, counted from `seed`. Each has its own split.", low=1, high=1000)
    train_share: float = option(TRAIN_SHARE, "The share of the labels to train on.", low=0, high=1)
    against: str | None = option(None, "The row that paired differences are taken from. Default: the first.")


class CompareKeywords(TypedDict, total=False):
    """`CompareOptions` and `StarOptions` as type checkers see `compare`'s keywords. A test keeps them alike."""

    seeds: int
    train_share: float
    against: str | None
    device: str
    backend: str
    dim: int
    seed: int
    checkpoint_seconds: float
    time_limit: float | None
    memory: float | None
    task: str
    policy: str
    actions: str | None
    without: Texts
    preset: str | None
    steps: int | None
    step_samples: int | None
    rate: float | None
    negatives: int
    simulations: int | None
    branches: int | None
    exploration: float | None
    penalty: float | None
    patience: int | None
    semi_supervised: bool
    shuffle: bool
