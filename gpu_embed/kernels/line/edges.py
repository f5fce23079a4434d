"""One edge type, laid out for sampling, and the terms that LINE's back ends share."""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, Self

import numpy as np
import torch
from scipy import sparse

from gpu_embed.kernels.line.alias import segment_tables
from gpu_embed.kernels.transfer import upload

NOISE_POWER = 0.75

# The CPU's partition. These shape the result, so they never depend on the number of threads.
MAX_BLOCKS = 16  # a side; also the most threads that one branch can use
SWEEP_SAMPLES_PER_CENTER = 4  # between two visits to a block
MIN_CELL_SAMPLES = 2048  # in one kernel call, on average
MAX_CENTER_SHARE = 0.25  # of its block's weight, so that no block's noise is one hub

# Samples whose gradients are computed from the same vectors: a torch batch, or what Triton has in flight.
MAX_BATCH = 32768
BATCH_PER_CENTER = 2
BATCH_PER_ATTRIBUTE = 16  # damping is the last resort: centres grow along a damped hub's direction in its place
MIN_HUB_BATCH = 256  # however few the attribute nodes
MIN_BATCHES = 32  # in one call; a damped hub moves about as far in a large batch as in a small one
DAMPING = 0.125  # about the sigmoid's slope where one edge balances five noise centres


class Shape(NamedTuple):
    """The constants of a kernel. A group is `shared` edges and the `negatives` noise centres that they all use."""

    dim: int
    negatives: int
    shared: int

    @property
    def draws(self) -> int:
        return self.shared + self.negatives

    @property
    def rows(self) -> int:
        """A group's rows, in this order: attribute nodes, their linked centres, noise centres."""
        return 2 * self.shared + self.negatives

    def groups(self, samples: int) -> int:
        return -(-samples // self.shared)


def _spread(share: np.ndarray) -> float:
    """The number of equally likely nodes that would collide as often."""
    return 1 / float(np.square(share).sum())


def _deal(share: np.ndarray, blocks: int) -> np.ndarray:
    """Each node's block: blocks of about equal weight, at random, since rows often come sorted by class."""
    order = np.random.default_rng(0).permutation(len(share))
    block = np.empty(len(share), np.uint8)
    block[order] = np.minimum((np.cumsum(share[order]) - share[order] / 2) * blocks, blocks - 1)
    return block


def _block_count(center_share: np.ndarray) -> int:
    sweep = SWEEP_SAMPLES_PER_CENTER * np.count_nonzero(center_share)
    return max(1, int(min(MAX_BLOCKS, math.sqrt(sweep / MIN_CELL_SAMPLES), MAX_CENTER_SHARE / center_share.max())))


def _grouped(keys: np.ndarray, count: int) -> tuple[np.ndarray | slice, np.ndarray]:
    """The order that brings equal keys together, and where each key's run starts."""
    if count == 1:
        return slice(None), np.array([0, len(keys)])
    return np.argsort(keys, kind="stable"), np.r_[0, np.cumsum(np.bincount(keys, minlength=count))]


@dataclass(frozen=True, eq=False)
class Grid:
    """Centres and attribute nodes in `blocks` blocks each. Cell (i, j) holds the edges between blocks i and j."""

    blocks: int
    center_block: np.ndarray  # (centres,) uint8
    attribute_block: np.ndarray  # (attributes,) uint8

    def group(self, pairs: np.ndarray) -> tuple[np.ndarray | slice, np.ndarray]:
        cells = self.center_block[pairs[:, 0]].astype(np.uint16) * self.blocks + self.attribute_block[pairs[:, 1]]
        return _grouped(cells, self.blocks**2)


@dataclass(frozen=True, eq=False)
class Edges:
    """Draws edges by weight, and noise centres by degree^0.75, within a cell of the grid. A GPU has a single cell."""

    grid: Grid
    pairs: torch.Tensor  # (edges, 2) int32: centre and attribute node, cell after cell
    pair_alias: torch.Tensor  # (edges, 2) int32, or no rows for equal weights
    cell_bounds: np.ndarray  # (blocks² + 1,)
    cell_share: np.ndarray  # (blocks²,), of the total weight
    noise: torch.Tensor  # (linked centres,) int32, block after block
    noise_alias: torch.Tensor
    noise_bounds: np.ndarray  # (blocks + 1,)
    center_hits: torch.Tensor  # (centres,) float32: expected updates of a row in one sample
    attribute_hits: torch.Tensor  # (attributes,) float32
    center_spread: float  # see `_spread`
    attribute_spread: float

    @classmethod
    def build(cls, matrix: sparse.csr_array, negatives: int, device: torch.device, *, partition: bool) -> Self:
        """`matrix` is (centres, attributes), with at least one edge."""
        weights = matrix.data.astype(np.float64)
        weights /= weights.max()
        weights /= weights.sum()
        pairs = np.empty((matrix.nnz, 2), np.int32)
        pairs[:, 0] = np.repeat(np.arange(matrix.shape[0], dtype=np.int32), np.diff(matrix.indptr))
        pairs[:, 1] = matrix.indices
        center_share, attribute_share = (np.bincount(pairs[:, side], weights, matrix.shape[side]) for side in (0, 1))
        noise_share = center_share**NOISE_POWER
        noise_share /= noise_share.sum()

        blocks = _block_count(center_share) if partition else 1
        grid = Grid(blocks, _deal(center_share, blocks), _deal(attribute_share, blocks))
        order, cell_bounds = grid.group(pairs)
        pairs, weights = pairs[order], weights[order]
        weights = np.maximum(weights, np.finfo(np.float64).tiny, out=weights)  # no cell may underflow to nothing
        noise = np.flatnonzero(noise_share).astype(np.int32)
        order, noise_bounds = _grouped(grid.center_block[noise], blocks)
        noise = noise[order]

        on_device = partial(upload, device=device)
        return cls(
            grid=grid,
            pairs=on_device(pairs),
            pair_alias=on_device(segment_tables(weights, cell_bounds)),
            cell_bounds=cell_bounds,
            cell_share=np.array([cell.sum() for cell in np.split(weights, cell_bounds[1:-1])]),
            noise=on_device(noise),
            noise_alias=on_device(segment_tables(noise_share[noise], noise_bounds)),
            noise_bounds=noise_bounds,
            center_hits=on_device((center_share + negatives * noise_share).astype(np.float32)),
            attribute_hits=on_device(((1 + negatives) * attribute_share).astype(np.float32)),
            center_spread=_spread(noise_share),
            attribute_spread=_spread(attribute_share),
        )

    def with_pairs(self, pairs: torch.Tensor) -> Self:
        """The same nodes and noise, with other pairs of equal weight, such as those of random walks."""
        bounds = np.array([0, len(pairs)])
        if self.grid.blocks > 1:
            order, bounds = self.grid.group(pairs.numpy())
            pairs = torch.from_numpy(pairs.numpy()[order])
        share = np.diff(bounds) / len(pairs)
        return replace(self, pairs=pairs, pair_alias=self.pair_alias[:0], cell_bounds=bounds, cell_share=share)

    def batch_groups(self, samples: int, shape: Shape) -> int:
        """The groups in one batch: a power of two, so that few CUDA graphs serve every type."""
        for_hubs = max(MIN_HUB_BATCH, BATCH_PER_ATTRIBUTE * self.attribute_spread)
        groups = (
            int(min(for_hubs, BATCH_PER_CENTER * self.center_spread, MAX_BATCH, samples // MIN_BATCHES)) // shape.shared
        )
        return 1 << (max(groups, 1).bit_length() - 1)


class Job(NamedTuple):
    """One branch's work, as a back end gets it."""

    edges: Edges
    center: torch.Tensor
    attribute: torch.Tensor
    seed: int  # 64 well-mixed bits
