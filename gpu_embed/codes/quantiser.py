"""Codes B for unit rows Y: first as a rotation of Y, then so that B Z is near Y under a strong ridge on Z."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from gpu_embed.algebra.ridge import solve
from gpu_embed.codes.rounds import State
from gpu_embed.kernels.backend import Backend
from gpu_embed.kernels.blocks import CPU, row_blocks
from gpu_embed.kernels.rounding import descend, project

SWEEPS = 3  # in each round; the next round goes on from there
_START_ROWS = 2048


@dataclass(frozen=True)
class Quantiser:
    """Its state is `codes` B (n, d), int8, with `cross` = YᵀB (rank, d) and `gram` = BᵀB (d, d) in float64."""

    levels: tuple[int, ...]
    ridge: float  # times the mean of BᵀB's diagonal
    backend: Backend

    def start(self, vectors: Tensor, dim: int, generator: torch.Generator) -> State:
        """The sums of imagined codes of a typical size, which stand for a random rotation.

        It is drawn over rows, not columns. So it turns with Y, and the codes do not depend on the signs and the order
        that an SVD happens to give its factors.
        """
        rows = vectors[:: 1 + len(vectors) // _START_ROWS]
        drawn = torch.randn(len(rows), dim, generator=generator, dtype=torch.float32, device=CPU).to(rows.device)
        rotation, size = polar((rows.T @ drawn).double()), (dim * self.levels[-1]) ** 0.5
        identity = torch.eye(dim, dtype=torch.float64, device=rows.device)
        return {"cross": rotation / (size * len(rotation)), "gram": identity / dim}

    def rotate(self, vectors: Tensor, state: State) -> State:
        """One round of iterative quantisation (Gong and Lazebnik, 2011): B = project(Y R / c)."""
        rotation = _scaled_rotation(state).float()
        return self._recode(vectors, state, lambda rows: project(vectors[rows] @ rotation, self.levels))

    def refine(self, vectors: Tensor, state: State) -> State:
        """One round: the ridge solution Z, then coordinate descent on each row of ||Y - B Z||²."""
        basis = decoder(state, self.ridge).float()
        coupling = basis @ basis.T

        def improve(rows: slice) -> Tensor:
            targets = vectors[rows] @ basis.T
            return descend(state["codes"][rows].float(), targets, coupling, self.levels, SWEEPS, self.backend)

        return self._recode(vectors, state, improve)

    def encode(self, vectors: Tensor, state: State, poll: Callable[[], None] = lambda: None) -> Tensor:
        """Codes for other unit rows, in the same space, as int8."""
        rotation, basis = _scaled_rotation(state).to(vectors.dtype), decoder(state, self.ridge).to(vectors.dtype)
        codes, coupling = vectors.new_empty(len(vectors), len(basis), dtype=torch.int8), basis @ basis.T
        for rows in row_blocks(*codes.shape, device=codes.device):
            poll()
            start = project(vectors[rows] @ rotation, self.levels)
            codes[rows] = descend(start, vectors[rows] @ basis.T, coupling, self.levels, 3 * SWEEPS, self.backend)
        return codes

    def _recode(self, vectors: Tensor, state: State, recode: Callable[[slice], Tensor]) -> State:
        cross, gram = torch.zeros_like(state["cross"]), torch.zeros_like(state["gram"])
        codes = vectors.new_empty(len(vectors), len(gram), dtype=torch.int8)
        for rows in row_blocks(*codes.shape, device=codes.device):
            codes[rows] = block = recode(rows)
            cross += vectors[rows].T @ block
            gram += block.T @ block
        return state | {"codes": codes, "cross": cross, "gram": gram}


def decoder(state: State, ridge: float) -> Tensor:
    """Z = (BᵀB + ridge · tr(BᵀB) / d · I)^-1 BᵀY, (d, rank)."""
    return ridge_solution(state["gram"], state["cross"].T, ridge)


def ridge_solution(gram: Tensor, right: Tensor, ridge: float) -> Tensor:
    """(gram + λ I)^-1 right, where λ is `ridge` times the mean of the diagonal."""
    return solve(gram, right, (ridge * gram.diagonal().mean()).clamp(min=1e-30))


def _scaled_rotation(state: State) -> Tensor:
    """R / c, where R is the polar factor of YᵀB and c = <Y R, B> / <B, B>."""
    rotation = polar(state["cross"])
    return rotation * state["gram"].trace() / (rotation * state["cross"]).sum().clamp(min=1e-12)


def polar(matrix: Tensor) -> Tensor:
    left, _, right = torch.linalg.svd(matrix, full_matrices=False)
    return left @ right
