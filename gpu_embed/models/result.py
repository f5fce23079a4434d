"""What a fit gives. It never changes: an edit makes another with `dataclasses.replace`."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Generic, Protocol, Self, TypeVar

import numpy as np

from gpu_embed.data.bundle import Bundle
from gpu_embed.data.features import Features
from gpu_embed.data.ids import Ids
from gpu_embed.data.inputs import InputFile, inputs_of
from gpu_embed.data.labels import Labels
from gpu_embed.data.networks import EdgeType
from gpu_embed.models.edits import Added, merged, star_graph
from gpu_embed.models.seen import SeenLabels
from gpu_embed.runs import parts
from gpu_embed.runs.folder import RunFolder, saved_inputs
from gpu_embed.runs.migrations import FORMAT_VERSION
from gpu_embed.runs.predictors import OWN, Predictors
from gpu_embed.vectors.base import Vectors
from gpu_embed.vectors.neighbours import Neighbours


class State(Protocol):
    """What only one kind of model keeps, as a frozen dataclass. `folder` is the run's, for relative paths."""

    @property
    def edge_types(self) -> Mapping[str, EdgeType]:
        """The training edges by type, with a row for each fitted node. It may be empty."""

    def encode(self, network: Any, fitted: Any, options: Any) -> Vectors:
        """Rows for new nodes, in the space of the `fitted` ones."""

    def bundle(self, folder: Path) -> Bundle: ...

    @classmethod
    def restore(cls, bundle: Bundle, folder: Path) -> Self: ...


StateT = TypeVar("StateT", bound=State)


@dataclass(frozen=True, eq=False, kw_only=True)
class Result(Generic[StateT]):
    """To store a further part, give it a field here, and a line in each of `bundle` and `restore`."""

    identity: dict[str, Any]  # what must match for a folder to hold this same run
    network: str  # its kind, which says how new rows are read
    recipe: dict[str, Any] | None
    summary: dict[str, Any]
    fitted: Vectors
    state: StateT
    labels: Labels | None  # to learn answers from
    seen: SeenLabels
    edited: Vectors | None = None  # after `add` or `remove`
    added: Added | None = None  # the data behind the rows that `add` brought
    validation: Labels | None = None  # to choose the predictor on
    features: Features | None = None  # with `numbers`, a star network's dense columns, for the predictor
    numbers: Features | None = None
    contents: np.ndarray | None = None  # a checksum of each fitted row's data, by which `transform` knows it again
    inputs: tuple[InputFile, ...] = ()
    versions: dict[Path, str] = field(default_factory=dict)  # what each folder held when this last read or wrote it
    predictors: Predictors = field(default_factory=Predictors, init=False)  # so an edited result starts with none

    def __post_init__(self) -> None:
        object.__setattr__(self, "summary", {name: fact for name, fact in self.summary.items() if name != "predictor"})
        object.__setattr__(self, "versions", dict(self.versions))
        self.fitted._inputs = self.embedding._inputs = self.inputs

    @property
    def task(self) -> str:
        """Codes have no such option, and keep that of the vectors that they were made from."""
        return self.summary["options"].get("task") or self.summary.get("task", "classification")

    @property
    def embedding(self) -> Vectors:
        return self.fitted if self.edited is None else self.edited

    @property
    def finished(self) -> bool:
        return not self.summary["stopped_early"]

    @property
    def known_labels(self) -> Labels | None:
        """With the validation labels."""
        return merged(self.validation, self.labels) if self.labels else self.validation

    @cached_property
    def neighbours(self) -> Neighbours:
        own = getattr(self.state, "graph", None)
        if self.added:
            return Neighbours(self.added.graph, self.fitted, self.embedding, self.added.ids, typed=bool(own))
        graph = own or star_graph(self.fitted.ids, dict(self.state.edge_types), self.numbers, self.recipe)
        return Neighbours(graph, self.fitted, self.embedding, Ids([]), typed=bool(own))

    def with_embedding(self, edited: Vectors) -> Self:
        added = self.added and replace(self.added, ids=self.added.ids[edited.ids.rows(self.added.ids) >= 0])
        return replace(self, edited=edited, added=added)

    def with_rows(self, new: Vectors, labels: Labels | None, renew: bool) -> Self:
        """With rows from `transform`, and the edges and labels that came with them."""
        edited = self.embedding.add(new, replace=renew)
        added = (self.added or Added(self.neighbours.graph, Ids([]))).with_rows(new)
        inputs = tuple(dict.fromkeys(self.inputs + inputs_of(new._source, labels)))
        result = replace(self, edited=edited, added=added if len(added.ids) else None, inputs=inputs)
        if not labels:
            return result
        validation = (self.validation and self.validation.without(labels.ids)) or None
        return replace(result, labels=merged(self.labels, labels), validation=validation)

    def write(self, folder: RunFolder) -> None:
        folder.write_result(self.bundle(folder.path.resolve()), finished=self.finished)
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
        if (made := self.predictors.meta(OWN).get("made", {})).get("fingerprint") == self.fitted.fingerprint:
            self.summary["predictor"] = made["summary"]
        return self

    def bundle(self, folder: Path) -> Bundle:
        about = {"identity": self.identity, "network": self.network}
        return Bundle.join(
            run=Bundle(
                {
                    "format": FORMAT_VERSION,
                    "about": about,
                    "summary": self.summary,
                    "recipe": self.recipe,
                    "inputs": self.inputs,
                }
            ),
            embedding=self.fitted._bundle(),
            edited=None if self.edited is None else self.edited._bundle(),
            added=self.added.bundle() if self.added else None,
            labels=None if self.labels is None else self.labels.bundle(),
            validation=None if self.validation is None else self.validation.bundle(),
            features=self.features.bundle() if self.features else None,
            numbers=self.numbers.bundle() if self.numbers else None,
            contents=None if self.contents is None else Bundle.of_matrix(self.contents.view(np.int64)),
            seen=self.seen.bundle(),
            model=self.state.bundle(folder),
        )

    @classmethod
    def restore(cls, bundle: Bundle, folder: Path, state_type: type[StateT]) -> Self:
        run, model = bundle.meta["run"], bundle.part("model")
        labels = bundle.optional("labels", Labels.from_bundle)
        return cls(
            **run["about"],
            recipe=run["recipe"],
            inputs=saved_inputs(run),
            summary=run["summary"],
            fitted=parts.vectors_from(bundle.part("embedding")),
            edited=bundle.optional("edited", parts.vectors_from),
            added=bundle.optional("added", Added.from_bundle),
            labels=labels,
            validation=bundle.optional("validation", Labels.from_bundle),
            features=bundle.optional("features", Features.from_bundle),
            numbers=bundle.optional("numbers", Features.from_bundle),
            contents=bundle.optional("contents", lambda part: part.matrix().view(np.uint64)),
            seen=bundle.optional("seen", SeenLabels.from_bundle) or SeenLabels.derived(model, labels, run["summary"]),
            state=state_type.restore(model, folder),
        )
