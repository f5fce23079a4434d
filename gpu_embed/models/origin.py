"""Float vectors as the input of codes: a network with no edges, and the way back to the model that made them."""

import copy
import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from scipy import sparse

from gpu_embed.data.bundle import Bundle
from gpu_embed.data.clock import Clock, target_times
from gpu_embed.data.edits import NewData
from gpu_embed.data.graphs import NODE, Graph
from gpu_embed.data.ids import Ids
from gpu_embed.data.networks import AttributedNetwork
from gpu_embed.errors import InputError
from gpu_embed.models.base import Model
from gpu_embed.models.fitting import TrainingData
from gpu_embed.models.loading import load
from gpu_embed.models.result import Result
from gpu_embed.vectors.base import Vectors
from gpu_embed.vectors.embedding import Embedding
from gpu_embed.vectors.files import is_run


@dataclass(frozen=True)
class Origin:
    """Where the vectors came from. A run of codes names that run and does not copy it, to stay small."""

    fingerprint: str
    path: Path | None = None
    model: Model | None = None

    def new_vectors(self, source: Any, features: Any, **reading: Any) -> NewData:
        """`source` is vectors of the same model, or rows for that model to embed."""
        vectors = source if isinstance(source, Vectors) else self._open().transform(source, features, **reading)
        if vectors.fingerprint != self.fingerprint:
            raise InputError("These vectors come from another model than the one whose vectors were quantised.")
        graph, data = Graph.from_attributed(_as_network(vectors)), vectors._source
        if not data:
            return NewData(graph)
        graph = replace(graph, labels=data.labels_of(vectors.ids), **_timing(data.whole, vectors.ids))
        return NewData(graph, labelled=data.labelled)

    def bundle(self, folder: Path) -> Bundle:
        """The path is kept relative to the codes' `folder`, so that the two runs can be moved together."""
        path = self.path
        if path and path.anchor == folder.anchor:
            path = Path(os.path.relpath(path, folder))
        return Bundle({"fingerprint": self.fingerprint, "path": path and path.as_posix()})

    @classmethod
    def restore(cls, saved: Bundle, folder: Path) -> Self:
        path = saved.meta["path"] and (folder / saved.meta["path"]).resolve()
        return cls(saved.meta["fingerprint"], path)

    def _open(self) -> Model:
        if self.model is not None:
            return self.model
        if self.path is not None and is_run(self.path):
            model = load(self.path)
            if model.embedding.fingerprint == self.fingerprint:
                return model
        missing = "" if self.path is None else f", which is no longer in {self.path}"
        raise InputError(
            f"New rows need the model whose vectors were quantised{missing}. "
            "In Python, pass its vectors: codes.transform(model.transform(rows))."
        )


def holds_vectors(source: Any) -> bool:
    return isinstance(source, Model | Vectors) or (isinstance(source, str | os.PathLike) and is_run(source))


def read_origin(source: Any) -> tuple[AttributedNetwork, Origin]:
    """From an `Embedding`, a fitted model or a run folder."""
    if isinstance(source, Vectors):
        return _as_network(source), Origin(source.fingerprint)
    # A copy, so that the origin outlives a later fit of the same model.
    path, model = (None, copy.copy(source)) if isinstance(source, Model) else (Path(source).resolve(), load(source))
    network = replace(
        _as_network(model.embedding),
        labels=model.labels,
        name=model.summary["data"]["name"],
        inputs=model._result.inputs,
    )
    return network, Origin(model.embedding.fingerprint, path, model)


def with_origin(result: Result[Any], origin: Origin | None) -> Result[Any]:
    """A finished run is loaded, and its origin may since have moved or exist only in memory."""
    return replace(result, state=replace(result.state, origin=origin)).stored_in(result.predictors.folder)


def training_data(network: AttributedNetwork, labels: Any, origin: Origin | None) -> TrainingData:
    """The origin's validation labels go with its own labels, so that `predict` chooses on the same nodes."""
    data = TrainingData.of(network, "attributed", labels)
    if not origin or not origin.model:
        return data
    graph = origin.model._result.graph
    if labels is None and (validation := graph.validation):
        data = replace(data, validation=validation.take(network.ids.rows(validation.ids) >= 0) or None)
    return replace(data, timing=_timing(graph, network.ids))


def _timing(graph: Graph, ids: Ids) -> dict[str, Any]:
    """Codes keep the times of dated rows, so that their splits follow time too."""
    if not Clock.of(graph) or (times := target_times(graph)) is None:
        return {}
    return {"times": {NODE: np.append(times, np.nan)[graph.ids.rows(ids)]}, "horizon": graph.horizon}


def _as_network(vectors: Vectors) -> AttributedNetwork:
    if not isinstance(vectors, Embedding):
        raise InputError("These are codes already. Give float vectors, such as a star run's.")
    count, dim = vectors.vectors.shape
    return AttributedNetwork(
        vectors.ids,
        sparse.csr_array((count, count), dtype=np.float32),
        vectors.vectors if vectors.evidence.all() else vectors.vectors * vectors.evidence[:, None],
        Ids(range(dim)),
        titles=vectors.titles,
    )
