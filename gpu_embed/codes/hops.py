"""Products with the k-hop matrices P_k = S^k X, none of which is ever formed."""

from collections.abc import Callable, Iterator

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from gpu_embed.algebra.scaling import Features
from gpu_embed.kernels.backend import Backend
from gpu_embed.kernels.sparse import SparseMatrix


class HopOperator:
    """S is (n, n) and X is (n, f). `poll` is called before each hop, so that Ctrl-C need not wait for a whole pass."""

    def __init__(
        self, shift: sparse.csr_array, attributes: Features, backend: Backend, poll: Callable[[], None] = lambda: None
    ) -> None:
        self.backend = backend
        self.nodes, self.columns = attributes.shape
        self._poll = poll
        self._shift = SparseMatrix(shift, backend)
        self._attributes: SparseMatrix | Tensor
        if isinstance(attributes, np.ndarray):
            self._attributes = torch.from_numpy(attributes).to(backend.device)
        else:
            self._attributes = SparseMatrix(attributes, backend)

    def random_right(self, width: int, generator: torch.Generator) -> Tensor:
        """(f, width), normal. It is drawn on the host, so that every device starts alike."""
        drawn = torch.randn(self.columns, width, generator=generator, dtype=torch.float32, device="cpu")
        return drawn.to(self.backend.device)

    def powers(self, right: Tensor, hops: range) -> Iterator[Tensor]:
        """P_k @ right, (n, w), for each k."""
        return self._walk(self._shift, self._attributes @ right, hops)

    def overlaps(self, left: Tensor, hops: range) -> Tensor:
        """P_kᵀ @ left for each k, (hops, f, w), from one walk."""
        result = left.new_empty(len(hops), self.columns, left.shape[1], dtype=torch.float32)
        for index, walked in enumerate(self._walk(self._shift.T, left.float(), hops)):
            result[index] = self._attributes.T @ walked
        return result

    def _walk(self, shift: SparseMatrix, rows: Tensor, hops: range) -> Iterator[Tensor]:
        for hop in range(hops.stop):
            self._poll()
            if hop:
                rows = shift @ rows
            if hop in hops:
                yield rows

    def mix(self, rights: Tensor, weights: Tensor, hops: range) -> Tensor:
        """Σ_k weights[k] P_k @ rights[k], (n, w), by Horner's rule."""
        total = self._attributes @ (weights[-1] * rights[-1])
        for hop in reversed(range(hops[-1])):
            self._poll()
            index = hop - hops.start
            total = self._shift.multiply(
                total, add_to=self._attributes @ (weights[index] * rights[index]) if hop in hops else None
            )
        return total

    def smoothed(self, right: Tensor, last: int, rough: bool = False, tail: float = 1) -> Tensor:
        """F @ right, (n, w), where F = Σ_{k < last} P_k + tail P_last. If `rough`, only two or three digits hold."""
        return self._sum_of_powers(self._attributes @ right, last, rough, tail)

    def gram(self, right: Tensor, last: int, centre: bool, rough: bool = False, tail: float = 1) -> Tensor:
        """FᵀF @ right, (f, w), for a symmetric S. `centre` centres F's columns."""
        rows = self.smoothed(right, last, rough, tail)
        if centre:
            rows -= rows.mean(dim=0)
        return self._attributes.T @ self._sum_of_powers(rows, last, rough, tail)

    def _sum_of_powers(self, rows: Tensor, last: int, rough: bool, tail: float) -> Tensor:
        rows = rows.to(self._shift.narrowest) if rough else rows
        # Two buffers take turns: fresh ones would cost a page fault for every ten rows.
        buffers, total = [torch.empty_like(rows) for _ in range(min(last, 2))], rows
        if tail != 1:
            total = torch.mul(rows, tail, out=buffers[1]) if last > 1 else rows * tail
        for hop in range(last):
            self._poll()
            total = self._shift.multiply(total, add_to=buffers[hop % 2].copy_(rows))
        del rows, buffers
        return total.float()
