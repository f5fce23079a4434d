"""The options of `compare`."""

from dataclasses import dataclass

from gpu_embed.options import Options, option

QUICK_METHODS = ("default", "label-free", "semi-supervised")
BASELINES = ("tfidf-svd", "majority")
TRAIN_SHARE = 0.2


@dataclass(frozen=True, kw_only=True)
class CompareOptions(Options):
    seeds: int = option(3, "How many seeds, counted from `seed`. Each has its own split.", low=1, high=1000)
    train_share: float = option(TRAIN_SHARE, "The share of the labels to train on.", low=0, high=1)
    against: str | None = option(None, "The row that paired differences are taken from. Default: the first.")
