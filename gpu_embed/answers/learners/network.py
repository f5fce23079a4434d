"""A small graph network: residual layers along meta-paths, on the nodes' features and partly hidden labels.

It reasons over neighbours, which no other learner can, but it loses on most graphs and is slow to train. So it gets a
short trial, and trains on only if it leads by then.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import torch
from scipy import sparse
from torch import Tensor
from torch.nn.functional import layer_norm, pad

from gpu_embed.answers.blend import calibrate
from gpu_embed.answers.learners.batch import State, Targets
from gpu_embed.answers.learners.descent import descend
from gpu_embed.answers.learners.surroundings import Piece, Surroundings
from gpu_embed.kernels.sparse import SparseMatrix
from gpu_embed.kernels.transfer import upload
from gpu_embed.tasks.splits import Fold
from gpu_embed.tasks.task import Task

FEWEST_LABELS, MOST_OUTPUTS = 400, 64
_LAYERS, _WIDTH = 8, 16
_STEPS = (50, 150, 300, 500, 750, 1050, 1400, 1800, 2300, 2900, 3600)  # the first three are the trial
_STEPS_A_CUT = 4
_RATE = 0.03
_HIDDEN = 0.15, 0.55  # the least and the largest share of the labels that a step hides, and learns
_FEATURE_GAIN, _LABEL_GAIN = 0.7, 7.0
_HALFWAY, _NEARLY, _WORTH_A_STAGE = 0.5, 1.02, 0.02
_descend = partial(descend, decay=0.05, momentum=0.8)


class Trained(NamedTuple):
    state: State
    scores: Tensor  # (outputs, held), from before it saw those labels


class _Stage(NamedTuple):
    loss: float
    steps: int
    layers: list[Tensor]
    scores: Tensor


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, matrix: SparseMatrix, values: Tensor) -> Tensor:
        context.transposed = matrix.T if values.requires_grad else None
        return matrix @ values

    @staticmethod
    def backward(context: Any, slopes: Tensor) -> tuple[None, Tensor]:
        return None, context.transposed @ slopes


def _forward(layers: Sequence[Tensor], inputs: Tensor, means: SparseMatrix) -> Tensor:
    """(nodes, d) -> (outputs, nodes). Each layer reads a node's normalised state beside its neighbours' means."""
    states = inputs @ layers[0]
    for matrix, bias in zip(layers[3::2], layers[4::2], strict=True):
        own = layer_norm(states, (_WIDTH,))
        near = _Product.apply(means, own).view(len(own), -1)
        states = states + torch.addmm(bias, torch.cat([own, near], dim=1), matrix).relu_()
    return torch.addmm(layers[2], layers[1], layer_norm(states, (_WIDTH,)).T)


def _labels(around: Surroundings, rows: np.ndarray, targets: sparse.csr_array) -> Tensor:
    """(nodes, outputs + 1): the labels of the target `rows`, and a 1 that marks them."""
    known = pad(Targets.of(targets[rows >= 0], around.backend.device).dense().T, (0, 1), value=1)
    return known.new_zeros(around.size, known.shape[1]).index_copy_(0, upload(rows[rows >= 0], known.device), known)


def _inputs(features: Tensor, labels: Tensor) -> Tensor:
    return torch.cat([features * _FEATURE_GAIN, labels[:, :-1] * _LABEL_GAIN, labels[:, -1:]], dim=1)


def scores(state: State, around: Surroundings, rows: np.ndarray, targets: sparse.csr_array) -> Tensor:
    """(outputs, nodes), with the labels `targets` of the `rows` shown."""
    layers = [state[f"layer{place}"] for place in range(len(state))]
    return _forward(layers, _inputs(around.features, _labels(around, rows, targets)), around.means)


def train(
    around: Surroundings, rows: np.ndarray, targets: sparse.csr_array, fold: Fold, rival: Tensor, task: Task, seed: int
) -> Trained | None:
    """None if it does not beat the `rival` scores (candidates, outputs, held) on the labels that `fold` tests."""
    device, (learns, tests) = around.backend.device, fold
    random, draws = torch.Generator(device).manual_seed(seed), np.random.default_rng(seed)
    labels, held = _labels(around, rows[learns], targets[learns]), upload(rows[tests], device)
    pieces, truth = _drawn(around.pieces(rows[learns], draws), draws), Targets.of(targets[tests], device).dense()
    blind, *rivals = calibrate(pad(rival, (0, 0, 0, 0, 1, 0))[:, None], truth, task)[0].tolist()
    blind = min(blind, float(task.loss(task.scores_for(truth.mean(1, keepdim=True)), truth).sum()))

    def batch(layers: list[Tensor]) -> tuple[Tensor, Tensor]:
        piece = next(pieces)
        own = labels[piece.nodes]
        hidden = own.new_empty(len(own), 1).uniform_(generator=random) < draws.uniform(*_HIDDEN)
        found = _forward(layers, _inputs(piece.features, own * ~hidden), piece.means)
        weights = (own[:, -1:] * hidden * piece.weights).T
        return found, (task.expected(found.detach()) - own[:, :-1].T).mul_(weights / (weights.sum() + 1e-6))

    def drawn(inputs: int) -> Tensor:
        return labels.new_empty(inputs, _WIDTH).normal_(0, inputs**-0.5, generator=random)

    start = [drawn(around.features.shape[1] + labels.shape[1])]
    start += [labels.new_zeros(len(truth), _WIDTH), labels.new_zeros(len(truth), 1)]
    for _ in range(_LAYERS):
        start += [drawn((1 + around.channels) * _WIDTH), labels.new_zeros(_WIDTH)]
    # The most loss with which it goes on: half of the best rival's gain at the first look, and then a lead.
    bars, stages = (blind - _HALFWAY * (blind - min(rivals)), _NEARLY * min(rivals), min(rivals)), []
    for steps, layers in zip(_STEPS, _descend(start, batch, _STEPS, _rate), strict=True):
        found = _forward(layers, _inputs(around.features, labels), around.means)[:, held]
        stages.append(_Stage(float(calibrate(found[None, None], truth, task)[0]), steps, layers, found))
        losses = [each.loss for each in stages]
        if len(stages) <= len(bars):
            if not losses[-1] <= max(bars[len(stages) - 1 :]):
                return None
        elif not min(losses[-2:]) < (1 - _WORTH_A_STAGE) * min(losses[:-2]):
            break
    best, labels = min(stages, key=lambda each: each.loss), _labels(around, rows, targets)  # it ends on all labels
    (layers,) = _descend(best.layers, batch, [best.steps // 3], lambda step: _rate(best.steps) * min(1, step / 20))
    return Trained({f"layer{place}": each for place, each in enumerate(layers)}, best.scores)


def _drawn(pieces: Iterator[Piece], random: np.random.Generator) -> Iterator[Piece]:
    """Endless. A further one is cut only every few steps, so that a trial which fails has cost little."""
    cut: list[Piece] = []
    while True:
        cut += islice(pieces, 1)
        yield from (cut[each] for each in random.integers(len(cut), size=_STEPS_A_CUT))


def _rate(step: int) -> float:
    return _RATE * min(1, step / 5, (_STEPS[1] / step) ** 0.5)
