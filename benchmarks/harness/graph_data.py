"""The field's benchmark graphs with their published splits, and the scores that papers report on them.

A graph is a folder with edges.tsv.gz, [TYPE.]features.tsv.gz, and labels.tsv.gz with a column for each split.
"""

import argparse
from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score, roc_auc_score
from sklearn.preprocessing import normalize

import gpu_embed as ge


class Case(NamedTuple):
    folder: str
    target: str | None
    splits: tuple[str, ...]
    published: str  # the best that we found, not rerun


_HECO, _THREE = ("heco20", "heco40", "heco60"), ("split0", "split1", "split2")
CASES = {
    "dblp, heco": Case("dblp", "author", _HECO, "DiffGraph 93.4"),
    "dblp, hgb": Case("dblp", "author", ("hgb",), "Echoless-LP 95.7"),
    "aminer": Case("aminer", "paper", _HECO, "DiffGraph 82.0"),
    "cora": Case("cora", None, ("public",), "GCNII 85.5"),
    "tolokers": Case("tolokers", None, _THREE, "Polynormer 85.9"),
    "minesweeper": Case("minesweeper", None, _THREE, "a tuned classic GNN 97.9"),
    "chameleon": Case("chameleon", None, _THREE, "a tuned classic GNN 46.3"),
}
GENERATED = "generated"  # the case of the tiny size, which needs no folder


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


def parser_of_cases(about: str, cases: Iterable[str]) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=about)
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("data", type=Path, nargs="?", help="the folder of the graphs' folders")
    source.add_argument("--size", choices=["tiny"], help="a generated graph instead, to show that it runs")
    parser.add_argument("--cases", nargs="+", default=list(cases), choices=cases)
    return parser


def task(data: Path, case: str, turn: int = 0) -> Task:
    """Successive turns take the case's splits one after another."""
    if case == GENERATED:
        graph = ge.generate_graph(600, classes=3, seed=turn)
        nodes, classes = graph.labels.pairs()
        truth = pd.Series(classes.tolist(), nodes.tolist())
        return Task(replace(graph, labels=None), *(truth[start::3] for start in range(3)))
    folder, target, splits, _ = CASES[case]
    graph, labels = _read(data / folder, target)
    parts = labels[splits[turn % len(splits)]]
    return Task(graph, *(labels["label"][parts == name] for name in ("train", "validation", "test")))


@cache
def _read(folder: Path, target: str | None) -> tuple[ge.Graph, pd.DataFrame]:
    features = {
        file.name.removesuffix("features.tsv.gz")[:-1] or None: file for file in folder.glob("*features.tsv.gz")
    }
    labels = pd.read_csv(folder / "labels.tsv.gz", sep="\t", dtype=str, keep_default_na=False, index_col="node")
    return ge.read_graph(folder / "edges.tsv.gz", features or None, target=target).with_target(), labels
