"""From a run's result to the question that `answers` takes."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from gpu_embed.answers.nodes import Nodes
from gpu_embed.answers.predict import Question
from gpu_embed.data.graphs import Graph
from gpu_embed.data.labels import Labels
from gpu_embed.data.networks import EdgeType, StarNetwork
from gpu_embed.errors import InputError, notice
from gpu_embed.kernels.backend import choose_backend
from gpu_embed.runs import predictors
from gpu_embed.tasks import task_named
from gpu_embed.tasks.numbers import NUMBERS
from gpu_embed.vectors.base import Vectors
from gpu_embed.vectors.neighbours import fitted_rows

if TYPE_CHECKING:
    from gpu_embed.models.result import Result


def question(result: "Result[Any]", options: Any, labels: Labels | None, task: str | None) -> Question:
    """`labels` take the place of the run's own, and of its validation labels."""
    own = labels is None and task in (None, result.task)
    labels, validation = (result.labels, result.validation) if labels is None else (labels, None)
    if labels is None:
        raise InputError("This run has no labels to learn from. Give some with `labels`.")
    if not task and result.task != "regression" and labels.look_numeric:
        notice(f"The labels are {len(labels.classes):,} numbers. To predict a quantity, pass `task='regression'`.")
    graph = _graph(result)
    known = _in_run(result.embedding, result, graph)
    return Question(
        known=known,
        graph=graph,
        added=_added(known, result),
        labels=labels,
        validation=validation,
        shaping=result.seen.shaping,
        regression=task_named(task or result.task) is NUMBERS,
        seed=options.seed,
        backend=choose_backend(options.device, options.backend),
        cache=result.predictors,
        slots=(predictors.OWN, predictors.OWN_PLAIN) if own else (predictors.OTHER, predictors.OTHER_PLAIN),
    )


def asked(vectors: Vectors, result: "Result[Any]", graph: Graph | None) -> Nodes:
    """With the data that `transform` made them from, or else with the run's edges where they are its own nodes."""
    result.fitted._require_same_space(vectors)
    if graph is None or vectors._source is None:
        return _in_run(vectors, result, graph)
    if isinstance(data := vectors._source, Graph):
        return Nodes.joining(vectors, data, graph)
    return Nodes.apart(vectors, _star_graph(data, like=graph), graph)


def _in_run(vectors: Vectors, result: "Result[Any]", graph: Graph | None) -> Nodes:
    return Nodes.of(vectors, graph, fitted_rows(vectors.ids, vectors, result.fitted) if graph else None)


def _added(known: Nodes, result: "Result[Any]") -> Nodes | None:
    """A graph run keeps all the data of the nodes that `add` brought, so they get the predictor that reads it."""
    if not (result.added and (graph := getattr(result.state, "graph", None))):
        return None
    ids, grown = known.vectors.ids, result.added.graph
    late = (known.rows < 0) & (result.added.ids.rows(ids) >= 0)
    return Nodes.within(known.vectors, grown, graph, np.where(late, grown.ids.rows(ids), -1))


def _graph(result: "Result[Any]") -> Graph | None:
    """The data behind the fitted vectors, whose rows are those of its targets. A run of codes keeps none."""
    if graph := getattr(result.state, "graph", None):
        return graph
    if not (types := dict(result.state.edge_types)):
        return None
    return _star_graph(StarNetwork(result.fitted.ids, types, features=result.features, numbers=result.numbers))


def _star_graph(star: StarNetwork, like: Graph | None = None) -> Graph:
    """Without the weights: a saved star run has none, and must answer as it did before it was saved."""
    types = {name: EdgeType(edges.ids, edges.matrix.astype(bool).astype("f")) for name, edges in star.types.items()}
    return Graph.from_star(replace(star, types=types), like=like)
