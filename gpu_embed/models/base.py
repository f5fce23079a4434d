"""What every model shares: fitting in a run folder, saving, new rows and answers."""

import copy
import hashlib
import os
from abc import ABC, abstractmethod
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from gpu_embed.data.bundle import Bundle
from gpu_embed.data.ids import Ids
from gpu_embed.data.labels import Labels
from gpu_embed.data.networks import EdgeType, StarNetwork
from gpu_embed.errors import InputError, notice
from gpu_embed.kernels import memory
from gpu_embed.kernels.backend import Backend, choose_backend
from gpu_embed.kernels.precision import plain_torch
from gpu_embed.options import TrainingOptions
from gpu_embed.runs import parts
from gpu_embed.runs.folder import RunFolder
from gpu_embed.runs.session import Session
from gpu_embed.runs.store import DamagedError, to_json
from gpu_embed.runs.summary import data_facts, session_facts
from gpu_embed.vectors import lookup, neighbours
from gpu_embed.vectors.base import Vectors
from gpu_embed.vectors.display import html_table
from gpu_embed.vectors.embedding import Embedding

if TYPE_CHECKING:
    import pandas as pd


class Model(ABC):
    """Takes its options as keywords. After `fit`, `embedding` holds the result and `summary` describes the run.

    A subclass's hooks always see `embedding` as it was fitted, whatever `add` and `remove` did later.
    """

    kind: ClassVar[str]
    options_type: ClassVar[type[TrainingOptions]]

    embedding: Any  # an Embedding or Codes
    summary: dict[str, Any]
    labels: Labels | None = None
    recipe: dict[str, Any] | None = None
    _about: dict[str, Any]  # the run's identity, and the kind of its network
    _unedited: "Model | None" = None
    _folder: Path  # where it is being saved or loaded, for `_bundle` and `_restore`

    def __init__(self, **options: Any) -> None:
        self.options: Any = self.options_type.create(**options)

    @abstractmethod
    def _read(self, source: Any) -> Any:
        """The network that `source` names or is."""

    @abstractmethod
    def _fit(self, network: Any, labels: Labels | None, session: Session) -> None:
        """Set `embedding` and `summary`. The labels are joined: all of known nodes, in the network's order."""

    @abstractmethod
    def _transform(self, network: Any) -> Vectors:
        """Rows for new nodes, in the space of the fitted ones."""

    @abstractmethod
    def _bundle(self) -> Bundle:
        """The subclass's own fitted state."""

    @abstractmethod
    def _restore(self, bundle: Bundle) -> None:
        """The inverse of `_bundle`. `embedding`, `summary`, `labels` and `recipe` are already set."""

    def _read_new(self, source: Any, features: Any, **reading: Any) -> Any:
        from gpu_embed.readers.new_nodes import read_like

        return read_like(source, self.recipe, features=features, kind=self._about["network"], **reading)

    def _identity(self) -> dict[str, Any]:
        """What else must match for a run to be continued. A difference reads "it was made with other KEY"."""
        return {}

    def _attributes(self) -> dict[str, Embedding]:
        """The attribute nodes' vectors by type, in the centres' space."""
        return {}

    def _edge_types(self) -> dict[str, EdgeType]:
        """The training edges, with a row for each fitted node."""
        return {}

    def _calibration_ids(self) -> Ids | None:
        """The labelled nodes whose labels did not shape the vectors. None means all."""
        return None

    def fit(
        self, network: Any, labels: Any = None, *, run: str | os.PathLike | None = None, overwrite: bool = False
    ) -> Self:
        """Train. With `run`, save checkpoints and the result in that folder, or continue the same run from it."""
        before = dict(vars(self))
        try:
            backend = choose_backend(self.options.device, self.options.backend)
            self._start(self._read(network), labels, backend, run, overwrite)
        except BaseException as error:
            self.__dict__ = before
            memory.release(error)
            if memory.is_out_of_memory(error):
                raise InputError("The device ran out of memory. Lower `memory`, to plan for less, or `dim`.") from error
            raise
        return self

    def transform(self, source: Any, features: Any = None, **reading: Any) -> Any:
        """Vectors or codes for nodes that the run never saw, read like its own data. The model does not change."""
        fitted = self._as_fitted()
        network = fitted._read_new(source, features, **reading)
        with plain_torch():
            new = fitted._transform(network)
        new.fingerprint = self.embedding.fingerprint
        new.titles = network.titles and network.titles[network.ids.rows(new.ids)]
        return new

    def predict(self, labels: Any = None, *, nodes: Vectors | None = None) -> "pd.DataFrame":
        """The `id`, `label` and calibrated `confidence` of each unlabelled node, or of `nodes` from `transform`.

        It learns from `labels`, or else from those that the run was given.
        """
        from gpu_embed.answers.predict import predict

        safe = self._as_fitted()._calibration_ids()
        labels = self.labels if labels is None else _read_labels(labels)
        if labels is None:
            raise InputError("This run has no labels to learn from. Give some with `labels`.")
        shaping = Ids([])
        if safe is not None and self.labels is not None:
            shaping = self.labels.ids[~lookup.member_mask(self.labels.ids, safe)]
        return predict(self.embedding, labels, nodes, shaping, self.options.seed)

    def similar(
        self, ids: Any, k: int = 10, *, type: str | None = None, to: str | None = None, **search: Any
    ) -> "pd.DataFrame":
        """Like `embedding.similar`, for attribute nodes too, with the attributes that two centres have `shared`.

        `type` is that of the ids, "center" or an edge type, and `to` that of the answers, by default the same.
        """
        fitted = self._as_fitted()
        names, edges = lookup.as_ids(ids), fitted._edge_types()
        source = type or neighbours.type_of(names, self.embedding, edges)
        queries, target = self.embedding_of(source).select(names), to or source
        search = {"metric": "cosine", "device": self.options.device, "backend": self.options.backend} | search
        found = self.embedding_of(target)._neighbours(queries, k, source == target, **search)
        if edges and source == target == neighbours.CENTER:
            found["shared"] = neighbours.shared_attributes(found, self.embedding, fitted.embedding, edges)
        return found.drop(columns="query") if lookup.is_single(ids) else found

    def embedding_of(self, type: str) -> Vectors:
        """The vectors of one edge type's attribute nodes, or `embedding` for "center"."""
        fitted = self._as_fitted()
        if type == neighbours.CENTER:
            return self.embedding
        if type not in (attributes := fitted._attributes()):
            raise neighbours.unknown_type(type, attributes)
        attributes[type].fingerprint = self.embedding.fingerprint
        return attributes[type]

    def add(self, new: Vectors, *, replace: bool = False) -> None:
        """Put rows from `transform` into `embedding`. With `replace`, known ids get their new rows."""
        self._unedited = copy.copy(self._as_fitted())
        self.embedding = self.embedding.add(new, replace=replace)

    def remove(self, ids: Any) -> None:
        """Take nodes out of `embedding`, and so out of every answer."""
        self._unedited = copy.copy(self._as_fitted())
        self.embedding = self.embedding.remove(ids)

    def save(self, path: str | os.PathLike, overwrite: bool = False) -> None:
        """Write a run folder. One that holds another run is replaced only with `overwrite`."""
        self._as_fitted()
        folder = RunFolder(path)
        with folder.locked():
            folder.claim(self._about["identity"], overwrite)
            if folder.finished and self.summary["stopped_early"] and not overwrite:
                raise InputError(f"{path} holds the finished run, and this one stopped early. Pass `overwrite=True`.")
            self._write(folder)

    def __repr__(self) -> str:
        given = self.options.as_dict()
        changed = [
            f"{each.name}={given[each.name]!r}" for each in fields(self.options) if given[each.name] != each.default
        ]
        state = f"fitted: {self.embedding!r}" if "embedding" in vars(self) else "not fitted"
        return f"{type(self).__name__}({', '.join(changed)}), {state}"

    def _repr_html_(self) -> str:
        summary = vars(self).get("summary", {})
        facts = summary.get("data", {}) | summary
        return html_table(repr(self), {name: fact for name, fact in facts.items() if np.isscalar(fact)})

    def _as_fitted(self) -> "Model":
        if "_about" not in vars(self):
            raise InputError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        return self._unedited or self

    def _start(self, network: Any, labels: Any, backend: Backend, run: Any, overwrite: bool) -> None:
        labels = network.labels if labels is None else _read_labels(labels)
        self.labels = None if labels is None else labels.join(network.ids)[1]
        self.recipe, self._unedited = network.recipe, None
        inputs = {"data": network.digest(), "labels": None if self.labels is None else self.labels.digest()}
        if network.titles:
            inputs["titles"] = network.titles.digest().hex()
        identity = {"kind": self.kind, "options": self.options.identity(), **inputs, **self._identity()}
        self._about = {"identity": identity, "network": "star" if isinstance(network, StarNetwork) else "attributed"}
        if run is None:
            self._train(network, Session(backend, self.options))
            return
        folder = RunFolder(run)
        with folder.locked():
            folder.claim(identity, overwrite)
            if session := self._take_up(folder, backend, overwrite):
                with session.deferring_ctrl_c():
                    self._train(network, session)
                    self._write(folder)

    def _take_up(self, folder: RunFolder, backend: Backend, overwrite: bool) -> Session | None:
        """The session that continues the folder's run, or None after loading a finished one."""
        try:
            if not folder.finished:
                if folder.manifest["result"]:
                    notice("Continuing replaces the result so far, and any nodes added to it or removed from it.")
                return Session(backend, self.options, folder)
            if not overwrite:
                self._load(folder.read_result(), folder)
                self.summary["resumed_from_step"] = self.summary.get("steps", 0)
                notice(f"{folder.path} already holds this run, finished. Pass `overwrite=True` to train it again.")
                return None
        except DamagedError as error:
            if not overwrite:
                raise InputError(f"{error} Restore the file, or pass `overwrite=True` to start again.") from None
        folder.restart(self._about["identity"])
        return Session(backend, self.options, folder)

    def _train(self, network: Any, session: Session) -> None:
        notice(f"{'Continuing' if session.resumed else 'Training'} with {session.backend}.")
        with plain_torch():
            self._fit(network, self.labels, session)
        made_of = to_json([self._about["identity"], self.embedding._digest()])
        self.embedding.fingerprint = hashlib.sha256(made_of.encode()).hexdigest()[:16]
        self.embedding.titles = network.titles
        self.summary = {"kind": self.kind, "data": data_facts(network, self.labels), **self.summary}
        self.summary |= session_facts(session)
        self.summary |= {"fingerprint": self.embedding.fingerprint, "options": self.options.as_dict()}
        if session.stopped_early:
            notice("Stopped at the time limit with the best result so far.")

    def _write(self, folder: RunFolder) -> None:
        fitted = self._as_fitted()
        fitted._folder = folder.path.resolve()
        bundle = Bundle.join(
            run=Bundle({"about": self._about, "summary": self.summary, "recipe": self.recipe}),
            embedding=fitted.embedding._bundle(),
            edited=None if fitted is self else self.embedding._bundle(),
            labels=None if self.labels is None else parts.labels_bundle(self.labels),
            model=fitted._bundle(),
        )
        folder.write_result(bundle, finished=not self.summary["stopped_early"])

    def _load(self, bundle: Bundle, folder: RunFolder) -> None:
        run, self._folder = bundle.meta["run"], folder.path.resolve()
        self._about, self.summary, self.recipe = run["about"], run["summary"], run["recipe"]
        self.labels = parts.labels_from(bundle.part("labels")) if "labels" in bundle.meta else None
        self.embedding = parts.vectors_from(bundle.part("embedding"))
        self._restore(bundle.part("model"))
        if "edited" in bundle.meta:
            self._unedited = copy.copy(self)
            self.embedding = parts.vectors_from(bundle.part("edited"))


def _read_labels(source: Any) -> Labels:
    if isinstance(source, Labels):
        return source
    from gpu_embed.readers.labels import read_labels

    return read_labels(source)
