"""The field's benchmark graphs with their published splits, and the scores that papers report on them.

A graph is a folder with edges.tsv.gz, [TYPE.]features.tsv.gz, and labels.tsv.gz with a column for each split.
"""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score, roc_auc_score
from sklearn.preprocessing import normalize

import gpu_embed as ge

_HECO, _THREE = ("heco20", "heco40", "heco60"), ("split0", "split1", "split2")
# Each case's folder, target type and splits.
CASES = {
    "dblp, heco": ("dblp", "author", _HECO),
    "dblp, hgb": ("dblp", "author", ("hgb",)),
    "aminer": ("aminer", "paper", _HECO),
    "cora": ("cora", None, ("public",)),
    "tolokers": ("tolokers", None, _THREE),
    "minesweeper": ("minesweeper", None, _THREE),
    "chameleon": ("chameleon", None, _THREE),
}


class Task(NamedTuple):
    graph: ge.Graph
    train: pd.Series  # classes by node
    validation: pd.Series
    test: pd.Series

    def fit(self, **options: object) -> ge.MetaPaths:
        train, validation = (ge.Labels.from_pairs(part.index, part) for part in (self.train, self.validation))
        return ge.MetaPaths(**options).fit(self.graph, train, validation=validation)

    def probe(self, model: ge.MetaPaths) -> float:
        """The test score of a logistic regression on unit rows, whose cost the validation labels choose."""
        parts = self.train, self.validation, self.test
        train, validation, test = (normalize(model.embedding.select(list(part.index)).vectors) for part in parts)
        fits = [LogisticRegression(C=10.0**power, max_iter=2000).fit(train, self.train) for power in range(-1, 4)]
        best = max(fits, key=lambda fit: score(self.validation, fit.predict_proba(validation), fit.classes_))
        return score(self.test, best.predict_proba(test), best.classes_)

    def answers(self, model: ge.MetaPaths, strict: bool = False) -> float:
        """The test score of `predict`. It learns from the validation labels too or, if `strict`, never sees them."""
        labels = ge.Labels.from_pairs(self.train.index, self.train) if strict else None
        classes, table = np.unique(self.train), model.predict(labels, probabilities=True).set_index("id")
        return score(self.test, table.loc[self.test.index, [f"p:{name}" for name in classes]].to_numpy(float), classes)


def score(truth: pd.Series, chances: np.ndarray, classes: np.ndarray) -> float:
    """Accuracy, or ROC AUC where there are two classes."""
    if len(classes) == 2:
        return 100 * roc_auc_score(truth == classes[1], chances[:, 1])
    return 100 * accuracy_score(truth, classes[chances.argmax(axis=1)])


def task(data: Path, case: str, turn: int = 0) -> Task:
    """Successive turns take the case's splits one after another."""
    folder, target, splits = CASES[case]
    graph, labels = _read(data / folder, target)
    parts = labels[splits[turn % len(splits)]]
    return Task(graph, *(labels["label"][parts == name] for name in ("train", "validation", "test")))


@cache
def _read(folder: Path, target: str | None) -> tuple[ge.Graph, pd.DataFrame]:
    features = {
        file.name.removesuffix("features.tsv.gz")[:-1] or None: file for file in folder.glob("*features.tsv.gz")
    }
    labels = pd.read_csv(folder / "labels.tsv.gz", sep="\t", dtype=str, keep_default_na=False, index_col="node")
    return ge.read_graph(folder / "edges.tsv.gz", features or None, target=target).aimed(), labels
