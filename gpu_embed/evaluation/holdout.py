"""An honest score for one star or graph run: on labels that its planner never saw."""

import os
from typing import Any, TypeVar

from gpu_embed.data.clock import Clock
from gpu_embed.data.graphs import Graph
from gpu_embed.data.labels import Labels
from gpu_embed.errors import InputError
from gpu_embed.evaluation.backtest import backtest
from gpu_embed.evaluation.scoreboard import scoreboard, tested
from gpu_embed.models.curriculum import Curriculum
from gpu_embed.models.meta_paths import MetaPaths
from gpu_embed.readers.graph import read_graph
from gpu_embed.readers.labels import read_labels
from gpu_embed.readers.star import read_star
from gpu_embed.tasks import task_named
from gpu_embed.tasks.splits import Split

PlannedT = TypeVar("PlannedT", Curriculum, MetaPaths)


def fit_with_holdout(
    model: PlannedT,
    network: Any,
    labels: Any = None,
    *,
    validation: Any = None,
    share: float = 0.2,
    run: str | os.PathLike | None = None,
    overwrite: bool = False,
) -> PlannedT:
    """Fit `model` without a `share` of the labels, and return it with `predict`'s scores in `summary["holdout"]`.

    `network`, `labels`, `validation`, `run` and `overwrite` are as for its `fit`. No validation label is held out.
    Afterwards the model holds all the labels, so that `predict` learns from them all. Dated tables hold out their
    latest labels, and a forecast its last horizon.

    >>> scores = ge.fit_with_holdout(ge.Curriculum(dim=8, steps=2), star).summary["holdout"]["scores"]
    """
    if isinstance(model, MetaPaths):
        given = (None if each is None else read_labels(each) for each in (labels, validation))
        network = (network if isinstance(network, Graph) else read_graph(network)).with_target(
            model.options.target, *given
        )
        if (labels := network.labels) is None and (Clock.of(network) or Clock()).forecast:
            return _with_backtest(model, network, run, overwrite)
    elif validation is None:
        network = read_star(network)
        labels = network.labels if labels is None else read_labels(labels)
    else:
        raise InputError("`validation` labels are for MetaPaths.")
    if labels is None:
        raise InputError("`fit_with_holdout` scores the run on labels, and there are none: see `label` and `labels`.")
    labels, options = labels.under(model.options.task).join(network.ids)[1], model.options
    scoring, (train, test) = task_named(options.task), Split.of(network).divide(labels, share, options.seed, hold=True)
    if not len(test) or not len(train):
        raise InputError(f"{len(labels)} labels are too few to hold {share:.0%} of them out.")
    scoring.on(labels)  # first, so that a label which is no number shows before the training
    model.fit(network, train, run=run, overwrite=overwrite)
    if model._result.edited or "holdout" in model.summary:  # a finished run, which keeps its labels and scores
        return model
    held = held_out(model, train, test)
    model._latest = model._result.with_labels(labels)
    model.summary["holdout"] = held
    if run is not None:
        model.save(run)
    return model


def _with_backtest(model: MetaPaths, graph: Graph, run: str | os.PathLike | None, overwrite: bool) -> MetaPaths:
    if not (model.fit(graph, run=run, overwrite=overwrite)._result.edited or "holdout" in model.summary):
        model.summary["holdout"] = backtest(model, graph)
        if run is not None:
            model.save(run)
    return model


def held_out(model: Any, train: Labels, test: Labels) -> dict[str, Any]:
    """The scores of `predict` and of the baselines, and what moved the answers, as JSON."""
    task = task_named(model.options.task)
    found = tested(model, task, train, test)
    return {
        "labels": len(test),
        "scores": scoreboard(model, task, train, test, found),
        "because": found.summary["because"],
    }
