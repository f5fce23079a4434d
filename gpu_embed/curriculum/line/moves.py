"""The states of `actions='line'`: LINE's tables."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from gpu_embed.algebra.dense import stacked
from gpu_embed.curriculum.action import Action
from gpu_embed.curriculum.line.fold_in import fit_projector
from gpu_embed.curriculum.moves import Moves, Pulse
from gpu_embed.curriculum.options import StarOptions
from gpu_embed.curriculum.settings import StarSettings
from gpu_embed.curriculum.snapshots import Snapshots, State
from gpu_embed.curriculum.star.projector import Projector
from gpu_embed.data.networks import StarNetwork
from gpu_embed.data.weights import damped
from gpu_embed.kernels.backend import Backend
from gpu_embed.kernels.line import Branch, LineTrainer, initial_table
from gpu_embed.planning.tree import Path

# Samples of a branch between two pulses.
PIECE = 2**20
STEP_SIZES = 10  # few, so that branches of different types still train together


def derived_seed(*numbers: int) -> int:
    return int(np.random.SeedSequence([len(numbers), *numbers]).generate_state(1, np.uint64)[0] >> 1)


def step_sizes(edge_counts: Sequence[int], settings: StarSettings) -> list[int]:
    """The samples of a step on each type."""
    shares = [(count / max(edge_counts)) ** settings.taper for count in edge_counts]
    return [math.ceil(settings.step_samples * max(1, round(STEP_SIZES * share)) / STEP_SIZES) for share in shares]


class LineMoves(Moves[Action]):
    """A state is the centres' table, then each type's attribute table. `label_edges` is one more type.

    Action number k is the paper's `line:TYPE`: LINE on the edges of type k.
    """

    forks = True

    def __init__(
        self,
        network: StarNetwork,
        options: StarOptions,
        settings: StarSettings,
        backend: Backend,
        pulse: Pulse,
        label_edges: sparse.csr_array | None = None,
    ) -> None:
        self.network, self.options, self.settings, self.backend, self.pulse = network, options, settings, backend, pulse
        names = [f"line:{name}" for name in network.types]
        matrices = [damped(edges.matrix, f"the type {name!r}") for name, edges in network.types.items()]
        if label_edges is not None:
            names.append("labels")
            matrices.append(label_edges)
        self._trainer = LineTrainer(backend, matrices, options.dim, negatives=options.negatives)
        self._rows = [len(network.ids), *(matrix.shape[1] for matrix in matrices)]
        self._sizes = step_sizes([matrix.nnz for matrix in matrices], settings)
        super().__init__([Action(name) for name in names])
        # The same for every batch, so that a branch's result does not depend on its companions.
        self._cuts = sorted({*range(0, max(self._sizes), PIECE), *self._sizes})

    def start(self) -> State:
        dim, device, seed = self.options.dim, self.backend.device, self.options.seed
        return tuple(
            initial_table(rows, dim, device, derived_seed(seed, block)) for block, rows in enumerate(self._rows)
        )

    def step_bytes(self, action: int) -> int:
        return 4 * self.options.dim * (self._rows[0] + self._rows[1 + action])

    def fork(self, parents: Sequence[State], paths: Sequence[Path], snapshots: Snapshots) -> list[State]:
        pairs = list(zip(parents, paths, strict=True))
        copies = iter(snapshots.fork([state[block] for state, path in pairs for block in (0, 1 + path[-1])]))
        return [(next(copies), *state[1 : 1 + path[-1]], next(copies), *state[2 + path[-1] :]) for state, path in pairs]

    def vectors(self, states: Sequence[State], paths: Sequence[Path], rows: Tensor) -> Tensor:
        return stacked([state[0] for state in states]).index_select(1, rows)

    def finish(self, path: Path, state: State | None) -> tuple[Tensor, Projector]:
        """All the centres' vectors, and the way to new ones. Without a state, the path is replayed."""
        if state is None:
            state = self.start()
            for length in range(1, len(path) + 1):
                self.advance([state], [path[:length]])
        trained = sum(np.diff(self._trainer.matrices[action].indptr) for action in set(path)) > np.zeros(self._rows[0])
        # A centre that no step touched still holds its random start.
        vectors = state[0] * torch.as_tensor(trained, device=self.backend.device)[:, None]
        del self._trainer
        return vectors, fit_projector(self.network, vectors, self.backend)

    def advance(self, states: Sequence[State], paths: Sequence[Path]) -> list[State]:
        for done, end in pairwise(self._cuts):
            branches = [
                Branch(path[-1], state[0], state[1 + path[-1]], derived_seed(self.options.seed, done, *path))
                for state, path in zip(states, paths, strict=True)
                if done < self._sizes[path[-1]]
            ]
            self._trainer.train(branches, end - done, self.settings.rate)
            self.samples += (end - done) * len(branches)
            self.pulse()
        return list(states)
