"""Node classification or regression over several shares of the labels."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from gpu_embed.data.clock import Clock
from gpu_embed.data.ids import Ids
from gpu_embed.data.labels import Labels
from gpu_embed.errors import InputError, notice, warn
from gpu_embed.evaluation.options import RATIOS, ClassOptions
from gpu_embed.evaluation.vector_files import opened
from gpu_embed.models.base import Model
from gpu_embed.models.seen import SeenLabels
from gpu_embed.options import checks_keywords
from gpu_embed.readers.labels import read_labels
from gpu_embed.tasks import task_named
from gpu_embed.tasks.classes import CLASSES, Protocol, classify
from gpu_embed.tasks.numbers import NUMBERS
from gpu_embed.tasks.splits import Split
from gpu_embed.vectors.levels import LEVELS


@checks_keywords
def evaluate(
    source: Any,
    labels: Any = None,
    *,
    ratios: Sequence[float] = RATIOS,
    repeats: int = ClassOptions.repeats,
    protocol: str = ClassOptions.protocol,
    task: str | None = None,
) -> pd.DataFrame:
    """Return Micro- and Macro-F1 in percent, with their spread and the majority class's, for each training share.

    `source` is a fitted model, its folder, an `Embedding`, `Codes`, or a file or frame of ids and vectors.
    `labels` defaults to the run's own. Each of the `ratios` is tried on `repeats` splits. `protocol` is what the SVM
    scales to unit length: "rows", "columns", or "auto" for rows of floats and columns of codes.
    Where the `task`, by default the run's, is "regression", it gives R² and MAE, beside the R² of the labels' mean.

    >>> scores = ge.evaluate(model, graph.labels, ratios=[0.5], repeats=2)
    """
    chosen = ClassOptions(repeats=repeats, protocol=protocol)
    found = opened(source)
    model, vectors = (found, found.embedding) if isinstance(found, Model) else (None, found)
    labels = (model.labels if model else None) if labels is None else read_labels(labels)
    if labels is None and model and (Clock.of(model._result.graph) or Clock()).forecast:
        raise InputError(
            "A forecast's rows have no labels yet. Its report has its scores at past dates, and `fit_with_holdout` "
            "tests it on the last horizon. To score these vectors, give what came true with `labels`."
        )
    if labels is None:
        raise InputError("There are no labels to score against. Give some with `labels`.")
    own_task = model._result.task if model else "classification"
    scoring = task_named(task or own_task)
    if scoring is NUMBERS and chosen.protocol != "auto":
        raise InputError("`protocol` is for classes, and does not go with `task='regression'`.")
    if scoring is CLASSES and not task and labels.look_numeric:
        notice(f"The labels are {len(labels.classes):,} numbers. To score a quantity, pass `task='regression'`.")
    rows, labels = labels.under(scoring.name).join(vectors.ids)
    matrix, seen = vectors._take(rows).vectors, _untestable(model._result.seen if model else SeenLabels(), labels)
    if model and (held := model.summary.get("holdout")):
        main = task_named(own_task).main
        result = main.text(held["scores"]["this run"][main.key])
        notice(f"On the {held['labels']:,} held-out ones, {main.title} is {result}.")
    score = partial(classify, protocol=_scaling(chosen.protocol, matrix)) if scoring is CLASSES else scoring.score
    rule, results = Split.of(model._result.graph) if model else Split(labels.ids), []
    for ratio in ratios:
        splits = [_split(rule, labels, ratio, seed, seen) for seed in range(chosen.repeats)]
        row = {"ratio": ratio}
        scores = np.array([score(matrix, labels.ids, *split) for split in splits])
        for metric, values in zip(scoring.metrics, scores.T, strict=True):
            row |= {metric.column: values.mean(), metric.spread: values.std()}
        results.append(row | {scoring.guess_name: np.mean([scoring.guess(*split)[0] for split in splits])})
    return pd.DataFrame(results)


def _scaling(protocol: str, matrix: np.ndarray) -> Protocol:
    return "columns" if protocol == "columns" or (protocol == "auto" and np.isin(matrix, LEVELS[7]).all()) else "rows"


def _untestable(record: SeenLabels, labels: Labels) -> Ids:
    """The nodes to keep out of the tests, because their labels may have shaped the vectors."""
    seen = labels.ids[record.among(labels.ids)]
    if len(seen) == len(labels):
        warn("The run was trained with all of these labels, so the scores may be too high. Use `fit_with_holdout`.")
        return Ids([])
    if len(seen):
        notice(f"Left {len(seen):,} nodes out of the tests, because the run was trained with their labels.")
    return seen


def _split(rule: Split, labels: Labels, ratio: float, seed: int, seen: Ids) -> tuple[Labels, Labels]:
    train, test = rule.divide(labels, ratio, seed)
    if len(test) and (seen.rows(test.ids) >= 0).all():  # as when the unseen ones were held out with this same seed
        train, test = rule.divide(labels, 1 - ratio, seed, hold=True)
    test = test.take(seen.rows(test.ids) < 0)
    if not len(train) or not len(test):
        lacking = "test" if len(train) else "train"
        raise InputError(f"A training ratio of {ratio} leaves none of the {len(labels):,} labels to {lacking} on.")
    return train, test
