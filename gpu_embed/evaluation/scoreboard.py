"""A run's one test score, which is that of `predict`, beside what simpler methods reach on the same labels."""

from dataclasses import replace
from typing import Any, NamedTuple

import pandas as pd

from gpu_embed.data.graphs import Graph
from gpu_embed.data.labels import Labels
from gpu_embed.errors import InputError, quietly
from gpu_embed.evaluation.baselines import boosted_trees, tfidf_svd
from gpu_embed.tasks.numbers import NUMBERS
from gpu_embed.tasks.task import Task

THIS_RUN = "this run"


class Tested(NamedTuple):
    answers: pd.DataFrame  # as from `predict`
    expected: pd.DataFrame  # a row for each test node: its value, or a column for each class with its probability
    summary: dict[str, Any]  # of the predictor


def tested(model: Any, task: Task, train: Labels, test: Labels) -> Tested:
    """What `predict` says of the test nodes, once it has learnt from `train`. The model's own predictors stay."""
    model, graph = model._apart(), model._result.graph
    validation = graph.validation and graph.validation.without(test.ids).without(train.ids)
    model._latest = replace(model._result, graph=replace(graph, labels=train, validation=validation or None))
    return answered(model, task, train, test)


def answered(model: Any, task: Task, train: Labels, test: Labels) -> Tested:
    """Like `tested`, for a model whose own labels are `train`."""
    numeric, asked = task is NUMBERS, model.embedding.select(test.ids)
    if not asked.evidence.any():
        raise InputError("None of the test nodes has an edge or a feature.")
    with quietly():
        answers = model.predict(nodes=asked, task=task.name, probabilities=not numeric)
    if numeric:
        expected = answers[["value"]].fillna(train.numbers().mean())
    else:
        expected = answers.drop_duplicates("id").filter(regex="^p:").rename(columns=lambda name: name[2:])
    return Tested(answers, expected, model.summary.get("predictor", {}))


def scoreboard(model: Any, task: Task, train: Labels, test: Labels, found: Tested) -> dict[str, dict[str, float]]:
    """Each method's scores, by their keys."""
    graph: Graph = model._result.graph
    table = {THIS_RUN: task.judge(found.expected, train, test)}
    if graph.relations or model._result.network == "graph":
        if (trees := boosted_trees(graph, task, train, test, model.options.seed)) is not None:
            table["boosted trees on its own columns"] = task.judge(trees, train, test)
        vectors = tfidf_svd(graph, model.options.dim, model.options.seed)
        table["TF-IDF + SVD"] = task.judge(task.probe(vectors, graph.ids, train, test), train, test)
    return table | {task.guess_title: task.judge(task.guessed(train, test), train, test)}
