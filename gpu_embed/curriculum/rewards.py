"""Scores of a state. An action's reward is its gain in score."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Protocol

import numpy as np
import torch
from torch import Tensor

from gpu_embed.algebra.dense import unit_rows
from gpu_embed.data.networks import EdgeType, StarNetwork
from gpu_embed.errors import InputError
from gpu_embed.tasks.classes import SHARPNESS

HELD_EDGES, PARTNERS = 6000, 4

UserReward = Callable[[Tensor], float | Tensor]


class Reward(Protocol):
    name: str
    rows: Tensor  # the centres that it looks at

    def __call__(self, vectors: Tensor) -> Tensor:
        """(branches, rows, d) -> (branches,), higher being better."""


class EdgeReward:
    """Smooth AUC on held-out edges: is the centre nearer to the attribute's other centres than a stranger is?"""

    name = "held-out edges' AUC, smoothed"

    def __init__(self, cases: np.ndarray, device: torch.device) -> None:
        """`cases` is (edges, 2 + PARTNERS): the centre, a stranger, and other centres of the attribute."""
        rows, positions = np.unique(cases, return_inverse=True)
        self.rows = torch.as_tensor(rows, device=device)
        self.cases = torch.as_tensor(positions.reshape(cases.shape), device=device)

    def __call__(self, vectors: Tensor) -> Tensor:
        units = unit_rows(vectors)
        units = unit_rows(units - units.mean(1, keepdim=True))
        center, stranger, *partners = self.cases.unbind(1)
        attribute = unit_rows(sum((units[:, each] for each in partners[1:]), units[:, partners[0]]))
        margins = torch.linalg.vecdot(units[:, center] - units[:, stranger], attribute)
        return (SHARPNESS * margins).sigmoid().mean(-1)


def hold_out_edges(network: StarNetwork, seed: int, device: torch.device) -> tuple[StarNetwork, EdgeReward | None]:
    """The network less up to a twentieth of each type's edges, and the reward for predicting those."""
    rng = np.random.default_rng(seed)
    types, cases = {}, []
    for name, edges in network.types.items():
        matrix = edges.matrix
        drawn = rng.choice(matrix.nnz, min(matrix.nnz // 20, HELD_EDGES // len(network.types)), replace=False)
        columns, hidden = matrix.indices[drawn], np.bincount(matrix.indices[drawn], minlength=matrix.shape[1])
        drawn = drawn[(np.bincount(matrix.indices, minlength=matrix.shape[1]) - hidden)[columns] >= 2]
        kept = matrix.copy()
        kept.data[drawn] = 0
        kept.eliminate_zeros()
        types[name] = EdgeType(edges.ids, kept)
        attributes, which = np.unique(matrix.indices[drawn], return_inverse=True)
        members = kept[:, attributes].tocsc()
        picks = rng.integers(members.indptr[which, None], members.indptr[which + 1, None], (len(drawn), PARTNERS))
        centers = np.searchsorted(matrix.indptr, drawn, side="right") - 1
        cases.append(np.column_stack([centers, rng.permutation(centers), members.indices[picks]]))
    if not sum(map(len, cases)):
        return network, None
    return replace(network, types=types), EdgeReward(np.concatenate(cases), device)


class CustomReward:
    """The user's function of one state's (centres, d) vectors."""

    def __init__(self, function: UserReward, centers: int, device: torch.device) -> None:
        self.function, self.name = function, function_name(function)
        self.rows = torch.arange(centers, device=device)

    def __call__(self, vectors: Tensor) -> Tensor:
        scores = [float(self.function(branch)) for branch in vectors]
        if not all(map(math.isfinite, scores)):
            raise InputError(f"The reward {self.name} must return a finite number, not {scores}.")
        return torch.tensor(scores, dtype=torch.float64, device="cpu")


def function_name(function: UserReward) -> str:
    return getattr(function, "__qualname__", type(function).__qualname__)
