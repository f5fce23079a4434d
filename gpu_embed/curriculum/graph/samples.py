"""What the search needs of each view: a few of its rows, and its covariance with the views that stand beside it."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from gpu_embed.curriculum.graph.views.catalogue import Views


class Samples:
    """View number i has the columns from i × `views.width` on. Most pairs of views never meet, so all comes on demand.

    Each pair's product is taken alone, so that its rounding does not depend on the order in which states come.
    """

    def __init__(self, views: Views, names: Sequence[str], rewarded: Tensor | None, dim: int) -> None:
        self.views, self.names, self._sample, self._rewarded = views, list(names), views.sample(), rewarded
        columns, count = len(names) * views.width, len(names)
        self.gram, self.guesses, self.rows = (
            torch.empty(columns, width, dtype=torch.float32, device=views.backend.device)
            for width in (columns, dim, 0 if rewarded is None else len(rewarded))
        )
        self.exists = np.zeros((count, views.width), bool)  # which columns a view has
        self._sampled: dict[int, Tensor] = {}
        self._met = np.zeros((count, count), bool)

    def provide(self, present: np.ndarray) -> None:
        """Fill in all that the states need. `present` (states, views) marks each one's views."""
        for first, second in np.argwhere(np.triu(present.T @ present & ~self._met)).tolist():
            (own, values), (other, others) = self._view(first), self._view(second)
            self.gram[own, other] = product = values.T @ others
            self.gram[other, own] = product.T
            self._met[first, second] = True

    def _view(self, number: int) -> tuple[slice, Tensor]:
        """The view's columns, and its sampled rows, scaled so that their products are means."""
        name, start = self.names[number], number * self.views.width
        if number not in self._sampled:
            view = self.views[name]
            own, self.exists[number, : view.shape[1]] = slice(start, start + view.shape[1]), True
            self._sampled[number] = view.index_select(0, self._sample).div_(len(self._sample) ** 0.5)
            # By name, so that a view's part in a result does not depend on which other views there are.
            self.guesses[own] = self.views.fitted(name).noise(view.shape[1], self.guesses.shape[1])
            if self._rewarded is not None:
                self.rows[own] = view.index_select(0, self._rewarded).T
        return slice(start, start + self._sampled[number].shape[1]), self._sampled[number]
