"""The candidates, and how held-out labels choose each one's stage."""

from collections.abc import Callable, Collection, Mapping
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from gpu_embed.answers.blend import calibrate
from gpu_embed.answers.learners.batch import Learner, Reads, State, TrainingSet
from gpu_embed.answers.learners.linear import LINEAR, MOST_SCORES
from gpu_embed.answers.learners.mlp import LINEAR_IN_BATCHES, MLP
from gpu_embed.answers.learners.trees import TREES
from gpu_embed.answers.sources import COLUMNS, COMMON, FEATURES, HOPS, NUMBERS, VECTORS
from gpu_embed.tasks.classes import CLASSES

LEARNERS = {learner.key: learner for learner in (LINEAR, LINEAR_IN_BATCHES, MLP, TREES)}
_FOR_CURVES = 200  # labels, below which only lines are fitted
_FOR_FEWER_FOLDS = 1500
_MOST_TREE_CLASSES = 8  # each takes a tree in each round
_FIRST_ROUNDS, _FURTHER_ROUNDS, _LEAST_SCALE = 7, 3, 0.01  # of calibration; a stage starts from the last one's scale
_WORTH_A_STAGE = 0.002  # of the held-out loss


class Candidate(NamedTuple):
    learner: Learner
    blocks: tuple[str, ...]

    @property
    def name(self) -> str:
        *first, last = self.blocks or ("nothing",)
        return f"{self.learner.name} on {', '.join(first)}{' and ' if first else ''}{last}"


class Tried(NamedTuple):
    """A candidate at its best stage."""

    learner: Learner
    loss: float
    scores: Tensor  # (outputs, held), times `scale`
    scale: float  # that calibrates them
    model: Callable[[], State]  # fitted on all the labels


def fold_count(labelled: int, has_numbers: bool) -> int:
    """With more, a fold's models are more like the last one's. Trees, which numbers bring, cannot share a batch."""
    return 10 if labelled < (_FOR_CURVES if has_numbers else _FOR_FEWER_FOLDS) else 5


def candidates(data: TrainingSet, blocks: Collection[str], has_numbers: bool) -> list[Candidate]:
    labelled, outputs = data.targets.shape
    linear = LINEAR if labelled * outputs <= MOST_SCORES else LINEAR_IN_BATCHES
    offered: list[tuple[Learner, tuple[str, ...]]] = [(linear, (VECTORS,)), (linear, (VECTORS, NUMBERS, HOPS))]
    if linear is LINEAR:
        offered += [(LINEAR, (VECTORS, NUMBERS, COLUMNS) if has_numbers else (VECTORS, COLUMNS)), (LINEAR, (FEATURES,))]
    if labelled >= _FOR_CURVES:
        offered.append((MLP, (VECTORS, NUMBERS, HOPS)))
        if has_numbers:
            offered.append((MLP, (NUMBERS, HOPS)))
        classes = 2 if VECTORS in blocks else _MOST_TREE_CLASSES
        if has_numbers and (outputs == 1 or (data.task is CLASSES and outputs <= classes)):
            offered.append((TREES, (HOPS, COMMON, NUMBERS)))
    found = (Candidate(learner, tuple(name for name in reads if name in blocks)) for learner, reads in offered)
    return [each for each in dict.fromkeys(found) if each.blocks] or [Candidate(linear, ())]


def try_out(data: TrainingSet, places: Mapping[str, np.ndarray], has_numbers: bool) -> dict[str, Tried]:
    """Every candidate, by its name. `places` has each block's columns, in the dense matrix or in the sparse one."""
    offered = candidates(data, {block for block, columns in places.items() if len(columns)}, has_numbers)
    tried: dict[str, Tried] = {}
    for learner in dict.fromkeys(each.learner for each in offered):
        batch = [each for each in offered if each.learner is learner]
        scales, rounds = data.truth.new_ones(len(batch), 1, 1), _FIRST_ROUNDS
        for stage in learner.stages(data, [_reads(each, places) for each in batch]):
            losses, weights = calibrate((stage.scores * scales)[:, None], data.truth, data.task, rounds=rounds)
            scales, rounds, gained = (scales * weights[:, :1, None]).clamp_min_(_LEAST_SCALE), _FURTHER_ROUNDS, False
            found = torch.stack([losses, scales.ravel()], dim=1).tolist()
            for place, (each, (loss, scale)) in enumerate(zip(batch, found, strict=True)):
                best = tried[each.name].loss if each.name in tried else np.inf
                if loss < best:
                    model = partial(stage.model, place)
                    tried[each.name] = Tried(learner, loss, stage.scores[place] * scale, scale, model)
                gained |= loss < (1 - _WORTH_A_STAGE) * best
            if not gained:
                break
    return tried


def _reads(candidate: Candidate, places: Mapping[str, np.ndarray]) -> Reads:
    def columns(sparse: bool) -> np.ndarray:
        own = [places[block] for block in candidate.blocks if (block in (COLUMNS, FEATURES)) == sparse]
        return np.concatenate([np.empty(0, int), *own])

    return Reads(columns(False), columns(True))
