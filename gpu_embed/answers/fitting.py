"""How a predictor is fitted. Held-out labels choose and calibrate, and meanwhile reach no model and no label hop."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from gpu_embed.answers import choice, explain
from gpu_embed.answers.blend import EVENNESS, Blend, Interval
from gpu_embed.answers.examples import Examples
from gpu_embed.answers.inputs import Inputs, Rows
from gpu_embed.answers.learners import network
from gpu_embed.answers.learners.batch import TrainingSet
from gpu_embed.answers.learners.mlp import MLP
from gpu_embed.answers.nodes import Nodes
from gpu_embed.answers.predictor import Predictor
from gpu_embed.answers.sources import HOPS, NETWORK, VECTORS, Source, Sources
from gpu_embed.data.relations import path_name
from gpu_embed.kernels.transfer import upload
from gpu_embed.tasks.numbers import NUMBERS
from gpu_embed.tasks.splits import Fold
from gpu_embed.tasks.task import Task

_MOST_ROWS = 50_000  # labelled nodes to fit on; the label hops and the network still have all
_DRIFT = 0.01  # further evenness for each dated label: a lead in one period says little about the next
_CURVED = 0.95  # an MLP's loss, as a share of the best other's, at which a network gets its trial without numbers
_PILES = 20  # of held-out labels, each left out once for the margin
_GIVEN_AWAY, _SUSPECT, _FEWEST_TO_TELL = 0.02, 0.15, 30  # of a guess's error, of the ranking, and held-out labels


def fit(inputs: Inputs, seed: int, without: frozenset[str] = frozenset()) -> Predictor:
    """A predictor that is `without` some cells or tables reads no vectors either, since those hold them too."""
    examples, task, device = inputs.examples, inputs.examples.task, inputs.backend.device
    has_numbers = bool(inputs.raw and inputs.raw.has_numbers)
    folds = examples.folds(choice.fold_count(len(examples.nodes), has_numbers), seed)
    used = _rows_in_use(examples, folds, seed)
    nodes = examples.nodes.take(used)
    sources = inputs.sources(kept := inputs.choose_columns(nodes))
    data, scale = _training_set(inputs, nodes, sources, kept, folds, used, seed)
    varied = (scale[1] > 0).cpu().numpy()

    def try_out(allowed: Callable[[Source], bool]) -> dict[str, choice.Tried]:
        return choice.try_out(data, sources.places(allowed, varied), has_numbers)

    tried = try_out(lambda source: not (without and (source.block == VECTORS or source.needs & without)))
    scores, truth, held = {name: each.scores for name, each in tried.items()}, data.truth, data.tests.nonzero()
    trained = None
    if inputs.followed and not without and (has_numbers or _is_curved(tried)):
        few = folds[: 1 + len(folds) // 6]  # together, they are the network's one fold
        fold = np.all([each for each, _ in few], axis=0), np.any([each for _, each in few], axis=0)
        order = np.argsort(held[1][: fold[1].sum()])
        first = upload(order, device)
        rivals = torch.stack([*scores.values()])[:, :, first]
        trained = network.train(inputs.around(), examples.nodes.rows, examples.targets, fold, rivals, task, seed)
        if trained:
            scores = dict(zip(scores, rivals, strict=True)) | {NETWORK: trained.scores}
            truth, held = truth[:, first], (held[0][order], held[1][order])
    blend = Blend.fit(scores, truth, task, EVENNESS + _DRIFT * truth.shape[1] * examples.is_dated)
    models = {name: (tried[name].learner, tried[name].model()) for name in blend.weights if name != NETWORK}
    sparse_weights = truth.new_zeros(len(kept), len(truth))
    weights = {name: each * (tried[name].scale if name in tried else 1) for name, each in blend.weights.items()}
    for name, (_, state) in models.items():
        sparse_weights += weights[name] * state.pop("sparse", 0)

    some = np.random.default_rng(seed).permutation(len(held[0]))[: explain.SAMPLE]
    sample = [data.dense[upload(held[0][some], device), upload(held[1][some], device)]]
    sample += [scores[NETWORK][:, upload(some, device)].T] if NETWORK in blend.weights else []
    wanted, *expected = torch.stack([truth, *map(task.expected, [blend(scores), *scores.values()])]).cpu().numpy()
    rated = task.rate(wanted, expected[0])
    carried = inputs.hops.paths if inputs.hops and any(HOPS in name for name in models) else []
    summary: dict[str, Any] = {
        "labels": len(examples.nodes),
        "held_out": truth.shape[1],
        "on_validation": examples.on_validation,
        "metric": next(iter(rated)),
        "score": round(_main(task, wanted, expected[0]), 4),
        "margin": round(_margin(task, wanted, expected[0], seed), 4),
        "scores": {name: round(each, 4) for name, each in rated.items()},
        "chosen": {name: round(share, 3) for name, share in sorted(blend.shares.items(), key=lambda each: -each[1])},
        "tried": {name: round(_main(task, wanted, each), 4) for name, each in zip(scores, expected[1:], strict=True)},
        "label_hops": [path_name(path) for path in carried],
        "without": sorted(without),
    }
    if examples.is_dated:
        times, periods = examples.split.moments(examples.labels.ids)[used[held[1]]], np.unique(held[0])
        summary["periods"] = [
            {"from": times[own].min(), "to": times[own].max(), "labels": int(own.sum())}
            | {"score": round(_main(task, wanted[:, own], expected[0][:, own]), 4)}
            for own in held[0] == periods[:, None]
        ]
    predictor = Predictor(
        inputs=inputs,
        kept=kept,
        scale=scale,
        models=models,
        network=trained.state if trained and NETWORK in blend.weights else {},
        sparse_weights=sparse_weights,
        blend=replace(blend, weights=weights),
        interval=Interval.fit(expected[0][0], wanted[0]) if task is NUMBERS else None,
        sample=Rows(torch.cat(sample, dim=1), data.columns[held[1][some]]),
        summary=summary,
    )
    summary["because"] = ranking = predictor.explainer.ranking()

    def gives_away(name: str) -> bool:
        alone = {each: found.scores for each, found in try_out(lambda source: source.name == name).items()}
        found = task.expected(Blend.fit(alone, data.truth, task)(alone))
        return _is_perfect(task, *torch.stack([data.truth, found]).cpu().numpy())

    suspects = [name for name, share in ranking.items() if share >= _SUSPECT and name != VECTORS][:2]
    perfect = not predictor.network and _is_perfect(task, wanted, expected[0])
    summary["gives_away"] = [*filter(gives_away, suspects)] if perfect else []
    return predictor


def _rows_in_use(examples: Examples, folds: list[Fold], seed: int) -> np.ndarray:
    """The held-out ones, and a sample of the others: the latest, where they have times. In their own order."""
    count = len(examples.nodes)
    rank = (
        -examples.split.moments(examples.labels.ids) if examples.is_dated else np.random.default_rng(seed).random(count)
    )
    return np.sort(np.lexsort((rank, ~np.any([tests for _, tests in folds], axis=0)))[:_MOST_ROWS])


def _training_set(
    inputs: Inputs, nodes: Nodes, sources: Sources, kept: np.ndarray, folds: list[Fold], used: np.ndarray, seed: int
) -> tuple[TrainingSet, Tensor]:
    """With the scale of its dense columns."""
    examples = inputs.examples
    every = np.ones(len(examples.nodes), bool)
    learns, tests = (np.array(each) for each in zip(*folds, (every, ~every), strict=True))
    hops = inputs.hops.without_echo(nodes, used, learns, examples.originals) if inputs.hops else None
    dense, columns = inputs.rows(nodes, kept, inputs.walked(), hops)
    scale = _scale(dense[-1] if inputs.hops else dense, np.array([each.block for each in sources.every])[sources.dense])
    dense = dense.sub_(scale[0]).mul_(scale[1]).expand(len(learns), -1, -1)
    masks = learns[:, used], tests[:, used]
    return TrainingSet(dense, columns, examples.targets[used], *masks, examples.task, seed, inputs.backend), scale


def _scale(dense: Tensor, blocks: np.ndarray) -> Tensor:
    """(2, d): each column's centre, and factors that give each block's rows about unit length. 0 for a constant."""
    variance, centre = torch.var_mean(dense, dim=0, correction=0)
    member = upload((np.unique(blocks)[:, None] == blocks).astype(np.float32), dense.device) * (variance > 1e-12)
    usual = (member @ variance / member.sum(1).clamp_min(1)) @ member
    # The vectors' own spectrum says which of their directions matter. Other columns have unrelated units.
    spread = torch.where(upload(blocks == VECTORS, dense.device), 1, variance + 0.01 * usual)
    factors = spread.clamp_min(1e-8).rsqrt() * member.sum(0)
    return torch.stack([centre, factors / (member @ (variance * factors.square()) @ member).sqrt().clamp_min(1e-6)])


def _is_curved(tried: dict[str, choice.Tried]) -> bool:
    curved, flat = ([each.loss for each in tried.values() if (each.learner is MLP) == own] for own in (True, False))
    return min(curved, default=np.inf) < _CURVED * min(flat)


def _main(task: Task, truth: np.ndarray, expected: np.ndarray) -> float:
    return next(iter(task.rate(truth, expected).values()))


def _margin(task: Task, truth: np.ndarray, expected: np.ndarray, seed: int) -> float:
    """Two standard errors of the main score, by the jackknife. No misses among n labels still allow 3 in n."""
    groups = np.random.default_rng(seed).permutation(count := truth.shape[1]) % _PILES
    if count < 3:
        return 1.0
    scores = [_main(task, truth[:, groups != each], expected[:, groups != each]) for each in np.unique(groups)]
    return max(2 * float(np.std(scores) * np.sqrt(len(scores) - 1)), 3 / count)


def _is_perfect(task: Task, truth: np.ndarray, expected: np.ndarray) -> bool:
    guessed = _main(task, truth, np.broadcast_to(truth.mean(axis=1, keepdims=True), truth.shape))
    return truth.shape[1] >= _FEWEST_TO_TELL and 1 - _main(task, truth, expected) < _GIVEN_AWAY * (1 - guessed)
