"""What a compared method gets and gives. It never gets the test labels, nor a score on them."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Generic, Self, TypeVar

import numpy as np

from gpu_embed.curriculum.options import MetaPathOptions, StarOptions
from gpu_embed.data.graphs import Graph
from gpu_embed.data.labels import Labels
from gpu_embed.data.networks import StarNetwork

NetworkT = TypeVar("NetworkT", bound=StarNetwork | Graph)
OptionsT = TypeVar("OptionsT", bound=StarOptions | MetaPathOptions)


@dataclass(frozen=True, eq=False)
class Trial(Generic[NetworkT, OptionsT]):
    network: NetworkT  # without labels; a graph keeps its validation labels, which are never tested on
    labels: Labels | None  # the training labels
    options: OptionsT
    earlier: Callable[[str], dict[str, Any]]  # another method's details with the same seed and options

    def changed(self, **changes: Any) -> Self:
        return replace(self, options=replace(self.options, **changes))


@dataclass(frozen=True, eq=False)
class Result:
    vectors: np.ndarray | None  # (nodes, dim), or None to answer with the majority class or the mean
    samples: int = 0  # edges or pairs sampled, simulations and searches included
    details: dict[str, Any] = field(default_factory=dict)  # JSON: what the method chose


Method = Callable[[Trial], Result]
