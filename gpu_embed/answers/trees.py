"""Gradient-boosted trees: fitted by scikit-learn, and kept and applied as plain arrays."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from gpu_embed.answers.learners import Batch, Learner, State, TrainingSet
from gpu_embed.errors import notice
from gpu_embed.tasks.numbers import NUMBERS

MOST_ROWS, MOST_COLUMNS = 30_000, 256
_SETTINGS = {"max_iter": 120, "learning_rate": 0.07, "max_leaf_nodes": 20, "max_depth": 10, "max_features": 0.3}
_PIECE = 2048  # rows that walk down all trees at once


def _stages(data: TrainingSet) -> Iterator[State]:
    """For a number, or for one of two classes: more would take a tree for each class in each round."""
    from sklearn import ensemble

    number = data.task is NUMBERS
    rows = data.batch.dense[:MOST_ROWS, :MOST_COLUMNS].cpu().numpy()
    kind = ensemble.HistGradientBoostingRegressor if number else ensemble.HistGradientBoostingClassifier
    model = kind(**_SETTINGS, max_bins=63, early_stopping=False, random_state=data.seed % 2**32)
    model.fit(rows, data.targets[:MOST_ROWS].toarray()[:, -1])
    try:
        arrays = as_arrays(model)
    except (AttributeError, IndexError, TypeError, ValueError):
        notice("This version of scikit-learn keeps its trees in another way, so the predictor goes without them.")
        return
    arrays["outputs"] = np.array(data.targets.shape[1])
    yield {name: torch.from_numpy(array).to(data.batch.dense.device) for name, array in arrays.items()}


def as_arrays(model: Any) -> dict[str, np.ndarray]:
    """All trees' nodes in one list. A leaf is its own child, so every walk can take the same number of steps."""
    trees = [tree.nodes for (tree,) in model._predictors]  # scikit-learn has no public way to the nodes
    sizes, nodes = np.array([len(tree) for tree in trees]), np.concatenate(trees)
    roots = sizes.cumsum() - sizes
    children = np.stack([nodes["left"], nodes["right"]], axis=1) + roots.repeat(sizes)[:, None]
    return {
        "roots": roots,
        "children": np.where(nodes["is_leaf"][:, None], np.arange(len(nodes))[:, None], children),
        "columns": nodes["feature_idx"].astype(np.int64),
        "thresholds": nodes["num_threshold"].copy(),
        "values": (nodes["value"] + model._baseline_prediction.item() / len(trees)).astype(np.float32),
        "depth": np.array(int(nodes["depth"].max())),
    }


def walk(state: State, rows: Tensor) -> Tensor:
    """(rows,): the sum of the leaves that each row reaches."""
    at = state["roots"].expand(len(rows), -1)  # (rows, trees)
    for _ in range(int(state["depth"])):
        right = rows.gather(1, state["columns"].take(at)) > state["thresholds"].take(at)
        at = state["children"].take(2 * at + right)
    return state["values"].take(at).sum(1)


def _scores(state: State, batch: Batch) -> Tensor:
    sums = torch.cat([walk(state, piece) for piece in batch.dense.split(_PIECE)])
    return pad(sums[:, None], (int(state["outputs"]) - 1, 0))  # the first of two classes scores 0


TREES = Learner("boosted trees", _stages, _scores)
