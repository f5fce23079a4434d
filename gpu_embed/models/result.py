"""What a fit gives. It never changes: an edit makes another, whose data, vectors and state all follow the edit."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Generic, Protocol, Self, TypeVar

import numpy as np

from gpu_embed.data.bundle import Bundle
from gpu_embed.data.contents import realigned
from gpu_embed.data.edits import Erasure, NewData, dependants, erase, titles_for, unlabelled
from gpu_embed.data.graphs import Graph
from gpu_embed.data.ids import Ids
from gpu_embed.data.inputs import InputFile, inputs_of
from gpu_embed.data.labels import Labels, merged
from gpu_embed.errors import quietly
from gpu_embed.models.seen import SeenLabels
from gpu_embed.runs.folder import RunFolder
from gpu_embed.runs.migrations import FORMAT_VERSION
from gpu_embed.runs.parts import data_bundle, data_from, vectors_from
from gpu_embed.runs.predictors import OWN, PredictorCache
from gpu_embed.vectors.base import Vectors
from gpu_embed.vectors.neighbours import Neighbours


class State(Protocol):
    """What only one kind of model has learnt, as a frozen dataclass. It holds none of the data.

    A table with a row for each node follows the order of the graph's, and ends before those that came after the fit.
    """

    def encode(self, new: NewData, known: Graph, fitted: Any, options: Any) -> Vectors:
        """Rows for new nodes. `fitted` has a row for each target node of the `known` graph."""

    def keeping(self, erasure: Erasure) -> Self:
        """Without what it holds of erased nodes."""

    def bundle(self, folder: Path) -> Bundle:
        """`folder` is the run's, for relative paths."""

    @classmethod
    def restore(cls, bundle: Bundle, folder: Path) -> Self: ...


StateT = TypeVar("StateT", bound=State)
_Made = TypeVar("_Made")


@dataclass(frozen=True, eq=False, kw_only=True)
class Result(Generic[StateT]):
    """To store a further part, give it a field here, and a line in each of `bundle` and `restore`."""

    identity: dict[str, Any]  # what must match for a folder to hold this same run
    network: str  # star, graph, attributed or log, which says how new rows are read
    summary: dict[str, Any]
    graph: Graph  # the data with its labels, as far as the run keeps it. A vector that came alone has no node here
    embedding: Vectors
    state: StateT
    seen: SeenLabels
    contents: np.ndarray | None = None  # a checksum of each fitted row's data, by which `transform` knows it again
    edited: bool = False
    inputs: tuple[InputFile, ...] = ()
    versions: dict[Path, str] = field(default_factory=dict)  # what each folder held when this last read or wrote it
    predictors: PredictorCache = field(default_factory=PredictorCache, init=False)  # an edited result has none
    _derived: dict[str, Any] = field(default_factory=dict, init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "summary", {name: fact for name, fact in self.summary.items() if name != "predictor"})
        object.__setattr__(self, "versions", dict(self.versions))
        self.embedding._inputs = self.inputs

    @property
    def task(self) -> str:
        """Codes have no such option, and keep that of the vectors that they were made from."""
        return self.summary["options"].get("task") or self.summary.get("task", "classification")

    @property
    def finished(self) -> bool:
        return not self.summary["stopped_early"]

    @property
    def neighbours(self) -> Neighbours:
        return self.derived("neighbours", lambda: Neighbours(self.graph, self.embedding, self.network == "graph"))

    def derived(self, name: str, make: Callable[[], _Made]) -> _Made:
        """What follows from the result, made at most once."""
        if name not in self._derived:
            self._derived[name] = make()
        return self._derived[name]

    def with_labels(self, labels: Labels | None) -> Self:
        """In place of its own. A node that they label is no longer among the validation labels."""
        validation = self.graph.validation and self.graph.validation.without(labels.ids if labels else Ids([]))
        return replace(self, graph=replace(self.graph, labels=labels, validation=validation or None))

    def with_embedding(self, vectors: Vectors) -> Self:
        """With other vectors. The nodes that they lack are erased."""
        ids = self.embedding.ids
        gone = ids[vectors.ids.rows(ids) < 0]
        result = self.without(self.graph.choose_target(), gone) if len(gone) else self
        contents = result.contents
        if contents is not None:
            contents = realigned(contents, result.embedding._same_rows(vectors))
        return replace(result, embedding=vectors, contents=contents, edited=True)

    def with_rows(self, new: Vectors, labels: Labels | None, renew: bool) -> Self:
        """With rows from `transform`, and the data that they came from. `labels` take the place of that data's."""
        result = self.with_embedding(self.embedding.add(new, replace=renew))
        if data := new._source and new._source.only(new.ids, self.graph):
            with quietly():  # `transform` has told of what the run does not know
                graph = data.after(self.graph)
            graph = replace(graph, titles=titles_for(graph.ids, result.embedding, graph))
            if data.labelled and labels is None:
                graph = unlabelled(graph, new.ids)
            result = result._after(erase(graph, {}, self.graph)) if renew else replace(result, graph=graph)
        result = replace(result, inputs=tuple(dict.fromkeys(self.inputs + inputs_of(data, labels))))
        labels = labels or (data and data.labels_of(new.ids))
        return result.with_labels(merged(result.graph.labels, labels)) if labels else result

    def without(self, kind: str, ids: Ids) -> Self:
        """With these nodes of a type erased."""
        gone = dict.fromkeys([kind, *self.neighbours.same_nodes(kind)], ids) | dependants(self.graph, kind, ids)
        citing = self.neighbours.citing(ids) if self.network == "attributed" else Ids([])
        result = self._after(erase(self.graph, gone, citing=citing))
        if kind != self.graph.target:
            return result
        rows = np.flatnonzero(ids.rows(self.embedding.ids) < 0)
        contents = None if self.contents is None else self.contents[rows]
        return replace(result, embedding=self.embedding._take(rows), contents=contents, seen=self.seen.without(ids))

    def _after(self, erasure: Erasure) -> Self:
        return replace(self, graph=erasure.rest, state=self.state.keeping(erasure), edited=True)

    def write(self, folder: RunFolder) -> None:
        folder.write_result(self.bundle(folder.path.resolve()), self.finished, resumable=not self.edited)
        self.versions[folder.path.resolve()] = folder.version
        self.predictors.move_to(folder.path.resolve())

    def is_stale(self, folder: RunFolder) -> bool:
        """Whether someone else has saved other content there since this was read from it."""
        return folder.version not in ("", self.versions.get(folder.path.resolve(), folder.version))

    def read_from(self, folder: RunFolder) -> Self:
        self.versions[folder.path.resolve()] = folder.version
        return self.stored_in(folder.path.resolve())

    def stored_in(self, folder: Path | None) -> Self:
        """Itself, now with the predictors of the folder that it was read from."""
        self.predictors.folder = folder
        if (made := self.predictors.meta(OWN).get("made", {})).get("fingerprint") == self.embedding.fingerprint:
            self.summary["predictor"] = made["summary"]
        return self

    def bundle(self, folder: Path) -> Bundle:
        about = {name: getattr(self, name) for name in ("identity", "network", "edited")}
        return Bundle.join(
            run=Bundle({"format": FORMAT_VERSION, "about": about, "summary": self.summary, "inputs": self.inputs}),
            embedding=self.embedding._bundle(),
            data=data_bundle(self.graph, self.embedding),
            contents=None if self.contents is None else Bundle.of_matrix(self.contents.view(np.int64)),
            seen=self.seen.bundle(),
            model=self.state.bundle(folder),
        )

    @classmethod
    def restore(cls, bundle: Bundle, folder: Path, state_type: type[StateT]) -> Self:
        run, vectors = bundle.meta["run"], vectors_from(bundle.part("embedding"))
        return cls(
            **run["about"],
            inputs=tuple(InputFile(*file) for file in run["inputs"]),
            summary=run["summary"],
            graph=data_from(bundle.part("data"), vectors),
            embedding=vectors,
            contents=bundle.optional("contents", lambda part: part.matrix().view(np.uint64)),
            seen=SeenLabels.from_bundle(bundle.part("seen")),
            state=state_type.restore(bundle.part("model"), folder),
        )
