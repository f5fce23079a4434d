"""The options of both kinds of codes."""

import re
from dataclasses import dataclass

from gpu_embed.errors import InputError
from gpu_embed.options import TrainingOptions, option

_LAST_HOP = 32


@dataclass(frozen=True, kw_only=True)
class CodeOptions(TrainingOptions):
    levels: int = option(3, "Values that a dimension can take; 2 is one bit.", choices=(2, 3, 5, 7))


@dataclass(frozen=True, kw_only=True)
class SpectralOptions(CodeOptions):
    for_: str = option("classes", "Spectral: the task that the codes should suit.", choices=("classes", "links"))


@dataclass(frozen=True, kw_only=True)
class CompressOptions(TrainingOptions):
    bytes: int = option(32, "Compress DATA's float vectors to this many bytes each.", low=4, high=1024)
    metric: str = option("dot", "With `bytes`: cosine scales each vector to unit length.", choices=("dot", "cosine"))


@dataclass(frozen=True, kw_only=True)
class LQANROptions(CodeOptions):
    hops: str = option("0..4", "LQANR: the hops to factorise, as FIRST..LAST.")
    beta: float = option(1e-4, "LQANR: the ridge on each Z_k.", low=1e-12, high=1e12)
    rho: float | None = option(
        None, "LQANR: ADMM's penalty, with the authors' start. Default: follows the data.", low=1e-12, high=1e12
    )
    r: float = option(5.0, "LQANR: near 1, one hop takes all the weight; larger values share it evenly.", low=1.001)
    iterations: int = option(10, "LQANR: the most outer rounds.", low=1, high=10_000)
    admm_iterations: int = option(10, "LQANR: the most ADMM steps in a round.", low=1, high=10_000)

    def __post_init__(self) -> None:
        super().__post_init__()
        found = re.fullmatch(r"([0-9]{1,2})\.\.([0-9]{1,2})", self.hops)
        if not found or not int(found[1]) <= int(found[2]) <= _LAST_HOP:
            raise InputError(f"`hops` must be FIRST..LAST within 0..{_LAST_HOP}, such as 1..5, not {self.hops!r}.")

    @property
    def hop_range(self) -> range:
        first, last = map(int, self.hops.split(".."))
        return range(first, last + 1)
