"""A fitted predictor: how it answers and says why, and what of it is stored."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from gpu_embed.answers.blend import Blend, Interval
from gpu_embed.answers.choice import LEARNERS
from gpu_embed.answers.explain import Explainer
from gpu_embed.answers.inputs import Inputs, Rows
from gpu_embed.answers.learners import network
from gpu_embed.answers.learners.batch import Learner, State
from gpu_embed.answers.nodes import Nodes
from gpu_embed.answers.sources import NETWORK, Sources
from gpu_embed.data.bundle import Bundle
from gpu_embed.data.graphs import Graph
from gpu_embed.kernels.sparse import SparseMatrix
from gpu_embed.kernels.transfer import upload


@dataclass(frozen=True, eq=False, kw_only=True)
class Predictor:
    """Its tensors are on the device of its `inputs`."""

    inputs: Inputs
    kept: np.ndarray  # the sparse columns in use
    scale: Tensor  # (2, d): each dense column's centre and factor
    models: dict[str, tuple[Learner, State]]  # by the names that the blend has
    network: State  # empty where there is none
    sparse_weights: Tensor  # (m, outputs), of all the linear models together
    blend: Blend
    interval: Interval | None  # for a number
    sample: Rows  # held-out rows, which lend their values to explanations
    summary: dict[str, Any]

    def reader(self, grown: Graph | None = None) -> Callable[[Nodes], Rows]:
        """A function from nodes of the run's graph, or of that graph as it has `grown`, to their rows."""
        walked = self.inputs.walked(grown)
        reasoned = (self._network_scores(grown) if grown else self._own_network_scores) if self.network else None

        def read(nodes: Nodes) -> Rows:
            dense, columns = self.inputs.rows(nodes, self.kept, walked)
            dense = (dense - self.scale[0]) * self.scale[1]
            if reasoned is not None:
                dense = torch.cat([dense, reasoned[:, upload(nodes.rows, dense.device)].T], dim=1)
            return Rows(dense, columns)

        return read

    def expected(self, rows: Rows) -> np.ndarray:
        """The probabilities (rows, classes), or each row's value, low and high."""
        scores = self._scores(rows.dense, SparseMatrix(rows.columns, self.inputs.backend) @ self.sparse_weights)
        found = self.inputs.examples.task.expected(scores.cpu().double()).T.numpy()
        if self.interval is None:
            return found
        return self.inputs.examples.unit.numbers(np.hstack([found, *self.interval(found)]))

    @cached_property
    def sources(self) -> Sources:
        return self.inputs.sources(self.kept, bool(self.network))

    @cached_property
    def explainer(self) -> Explainer:
        return Explainer(self._scores, self.sparse_weights, self.sample, self.sources, self.inputs.backend)

    def bundle(self) -> Bundle:
        about = {
            "models": [[name, learner.key] for name, (learner, _) in self.models.items()],
            "blend": asdict(self.blend),
            "interval": self.interval and asdict(self.interval),
            "summary": self.summary,
        }
        tensors = {"scale": self.scale, "sparse_weights": self.sparse_weights, "sample": self.sample.dense}
        return Bundle.join(
            own=Bundle(about, tensors | {"kept": torch.from_numpy(self.kept)}),
            network=Bundle(tensors=self.network),
            sample=Bundle.of_matrix(self.sample.columns),
            **{f"model{place}": Bundle(tensors=state) for place, (_, state) in enumerate(self.models.values())},
        )

    @classmethod
    def from_bundle(cls, bundle: Bundle, inputs: Inputs) -> Self:
        def placed(part: str) -> State:
            return {
                name: upload(each.numpy(), inputs.backend.device) for name, each in bundle.part(part).tensors.items()
            }

        own, about = placed("own"), bundle.meta["own"]
        return cls(
            inputs=inputs,
            kept=bundle.tensors["own.kept"].numpy(),
            scale=own["scale"],
            models={
                name: (LEARNERS[key], placed(f"model{place}")) for place, (name, key) in enumerate(about["models"])
            },
            network=placed("network"),
            sparse_weights=own["sparse_weights"],
            blend=Blend(**about["blend"]),
            interval=about["interval"] and Interval(**about["interval"]),
            sample=Rows(own["sample"], bundle.part("sample").matrix()),
            summary=about["summary"],
        )

    def _scores(self, dense: Tensor, sparse_part: Tensor) -> Tensor:
        """(outputs, rows). A network's scores are the last columns of `dense`."""
        scores = {name: learner.scores(state, dense) for name, (learner, state) in self.models.items()}
        return self.blend(scores | {NETWORK: dense[:, self.scale.shape[1] :].T}) + sparse_part.T

    @cached_property
    def _own_network_scores(self) -> Tensor:
        return self._network_scores(None)

    def _network_scores(self, grown: Graph | None) -> Tensor:
        examples = self.inputs.examples
        return network.scores(self.network, self.inputs.around(grown), examples.nodes.rows, examples.targets)
