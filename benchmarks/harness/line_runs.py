"""LINE on a fixed curriculum, for the benchmarks and checks that compare its back ends."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import torch

from benchmarks.harness.timing import Contender, label
from gpu_embed.data.networks import StarNetwork
from gpu_embed.kernels.backend import Backend
from gpu_embed.kernels.line import Branch, LineTrainer, initial_table
from gpu_embed.tasks.classes import classify

RATE = 0.025
SCALES = {"tiny": 0.002, "quick": 0.1, "full": 1.0}  # of the paper's sizes
STEP_SAMPLES = {"tiny": 2000, "quick": 300_000, "full": 1_000_000}
_SCORED_NODES = 20_000


def micro_f1(network: StarNetwork, vectors: np.ndarray) -> float:
    """With a fifth of the labels for training, on a sample of a large network."""
    labels = network.labels.take(np.arange(min(len(network.labels), _SCORED_NODES)))
    return classify(vectors, network.ids, *labels.split(0.2, 0)).micro


class LineRun:
    """Branches that each go round the edge types, every one starting at another."""

    def __init__(
        self, network: StarNetwork, backend: Backend, *, dim: int = 100, branches: int = 1, seed: int = 0, **shape: int
    ) -> None:
        matrices = [edges.matrix for edges in network.types.values()]
        self.network, self.trainer = network, LineTrainer(backend, matrices, dim, **shape)
        self.random, self.steps = np.random.default_rng(seed), 0
        sizes = [matrix.shape[1] for matrix in matrices] + [len(network.ids)]
        # Drawn on the CPU, so that every device starts from the same vectors.
        self.tables = [
            [initial_table(rows, dim, torch.device("cpu"), self._seed()).to(backend.device) for rows in sizes]
            for _ in range(branches)
        ]

    def _seed(self) -> int:
        return int(self.random.integers(2**62))

    def advance(self, steps: int, samples: int) -> "LineRun":
        for _ in range(steps):
            batch = []
            for number, (*attributes, center) in enumerate(self.tables):
                kind = (self.steps + number) % len(attributes)
                batch.append(Branch(kind, center, attributes[kind], self._seed()))
            self.trainer.train(batch, samples, RATE)
            self.steps += 1
        return self

    def score(self) -> float:
        """Of the first branch."""
        return micro_f1(self.network, self.tables[0][-1].cpu().numpy())

    def contender(self, steps: int, samples: int, details: Sequence[str] = ()) -> Contender:
        """Each run goes on from the last, so the score is that of all the runs together."""
        backend, work = self.trainer.backend, steps * samples * len(self.tables)
        name = ", ".join([label(backend), *details])
        return Contender(name, partial(self.advance, steps, samples), work, LineRun.score, device=backend.device.type)
