"""The semi-supervised part of `actions='all'`: classes, known or predicted, spread along the edges."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from gpu_embed.algebra.ridge import ridge_fit, ridge_inputs
from gpu_embed.curriculum.star.linear import Linear

SHARPNESS = 8.0
FOLDS = 5


@dataclass(frozen=True, eq=False)
class KnownClasses:
    rows: Tensor
    targets: Tensor  # (rows, classes) of 0 and 1
    multi: bool

    def spread(self, vectors: Tensor, propagate: Callable[[Tensor], Linear]) -> Linear:
        """What each centre's neighbours say of its class, as (branches, centres, width) in the vectors' space.

        It is mapped by the classifier's inverse, so adding it moves a centre's class scores and nothing else.
        """
        inputs = ridge_inputs(vectors)
        labelled = inputs[:, self.rows]
        weights = ridge_fit(labelled, self.targets)
        slopes = weights[:, :-1] - (0 if self.multi else weights[:, :-1].mean(2, keepdim=True))
        axes, values, mixes = torch.linalg.svd(slopes, full_matrices=False)
        result = propagate(self._classes(inputs @ weights) @ mixes.mT)
        # A labelled centre hears predictions made without its label, or it would look easier than the others are.
        folds = torch.arange(len(self.rows), device=vectors.device) % FOLDS
        for fold in range(FOLDS):
            blind = ridge_fit(labelled * (folds != fold)[:, None], self.targets)
            rows = self.rows[fold::FOLDS]
            result.vectors[:, rows] = propagate(self._classes(inputs @ blind) @ mixes.mT).vectors[:, rows]
        return result.mapped((axes * torch.where(values > 1e-3 * values[:, :1], 1 / values, 0)[:, None]).mT)

    def _classes(self, scores: Tensor) -> Tensor:
        """(branches, centres, classes), known or else predicted, and centred."""
        classes = scores.clamp_(0, 1) if self.multi else scores.mul_(SHARPNESS).softmax(2)
        classes[:, self.rows] = self.targets
        return classes.sub_(classes.mean(1, keepdim=True))
