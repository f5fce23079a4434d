"""The semi-supervised part of `actions='all'`: classes, known or predicted, spread along the edges."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from gpu_embed.curriculum.linear import Linear
from gpu_embed.curriculum.rewards import ridge_fit, ridge_inputs

SHARPNESS = 8.0
FOLDS = 5


@dataclass(frozen=True, eq=False)
class KnownClasses:
    rows: Tensor
    targets: Tensor  # (rows, classes) of 0 and 1
    multi: bool

    def spread(self, vectors: Tensor, propagate: Callable[[Tensor], Linear]) -> Linear:
        """What each centre's neighbours say of its class, as (centres, width) in the vectors' space.

        It is mapped by the classifier's inverse, so adding it moves a centre's class scores and nothing else.
        """
        inputs = ridge_inputs(vectors)
        weights = ridge_fit(inputs[self.rows], self.targets)[0]
        axes, values, mixes = torch.linalg.svd(weights[:-1] - (0 if self.multi else weights[:-1].mean(1, True)), False)
        result = propagate(self._classes(inputs @ weights) @ mixes.T)
        # A labelled centre hears predictions made without its label, or it would look easier than the others are.
        folds = torch.arange(len(self.rows), device=vectors.device) % FOLDS
        for fold in range(FOLDS):
            others = (folds != fold)[:, None]
            blind = ridge_fit(inputs[self.rows] * others, self.targets)[0]
            rows = self.rows[fold::FOLDS]
            result.vectors[rows] = propagate(self._classes(inputs @ blind) @ mixes.T).vectors[rows]
        return result.mapped((axes * torch.where(values > 1e-3 * values[0], 1 / values, 0)).T)

    def _classes(self, scores: Tensor) -> Tensor:
        """(centres, classes), known or else predicted, and centred."""
        classes = scores.clamp_(0, 1) if self.multi else scores.mul_(SHARPNESS).softmax(1)
        classes[self.rows] = self.targets
        return classes.sub_(classes.mean(0))
