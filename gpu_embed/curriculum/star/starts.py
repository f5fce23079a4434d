"""The two costly results that a run computes once: the spectral start, and LINE's vectors for merging.

Each is a batch of one state: (1, centres, width).
"""

from collections.abc import Sequence

import torch
from scipy import sparse
from torch import Tensor
from torch.nn.functional import normalize

from gpu_embed.algebra.dense import directions, upload
from gpu_embed.algebra.svd import power_rounds
from gpu_embed.curriculum.line.moves import PIECE, derived_seed
from gpu_embed.curriculum.moves import Pulse
from gpu_embed.curriculum.star.propagation import Propagator
from gpu_embed.data.networks import StarNetwork
from gpu_embed.kernels.backend import Backend
from gpu_embed.kernels.line import Branch, LineTrainer, empty_table

POWER_ROUNDS, REFINING_ROUNDS = 3, 11
WHITENING = 0.4  # before a round of propagation
LINE_ROUNDS, LINE_SAMPLES = 3, 15  # rounds over the types, and samples a centre in each
LINE_LENGTH = 1.5  # about where LINE's own vectors settle


def random_directions(centers: int, width: int, seed: int, device: torch.device) -> Tensor:
    # Drawn on the host, so that every device starts alike.
    generator = torch.Generator().manual_seed(seed)
    noise = torch.randn(1, centers, width, dtype=torch.float32, generator=generator, device="cpu")
    return directions(upload(noise.numpy(), device), 0)


def spectral_directions(propagators: Sequence[Propagator], vectors: Tensor, pulse: Pulse) -> Tensor:
    """A randomized SVD of the types' weights side by side, from random `vectors`, refined by propagation."""

    def gram(basis: Tensor) -> Tensor:
        total = torch.zeros_like(basis)
        for propagator in propagators:
            total += propagator.kernel(basis)
            pulse()
        return total.sub_(total.mean(0))

    vectors = power_rounds(gram, vectors[0], POWER_ROUNDS)[None]
    for _ in range(REFINING_ROUNDS):
        inputs = directions(vectors, WHITENING)
        vectors.zero_()
        for propagator in propagators:
            vectors += propagator.spread(inputs).vectors
            pulse()
    return directions(vectors, WHITENING)


def line_directions(
    network: StarNetwork, start: Tensor, negatives: int, rate: float, seed: int, backend: Backend, pulse: Pulse
) -> tuple[Tensor, int]:
    """LINE on every type in turn, from the centres' vectors `start`. Also the number of samples spent."""
    matrices, samples = [edges.matrix for edges in network.types.values()], LINE_ROUNDS * LINE_SAMPLES * start.shape[1]
    trained = train_line(matrices, start[0], LINE_ROUNDS, LINE_SAMPLES, negatives, rate, seed, backend, pulse)
    return directions(trained[None], 0), len(matrices) * samples


def train_line(
    matrices: Sequence[sparse.csr_array],
    start: Tensor,
    rounds: int,
    per_row: int,
    negatives: int,
    rate: float,
    seed: int,
    backend: Backend,
    pulse: Pulse,
) -> Tensor:
    """The rows' vectors (rows, width) after `rounds` over the matrices, each of `per_row` samples a row."""
    (rows, width), samples = start.shape, per_row * len(start)
    trainer = LineTrainer(backend, matrices, width, negatives=negatives)
    center = empty_table(rows, width, backend.device).copy_(normalize(start, dim=1)).mul_(LINE_LENGTH)
    tables = [empty_table(matrix.shape[1], width, backend.device).zero_() for matrix in matrices]
    for turn in range(rounds):
        for kind, table in enumerate(tables):
            for done in range(0, samples, PIECE):
                branch = Branch(kind, center, table, derived_seed(seed, turn, kind, done))
                trainer.train([branch], min(PIECE, samples - done), rate)
                pulse()
    return center
