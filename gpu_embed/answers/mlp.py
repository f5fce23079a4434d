"""A small multilayer perceptron, trained on a bounded number of small batches."""

from collections.abc import Iterator
from functools import partial
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor
from torch.optim.adamw import adamw

from gpu_embed.answers.learners import Batch, Learner, State, TrainingSet, dense_on

_HIDDEN = (128, 64)
_STEPS = (40, 80, 160, 320, 640, 1280, 2560)  # at which a stage ends
_MOST_WORK, _MOST_PASSES = 2**30, 150  # steps × weights, and passes over the rows
_BATCH = 256
_adamw = partial(adamw, beta1=0.9, beta2=0.99, lr=6e-3, weight_decay=0.1, eps=1e-8, amsgrad=False, maximize=False)
_DROPOUT = 0.25
_GAIN = 5.0  # rows come with about unit length, and first layers train best on longer ones


def descend(data: TrainingSet, hidden: tuple[int, ...] = _HIDDEN) -> Iterator[State]:
    """A stage holds a running mean of the weights."""
    rows, device = data.batch.dense, data.batch.dense.device
    widths = torch.tensor([rows.shape[1], *hidden, data.targets.shape[1]], device="cpu")
    random = torch.Generator(device).manual_seed(data.seed)
    weights = rows.new_zeros(int(((widths[:-1] + 1) * widths[1:]).sum()))
    for matrix, _ in _layers(weights, widths)[:-1]:
        matrix.normal_(0, len(matrix) ** -0.5, generator=random)
    # Drawing a fresh mask would take a fifth of each step, so masks are windows on one long draw.
    coins = rows.new_empty(2 * _BATCH * sum(hidden)).uniform_(generator=random).ge_(_DROPOUT).div_(1 - _DROPOUT)
    windows = np.random.default_rng(data.seed).integers(len(coins) // 2 + 1, size=_STEPS[-1]).tolist()
    mean, first, second = weights.clone(), torch.zeros_like(weights), torch.zeros_like(weights)
    count = weights.new_zeros(())
    for step, (inputs, targets) in enumerate(_batches(data), 1):
        with torch.enable_grad():
            scores = _forward(weights.requires_grad_(), widths, inputs, coins[windows[step - 1] :])
            slopes = (data.task.expected(scores.detach()) - targets) / len(targets)
            (gradient,) = torch.autograd.grad(scores, weights, slopes)
        gradient += 1e-15  # or a dead unit's moments decay into denormal numbers, on which a CPU crawls
        # The function, because the first use of torch's AdamW class imports its compiler, which takes seconds.
        _adamw([weights := weights.detach()], [gradient], [first], [second], [], [count], fused=True)
        mean.lerp_(weights, min(1.0, 6 / step))
        if step in _STEPS:
            yield {"layers": mean.clone(), "widths": widths}
            if 2 * step > min(_STEPS[-1], _MOST_WORK / len(weights), _MOST_PASSES * len(rows) / len(inputs)):
                return


def _batches(data: TrainingSet) -> Iterator[tuple[Tensor, Tensor]]:
    """Endless. Targets are made dense for many batches at a time, but never for all rows of many classes."""
    rows, random = data.batch.dense, np.random.default_rng(data.seed)
    size = min(_BATCH, len(rows))
    most = size * max(1, 2**12 // data.targets.shape[1])
    while True:
        order = random.permutation(len(rows))[: len(rows) // size * size]
        for piece in np.split(order, range(most, len(order), most)):
            inputs, targets = rows[torch.from_numpy(piece)], dense_on(data.targets[piece], rows.device)
            yield from zip(inputs.split(size), targets.split(size), strict=True)


def _layers(weights: Tensor, widths: Tensor) -> list[tuple[Tensor, Tensor]]:
    """Each layer's matrix and bias, as views of the one flat tensor."""
    shapes = list(pairwise(widths.tolist()))
    parts = weights.split([size for inputs, outputs in shapes for size in (inputs * outputs, outputs)])
    return [(matrix.view(shape), bias) for shape, matrix, bias in zip(shapes, parts[::2], parts[1::2], strict=True)]


def _forward(weights: Tensor, widths: Tensor, rows: Tensor, coins: Tensor | None = None) -> Tensor:
    """`coins` are factors for the hidden units, for dropout."""
    *hidden, last = _layers(weights, widths)
    rows = rows * _GAIN
    for matrix, bias in hidden:
        rows = torch.addmm(bias, rows, matrix).relu()
        if coins is not None:
            rows, coins = rows * coins[: rows.numel()].view_as(rows), coins[rows.numel() :]
    return torch.addmm(last[1], rows, last[0])


def _scores(state: State, batch: Batch) -> Tensor:
    return _forward(state["layers"], state["widths"], batch.dense)


MLP = Learner("MLP", descend, _scores)
