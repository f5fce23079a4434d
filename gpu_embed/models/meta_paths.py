"""The curriculum model for any graph."""

import copy
import os
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Self

from gpu_embed.curriculum.graph.encoder import Encoder
from gpu_embed.curriculum.graph.family import GraphFamily
from gpu_embed.curriculum.options import MetaPathOptions
from gpu_embed.curriculum.rewards import UserReward
from gpu_embed.curriculum.trainer import Trainer
from gpu_embed.data.bundle import Bundle
from gpu_embed.data.clock import Clock
from gpu_embed.data.edits import Erasure, NewData
from gpu_embed.data.graphs import Graph
from gpu_embed.errors import InputError, warn
from gpu_embed.models import fitting
from gpu_embed.models.base import as_labels
from gpu_embed.models.planned import Planned, flagged
from gpu_embed.models.seen import SeenLabels
from gpu_embed.options import takes
from gpu_embed.planning.tree import Tree
from gpu_embed.runs.session import Session
from gpu_embed.vectors.embedding import Embedding


@dataclass(frozen=True, eq=False)
class GraphState:
    tree: Tree
    encoder: Encoder

    def encode(self, new: NewData, known: Graph, fitted: Embedding, options: MetaPathOptions) -> Embedding:
        ids, whole = new.asked(known), new.after(known)
        return flagged(ids, self.encoder.encode(whole, whole.ids.rows(ids), options))

    def keeping(self, erasure: Erasure) -> Self:
        return replace(self, encoder=self.encoder.keeping(erasure.kept))

    def bundle(self, folder: Path) -> Bundle:
        return Bundle.join(encoder=self.encoder.bundle(), search=Bundle(self.tree.as_dict()))

    @classmethod
    def restore(cls, bundle: Bundle, folder: Path) -> Self:
        return cls(Tree.from_dict(bundle.meta["search"]), Encoder.from_bundle(bundle.part("encoder")))


@dataclass(frozen=True, kw_only=True)
class _Arguments(MetaPathOptions):
    """The constructor's signature: the options, and the two arguments that are not JSON."""

    reward: UserReward | None = None
    replay: Any = None


class MetaPaths(Planned[MetaPathOptions, GraphState]):
    """Vectors for one type of node in any graph, made along the meta-paths that a planner finds best.

    A meta-path is a sequence of node types, such as author-paper-venue. The run starts from what the short ones and
    the features say of each node. `Curriculum`'s planner then adds, smooths, weighs and drops such views, for as long
    as a linear model's score on held-out labels rises. The labels reach the vectors only through that choice.

    `reward` and `replay` are as for `Curriculum`.

    >>> model = ge.MetaPaths(dim=8, steps=1, without="line").fit(graph)
    """

    kind = "meta-paths"
    options_type = MetaPathOptions
    _state_type = GraphState

    @takes(_Arguments)
    def __init__(self, *, reward: UserReward | None = None, replay: Any = None, **options: Any) -> None:
        super().__init__(MetaPathOptions, reward, replay, options)

    def fit(
        self,
        graph: Any,
        labels: Any = None,
        *,
        validation: Any = None,
        run: str | os.PathLike | None = None,
        overwrite: bool = False,
    ) -> Self:
        """Train on `graph`, which is what `read_graph` gives or takes, and return this model.

        `labels`, and the `validation` labels that help to judge each step, replace the graph's own. With `run`,
        checkpoints and the result are saved in that folder, and the same run continues from it. `overwrite` lets it
        replace another run there.

        >>> train, validation = graph.labels.split(0.7)
        >>> model = ge.MetaPaths(dim=8, steps=1, without="line").fit(graph, train, validation=validation)
        """
        if not isinstance(graph, Graph):
            from gpu_embed.readers.graph import read_graph

            graph = read_graph(graph)
        given = (None if each is None else as_labels(each) for each in (labels, validation))
        graph = graph.with_target(self.options.target, *given)
        if graph.validation and not graph.labels:
            raise InputError(
                "`validation` labels score a model that learns from the training `labels`. Give those too."
            )
        data = fitting.TrainingData.of(graph, "graph", graph.labels, graph.validation, self.options.task)
        graph = replace(graph, labels=data.labels, validation=data.validation)
        model, made_with = self._for_forecast(graph), self._made_with(data.labels)
        self._latest = fitting.fit(model, data, partial(model._train, graph), run, overwrite, made_with)
        return self

    def _for_forecast(self, graph: Graph) -> Self:
        """Itself, or a copy with the task that the graph's forecast has."""
        if not (forecast := (Clock.of(graph) or Clock()).forecast):
            return self
        if graph.labels:
            raise InputError("`forecast` makes the labels itself. Leave out `labels`.")
        if self.options.task == "regression" and not forecast.numeric:
            raise InputError(f"`forecast` {forecast} gives the classes yes and no. Leave out `task`.")
        model = copy.copy(self)
        model.options = replace(self.options, task="regression") if forecast.numeric else self.options
        return model

    def _train(self, graph: Graph, session: Session) -> fitting.Learnt[GraphState]:
        trainer = Trainer(GraphFamily(graph, self.options, session.backend, self._reward), session, self._replay)
        (vectors, encoder), summary = trainer.run()
        if not vectors.any():
            warn("Every vector is zero, because all the nodes have the same edges and features.")
        state, seen = GraphState(trainer.tree, encoder), SeenLabels.of(graph.labels, graph.validation)
        return fitting.Learnt(flagged(graph.ids, vectors), state, summary, seen)
