"""Classes or values for the nodes that have no label, as tables."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import pyarrow as pa

from gpu_embed.answers.examples import Examples
from gpu_embed.answers.inputs import Inputs
from gpu_embed.answers.nodes import Nodes
from gpu_embed.answers.predictor import Predictor
from gpu_embed.data.bundle import Bundle
from gpu_embed.data.graphs import Graph
from gpu_embed.data.ids import Ids, checksum
from gpu_embed.data.labels import Labels
from gpu_embed.errors import InputError, notice
from gpu_embed.kernels.backend import Backend
from gpu_embed.vectors.base import Vectors

if TYPE_CHECKING:
    from gpu_embed.runs.predictors import Predictors

_VERSION = 1  # raise it when a predictor's inputs change their meaning, so that stored ones are fitted again
_PIECE = 2**22  # numbers in the columns or the probabilities of one pass


@dataclass(frozen=True, eq=False, kw_only=True)
class Question:
    """All that a prediction rests on."""

    known: Nodes  # the run's nodes
    graph: Graph | None = None  # the data behind them
    labels: Labels
    validation: Labels | None = None
    shaping: Ids = field(default_factory=lambda: Ids([]))  # the nodes whose labels moved the vectors
    regression: bool = False
    seed: int = 0
    backend: Backend
    cache: "Predictors | None" = None
    slots: tuple[str, str] = ("data", "vectors")  # for the predictor on `graph`, and for one on the vectors alone

    def table(self, nodes: Nodes | None = None, probabilities: bool = False) -> pd.DataFrame:
        """The answers for `nodes`, or else for the run's nodes that have no label."""
        if probabilities:
            self._require_classes()
        tables = []
        for asked, expected in self._pieces(nodes):
            if self.regression:
                columns = zip(("value", "low", "high"), expected.T, strict=True)
                tables.append(
                    pa.table(asked._names() | {name: pa.array(v, mask=~asked.evidence) for name, v in columns})
                )
            else:
                tables.append(_classes(asked, expected, self._labelled[1], probabilities))
        return pa.concat_tables(tables).to_pandas()

    def probabilities(self, nodes: Nodes | None = None) -> pd.DataFrame:
        """A row for each node, under its id, and a column for each class."""
        self._require_classes()
        asked, expected = zip(*self._pieces(nodes), strict=True)
        ids = pd.Index(Ids.chain(*(each.ids for each in asked)).array.to_pandas(), name="id")
        return pd.DataFrame(np.vstack(expected), ids, self._labelled[1].classes.tolist())

    @property
    def summary(self) -> dict[str, Any] | None:
        """What was chosen for the answers so far, and how it scored on the held-out labels."""
        return self._made[min(self._made)][0].summary if self._made else None

    @cached_property
    def _labelled(self) -> tuple[np.ndarray, Labels]:
        labels = self.labels
        if self.validation:
            both = zip(labels.pairs(), self.validation.without(labels.ids).pairs(), strict=True)
            labels = Labels.from_pairs(*(Ids.chain(*pair) for pair in both))
        return labels.join(self.known.vectors.ids)

    @cached_property
    def _examples(self) -> Examples:
        rows, labels = self._labelled
        usable = self.known.evidence[rows]
        validation = self.validation.ids if self.validation else Ids([])
        return Examples.of(
            self.known.take(rows[usable]), labels.take(usable), validation, self.shaping, self.regression
        )

    @cached_property
    def _made(self) -> dict[bool, tuple[Predictor, Inputs]]:
        return {}

    def _fitted(self, graph: Graph | None) -> tuple[Predictor, Inputs]:
        if (plain := graph is None) not in self._made:
            examples = self._examples
            inputs = Inputs(graph, examples.nodes.rows, examples.targets, self.backend)
            slot = self.slots[graph is not self.graph]
            key = checksum(Ids([_VERSION, self.seed, examples.digest(), graph and graph.digest()]))
            if self.cache and (stored := self.cache.get(slot)) and stored.meta["made"]["key"] == key:
                predictor = Predictor.from_bundle(stored.part("predictor"))
            else:
                predictor = Predictor.fit(examples, inputs, self.seed)
                if self.cache:
                    made = {"key": key, "fingerprint": self.known.vectors.fingerprint, "summary": predictor.summary}
                    self.cache.put(slot, Bundle.join(made=Bundle(made), predictor=predictor.bundle()))
            self._made[plain] = predictor, inputs
        return self._made[plain]

    def _pieces(self, nodes: Nodes | None) -> Iterator[tuple[Vectors, np.ndarray]]:
        """Some nodes at a time, with the probability of each class, or with the value and its interval."""
        rows, labels = self._labelled
        if nodes is None:
            unlabelled = np.delete(np.arange(len(self.known)), rows)
            nodes = self.known.take(unlabelled)
            if not len(nodes):
                notice("Every node already has a label, so there is nothing to predict.")
        examples, evidence = self._examples, nodes.evidence
        if blank := np.count_nonzero(~evidence):
            what = "value" if self.regression else "class"
            notice(f"Left {blank:,} nodes without a {what}: they had no edges or features.")
        # A node that has only its vector needs a predictor that reads nothing else.
        groups = (self.graph, evidence & (nodes.rows >= 0)), (None, evidence & (nodes.rows < 0))
        scorers = [(self._scorer(graph, graph and nodes.grown), mask) for graph, mask in groups if mask.any()]
        unknown = np.zeros(3) if self.regression else labels.matrix.sum(axis=0) / len(labels)
        columns = np.arange(3) if self.regression else labels.classes.rows(examples.classes)
        step = max(1, _PIECE // max(2 * nodes.vectors.dim, len(unknown), 256))
        for piece in np.split(np.arange(len(nodes)), range(step, len(nodes), step)):
            expected = ~evidence[piece, None] * unknown
            for scorer, mask in scorers:
                if len(own := np.flatnonzero(mask[piece])):
                    expected[own[:, None], columns] = scorer(nodes.take(piece[own]))
            asked = nodes.vectors._take(piece)
            asked.evidence = evidence[piece]
            yield asked, expected

    def _scorer(self, graph: Graph | None, grown: Graph | None) -> Callable[[Nodes], np.ndarray]:
        predictor, inputs = self._fitted(graph)
        examples = self._examples
        if grown:
            inputs = Inputs(graph, examples.nodes.rows, examples.targets, self.backend, grown)
        return predictor.scorer(examples, inputs)

    def _require_classes(self) -> None:
        if self.regression:
            raise InputError("This run predicts numbers, which have no `probabilities`: see the columns low and high.")


def _classes(nodes: Vectors, chances: np.ndarray, labels: Labels, probabilities: bool) -> pa.Table:
    """A row for each node's best class. With several labels a node, also for each other above one half."""
    chosen = (chances > 0.5) & nodes.evidence[:, None]
    chosen[np.arange(len(nodes)), chances.argmax(axis=1)] = True
    rows, columns = chosen.nonzero()
    columns = columns[np.lexsort((-chances[rows, columns], rows))]
    names = labels.classes.array.take(pa.array(columns, mask=~nodes.evidence[rows]))
    table = {**nodes._names(rows), "label": names, "confidence": chances[rows, columns] * nodes.evidence[rows]}
    if probabilities:
        table |= {f"p:{name}": each for name, each in zip(labels.classes, chances[rows].T, strict=True)}
    return pa.table(table)
