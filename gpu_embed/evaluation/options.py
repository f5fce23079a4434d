"""The options of `evaluate`."""

from dataclasses import dataclass

from gpu_embed.options import Options, option

RATIOS = (0.1, 0.5, 0.9)


@dataclass(frozen=True, kw_only=True)
class SplitOptions(Options):
    repeats: int = option(10, "Splits to average over.", low=1, high=1000)


@dataclass(frozen=True, kw_only=True)
class ClassOptions(SplitOptions):
    protocol: str = option(
        "auto",
        "What the SVM scales to unit length; auto takes rows for floats, and columns for codes.",
        choices=("auto", "rows", "columns"),
    )


@dataclass(frozen=True, kw_only=True)
class LinkOptions(SplitOptions):
    split: str = option(
        "uniform",
        "With `evaluate_links`: hide a tenth of all edges, or of each node's neighbours.",
        choices=("uniform", "neighbours"),
    )


@dataclass(frozen=True, kw_only=True)
class HidingOptions(SplitOptions):
    """The command line has one flag for the splits of edges and of a log."""

    split: str | None = option(
        None,
        "With `evaluate_links`: hide a tenth of all edges (uniform), or of each node's neighbours. "
        "For a recommender: hide a fifth of the events, at random or the latest in time.",
        choices=("uniform", "neighbours", "random", "time"),
    )
