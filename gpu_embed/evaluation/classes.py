"""Node classification over several shares of the labels."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gpu_embed.data.ids import Ids
from gpu_embed.data.labels import Labels
from gpu_embed.errors import InputError, notice, warn
from gpu_embed.evaluation.options import RATIOS, ClassOptions
from gpu_embed.evaluation.scores import Protocol, classify, majority
from gpu_embed.evaluation.vector_files import read_vectors
from gpu_embed.models.base import Model
from gpu_embed.models.loading import load
from gpu_embed.models.seen import SeenLabels
from gpu_embed.readers.labels import read_labels
from gpu_embed.vectors.base import Vectors
from gpu_embed.vectors.levels import LEVELS


def evaluate(
    source: Any,
    labels: Any = None,
    *,
    ratios: Sequence[float] = RATIOS,
    repeats: int = ClassOptions.repeats,
    protocol: str = ClassOptions.protocol,
) -> pd.DataFrame:
    """Micro- and Macro-F1 in percent at each training ratio, with their standard deviations and the majority class's.

    `source` is a fitted model, its folder, an `Embedding`, `Codes`, or a file of ids and vectors.
    `labels` defaults to the run's own. Each ratio is tried on `repeats` splits. `protocol` is what the SVM scales to
    unit length: "rows", "columns", or "auto" for rows of floats and columns of codes.
    """
    chosen = ClassOptions(repeats=repeats, protocol=protocol)
    if isinstance(source, str | os.PathLike):
        source = read_vectors(Path(source)) if Path(source).is_file() else load(source)
    model = source if isinstance(source, Model) else None
    vectors: Vectors = model.embedding if model else source
    labels = (model.labels if model else None) if labels is None else read_labels(labels)
    if labels is None:
        raise InputError("There are no labels to score against. Give some with `labels`.")
    rows, labels = labels.join(vectors.ids)
    matrix, seen = vectors._take(rows).vectors, _untestable(model._result.seen if model else SeenLabels(), labels)
    if model and (held := model.summary.get("holdout")):
        notice(f"On the {held['labels']:,} held-out ones, Micro-F1 is {held['scores']['this run']['micro']:.1f}.")
    are_codes = np.isin(matrix, LEVELS[7]).all()
    scaling: Protocol = (
        "columns" if chosen.protocol == "columns" or (chosen.protocol == "auto" and are_codes) else "rows"
    )
    results = []
    for ratio in ratios:
        splits = [_split(labels, ratio, seed, seen) for seed in range(chosen.repeats)]
        scores = np.array([classify(matrix, labels.ids, *split, protocol=scaling) for split in splits])
        (micro, macro), (micro_std, macro_std) = scores.mean(axis=0), scores.std(axis=0)
        baseline = np.mean([majority(*split).micro for split in splits])
        results.append((ratio, micro, micro_std, macro, macro_std, baseline))
    return pd.DataFrame(results, columns=["ratio", "micro_f1", "micro_std", "macro_f1", "macro_std", "majority"])


def _untestable(record: SeenLabels, labels: Labels) -> Ids:
    """The nodes to keep out of the tests, because their labels may have shaped the vectors."""
    seen = labels.ids[record.among(labels.ids)]
    if len(seen) == len(labels):
        warn("The run was trained with all of these labels, so the scores may be too high. Use `fit_with_holdout`.")
        return Ids([])
    if len(seen):
        notice(f"Left {len(seen):,} nodes out of the tests, because the run was trained with their labels.")
    return seen


def _split(labels: Labels, ratio: float, seed: int, seen: Ids) -> tuple[Labels, Labels]:
    train, test = labels.split(ratio, seed)
    if len(test) and (seen.rows(test.ids) >= 0).all():  # as when the unseen ones were held out with this same seed
        test, train = labels.split(1 - ratio, seed)
    test = test.take(seen.rows(test.ids) < 0)
    if not len(train) or not len(test):
        lacking = "test" if len(train) else "train"
        raise InputError(f"A training ratio of {ratio} leaves none of the {len(labels):,} labels to {lacking} on.")
    return train, test
