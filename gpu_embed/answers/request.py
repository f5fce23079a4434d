"""Classes or values for the nodes that have no label, as tables."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from gpu_embed.answers import fitting
from gpu_embed.answers.examples import Examples
from gpu_embed.answers.inputs import Inputs
from gpu_embed.answers.nodes import Nodes
from gpu_embed.answers.predictor import Predictor
from gpu_embed.answers.situations import Situation, by_situation, far_outside, groups_by
from gpu_embed.data.bundle import Bundle
from gpu_embed.data.graphs import Graph
from gpu_embed.data.ids import Ids, checksum
from gpu_embed.data.labels import Labels, merged
from gpu_embed.errors import InputError, notice, warn
from gpu_embed.kernels.backend import Backend
from gpu_embed.tasks.classes import CLASSES
from gpu_embed.tasks.metrics import chosen_classes
from gpu_embed.tasks.numbers import NUMBERS
from gpu_embed.tasks.splits import Split
from gpu_embed.tasks.task import Task
from gpu_embed.vectors.base import Vectors

if TYPE_CHECKING:
    from gpu_embed.runs.predictors import PredictorCache

_VERSION = 2  # raise it when a predictor's inputs change their meaning, so that stored ones are fitted again
_PIECE = 2**22  # numbers in the columns or the probabilities of one pass


class _Answers(NamedTuple):
    nodes: Vectors
    expected: np.ndarray  # the probability of each class, or the value and its interval
    reasons: np.ndarray


@dataclass(eq=False, kw_only=True)
class Request:
    """All that a prediction rests on. It keeps the predictors that it has fitted."""

    known: Nodes  # the run's nodes
    graph: Graph | None = None  # the data behind them
    split: Split | None = None  # where no `graph` gives one
    labels: Labels
    validation: Labels | None = None
    shaping: Ids = field(default_factory=lambda: Ids([]))  # the nodes whose labels moved the vectors
    task: Task = CLASSES
    planned: Collection[str] | None = None  # the names of the plan's meta-paths, if new nodes join the graph
    seed: int = 0
    backend: Backend
    cache: "PredictorCache | None" = None
    slots: tuple[str, str] = ("whole", "part")  # for the predictor on all the data, and for the latest on less
    summary: dict[str, Any] | None = field(
        default=None, init=False
    )  # of the predictor that gave most of the last answers
    _fitted: dict[Situation, Predictor] = field(default_factory=dict, init=False)

    def table(self, nodes: Nodes | None = None, probabilities: bool = False, explain: bool = False) -> pd.DataFrame:
        """The answers for `nodes`, or else for the run's nodes that have no label."""
        if probabilities:
            self._require_classes()
        tables = []
        for asked, expected, reasons in self._pieces(nodes, explain):
            if self.task is NUMBERS:
                rows, named = np.arange(len(asked)), zip(("value", "low", "high"), expected.T, strict=True)
                table = asked._names() | {name: pa.array(each, mask=~asked.evidence) for name, each in named}
            else:
                rows, table = _classes(asked, expected, self._labelled[1].classes)
            if explain:
                table["because"] = pa.array(reasons[rows], pa.large_string())
            if probabilities:
                table |= {
                    f"p:{name}": each for name, each in zip(self._labelled[1].classes, expected[rows].T, strict=True)
                }
            tables.append(pa.table(table))
        return pa.concat_tables(tables).to_pandas()

    def probabilities(self, nodes: Nodes | None = None) -> pd.DataFrame:
        """A row for each node, under its id, and a column for each class."""
        self._require_classes()
        asked, expected, _ = zip(*self._pieces(nodes, False), strict=True)
        ids = pd.Index(Ids.chain(*(each.ids for each in asked)).array.to_pandas(), name="id")
        return pd.DataFrame(np.vstack(expected), ids, self._labelled[1].classes.tolist())

    @cached_property
    def _labelled(self) -> tuple[np.ndarray, Labels]:
        return (merged(self.validation, self.labels) or self.labels).join(self.known.vectors.ids)

    @cached_property
    def _examples(self) -> Examples:
        rows, labels = self._labelled
        usable = self.known.evidence[rows]
        split = Split.of(self.graph) if self.graph else self.split or Split(labels.ids)
        validation = self.validation.ids if self.validation else Ids([])
        return Examples.of(
            self.known.take(rows[usable]), labels.take(usable), self.task, split, validation, self.shaping
        )

    def _predictor(self, situation: Situation) -> Predictor:
        if situation not in self._fitted:
            self._fitted[situation] = self._load_or_fit(situation)
            for name in self._fitted[situation].summary["gives_away"]:
                warn(f"{name} alone gives the label away. Unless it is known before the label, leave it out.")
        return self._fitted[situation]

    def _load_or_fit(self, situation: Situation) -> Predictor:
        graph, without = None if situation.only_vectors else self.graph, situation.without
        examples = replace(self._examples, split=Split(self.labels.ids)) if situation.repeats else self._examples
        if graph and (groups := groups_by(examples, graph, without | situation.strangers)):
            examples = replace(examples, groups=groups[0].firsts)
        inputs, slot = (
            Inputs(graph, examples, self.backend, self.planned),
            self.slots[situation != Situation() and bool(self.graph)],
        )
        facts = _VERSION, self.seed, examples.digest(), graph and graph.digest(), situation.repeats, *sorted(without)
        key = checksum(Ids(facts), *[] if examples.groups is None else [examples.groups])
        if self.cache and (stored := self.cache.get(slot)) and stored.meta["made"]["key"] == key:
            return Predictor.from_bundle(stored.part("predictor"), inputs)
        predictor = fitting.fit(inputs, self.seed, without)
        if self.cache:
            made = {"key": key, "fingerprint": self.known.vectors.fingerprint, "summary": predictor.summary}
            self.cache.put(slot, Bundle.join(made=Bundle(made), predictor=predictor.bundle()))
        return predictor

    def _answering(self, nodes: Nodes, are_new: bool) -> list[tuple[Predictor, np.ndarray]]:
        """Each predictor with a mask of the nodes that it answers. A node without evidence gets no answer."""
        if blank := np.count_nonzero(~nodes.evidence):
            what = "value" if self.task is NUMBERS else "class"
            notice(f"Left {blank:,} nodes without a {what}: they had no edges or features.")
        groups = {Situation(only_vectors=True): nodes.evidence & (nodes.rows < 0)}
        if (placed := nodes.evidence & (nodes.rows >= 0)).any():
            found = by_situation(nodes, self._predictor(Situation()), are_new)
            groups |= {situation: mask & placed for situation, mask in found.items()}
        answering = [(self._predictor(situation), mask) for situation, mask in groups.items() if mask.any()]
        self.summary = max(answering, key=lambda each: each[1].sum())[0].summary if answering else None
        for predictor, mask in answering:
            for name, count in far_outside(nodes, mask, predictor):
                warn(f"{count:,} nodes have a value of {name} far outside the labelled range. Distrust their answers.")
            if (summary := predictor.summary)["without"]:
                notice(
                    f"{mask.sum():,} nodes have nothing in {' or '.join(summary['without'])}, so a predictor that does "
                    f"without answers them. Its {summary['metric']} is {score_text(summary)}."
                )
        return answering

    def _pieces(self, nodes: Nodes | None, explain: bool) -> Iterator[_Answers]:
        """Some nodes at a time."""
        rows, labels = self._labelled
        are_new = nodes is not None
        if nodes is None:
            nodes = self.known.take(np.delete(np.arange(len(self.known)), rows))
            if not len(nodes):
                notice("Every node already has a label, so there is nothing to predict.")
        classes, evidence, numeric = self._examples.classes, nodes.evidence, self.task is NUMBERS
        answering = self._answering(nodes, are_new)
        readers = [predictor.reader(nodes.grown) for predictor, _ in answering]
        unknown = np.zeros(3) if numeric else labels.matrix.sum(axis=0) / len(labels)
        columns = np.arange(3) if numeric else labels.classes.rows(classes)
        step = max(1, _PIECE // max(2 * nodes.vectors.dim, len(unknown), 256))
        for piece in np.split(np.arange(len(nodes)), range(step, len(nodes), step)):
            expected, reasons = ~evidence[piece, None] * unknown, np.full(len(piece), None)
            for (predictor, mask), read in zip(answering, readers, strict=True):
                if len(own := np.flatnonzero(mask[piece])):
                    expected[own[:, None], columns] = predictor.expected(found := read(nodes.take(piece[own])))
                    if explain:
                        reasons[own] = predictor.explainer.reasons(found, predictor.summary["because"])
            asked = nodes.vectors._take(piece)
            asked.evidence = evidence[piece]
            yield _Answers(asked, expected, reasons)

    def _require_classes(self) -> None:
        if self.task is NUMBERS:
            raise InputError("This run predicts numbers, which have no `probabilities`: see the columns low and high.")


def score_text(summary: dict[str, Any]) -> str:
    return f"{summary['score']:z.3f} ± {summary['margin']:.3f}"


def _classes(nodes: Vectors, chances: np.ndarray, classes: Ids) -> tuple[np.ndarray, dict[str, Any]]:
    """A row for each node's best class and, with several labels a node, each other above one half: whose, and what."""
    rows, columns = chosen_classes(chances * nodes.evidence[:, None]).nonzero()
    columns = columns[np.lexsort((-chances[rows, columns], rows))]
    names = classes.array.take(pa.array(columns, mask=~nodes.evidence[rows]))
    return rows, {**nodes._names(rows), "label": names, "confidence": chances[rows, columns] * nodes.evidence[rows]}
