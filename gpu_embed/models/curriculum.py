"""The curriculum model for star networks."""

from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import torch
from scipy import sparse

from gpu_embed.curriculum.options import StarOptions
from gpu_embed.curriculum.projector import Projector
from gpu_embed.curriculum.replay import read_curriculum
from gpu_embed.curriculum.rewards import UserReward, function_name
from gpu_embed.curriculum.training import Training
from gpu_embed.data.bundle import Bundle
from gpu_embed.data.ids import Ids
from gpu_embed.data.labels import Labels
from gpu_embed.data.networks import EdgeType, StarNetwork
from gpu_embed.errors import InputError, notice, warn
from gpu_embed.kernels.backend import choose_backend
from gpu_embed.models.base import Model
from gpu_embed.planning.tree import Tree
from gpu_embed.runs.session import Session
from gpu_embed.vectors.embedding import Embedding


class Curriculum(Model):
    """Vectors for a star network's centre nodes, trained in the order that a planner finds best.

    It maximises the sum of the actions' rewards: each one's gain in score, less a penalty (Qu, Tang and Han,
    "Curriculum Learning for Heterogeneous Star Network Embedding via Deep Reinforcement Learning", WSDM 2018).

    `reward` replaces the built-in score. It gets a (centres, dim) tensor on the run's device, in the order of the
    network's ids, and returns a number, higher being better. `replay` takes a saved curriculum instead of planning:
    a run folder, a fitted model or a list of actions' names. The other options are those of `StarOptions`.
    """

    kind = "curriculum"
    options_type = StarOptions

    tree: Tree  # every state that the search simulated; its action numbers index `summary["actions"]`

    def __init__(self, *, reward: UserReward | None = None, replay: Any = None, **options: Any) -> None:
        if reward is not None and not callable(reward):
            raise InputError(f"reward must be a function of the vectors, not {reward!r}.")
        self._reward = reward
        self._replay: list[str] | None
        self._replay, inherited = (None, {}) if replay is None else read_curriculum(replay)
        super().__init__(**inherited | options)

    @property
    def curriculum(self) -> list[str]:
        """The names of the actions that gave the vectors."""
        return self._as_fitted().summary["curriculum"]

    def _read(self, source: Any) -> StarNetwork:
        if isinstance(source, StarNetwork):
            return source
        from gpu_embed.readers.star import read_star

        return read_star(source)

    def _identity(self) -> dict[str, Any]:
        return {"rewards": self._reward and function_name(self._reward), "replayed actions": self._replay}

    def _fit(self, network: StarNetwork, labels: Labels | None, session: Session) -> None:
        if self.options.shuffle and self._replay is None:
            raise InputError("`shuffle` reorders a saved curriculum, so it needs `replay`.")
        if not network.edge_count:
            raise InputError("The network has no edges to learn from.")
        training = Training(network, labels, self.options, session, self._reward, self._replay)
        outcome = training.run()
        if not outcome.vectors.isfinite().all():
            raise InputError("Training diverged. Lower `rate`.")
        if not outcome.vectors.any():
            warn("Every vector is zero. Either all centres share the same edges, or `dim` is too low.")
        self.embedding, self.summary = _flagged(network.ids, outcome.vectors), outcome.summary
        self.tree, self._types, self._shaping = training.tree, network.types, training.supervision.shaping
        self._projector = Projector.from_bundle(_on_host(outcome.projector.bundle()))
        vars(self).pop("_attribute_vectors", None)

    def _transform(self, network: StarNetwork) -> Embedding:
        backend = choose_backend(self.options.device, self.options.backend)
        return _flagged(network.ids, self._projector.apply(network, self._types, self.embedding.dim, backend))

    def _edge_types(self) -> dict[str, EdgeType]:
        return self._types

    def _attributes(self) -> dict[str, Embedding]:
        return self._attribute_vectors

    @cached_property
    def _attribute_vectors(self) -> dict[str, Embedding]:
        """An attribute node lies at the mean of its centres' directions."""
        units = torch.nn.functional.normalize(torch.from_numpy(self.embedding.vectors)).numpy()
        vectors = {}
        for name, edges in self._types.items():
            links = edges.matrix.astype(bool).astype(np.float32).T
            means = links @ units / links.sum(axis=1).clip(1)[:, None]
            linked = np.abs(means).sum(axis=1) > 0
            vectors[name] = Embedding(edges.ids, means, fingerprint=self.embedding.fingerprint, evidence=linked)
        return vectors

    def _calibration_ids(self) -> Ids | None:
        if self._shaping is None or self.labels is None:
            return None
        return self.labels.ids[self._shaping.rows(self.labels.ids) < 0]

    def _bundle(self) -> Bundle:
        tensors = {}
        for kind, edges in enumerate(self._types.values()):
            tensors[f"starts.{kind}"] = torch.from_numpy(edges.matrix.indptr)
            tensors[f"columns.{kind}"] = torch.from_numpy(edges.matrix.indices)
        ids = pa.table({"id": pa.chunked_array([edges.ids.array for edges in self._types.values()])})
        sizes = [[name, len(edges.ids)] for name, edges in self._types.items()]
        return Bundle.join(
            edges=Bundle({"types": sizes}, tensors, {"attributes": ids}),
            projector=self._projector.bundle(),
            search=Bundle(self.tree.as_dict()),
            shaping=None if self._shaping is None else Bundle(tables={"ids": pa.table({"id": self._shaping.array})}),
        )

    def _restore(self, bundle: Bundle) -> None:
        self.tree = Tree.from_dict(bundle.meta["search"])
        self._projector = Projector.from_bundle(bundle.part("projector"))
        self._shaping = Ids(bundle.part("shaping").tables["ids"]["id"]) if "shaping" in bundle.meta else None
        edges, first, self._types = bundle.part("edges"), 0, {}
        for kind, (name, size) in enumerate(edges.meta["types"]):
            columns, starts = (edges.tensors[f"{part}.{kind}"].numpy() for part in ("columns", "starts"))
            # Only which edges exist matters after training, so the weights are not kept.
            matrix = sparse.csr_array((np.ones(len(columns), bool), columns, starts), (len(starts) - 1, size))
            self._types[name] = EdgeType(Ids(edges.tables["attributes"]["id"][first : first + size]), matrix)
            first += size
        vars(self).pop("_attribute_vectors", None)


def _flagged(ids: Ids, vectors: torch.Tensor) -> Embedding:
    rows = vectors.cpu().numpy()
    if not (evidence := np.asarray(rows.any(axis=1))).all():
        example = ids[int(evidence.argmin())]
        notice(f"{(~evidence).sum():,} nodes, such as {example!r}, have no edge that ties them to the others.")
    return Embedding(ids, rows, evidence=evidence)


def _on_host(bundle: Bundle) -> Bundle:
    return Bundle(bundle.meta, {name: tensor.cpu() for name, tensor in bundle.tensors.items()})
