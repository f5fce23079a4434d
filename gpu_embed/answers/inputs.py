"""The blocks of columns that a candidate may read, each on a scale that suits every learner."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from gpu_embed.algebra.meta_paths import PathOperator
from gpu_embed.answers.label_hops import LabelHops
from gpu_embed.answers.learners import Batch, State, dense_on
from gpu_embed.answers.nodes import Nodes
from gpu_embed.answers.raw import Raw
from gpu_embed.data.graphs import Graph
from gpu_embed.kernels.backend import Backend

# The blocks, by the names that a summary shows.
VECTORS, NUMBERS, HOPS, COMMON, COLUMNS = "vectors", "numbers", "label hops", "common columns", "raw columns"
_COMMON = 48  # sparse columns that also come as dense ones
_MOST_WEIGHTS = 2**21  # sparse columns × outputs


@dataclass(frozen=True, eq=False)
class Blocks:
    dense: dict[str, Tensor]  # each (nodes, its width)
    columns: sparse.csr_array | None
    backend: Backend

    @property
    def names(self) -> set[str]:
        wide = {name for name, block in self.dense.items() if block.shape[1]}
        return wide if self.columns is None else {*wide, COLUMNS}

    def take(self, rows: np.ndarray) -> Self:
        dense = {name: block[torch.from_numpy(rows)] for name, block in self.dense.items()}
        return type(self)(dense, None if self.columns is None else self.columns[rows], self.backend)

    def with_hops(self, hops: Tensor) -> Self:
        return type(self)(self.dense | {HOPS: hops}, self.columns, self.backend)

    def scales(self) -> State:
        """For each block (2, width): the centre, and the factors that give its rows about unit length."""
        scales = {}
        for name in sorted(self.names - {COLUMNS}):
            variance, centre = torch.var_mean(self.dense[name], dim=0, correction=0)
            # The vectors' own spectrum says which of their directions matter. Other columns have unrelated units.
            spread = variance + 0.01 * variance.mean() if name != VECTORS else torch.ones_like(variance)
            factors = spread.clamp_min(1e-8).rsqrt() * (variance > 1e-12)
            scales[name] = torch.stack([centre, factors / (variance @ factors.square()).sqrt().clamp_min(1e-6)])
        return scales

    def batch(self, names: tuple[str, ...], scales: State) -> Batch:
        parts = [(self.dense[name] - scales[name][0]) * scales[name][1] for name in names if name != COLUMNS]
        dense = torch.cat([self.dense[VECTORS][:, :0], *parts], dim=1)
        return Batch(dense, self.columns if COLUMNS in names else None, self.backend)


class Inputs:
    """Makes any nodes' blocks from the run's graph, if it has one, and from the labels `targets` of its `rows`.

    For nodes that have joined the graph, paths run through `grown`. The columns and their scales stay the run's.
    """

    def __init__(
        self,
        graph: Graph | None,
        rows: np.ndarray,
        targets: sparse.csr_array,
        backend: Backend,
        grown: Graph | None = None,
    ) -> None:
        self.backend, self._outputs = backend, targets.shape[1]
        self.raw: Raw | None = None
        self.hops: LabelHops | None = None
        if graph is not None:
            operator = PathOperator(grown or graph, backend)
            self.raw, hops = Raw(graph, operator), LabelHops(graph, operator, rows, targets)
            self.hops = hops if hops.paths else None

    def choose_columns(self, labelled: Nodes) -> np.ndarray:
        """The sparse columns that some of the nodes have, the most common first."""
        counts = np.bincount(self.raw.columns(labelled).indices if self.raw else np.zeros(0, int))
        return np.argsort(-counts, kind="stable")[: min(np.count_nonzero(counts), _MOST_WEIGHTS // self._outputs)]

    def blocks(self, nodes: Nodes, kept: np.ndarray, wanted: set[str] | None = None) -> Blocks:
        """All but the label hops, or those of them that are wanted. `kept` is from `choose_columns`."""
        wanted, device = wanted or {NUMBERS, COLUMNS}, self.backend.device
        vectors = torch.from_numpy(nodes.vectors.vectors).to(device, torch.float64)
        dense, columns = {VECTORS: torch.nn.functional.normalize(vectors, eps=1e-300).float()}, None
        if self.raw and NUMBERS in wanted:
            dense[NUMBERS] = self.raw.numbers(nodes)
        if self.raw and len(kept) and wanted & {COMMON, COLUMNS}:
            columns = self.raw.columns(nodes)[:, kept]
            dense[COMMON] = dense_on(columns[:, :_COMMON], device).sign()
        return Blocks(dense, columns, self.backend)
