"""Gradient-boosted trees: fitted on the host by scikit-learn, and kept and applied as plain arrays."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from gpu_embed.answers.learners.batch import Learner, Reads, Stage, State, TrainingSet
from gpu_embed.errors import notice
from gpu_embed.kernels.transfer import upload
from gpu_embed.tasks.numbers import NUMBERS

MOST_ROWS, MOST_COLUMNS = 30_000, 400
_SETTINGS = {"max_iter": 120, "learning_rate": 0.07, "max_leaf_nodes": 20, "max_depth": 10, "max_features": 0.3}
_PIECE = 2048  # rows that walk down all trees at once


def fitted(rows: np.ndarray, targets: np.ndarray, number: bool, seed: int) -> Any:
    """scikit-learn's model, for numbers or for the codes of classes."""
    from sklearn import ensemble

    kind = ensemble.HistGradientBoostingRegressor if number else ensemble.HistGradientBoostingClassifier
    return kind(**_SETTINGS, max_bins=63, early_stopping=False, random_state=seed % 2**32).fit(rows, targets)


def _stages(data: TrainingSet, candidates: Sequence[Reads]) -> Iterator[Stage]:
    """For a number, or for one class a node, and for one candidate."""
    (reads,), device, number = candidates, data.dense.device, data.task is NUMBERS
    used, outputs = reads.dense[:MOST_COLUMNS], data.targets.shape[1]
    targets = data.targets.toarray()[:, 0] if number else data.targets.indices

    def model(fold: int) -> State:
        rows = np.flatnonzero(data.learns[fold])[-MOST_ROWS:]
        inputs = data.dense[fold, upload(rows, device)][:, upload(used, device)].cpu().numpy()
        arrays = as_arrays(fitted(inputs, targets[rows], number, data.seed))
        arrays["columns"] = used[arrays["columns"]]
        return {name: upload(array, device) for name, array in arrays.items()}

    if not number and any(len(np.unique(targets[each][-MOST_ROWS:])) < outputs for each in data.learns):
        return
    try:
        models = [model(fold) for fold in range(len(data.learns) - 1)]
    except (AttributeError, IndexError, KeyError, TypeError, ValueError):
        notice("This version of scikit-learn keeps its trees in another way, so the predictor goes without them.")
        return
    held = data.dense[data.held].split(data.tests.sum(axis=1)[:-1].tolist())
    yield Stage(torch.cat([*map(_scores, models, held)], dim=1)[None], lambda _: model(-1))


def as_arrays(model: Any) -> dict[str, np.ndarray]:
    """All trees' nodes in one list. A leaf is its own child, so every walk can take the same number of steps."""
    rounds = model._predictors  # scikit-learn has no public way to the nodes
    trees = [tree.nodes for own in zip(*rounds, strict=True) for tree in own]
    sizes, nodes = np.array([len(tree) for tree in trees]), np.concatenate(trees)
    roots = sizes.cumsum() - sizes
    children = np.stack([nodes["left"], nodes["right"]], axis=1) + roots.repeat(sizes)[:, None]
    return {
        "roots": roots.reshape(-1, len(rounds)),  # (sums, rounds)
        "children": np.where(nodes["is_leaf"][:, None], np.arange(len(nodes))[:, None], children),
        "columns": nodes["feature_idx"].astype(np.int64),
        "thresholds": nodes["num_threshold"].copy(),
        "values": nodes["value"].astype(np.float32),
        # (outputs, 1). The first of two classes has no trees, and scores 0.
        "start": np.r_[[0] * (len(getattr(model, "classes_", ())) == 2), model._baseline_prediction.ravel()][:, None],
    }


def _walk(state: State, rows: Tensor) -> Tensor:
    """(sums, rows): of the leaves that each row reaches."""
    at = state["roots"].ravel().expand(len(rows), -1)  # (rows, trees)
    for _ in range(int(_SETTINGS["max_depth"])):
        right = rows.gather(1, state["columns"].take(at)) > state["thresholds"].take(at)
        at = state["children"].take(2 * at + right)
    return state["values"].take(at).view(len(rows), *state["roots"].shape).sum(2).T


def _scores(state: State, rows: Tensor) -> Tensor:
    sums = torch.cat([_walk(state, piece) for piece in rows.split(_PIECE)], dim=1)
    return pad(sums, (0, 0, len(state["start"]) - len(sums), 0)) + state["start"].float()


TREES = Learner("trees", "boosted trees", _stages, _scores)
