"""The curriculum model for a log of who had what."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import torch
from scipy import sparse

from gpu_embed.algebra.dense import upload
from gpu_embed.algebra.meta_paths import by_rows
from gpu_embed.curriculum.filters.dials import Filter
from gpu_embed.curriculum.filters.family import FilterFamily
from gpu_embed.curriculum.filters.item_graph import ItemGraph, Spectrum
from gpu_embed.curriculum.filters.scorer import Scorer
from gpu_embed.curriculum.filters.sizes import lay_out
from gpu_embed.curriculum.options import FilterOptions
from gpu_embed.curriculum.trainer import Trainer
from gpu_embed.data.bundle import Bundle
from gpu_embed.data.edits import Erasure, NewData
from gpu_embed.data.features import Features
from gpu_embed.data.graphs import CENTER, Graph
from gpu_embed.data.inputs import inputs_of
from gpu_embed.data.interactions import ITEM, LOG, USER, Interactions
from gpu_embed.data.networks import EdgeType, StarNetwork
from gpu_embed.data.tfidf import column_counts, idf
from gpu_embed.errors import InputError
from gpu_embed.kernels.backend import choose_backend
from gpu_embed.kernels.memory import MemoryPlan
from gpu_embed.kernels.precision import plain_torch
from gpu_embed.models import fitting
from gpu_embed.models.planned import Planned
from gpu_embed.models.result import Result
from gpu_embed.options import takes
from gpu_embed.planning.tree import Tree
from gpu_embed.runs.session import Session
from gpu_embed.vectors import lookup
from gpu_embed.vectors.base import Vectors, require_count
from gpu_embed.vectors.embedding import Embedding

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False)
class FilterState:
    tree: Tree
    filter: Filter
    spectrum: Spectrum  # on the host

    def scorer(self, log: Interactions, options: FilterOptions) -> Scorer:
        if not log.edge_count:
            raise InputError("No pair is left in the run's log. Add events, or train again.")
        backend, (values, vectors) = choose_backend(options.device, options.backend), self.spectrum
        added = len(log.items) - len(vectors)
        graph = ItemGraph(log, len(values), backend, options.again, added)
        block = lay_out(graph, options.dim, MemoryPlan.budget(options, backend.device))[1]
        if added:
            vectors = torch.nn.functional.pad(vectors, (0, 0, 0, added))
        graph.spectrum = Spectrum(values.to(backend.device), vectors.to(backend.device))
        return Scorer(graph, self.filter, block)

    def with_events(self, before: Interactions, log: Interactions, options: FilterOptions) -> tuple[Self, Embedding]:
        """For a log that has grown, and the vectors of the items that it gave their first pair. The others stay."""
        popularity = np.pad(before.popularity, (0, len(log.items) - len(before.items)))
        items = np.flatnonzero((popularity == 0) & (log.popularity > 0))
        if not len(items):
            return self, Embedding(log.items[items], np.zeros((0, options.dim), np.float32))
        scorer = self.scorer(log, options)
        values, vectors = scorer.graph.spectrum
        rows = upload(items, vectors.device)
        scorer.graph.spectrum = spectrum = Spectrum(values, vectors.index_copy(0, rows, scorer.graph.folded(items)))
        new = Embedding(
            log.items[items], scorer.item_vectors(options.dim)[rows].cpu().numpy(), evidence=np.ones(len(items), bool)
        )
        return replace(self, spectrum=Spectrum(*(each.cpu() for each in spectrum))), new

    def encode(self, new: NewData, known: Graph, fitted: Embedding, options: FilterOptions) -> Embedding:
        """An item that has pairs keeps the vector that they gave it."""
        items, log = StarNetwork._from_graph(new.graph), Interactions.from_graph(known)
        rows, places = _from_attributes(items.types, len(items.ids), log, fitted.vectors), log.items.rows(items.ids)
        had = np.append(log.popularity > 0, False)[places]
        rows[had] = fitted.vectors[places[had]]
        return Embedding(items.ids, rows, evidence=np.asarray(rows.any(axis=1)))

    def keeping(self, erasure: Erasure) -> Self:
        values, vectors = self.spectrum
        return replace(self, spectrum=Spectrum(values, vectors[torch.from_numpy(erasure.kept[ITEM][: len(vectors)])]))

    def bundle(self, folder: Path) -> Bundle:
        chosen = Bundle({"weights": dict(self.filter)}, self.spectrum._asdict())
        return Bundle.join(filter=chosen, search=Bundle(self.tree.as_dict()))

    @classmethod
    def restore(cls, bundle: Bundle, folder: Path) -> Self:
        chosen = bundle.part("filter")
        return cls(Tree.from_dict(bundle.meta["search"]), chosen.meta["weights"], Spectrum(**chosen.tensors))


def _from_attributes(types: dict[str, EdgeType], count: int, log: Interactions, vectors: np.ndarray) -> np.ndarray:
    """An attribute lies at the mean of its items that have pairs, and a new item at the mean of its attributes."""
    sums, totals, had = np.zeros((count, vectors.shape[1]), np.float32), np.zeros(count), log.popularity > 0
    for kind in sorted(types.keys() & log.attributes.keys()):
        known, new = log.attributes[kind], types[kind]
        members = known.matrix[had].sign()
        counts = column_counts(members)
        rows = Features(new.matrix.sign(), new.ids).like(Features(members, known.ids)).matrix
        rows = sparse.csr_array(rows * (idf(counts, members.shape[0]) ** 2 * (counts > 0)))
        used = np.unique(rows.indices)
        sums += rows[:, used] @ (by_rows(members.T.tocsr()[used]) @ vectors[had])
        totals += rows.sum(axis=1)
    return sums / totals.clip(1e-9)[:, None].astype(np.float32)


@dataclass(frozen=True, kw_only=True)
class _Arguments(FilterOptions):
    """The constructor's signature: the options, and the argument that is not JSON."""

    replay: Any = None


class Recommender(Planned[FilterOptions, FilterState]):
    """Each user's next items, from a graph filter that a planner chooses. Nothing is trained by gradients.

    A filter carries a user's items along the meta-path item-user-item. `Curriculum`'s planner blurs and sharpens it,
    and weighs popularity, recency and attributes, for as long as Recall@20 on hidden pairs rises. The chosen filter is
    then fitted to all the pairs. `embedding` holds the items' vectors, and `embedding_of("user")` the users'.

    `replay` is as for `Curriculum`.

    >>> lists = ge.Recommender(dim=8, steps=2).fit(log).recommend(k=3)
    """

    kind = "recommender"
    options_type = FilterOptions
    _state_type = FilterState

    @takes(_Arguments)
    def __init__(self, *, replay: Any = None, **options: Any) -> None:
        super().__init__(FilterOptions, None, replay, options)

    def fit(
        self,
        pairs: Any,
        items: Any = None,
        *,
        run: str | os.PathLike | None = None,
        overwrite: bool = False,
        **reading: Any,
    ) -> Self:
        """Train on `pairs`, a log, and return this model.

        `pairs`, the table of `items` and the `reading` options are what `read_interactions` gives or takes. With `run`,
        checkpoints and the result are saved in that folder, and the same run continues from it. `overwrite` lets it
        replace another run there.

        >>> recommender = ge.Recommender(dim=8, steps=2).fit(log, run="runs/shop")
        """
        from gpu_embed.readers.interactions import read_interactions

        log = read_interactions(pairs, items, **reading)
        data, made_with = fitting.TrainingData(log, "log", None), self._made_with(None)
        self._latest = fitting.fit(self, data, lambda session: self._train(log, session), run, overwrite, made_with)
        return self

    @property
    def interactions(self) -> Interactions:
        """The log, with its edits."""
        return self._result.derived("log", lambda: Interactions.from_graph(self._result.graph))

    def recommend(
        self,
        users: Any = None,
        k: int = 10,
        *,
        history: Any = None,
        allow: Any = None,
        deny: Any = None,
        explain: bool | None = None,
    ) -> "pd.DataFrame":
        """Return the `user`, `item` and `score` of the best `k` items that each user has not had, best first.

        `users` is one id or several, and by default all. An unknown one gets what is popular lately. `history` serves
        new users instead: a list of items, oldest first, or a dict of such lists by user. Only items in `allow`, and
        none in `deny`, are given. `explain` adds the column `because`; by default, unless all users are asked for.

        >>> lists = recommender.recommend(log.users[0], k=3)
        >>> for_a_newcomer = recommender.recommend(history=[log.items[0], log.items[1]])
        """
        from gpu_embed.models.recommending import Catalogue, recommend

        explain = users is not None or history is not None if explain is None else explain
        catalogue = self._result.derived("catalogue", lambda: Catalogue(self.interactions, self.embedding))
        return recommend(self._scorer(), catalogue, users, history, k, allow, deny, explain)

    def similar(
        self, ids: Any, k: int = 10, *, type: str | None = None, to: str | None = None, **search: Any
    ) -> "pd.DataFrame":
        """Return the `k` nodes of the type `to` that are nearest to each of the `ids`, as for every model.

        The ids are items unless `type` says "user". Among the `search` options, `min_count` counts the log's pairs.

        >>> nearest = recommender.similar(log.items[0], k=3)
        """
        source, target = type or ITEM, to or type or ITEM
        least, log = search.pop("min_count", None), self.interactions
        if least is not None and target in (USER, ITEM, CENTER):
            require_count(least, "`min_count`", 0)
            kept = log.users[log.lengths >= least] if target == USER else log.items[log.popularity >= least]
            for others in search.get("among"), None if target == USER else self.embedding.ids:
                kept = kept if others is None else kept[lookup.member_mask(kept, lookup.as_ids(others))]
            search["among"], least = kept, None
        if USER not in (source, target):
            return super().similar(ids, k, type=type, to=to, min_count=least, **search)
        if search.pop("where", None) is not None or least is not None:
            raise InputError("With users, filter the answers by `among`.")
        search = {"metric": "cosine", "device": self.options.device, "backend": self.options.backend} | search
        queries = (own := self.embedding_of(source)).select(lookup.as_ids(ids))
        found = (own if source == target else self.embedding_of(target))._neighbours(
            queries, k, source == target, **search
        )
        return found.drop(columns="query") if lookup.is_single(ids) else found

    def embedding_of(self, type: str) -> Vectors:
        """Return the vectors of one `type`: "user" or "item", whose dot products rank, or a type of attribute.

        >>> users = recommender.embedding_of("user")
        """
        if type != USER:
            return super().embedding_of(type)
        log = self.interactions
        with plain_torch():
            vectors = self._scorer().user_vectors(log, self.options.dim).cpu().numpy()
        return self.embedding._lend_origin(Embedding(log.users, vectors, evidence=log.lengths > 0))

    def transform(self, source: Any, features: Any = None, **reading: Any) -> Embedding:
        """Return vectors for the new items in `source`. `add` puts them on offer.

        `source` is a table like the run's `items`, whose rows are placed by their attributes. Or it is further events,
        with the log's columns, and then each item that gets its first pair is placed by its users' other items.
        `features` and the `reading` options are as for every model.

        >>> genres = pd.DataFrame({"item": log.items.tolist(), "genre": ["comedy", "horror"] * 40})
        >>> recommender = ge.Recommender(dim=8, steps=1).fit(log.pairs(), genres, category="genre")
        >>> new = recommender.transform(pd.DataFrame({"item": ["Up"], "genre": ["comedy"]}))
        """
        from gpu_embed.readers.further_events import holds_events, read_events

        if holds_events(source, self.interactions, reading):
            if features is not None:
                raise InputError("Events have no `features`.")
            return self._with_events(read_events(source, self.interactions, **reading))[1]
        if not self.interactions.attributes:
            user = self.interactions.reading.get("names", {}).get(USER, USER)
            raise InputError(
                "A new item is placed by its attributes, and this run had none. Train it with `items`. "
                f"Or, if these are further events, give them the column {user}."
            )
        return super().transform(source, features, **reading)

    def add(self, new: Any, *, replace: bool = False, labels: Any = None) -> None:
        """Add `new` items or further events, as `transform` takes or gives them. Events count from the next answer on.

        With `replace`, a known item gets its new cells. A recommender learns from no `labels`.

        >>> recommender.add([(log.users[0], log.items[7]), ("a newcomer", log.items[7])])
        """
        new = new if isinstance(new, Vectors) else self.transform(new)
        if not new._source or LOG not in new._source.graph.records:
            super().add(new, replace=replace, labels=labels)
        elif replace or labels is not None:
            raise InputError("Events are only ever added to the log, so leave out `replace` and `labels`.")
        else:
            self.embedding._require_same_space(new)
            self._latest = self._with_events(new._source)[0]

    def _with_events(self, events: NewData) -> tuple[Result[FilterState], Embedding]:
        """The result after them, and the vectors that they gave."""
        result = self._result
        log = Interactions.from_graph(graph := events.after(result.graph))
        with plain_torch():
            state, new = result.state.with_events(self.interactions, log, self.options)
        new = self.embedding._lend_origin(new)
        new.titles, new._source = log.titles and log.titles[log.items.rows(new.ids)], events
        # An item that was only disliked has no vector, but needs a row, like one of the first log.
        rest = log.items[self.embedding.ids.rows(log.items) < 0]
        blank = Embedding(rest, np.zeros((len(rest), new.dim), np.float32), evidence=np.zeros(len(rest), bool))
        vectors = self.embedding.add(self.embedding._lend_origin(blank)).add(new, replace=True)
        inputs = tuple(dict.fromkeys(result.inputs + inputs_of(events)))
        return replace(result, graph=graph, embedding=vectors, state=state, inputs=inputs, edited=True), new

    def _scorer(self) -> Scorer:
        """Kept between calls, so that one user's answer does not pay for the graph's set-up."""
        return self._result.derived("scorer", lambda: self._result.state.scorer(self.interactions, self.options))

    def _subjects(self) -> list[str]:
        return [USER, ITEM]

    def _train(self, log: Interactions, session: Session) -> fitting.Learnt[FilterState]:
        trainer = Trainer(FilterFamily(log, self.options, session.backend), session, self._replay)
        scorer, summary = trainer.run()
        vectors, unused = scorer.item_vectors(self.options.dim).cpu().numpy(), log.popularity == 0
        types = {kind: EdgeType(edges.ids, edges.matrix[unused]) for kind, edges in log.attributes.items()}
        vectors[unused] = _from_attributes(types, int(unused.sum()), log, vectors)
        spectrum = Spectrum(*(each.cpu() for each in scorer.graph.spectrum))
        state = FilterState(trainer.tree, scorer.state, spectrum)
        embedding = Embedding(log.items, vectors, evidence=~unused | vectors.any(axis=1))
        return fitting.Learnt(embedding, state, summary | {"users": len(log.users)})
