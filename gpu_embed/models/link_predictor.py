"""The curriculum model for the links that a graph lacks."""

import os
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import torch

from gpu_embed.curriculum.links.family import LinkFamily
from gpu_embed.curriculum.links.scorer import Scorer
from gpu_embed.curriculum.options import LinkPredictorOptions
from gpu_embed.curriculum.trainer import Trainer
from gpu_embed.data.clock import Clock
from gpu_embed.data.graphs import Graph
from gpu_embed.data.ids import checksum
from gpu_embed.data.inputs import inputs_of
from gpu_embed.errors import InputError, notice
from gpu_embed.kernels.precision import plain_torch
from gpu_embed.models import fitting, link_answers
from gpu_embed.models.base import Model
from gpu_embed.models.link_state import LinkState
from gpu_embed.models.planned import flagged
from gpu_embed.options import takes
from gpu_embed.planning.tree import Tree
from gpu_embed.readers.pairs import NamedPairs, read_pairs
from gpu_embed.runs.session import Session
from gpu_embed.tasks.links import FEWEST_EDGES, Edges, Links, require_edges
from gpu_embed.tasks.pairs import as_edges
from gpu_embed.vectors import lookup
from gpu_embed.vectors.base import require_count
from gpu_embed.vectors.embedding import Embedding

if TYPE_CHECKING:
    import pandas as pd

_SHOWN = 20  # rules in the summary
_FACTS = "actions", "simulations", "phases", "settings", "memory_plan", "hidden", "samples"  # the rest are of one plan


class LinkPredictor(Model[LinkPredictorOptions, Embedding, LinkState]):
    """The links that a graph lacks, for any number of node types and relations.

    A pair's score combines meta-paths that `Curriculum`'s planner finds, closeness by walks and features, and factors:
    a vector for each node and each relation. How to combine them is learnt by hiding a tenth of the edges at a time.

    >>> links = ge.LinkPredictor(paths=500)
    """

    kind = "links"
    options_type = LinkPredictorOptions
    _state_type = LinkState

    @takes(LinkPredictorOptions)
    def __init__(self, **options: Any) -> None:
        super().__init__(LinkPredictorOptions.create(**options))

    def fit(
        self, graph: Any, *, validation: Any = None, run: str | os.PathLike | None = None, overwrite: bool = False
    ) -> Self:
        """Train on a `graph`, as `read_graph` gives or takes it. Return the model.

        `validation` holds further true links, laid out like `predict`'s pairs. They teach how far to trust each signal,
        and never join the graph or a list. With `run`, save in that folder or continue it.
        `overwrite` replaces another run there.

        >>> links = ge.LinkPredictor(dim=8, paths=20).fit(ge.generate_graph(60))
        """
        if not isinstance(graph, Graph):
            from gpu_embed.readers.graph import read_graph

            graph = read_graph(graph)
        if Clock.of(graph):
            raise InputError("Links are learnt without regard to time. Read the tables with `time='none'`.")
        require_edges(graph.edge_count)
        graph = graph.with_target(self.options.target or graph.target or graph.relations[0].source)
        edges, held = Edges.of(graph), None
        if validation is not None:
            named = read_pairs(validation, graph)
            graph, held = replace(graph, inputs=inputs_of(graph, named)), _held(named, edges)
        data = fitting.TrainingData.of(graph, "graph", graph.labels, graph.validation)
        made_with = {"validation links": held and checksum(*held)}
        self._latest = fitting.fit(
            self, data, lambda session: self._train(edges, held, session), run, overwrite, made_with
        )
        return self

    def predict(self, labels: Any = None, *, pairs: Any = None, explain: bool = False, **others: Any) -> "pd.DataFrame":
        """Return the `pairs` with a column score: from 0 to 1, the chance that each is a missing link.

        They are a file or a frame with source, target and perhaps relation, or a list of (source, target) or of
        (source, relation, target). A known edge scores 1. `explain` adds the path that speaks for each, as because.
        Without pairs, it predicts `labels` as any model does, and takes the `others` of its arguments.

        >>> scores = links.predict(pairs=[("a1", "follows", "a2")])
        """
        if pairs is None:
            if labels is None and not self.labels and self._result:
                raise InputError("Give the `pairs` to score. For each node's likeliest links, use recommend.")
            return super().predict(labels, explain=explain, **others)
        if labels is not None or any(value is not None and value is not False for value in others.values()):
            raise InputError("`pairs` are scored as links, so labels, new nodes and their options do not apply.")
        with plain_torch():
            return link_answers.scored(self._scorer(), read_pairs(pairs, self._result.graph), explain)

    def recommend(
        self, nodes: Any = None, k: int = 10, *, relation: str | None = None, queries: Any = None, explain: bool = True
    ) -> "pd.DataFrame":
        """Return the query, node and score of the `k` likeliest new links of each of the `nodes`, best first.

        Without a `relation`, all relations compete. `nodes` are sources, and by default all that have vectors.
        `queries` take their place: pairs with one end blank, whose rows are then numbered from 0.
        `explain` gives the column because, with the path that speaks for each link.

        >>> lists = links.recommend("a1", k=3, relation="follows")
        """
        require_count(k)
        graph, names = self._result.graph, None
        if queries is None:
            names, queries = link_answers.queries_for(graph, None if nodes is None else lookup.as_ids(nodes), relation)
        elif nodes is not None:
            raise InputError("Give either nodes or `queries`, not both.")
        with plain_torch():
            found = link_answers.listed(self._scorer(), read_pairs(queries, graph).with_relation(relation), k, explain)
        return found if names is None else found.assign(query=names[found["query"].to_numpy()].array.to_pandas())

    @property
    def tree(self) -> Tree:
        """Every meta-path that the search scored, with what it added. Its hops index `summary["actions"]`."""
        return self._result.state.tree

    def _scorer(self) -> Scorer:
        result = self._result
        return result.derived(
            "links", lambda: result.state.scorer(result.graph, result.neighbours.placed.vectors, self.options)
        )

    def _train(self, edges: Edges, held: Links | None, session: Session) -> fitting.Learnt[LinkState]:
        trainer = Trainer(LinkFamily(edges, held, self.options, session.backend), session)
        fitted, summary = trainer.run()
        state, vectors = LinkState.of(fitted, trainer.tree, edges, held, self.options.dim)
        graph, rules = edges.numbering.graph, link_answers.best_rules(state, edges.numbering, _SHOWN)
        summary = {name: summary[name] for name in _FACTS} | graph.facts() | {"rules": rules}
        return fitting.Learnt(flagged(graph.ids, torch.from_numpy(vectors)), state, summary)


def _held(named: NamedPairs, edges: Edges) -> Links:
    """The validation links that are new, each once."""
    numbering = edges.numbering
    links = as_edges(named, numbering).take(named.linked())
    keys = np.minimum(numbering.keys(links), numbering.keys(numbering.reversed(links)))
    rows = np.unique(keys, return_index=True)[1]
    usable = (~edges.has(links) & (links.sources != links.targets))[rows]
    usable &= ~numbering.is_stranger(np.maximum(links.sources, links.targets))[rows]
    if (count := int(usable.sum())) < FEWEST_EDGES:
        raise InputError(
            f"{named.sheet.name} has {count} new link(s) between nodes of the graph, and `validation` takes at least "
            f"{FEWEST_EDGES}. Leave it out, and a tenth of the edges serve in its place."
        )
    if count < links.size:
        notice(f"Left out {links.size - count:,} validation links that are known, repeated, or of an unknown node.")
    return links.take(rows[usable])
