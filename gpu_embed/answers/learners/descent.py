"""The one loop of gradient descent, for every neural model. It never waits for the host."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import pairwise

import torch
from torch import Tensor
from torch.optim.adamw import adamw

# The function, because the first use of torch's AdamW class imports its compiler, which takes seconds.
_adamw = partial(adamw, beta2=0.99, eps=1e-8, amsgrad=False, maximize=False, fused=True)


def descend(
    start: Sequence[Tensor],
    batch: Callable[[list[Tensor]], tuple[Tensor, Tensor]],
    stops: Sequence[int],
    rate: Callable[[int], float],
    decay: float = 0.1,
    momentum: float = 0.9,
) -> Iterator[list[Tensor]]:
    """AdamW from the weights `start`. After each number of steps in `stops`, it yields their running mean.

    `batch` takes the weights, and returns a further batch's scores and the loss's slope by each of them.
    """
    shapes, weights = [each.shape for each in start], torch.cat([each.ravel() for each in start])
    sizes = [math.prod(shape) for shape in shapes]

    def parts(flat: Tensor) -> list[Tensor]:
        return [part.view(shape) for part, shape in zip(flat.split(sizes), shapes, strict=True)]

    mean, count, gradient = weights.clone(), weights.new_zeros(()), torch.empty_like(weights)
    moments = [torch.zeros_like(weights)], [torch.zeros_like(weights)]
    tracked = [each.detach().requires_grad_() for each in parts(weights)]
    for each, own in zip(tracked, parts(gradient), strict=True):
        each.grad = own
    for first, last in pairwise([0, *stops]):
        with torch.enable_grad():
            for step in range(first + 1, last + 1):
                gradient.fill_(1e-15)  # not 0, or a dead unit's moments decay into denormals, on which a CPU crawls
                scores, slopes = batch(tracked)
                (scores * slopes).sum().backward()  # given the slopes, torch would import SymPy to check their shape
                _adamw([weights], [gradient], *moments, [], [count], lr=rate(step), weight_decay=decay, beta1=momentum)
                mean.lerp_(weights, min(1.0, 6 / step))
        yield parts(mean.clone())
