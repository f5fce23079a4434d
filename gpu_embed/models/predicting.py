"""From a run's result to the request that `answers` takes."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from gpu_embed.answers.nodes import Nodes
from gpu_embed.answers.request import Request
from gpu_embed.data.clock import Clock
from gpu_embed.data.edits import NewData
from gpu_embed.data.graphs import Graph
from gpu_embed.data.labels import Labels
from gpu_embed.data.networks import StarNetwork
from gpu_embed.errors import InputError, notice
from gpu_embed.kernels.backend import Backend, choose_backend
from gpu_embed.models.dated import DatedCases
from gpu_embed.runs import predictors
from gpu_embed.tasks import task_named
from gpu_embed.tasks.numbers import NUMBERS
from gpu_embed.tasks.splits import Split
from gpu_embed.vectors.base import Vectors

if TYPE_CHECKING:
    from gpu_embed.models.result import Result

Asking = Callable[[Vectors | None], Iterable[Nodes | None]]  # the nodes of some vectors, in pieces


def request(result: "Result[Any]", options: Any, labels: Labels | None, task: str | None) -> tuple[Request, Asking]:
    """`labels` take the place of the run's own, and of its validation labels. A repeated call gets the same request."""
    own, backend = labels is None and task in (None, result.task), choose_backend(options.device, options.backend)
    latest: dict[Any, tuple[Request, Asking]] = result.derived(f"request for {'own' if own else 'other'} labels", dict)
    if (key := (backend, options.seed, task, labels and labels.digest())) not in latest:
        latest.clear()
        latest[key] = _request(result, labels, task, own, options.seed, backend)
    return latest[key]


def _request(
    result: "Result[Any]", labels: Labels | None, task: str | None, own: bool, seed: int, backend: Backend
) -> tuple[Request, Asking]:
    chosen, asking = task_named(task or result.task), None
    graph: Graph | None
    if Clock.of(result.graph):
        cases = DatedCases(result, labels, chosen is NUMBERS, seed, backend)
        graph, known, asking, labels, validation = cases.graph, cases.known, cases.asked, cases.graph.labels, None
    else:
        labels, validation = (result.graph.labels, result.graph.validation) if labels is None else (labels, None)
        known = Nodes.of(result.embedding, graph := _graph(result))
    if labels is None:
        raise InputError("This run has no labels to learn from. Give some with `labels`.")
    if not task and chosen is not NUMBERS and labels.look_numeric:
        notice(f"The labels are {len(labels.classes):,} numbers. To predict a quantity, pass `task='regression'`.")
    made = Request(
        known=known,
        graph=graph,
        split=Split.of(result.graph) if not graph and result.graph.times else None,
        labels=labels.under(task or result.task),
        validation=validation,
        shaping=result.seen.shaping,
        task=chosen,
        planned=_planned(result) if result.summary["kind"] == "meta-paths" and not asking else None,
        seed=seed,
        backend=backend,
        cache=result.predictors,
        slots=(predictors.OWN, predictors.OWN_PART) if own else (predictors.OTHER, predictors.OTHER_PART),
    )
    return made, asking or (lambda vectors: [None if vectors is None else _asked(vectors, result, graph)])


def _asked(vectors: Vectors, result: "Result[Any]", graph: Graph | None) -> Nodes:
    """With the data that `transform` made them from, or else with the run's edges where they are its own nodes."""
    result.embedding._require_same_space(vectors)
    if graph is None or (data := vectors._source) is None:
        return Nodes.of(vectors, graph)
    if result.network == "graph":
        return Nodes.within(vectors, data.after(graph), graph, _not_given(data, graph))
    return Nodes.apart(vectors, data.graph, graph)


def _not_given(data: NewData, graph: Graph) -> frozenset[str]:
    """The tables whose rows name the target's, or those of such a table, and that did not come with the new rows."""
    tables, children = (graph.recipe or {}).get("keys", ()), {graph.choose_target()}
    for _ in tables:
        children |= {each.source for each in graph.relations if each.target in children and each.source in tables}
    return frozenset({*children, *graph.records} - {graph.choose_target(), *data.rows, *data.graph.records})


def _planned(result: "Result[Any]") -> set[str]:
    """The parts of the views' stable names, among which are their meta-paths."""
    return {part for name in result.state.encoder.names for part in name.split(":")}


def _graph(result: "Result[Any]") -> Graph | None:
    """The data behind the vectors. A run of codes keeps none."""
    if result.network == "graph":
        return result.graph
    return result.derived("cited", lambda: _with_citations(result.graph)) if result.graph.relations else None


def _with_citations(graph: Graph) -> Graph:
    """A star's graph, without weights, in which cited centres are centres."""
    links = tuple(replace(each, matrix=each.matrix.sign()) for each in graph.relations)
    return Graph.from_star(StarNetwork._from_graph(replace(graph, relations=links)))
