"""node2vec's weighted second-order walks (Grover and Leskovec, 2016) on a bipartite graph, on any device.

A bipartite graph has no triangles, so a step either returns, weighted by 1/p, or leads away, weighted by 1/q. Both are
drawn exactly, from running sums of the weights, with no rejection and no wait for the host.
"""

import numpy as np
import torch
from scipy import sparse

_UNIT_BITS = 40  # so far below a coin's 62 that its remainder is even


class Walker:
    """`matrix` is (centres, attribute nodes). Walks number the centres first, then the attribute nodes."""

    def __init__(self, matrix: sparse.csr_array, device: torch.device, *, p: float = 1.0, q: float = 1.0) -> None:
        centers, count = matrix.shape[0], matrix.nnz
        # Every edge is two arcs: the centres' arcs in the matrix's order, then the attribute nodes'.
        flipped = sparse.csr_array((np.arange(count), matrix.indices, matrix.indptr), matrix.shape).tocsc()
        reverse = np.empty(2 * count, np.int64)
        reverse[flipped.data], reverse[count:] = np.arange(count, 2 * count), flipped.data
        bounds = np.r_[matrix.indptr, flipped.indptr[1:].astype(np.int64) + count]
        weights = np.r_[matrix.data, matrix.data[flipped.data]].astype(np.float64)
        degrees = np.diff(bounds)
        linked = np.flatnonzero(degrees)
        self.strengths = np.zeros(len(degrees))  # each node's total weight
        self.strengths[linked] = np.add.reduceat(weights, bounds[linked])
        # Each node's arcs add up to one unit, so that a light node keeps its precision beside a heavy one.
        # Whole numbers, because float32 is too coarse and float64 is slow on most cards.
        unit = 2.0 ** min(_UNIT_BITS, 62 - len(degrees).bit_length())
        running = np.r_[0, unit * np.cumsum(weights / np.repeat(self.strengths, degrees))].round().astype(np.int64)
        heads = np.r_[matrix.indices + centers, flipped.indices].astype(np.int32)
        starts = linked[linked < centers].astype(np.int32)
        self._bounds, self._running, self._heads, self._reverse, self._starts = (
            torch.from_numpy(array).to(device) for array in (bounds, running, heads, reverse, starts)
        )
        self._return_bias = q / p

    def walk(self, count: int, length: int, generator: torch.Generator | None) -> torch.Tensor:
        """(count, length) int32 nodes. Each walk starts at a random centre that has edges."""
        device = self._heads.device
        nodes = [self._starts[torch.randint(len(self._starts), (count,), generator=generator, device=device)]]
        back = None
        for _ in range(length - 1):
            coins = torch.randint(2**62, (2, count), generator=generator, device=device)
            arcs = self._step(nodes[-1], back, coins)
            nodes.append(self._heads[arcs])
            back = self._reverse[arcs]
        return torch.stack(nodes, 1)

    def _step(self, nodes: torch.Tensor, back: torch.Tensor | None, coins: torch.Tensor) -> torch.Tensor:
        """An arc out of each node, whose arc `back` leads to where the walk came from."""
        first, end = self._bounds[nodes], self._bounds[nodes + 1]
        low, high = self._running[first], self._running[end]

        def arc_at(points: torch.Tensor) -> torch.Tensor:
            return (torch.searchsorted(self._running, points, right=True) - 1).clamp(first, end - 1)

        if back is None:
            return arc_at(low + coins[0] % (high - low))
        gap_start = self._running[back]
        gap = self._running[back + 1] - gap_start
        away = high - low - gap
        points = low + coins[0] % away.clamp(min=1)  # on the node's arcs with `back` cut out
        onward = arc_at(torch.where(points < gap_start, points, points + gap))
        total = away + gap.float() * self._return_bias
        return torch.where((coins[1] >> 39).float() * 2.0**-23 * total < away, onward, back)


def window_pairs(walks: torch.Tensor, window: int, count: int, generator: torch.Generator | None) -> torch.Tensor:
    """(walks × count, 2) nodes at most `window` steps apart. As in word2vec, near ones are drawn more often."""
    length = walks.shape[1]
    places = torch.arange(length, device=walks.device)
    distances = (places[:, None] - places).abs()
    weights = torch.where(distances > 0, window + 1.0 - distances, 0).clamp(min=0)
    drawn = torch.multinomial(weights.flatten(), count, replacement=True, generator=generator)
    return walks[:, torch.stack([drawn // length, drawn % length], 1)].view(-1, 2)
