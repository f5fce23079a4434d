"""The semi-supervised part of `--actions all`: classes, known or predicted, spread along the edges."""

from dataclasses import dataclass

import torch
from torch import Tensor

from gpu_embed.star.rewards import ridge_fit, ridge_inputs

SHARPNESS = 8.0


@dataclass(frozen=True, eq=False)
class KnownClasses:
    rows: Tensor
    targets: Tensor  # (rows, classes) of 0 and 1
    multi: bool

    def signal(self, vectors: Tensor) -> tuple[Tensor, Tensor]:
        """Every centre's classes, centred, as (centres, rank), and the (rank, width) map into the vectors' space.

        The map is the classifier's inverse, so what is added moves a centre's class scores and nothing else.
        """
        inputs = ridge_inputs(vectors)
        weights = ridge_fit(inputs[self.rows], self.targets)[0]
        scores = inputs @ weights
        classes = scores.clamp_(0, 1) if self.multi else scores.mul_(SHARPNESS).softmax(1)
        classes[self.rows] = self.targets
        classes -= classes.mean(0)
        axes, values, mixes = torch.linalg.svd(weights[:-1] - (0 if self.multi else weights[:-1].mean(1, True)), False)
        inverses = torch.where(values > 1e-3 * values[0], 1 / values, 0)
        return classes @ mixes.T, (axes * inverses).T
