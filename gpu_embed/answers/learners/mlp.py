"""Small multilayer perceptrons, one for each fold and candidate, trained on a bounded number of small batches."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import cycle, pairwise, zip_longest

import numpy as np
import torch
from torch import Tensor

from gpu_embed.answers.learners.batch import Learner, Reads, Stage, State, TrainingSet
from gpu_embed.answers.learners.descent import descend
from gpu_embed.kernels.transfer import upload

_HIDDEN = (128, 64)
_STEPS = (20, 40, 80, 120, 180, 270, 400, 600, 900, 1300)  # at which a stage ends
_MOST_WORK, _MOST_PASSES = 2**29, 150  # steps × a model's weights, and passes over the rows
_BATCH, _GATHERED = 512, 2**22  # rows of a step, and numbers of the steps that are gathered at once
_RATE, _DROPOUT = 1e-2, 0.25
_COINS = 13
_GAIN = 5.0  # rows come with about unit length, and first layers train best on longer ones


def first_layers(models: int, widths: Sequence[int], random: torch.Generator) -> list[Tensor]:
    """A matrix (models, outputs, inputs) and a bias (models, outputs, 1) for each layer. The last starts at 0."""
    layers = [
        torch.zeros(models, outputs, size, dtype=torch.float32, device=random.device)
        for inputs, outputs in pairwise(widths)
        for size in (inputs, 1)
    ]
    for matrix in layers[:-2:2]:
        matrix.normal_(0, max(1, matrix.shape[2]) ** -0.5, generator=random)
    return layers


def forward(layers: Sequence[Tensor], rows: Tensor, coins: Sequence[Tensor] = ()) -> Tensor:
    """(models, inputs, rows) -> (models, outputs, rows). `coins` are factors for each hidden layer, for dropout."""
    for matrix, bias, factors in zip_longest(layers[:-2:2], layers[1:-2:2], coins):
        rows = torch.baddbmm(bias, matrix, rows).relu_()
        rows = rows if factors is None else rows * factors
    return torch.baddbmm(layers[-1], layers[-2], rows)


def dropout(widths: Sequence[int], rows: int, share: float, random: torch.Generator) -> Iterator[list[Tensor]]:
    """Endless coins for `forward`. Drawing fresh ones would take a fifth of each step, so a few take turns."""
    drawn = (torch.empty(_COINS, width, rows, dtype=torch.float32, device=random.device) for width in widths)
    banks = [cycle(each.uniform_(generator=random).ge_(share).div_(1 - share)) for each in drawn]
    while True:
        yield [next(each) for each in banks]


def _stages(data: TrainingSet, candidates: Sequence[Reads], hidden: tuple[int, ...] = _HIDDEN) -> Iterator[Stage]:
    """Model f × candidates + k is candidate k's in fold f."""
    (used, masks), random = data.narrowed(candidates), torch.Generator(data.dense.device).manual_seed(data.seed)
    dense, masks, count = data.dense[:, :, used], masks[:, None] * _GAIN, len(candidates)
    widths, rows = [len(used), *hidden, data.targets.shape[1]], int(data.learns.sum(axis=1).min())
    size, weights = min(_BATCH, rows), sum(inputs * outputs for inputs, outputs in pairwise(widths))
    most = min(_MOST_WORK / max(1, weights), max(_STEPS[-1] / 4, _MOST_PASSES * rows / size))
    stops = [step for step in _STEPS if step <= most or step == _STEPS[0]]
    batches, coins = _batches(data, dense, masks, size), dropout(hidden, size, _DROPOUT, random)

    def batch(layers: list[Tensor]) -> tuple[Tensor, Tensor]:
        inputs, targets = next(batches)
        scores = forward(layers, inputs, next(coins))
        return scores, data.task.expected(scores.detach()) - targets

    def model(layers: list[Tensor], candidate: int) -> State:
        own = [each[candidate - count, None] for each in layers]
        own[0] = own[0] * masks[candidate]
        return {"reads": used} | {f"layer{place}": each for place, each in enumerate(own)}

    held = [(each * masks).mT for each in dense[data.held].split(data.tests.sum(axis=1)[:-1].tolist())]
    # The folds start alike, so that their errors foretell those of the last.
    start = [each.repeat(len(dense), 1, 1) for each in first_layers(count, widths, random)]
    for layers in descend(start, batch, stops, lambda _: _RATE):
        by_fold = zip(*(each.split(count) for each in layers), strict=True)
        yield Stage(torch.cat([*map(forward, by_fold, held)], dim=2), partial(model, layers))


def _batches(data: TrainingSet, dense: Tensor, masks: Tensor, size: int) -> Iterator[tuple[Tensor, Tensor]]:
    """Endless: inputs (models, d, size) and targets (models, outputs, size). Each fold passes over its own rows."""
    random, own = np.random.default_rng(data.seed), [np.flatnonzero(each) for each in data.learns]
    numbers = len(own) * len(masks) * size * (dense.shape[2] + data.targets.shape[1])
    steps, folds = int(np.clip(_GATHERED // numbers, 1, 20)), torch.arange(len(own), device=dense.device)[:, None]
    length = steps * size * -(-max(map(len, own)) // (steps * size))
    while True:
        orders = [np.concatenate([random.permutation(each) for _ in range(-(-length // len(each)))]) for each in own]
        order = upload(np.stack([each[:length].reshape(-1, size) for each in orders], axis=1), dense.device)
        for rows in order.split(steps):  # (steps, folds, size)
            inputs = (dense[folds, rows][:, :, None] * masks).flatten(1, 2).mT
            targets = data.on_device.dense(rows)[:, :, None].expand(-1, -1, len(masks), -1, -1).flatten(1, 2)
            yield from zip(inputs, targets, strict=True)


def _scores(state: State, rows: Tensor) -> Tensor:
    return forward([state[f"layer{place}"] for place in range(len(state) - 1)], rows[None, :, state["reads"]].mT)[0]


MLP = Learner("mlp", "MLP", _stages, _scores)
LINEAR_IN_BATCHES = Learner("linear-in-batches", "linear model", partial(_stages, hidden=()), _scores)
