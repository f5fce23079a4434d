"""The states of a graph run: weighted views side by side, reduced to the result's width."""

from collections.abc import Sequence
from functools import cache

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import embedding

from gpu_embed.algebra.dense import per_branch, upload
from gpu_embed.algebra.svd import power_rounds
from gpu_embed.curriculum.graph.samples import Samples
from gpu_embed.curriculum.graph.views.catalogue import Views
from gpu_embed.curriculum.graph.views.mix import Mix, MixAction
from gpu_embed.curriculum.kinds import GRAPH_KINDS, offered
from gpu_embed.curriculum.moves import PathMoves
from gpu_embed.curriculum.snapshots import State
from gpu_embed.planning.tree import Path

SUBSPACE_ROUNDS = 2  # few, so that a weak view is damped and not cut off
TILT_FLOOR = 2.0  # of the mean variance, added to each direction's before it is sharpened or whitened


class ViewMoves(PathMoves[MixAction]):
    """The search sees each view on a few rows only."""

    def __init__(self, views: Views, dim: int, without: Sequence[str] = ()) -> None:
        super().__init__(offered("graph", [kind for kind in GRAPH_KINDS if kind not in without], views))
        self.views, self.dim, self.device = views, dim, views.backend.device
        self.mix, self._allowed = cache(self._mix), cache(self._options)

    def prepare(self, names: Sequence[str], rows: Tensor | None) -> None:
        """The search may use these views, and the reward reads their `rows`. A view is made when a state has it."""
        self._samples = Samples(self.views, names, rows, self.dim)

    def reachable(self, actions: Sequence[MixAction]) -> list[str]:
        """The views that these actions can lead to, in the order of their definition."""
        return self.views.in_order({*self.views.signals, *(view for action in actions for view in action.views)})

    def allowed(self, path: Path) -> Sequence[int]:
        return self._allowed(path)

    def advance(self, states: Sequence[State], paths: Sequence[Path]) -> list[State]:
        self._energies(paths)
        return list(states)

    def vectors(self, states: Sequence[State], paths: Sequence[Path], rows: Tensor) -> Tensor:
        columns, maps = self._maps(paths)
        return torch.bmm(embedding(columns, self._samples.rows).mT, maps)

    def recipe(self, path: Path) -> tuple[list[str], Tensor]:
        """The state's views, and the matrix (their columns, dim) that turns them into its vectors."""
        return [name for name in self._samples.names if name in self.mix(path).energies], self._maps([path])[1][0]

    def _mix(self, path: Path) -> Mix:
        if not path:
            return Mix(dict.fromkeys(self.views.signals, 1.0))
        before = self.mix(path[:-1])
        return self.actions[path[-1]].apply(before) or before

    def _options(self, path: Path) -> list[int]:
        return [number for number, action in enumerate(self.actions) if action.apply(self.mix(path))]

    def _energies(self, paths: Sequence[Path]) -> np.ndarray:
        """(states, views). Those views are then at hand."""
        mixes = [self.mix(path).energies for path in paths]
        energies = np.array([[mix.get(name, 0.0) for name in self._samples.names] for mix in mixes])
        self._samples.provide(energies > 0)
        self.samples = self.views.samples
        return energies

    def _maps(self, paths: Sequence[Path]) -> tuple[Tensor, Tensor]:
        """The columns in use (states, c), padded with some of no weight, and their maps (states, c, dim)."""
        energies, samples = self._energies(paths), self._samples
        shares = np.sqrt(energies / energies.sum(1, keepdims=True)).astype(np.float32)
        spread = (shares[..., None] * samples.exists).reshape(len(paths), -1)
        used = np.argsort(spread == 0, axis=1, kind="stable")[:, : np.count_nonzero(spread, axis=1).max()]
        spread = np.take_along_axis(spread, used, 1)
        weights = upload(spread[..., None], self.device)
        index = np.int32 if samples.gram.numel() < 2**31 else np.int64  # the narrower one halves the time
        columns = upload(np.where(spread > 0, used, used[:, :1]).astype(index), self.device)
        cells = columns[:, :, None] * len(samples.gram) + columns[:, None]
        gram = samples.gram.view(-1).index_select(0, cells.view(-1)).view(cells.shape).mul_(weights).mul_(weights.mT)
        axes = power_rounds(gram.bmm, embedding(columns, samples.guesses), SUBSPACE_ROUNDS)
        if any(tilts := [self.mix(path).tilt for path in paths]):
            axes = _tilted(axes, gram, per_branch(tilts, self.device))
        return columns, axes * weights


def _tilted(axes: Tensor, gram: Tensor, tilts: Tensor) -> Tensor:
    """Multiply or divide each direction by its spread, as each state's tilt (states, 1, 1) says."""
    spreads = axes.mT @ gram @ axes
    diagonal = spreads.diagonal(dim1=1, dim2=2)
    diagonal += TILT_FLOOR * diagonal.mean(1, keepdim=True) + 1e-12
    lower = torch.linalg.cholesky_ex(spreads).L
    whitened = torch.linalg.solve_triangular(lower.mT, axes, upper=True, left=False)
    return torch.where(tilts > 0, axes @ lower, torch.where(tilts < 0, whitened, axes))
