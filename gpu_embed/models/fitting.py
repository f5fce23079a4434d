"""From a model's trainer to its result: the run's identity, fingerprint and summary."""

import hashlib
import os
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Generic, Self

from scipy import sparse

from gpu_embed.data.bundle import Bundle
from gpu_embed.data.clock import Clock
from gpu_embed.data.contents import contents
from gpu_embed.data.features import Features
from gpu_embed.data.graphs import Graph
from gpu_embed.data.inputs import inputs_of
from gpu_embed.data.labels import Labels
from gpu_embed.data.networks import AttributedNetwork, StarNetwork
from gpu_embed.errors import InputError
from gpu_embed.kernels import memory
from gpu_embed.kernels.backend import choose_backend
from gpu_embed.kernels.precision import plain_torch
from gpu_embed.models.base import Model, as_labels
from gpu_embed.models.result import Result, StateT
from gpu_embed.models.seen import SeenLabels
from gpu_embed.runs.folder import RunFolder
from gpu_embed.runs.session import Session
from gpu_embed.runs.store import to_json
from gpu_embed.runs.summary import session_facts
from gpu_embed.runs.training import run_to_end
from gpu_embed.vectors.base import Vectors

if TYPE_CHECKING:
    from gpu_embed.data.interactions import Interactions

_FEW = 5  # a feature of more nodes than this is none of theirs alone


@dataclass(frozen=True, eq=False)
class TrainingData:
    network: "StarNetwork | AttributedNetwork | Graph | Interactions"
    kind: str  # of the network, as `read_new` names it
    labels: Labels | None  # joined: all of known nodes, in the network's order
    validation: Labels | None = None
    timing: dict[str, Any] = field(default_factory=dict, kw_only=True)  # `times` and `horizon`, for the graph

    @classmethod
    def of(
        cls,
        network: "StarNetwork | AttributedNetwork | Graph",
        kind: str,
        labels: Any,
        validation: Any = None,
        task: str = "",
    ) -> Self:
        """`labels` replace those that came with the network."""
        given = network.labels if labels is None else labels, validation
        joined = (None if each is None else as_labels(each).under(task).join(network.ids)[1] for each in given)
        return cls(network, kind, *joined)

    @cached_property
    def graph(self) -> Graph:
        graph = self.network if isinstance(self.network, Graph) else self.network._as_graph()
        return replace(graph, labels=self.labels, validation=self.validation, **self.timing)

    def kept(self) -> Graph:
        """A run of codes stays small. It keeps only rare features, whose names it must erase with their nodes."""
        if self.kind != "attributed":
            return self.graph
        features = {}
        for kind, each in self.graph.features.items():
            if sparse.issparse(each.matrix) and (rare := each.holders <= _FEW).any():
                features[kind] = Features(each.matrix @ sparse.diags_array(rare.astype("f"), format="csr"), each.names)
        return replace(self.graph, relations=(), features=features)

    def checksums(self) -> dict[str, str | None]:
        checksums = {"data": self.network.digest(), "labels": None if self.labels is None else self.labels.digest()}
        if self.network.titles:
            checksums["titles"] = self.network.titles.digest().hex()
        if self.validation is not None:
            checksums["validation labels"] = self.validation.digest()
        if tables := self.graph.records:
            checksums["rows"] = " ".join(f"{rows.checksums().sum():x}" for rows in tables.values())
        return checksums

    def facts(self) -> dict[str, Any]:
        sizes = {"nodes": len(self.network.ids), "edges": self.network.edge_count, "labelled": len(self.labels or ())}
        return {"name": self.network.name, **sizes}


@dataclass(frozen=True, eq=False)
class Learnt(Generic[StateT]):
    """What a trainer returns."""

    vectors: Vectors
    state: StateT
    summary: dict[str, Any]
    seen: SeenLabels = field(default_factory=SeenLabels)


def fit(
    model: Model[Any, Any, StateT],
    data: TrainingData,
    train: Callable[[Session], Learnt[StateT]],
    run: str | os.PathLike | None,
    overwrite: bool,
    made_with: dict[str, Any] | None = None,
) -> Result[StateT]:
    """The model's next result. It does not touch the model, so a failure leaves that as it was.

    `made_with` is whatever else must match for a run to be continued. A difference reads "it was made with other KEY".
    """
    options = model.options
    identity = {"kind": model.kind, "options": options.identity(), **data.checksums(), **(made_with or {})}

    def trained(session: Session) -> Result[StateT]:
        with plain_torch():
            learnt = train(session)
        vectors = learnt.vectors
        vectors.fingerprint = hashlib.sha256(to_json([identity, vectors._digest()]).encode()).hexdigest()[:16]
        vectors.titles = data.network.titles
        summary = {"kind": model.kind, "data": data.facts(), **learnt.summary, **session_facts(session)}
        return Result(
            identity=identity,
            network=data.kind,
            summary=summary | {"fingerprint": vectors.fingerprint, "options": options.as_dict()},
            graph=data.kept(),
            embedding=vectors,
            state=learnt.state,
            contents=None if data.kind == "log" or Clock.of(data.graph) else contents(data.graph, data.kind),
            seen=learnt.seen,
            inputs=inputs_of(data.network, data.labels, data.validation),
        )

    def restored(bundle: Bundle, folder: RunFolder) -> Result[StateT]:
        result = Result.restore(bundle, folder.path.resolve(), model._state_type)
        summary = result.summary | {"resumed_from_step": result.summary.get("steps", 0)}
        return replace(result, summary=summary).read_from(folder)

    backend = choose_backend(options.device, options.backend)
    try:
        return run_to_end(
            trained, restored, identity=identity, options=options, backend=backend, run=run, overwrite=overwrite
        )
    except BaseException as error:
        memory.release(error)
        if memory.is_out_of_memory(error):
            raise InputError("The device ran out of memory. Lower `memory`, to plan for less, or `dim`.") from error
        raise
