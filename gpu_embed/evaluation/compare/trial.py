"""What a compared method gets and gives. It never gets the test labels, nor a score on them."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from gpu_embed.curriculum.options import StarOptions
from gpu_embed.data.labels import Labels
from gpu_embed.data.networks import StarNetwork


@dataclass(frozen=True, eq=False)
class Trial:
    network: StarNetwork  # without labels
    labels: Labels | None  # the training labels
    options: StarOptions
    earlier: Callable[[str], dict[str, Any]]  # another method's details with the same seed and options

    def changed(self, **changes: Any) -> Self:
        return replace(self, options=replace(self.options, **changes))


@dataclass(frozen=True, eq=False)
class Result:
    vectors: np.ndarray | None  # (centres, dim), or None to answer with the majority class
    samples: int = 0  # edges or pairs sampled, simulations and searches included
    details: dict[str, Any] = field(default_factory=dict)  # JSON: what the method chose


Method = Callable[[Trial], Result]
