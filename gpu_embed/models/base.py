"""What every fitted model answers. A subclass adds its constructor and its `fit`."""

import copy
import os
from collections.abc import Callable, Mapping
from dataclasses import replace as changed
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Self, TypeVar, cast

import numpy as np

from gpu_embed.data.contents import contents
from gpu_embed.data.edits import NewData, titles_for
from gpu_embed.data.inputs import inputs_of
from gpu_embed.data.labels import Labels
from gpu_embed.errors import InputError, NotFittedError, notice
from gpu_embed.kernels.precision import plain_torch
from gpu_embed.models.result import Result, StateT
from gpu_embed.options import Texts, TrainingOptions
from gpu_embed.runs.folder import RunFolder
from gpu_embed.vectors import filters, lookup
from gpu_embed.vectors.base import Vectors, VectorsT
from gpu_embed.vectors.display import html_table
from gpu_embed.vectors.twins import recognised

if TYPE_CHECKING:
    import pandas as pd

    from gpu_embed.answers.nodes import Nodes
    from gpu_embed.answers.request import Request

OptionsT = TypeVar("OptionsT", bound=TrainingOptions)

KINDS: dict[str, Any] = {}  # the model classes, by the name that a run folder stores


class Model(Generic[OptionsT, VectorsT, StateT]):
    """Options, and a reference to the latest result. After `fit`, `embedding` holds it and `summary` describes it."""

    kind: ClassVar[str]
    options_type: ClassVar[type[TrainingOptions]]
    _state_type: type[StateT]

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if "kind" in vars(cls):
            KINDS[cls.kind] = cls

    def __init__(self, options: OptionsT) -> None:
        self.options = options
        self._latest: Result[StateT] | None = None

    @property
    def _result(self) -> Result[StateT]:
        if self._latest is None:
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        return self._latest

    @property
    def embedding(self) -> VectorsT:
        """A vector or a code for each node."""
        return cast(VectorsT, self._result.embedding)

    @embedding.setter
    def embedding(self, edited: VectorsT) -> None:
        self._latest = self._result.with_embedding(edited)

    @property
    def labels(self) -> Labels | None:
        """The labels that the run was given, from which `predict` learns."""
        return None if self._latest is None else self._latest.graph.labels

    @labels.setter
    def labels(self, labels: Labels | None) -> None:
        self._latest = changed(self._result.with_labels(labels), edited=True)

    @property
    def summary(self) -> dict[str, Any]:
        """What the run did, as JSON."""
        return self._result.summary

    @property
    def recipe(self) -> dict[str, Any] | None:
        """How the run's data was read, so that new rows are read alike."""
        return None if self._latest is None else self._latest.graph.recipe

    def transform(self, source: Any, features: Any = None, **reading: Any) -> VectorsT:
        """Return vectors or codes for the new nodes in `source`, which has `features` if the run's data had.

        Both are read like the run's own data, apart from the `reading` options given. The model does not change.
        A table gives all its rows, and a known row's cells replace its old ones. Edges give the nodes that the run
        lacks or, if there is none, all that they name. A row with the very edges and features of a training row gets
        that row's fitted vector, whatever its id.

        >>> edge = {"source": "p0", "source_type": "paper", "target": "newcomer", "target_type": "author"}
        >>> new = model.transform(pd.DataFrame([edge]))
        """
        from gpu_embed.readers.new_rows import read_new

        return self._encode(read_new(source, self._result.graph, self._result.network, features=features, **reading))

    def predict(
        self,
        labels: Any = None,
        *,
        nodes: Any = None,
        probabilities: bool = False,
        task: str | None = None,
        explain: bool = False,
    ) -> "pd.DataFrame":
        """Return the `id`, `label` and calibrated `confidence` of each unlabelled node, or of `nodes`.

        It learns from `labels`, or else from those that the run was given, and keeps what it learnt for the next call.
        `nodes` are new rows, or their vectors from `transform`. `probabilities` adds a column p:CLASS for each class.
        Where the `task`, by default the run's, is "regression", it gives `value` and an 80% interval, `low` to `high`.
        `explain` adds `because`: the columns or paths that moved each answer most.

        >>> answers = model.predict(probabilities=True)
        """
        import pandas as pd

        tables = self._answers(labels, nodes, task, lambda request, asked: request.table(asked, probabilities, explain))
        return pd.concat(tables, ignore_index=True)

    def predict_proba(self, labels: Any = None, *, nodes: Any = None) -> "pd.DataFrame":
        """Return the probabilities behind `predict`: a row for each node, by its id, and a column for each class.

        `labels` and `nodes` are as for `predict`.

        >>> best = model.predict_proba().idxmax(axis=1)
        """
        import pandas as pd

        return pd.concat(self._answers(labels, nodes, None, lambda request, asked: request.probabilities(asked)))

    def similar(
        self,
        ids: Any,
        k: int = 10,
        *,
        type: str | None = None,
        to: str | None = None,
        where: Mapping[str, Any] | Texts | None = None,
        min_count: int | None = None,
        **search: Any,
    ) -> "pd.DataFrame":
        """Return the `k` nodes nearest to each of the `ids`, or titles: their `id`, `score` and `shared` attributes.

        `type` is that of the ids: "center", an edge type or a graph's node type. `to` is that of the answers, by
        default the same. `where` keeps the answers with a value in each of some columns, as {"country": ["UK", "USA"]}
        or ["country=UK", "year>=2000"]. `min_count` keeps those with at least that many edges. The `search` options
        are those of `embedding.similar`.

        >>> nearest = model.similar("a0", k=3, min_count=2)
        """
        nodes, names = self._result.neighbours, lookup.as_ids(ids)
        source = nodes.named(type) if type else nodes.type_of(names)
        target = nodes.named(to) if to else source
        search = {"metric": "cosine", "device": self.options.device, "backend": self.options.backend} | search
        if where is not None or min_count is not None:
            allowed = filters.passing(nodes, target, where, min_count)
            if search.get("among") is not None:
                allowed = allowed[lookup.member_mask(allowed, lookup.as_ids(search["among"]))]
            search["among"] = allowed
        found = nodes.similar(names, k, source, target, **search)
        return found.drop(columns="query") if lookup.is_single(ids) else found

    def embedding_of(self, type: str) -> Vectors:
        """Return the vectors of one `type` of node. For "center", or a graph's target type, that is `embedding`.

        >>> venues = model.embedding_of("venue")
        """
        nodes = self._result.neighbours
        return nodes.vectors(nodes.named(type))

    def add(self, new: Any, *, replace: bool = False, labels: Any = None) -> None:
        """Put the `new` rows, from `transform`, into `embedding`. With `replace`, known ids get their new rows.

        Their data joins the run's, and so do their `labels`: by default those that came with their data.

        >>> edge = {"source": "p0", "source_type": "paper", "target": "newcomer", "target_type": "author"}
        >>> model.add(model.transform(pd.DataFrame([edge])), labels={"newcomer": "class0"})
        """
        if not isinstance(new, Vectors):
            new = self.transform(new)
        given = None if labels is None else as_labels(labels).join(new.ids)[1]
        self._latest = self._result.with_rows(new, given, replace)

    def remove(self, ids: Any, type: str | None = None) -> None:
        """Erase nodes: their vectors, labels and edges, the rows that join them, and the values that no other has.

        `ids` is one id or title, or several. `type` is theirs, and by default that of `embedding`. A recommender takes
        users or items, and needs `type` for an id that is both.

        >>> model.remove(model.embedding.ids[0])
        """
        nodes, names = self._result.neighbours, lookup.as_ids(ids)
        kind = nodes.named(type) if type else nodes.type_of(names, self._subjects())
        self._latest = self._result.without(kind, nodes.own_ids(kind, names))

    def save(self, path: str | os.PathLike, overwrite: bool = False) -> None:
        """Write the run folder `path`. If another run is there, or this one has changed since, that needs `overwrite`.

        >>> model.save("runs/saved")
        """
        result, folder = self._result, RunFolder(path)
        with folder.locked():
            folder.claim(result.identity, self.options.defaults(), overwrite)
            if folder.finished and not result.finished and not overwrite:
                raise InputError(f"{path} holds the finished run, and this one stopped early. Pass `overwrite=True`.")
            if result.is_stale(folder) and not overwrite:
                raise InputError(
                    f"{path} has changed since this model read it, and saving would undo that. "
                    "Load it again and repeat the edit, or pass `overwrite=True`."
                )
            result.write(folder)

    def __repr__(self) -> str:
        defaults = self.options.defaults()
        given = [f"{name}={value!r}" for name, value in self.options.as_dict().items() if value != defaults[name]]
        state = "not fitted" if self._latest is None else f"fitted: {self.embedding!r}"
        return f"{type(self).__name__}({', '.join(given)}), {state}"

    def _repr_html_(self) -> str:
        facts = {} if self._latest is None else self.summary["data"] | self.summary
        return html_table(repr(self), {name: fact for name, fact in facts.items() if np.isscalar(fact)})

    def _answers(
        self, labels: Any, nodes: Any, task: str | None, answer: Callable[["Request", "Nodes | None"], "pd.DataFrame"]
    ) -> list["pd.DataFrame"]:
        from gpu_embed.models import predicting

        result, given = self._result, None if labels is None else as_labels(labels)
        with plain_torch():
            request, pieces = predicting.request(result, self.options, given, task)
            vectors = nodes if nodes is None or isinstance(nodes, Vectors) else self.transform(nodes)
            tables = [answer(request, each) for each in pieces(vectors)]
        if request.summary:
            result.summary["predictor"] = request.summary
        return tables

    def _subjects(self) -> list[str]:
        """The types that an id may be of, unless another is named."""
        return [self._result.neighbours.target]

    def _encode(self, data: NewData) -> VectorsT:
        result = self._result
        if result.network != "graph" or len(data.asked(result.graph)):
            with plain_torch():
                new = result.state.encode(data, result.graph, result.neighbours.placed, self.options)
        elif data.rows:  # of another table, which `add` can still put in the run
            notice(
                f"The new rows of {', '.join(data.rows)} name no row of {result.graph.target}, so they give no vector."
            )
            new = result.embedding._take(np.arange(0))
        else:
            kinds = ", ".join(data.graph.nodes)
            raise InputError(f"The new data has no node of the type {result.graph.target!r}, only {kinds}.")
        if result.contents is not None:
            graph = data.after(result.graph) if result.network == "graph" else data.graph
            asked = contents(graph, result.network, result.graph, graph.ids.rows(new.ids))
            new = recognised(new, asked, result.embedding, result.contents)
        new.fingerprint, new._source = result.embedding.fingerprint, data
        new._inputs = result.inputs + inputs_of(data)
        new.titles = titles_for(new.ids, data.graph, result.embedding)
        return cast(VectorsT, new)

    def _apart(self) -> Self:
        """A copy with predictors of its own, which later calls on this model leave alone."""
        other = copy.copy(self)
        other._latest = changed(self._result)
        return other


def as_labels(source: Any) -> Labels:
    if isinstance(source, Labels):
        return source
    from gpu_embed.readers.labels import read_labels

    return read_labels(source)
