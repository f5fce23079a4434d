"""An honest score for a forecast: of a whole run that is made one horizon earlier, against what then came true."""

import copy
from dataclasses import replace
from typing import Any

from gpu_embed.data.clock import date_text
from gpu_embed.data.graphs import Graph
from gpu_embed.errors import InputError, quietly
from gpu_embed.evaluation.scoreboard import THIS_RUN, answered
from gpu_embed.kernels.backend import choose_backend
from gpu_embed.models.meta_paths import MetaPaths
from gpu_embed.summaries.cases import Study
from gpu_embed.tasks import task_named


def backtest(model: MetaPaths, graph: Graph) -> dict[str, Any]:
    """Like `holdout.held_out`. The model does not change."""
    study = Study(graph, choose_backend(model.options.device, model.options.backend))
    cases, labels = study.known
    assert labels
    last = cases.take((cases.times == cases.times.max()).nonzero()[0])
    test = replace(labels.take(labels.ids.rows(last.ids)), ids=graph.ids[last.rows])
    clock = replace(study.clock, as_of=float(last.times[0]))
    earlier = replace(graph, recipe={**(graph.recipe or {}), "clock": clock.as_json()})
    try:
        train = Study(earlier, study.backend).known.labels
    except InputError as error:
        raise InputError(f"`fit_with_holdout` hides all after {date_text(last.times[0])}. {error}") from error
    assert train
    with quietly():
        trial = copy.copy(model).fit(earlier)
    found = answered(trial, task := task_named(trial._result.task), train, test)
    expected = {THIS_RUN: found.expected, task.guess_title: task.guessed(train, test)}
    scores = {method: task.judge(each, train, test) for method, each in expected.items()}
    return {"labels": len(test), "scores": scores, "because": found.summary["because"]}
