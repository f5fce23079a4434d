"""Scores of a state. An action's reward is its gain in score."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Protocol

import numpy as np
import torch
from scipy import sparse
from torch import Tensor
from torch.nn.functional import pad

from gpu_embed.algebra.dense import per_branch, unit_rows
from gpu_embed.data.networks import EdgeType, StarNetwork
from gpu_embed.errors import InputError

RIDGE = 0.5  # what a linear SVM with C = 1 has
SHARPNESS = 10.0  # of the softmax that turns scores into a smooth accuracy
MOST_LABELS = 20_000  # more would cost time and hardly lower the noise
MOST_CLASSES = 256  # the commonest; more would cost memory, and rare classes tell little
HELD_EDGES, PARTNERS = 6000, 4

UserReward = Callable[[Tensor], float | Tensor]


class Reward(Protocol):
    name: str
    rows: Tensor  # the centres that it looks at

    def __call__(self, vectors: Tensor) -> Tensor:
        """(branches, rows, d) -> (branches,), higher being better."""


def ridge_inputs(vectors: Tensor) -> Tensor:
    """(..., d) -> (..., d + 1): unit length, and a column for the bias."""
    return pad(unit_rows(vectors), (0, 1), value=1.0)


def ridge_roots(inputs: Tensor, ridges: Sequence[float]) -> Tensor:
    """(branches, rows, d) -> R (branches, ridges, d, d) with R Rᵀ = (XᵀX + λI)^-1, which itself would need float64."""
    identity = torch.eye(inputs.shape[2], dtype=inputs.dtype, device=inputs.device)
    grams = torch.addcmul(torch.bmm(inputs.mT, inputs)[:, None], identity, per_branch(ridges, inputs.device))
    lower = torch.linalg.cholesky_ex(grams).L  # the plain form waits for the host
    return torch.linalg.solve_triangular(lower.mT, identity, upper=True)


def ridge_fit(inputs: Tensor, targets: Tensor) -> Tensor:
    """(branches, rows, d) and (rows, classes) -> the weights (branches, d, classes)."""
    root = ridge_roots(inputs, [RIDGE])[:, 0]
    return root @ (root.mT @ (inputs.mT @ targets))


def held_out_scores(inputs: Tensor, targets: Tensor, ridges: Sequence[float]) -> Tensor:
    """(branches, ridges, rows, classes) from ridge models of `targets` on the first rows of `inputs`.

    Each of those rows is scored by the model of all the others, in closed form.
    """
    fitted = len(targets)
    roots = ridge_roots(inputs[:, :fitted], ridges)
    white = inputs[:, None, :fitted] @ roots
    scores = inputs[:, None] @ (roots @ (white.mT @ targets))
    leverage = torch.linalg.vector_norm(white, dim=3, keepdim=True).square_()
    scores[:, :, :fitted].addcmul_(leverage, targets, value=-1).div_(1 - leverage)
    return scores


def leave_one_out(vectors: Tensor, targets: Tensor) -> Tensor:
    """(branches, rows, classes)."""
    return held_out_scores(ridge_inputs(vectors), targets, [RIDGE])[:, 0]


class LabelReward:
    """Leave-one-out accuracy on the `scored` ones among the labelled rows. The smooth form is far less noisy."""

    def __init__(
        self, rows: np.ndarray, labels: sparse.csr_array, scored: np.ndarray, smooth: bool, device: torch.device
    ) -> None:
        used = np.sort(np.random.default_rng(0).permutation(len(rows))[:MOST_LABELS])
        self.smooth, self.multi = smooth, labels.nnz > len(rows)
        self.name = f"leave-one-out {'F1' if self.multi else 'accuracy'}{', smoothed' if smooth else ''}"
        self.rows = torch.as_tensor(rows[used], device=device)
        self.targets = torch.as_tensor(labels[used].toarray(), dtype=torch.float32, device=device)
        self.scored = torch.as_tensor(np.flatnonzero(scored[used]), device=device)

    def __call__(self, vectors: Tensor) -> Tensor:
        scores, truth = leave_one_out(vectors, self.targets)[:, self.scored], self.targets[self.scored]
        if self.multi:
            chosen = (SHARPNESS * (scores - 0.5)).sigmoid() if self.smooth else (scores > 0.5).float()
            return 2 * (chosen * truth).sum((1, 2)) / (chosen.sum((1, 2)) + truth.sum())
        if self.smooth:
            return ((SHARPNESS * scores).softmax(-1) * truth).sum(-1).mean(-1)
        return truth[torch.arange(len(truth), device=truth.device), scores.argmax(-1)].mean(-1)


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
