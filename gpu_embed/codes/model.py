"""What both kinds of codes share: the order of a fit, its checks, and its saved state."""

from abc import abstractmethod
from typing import Any

import numpy as np
import torch
from torch import Tensor

from gpu_embed.codes.inputs import Inputs, NewNodes
from gpu_embed.codes.memory import Sizes
from gpu_embed.codes.rounds import Rounds, State
from gpu_embed.data.bundle import Bundle
from gpu_embed.data.ids import Ids
from gpu_embed.data.labels import Labels
from gpu_embed.data.networks import AttributedNetwork
from gpu_embed.errors import notice, warn
from gpu_embed.kernels.backend import Backend
from gpu_embed.kernels.memory import MemoryPlan
from gpu_embed.models.base import Model
from gpu_embed.readers.attributed import read_attributed
from gpu_embed.runs.session import Session
from gpu_embed.vectors.codes import Codes

_INSPECTED = 20_000  # rows in which to look for collapse


class CodeModel(Model):
    embedding: Codes
    _inputs: Inputs
    _encoder: State  # what new nodes need, on the CPU

    @property
    def _made_from_vectors(self) -> bool:
        return False

    @abstractmethod
    def _learn_inputs(self, network: AttributedNetwork) -> Inputs:
        """How to make X."""

    @abstractmethod
    def _memory_plan(self, sizes: Sizes) -> MemoryPlan:
        """What the fit adds to the memory that the network takes."""

    @abstractmethod
    def _learn(self, network: AttributedNetwork, rounds: Rounds, backend: Backend) -> tuple[Tensor, Tensor, State]:
        """The codes (n, d), which nodes have evidence (n,), and the encoder. It may add to `summary`."""

    @abstractmethod
    def _encode(self, new: NewNodes) -> tuple[Tensor, Tensor]:
        """The codes of new nodes and which have evidence. It works in float64, so that a batch's shape is no matter."""

    def _read(self, source: Any) -> AttributedNetwork:
        return read_attributed(source)

    def _fit(self, network: AttributedNetwork, labels: Labels | None, session: Session) -> None:
        self._inputs, backend = self._learn_inputs(network), session.backend
        columns, stored = self._inputs.size(network)
        plan = self._memory_plan(
            Sizes(len(network.ids), network.adjacency.nnz, columns, stored, self._inputs.dense, backend)
        )
        plan.require(MemoryPlan.budget(self.options, backend.device), "Lower `dim`, or allow more with `memory`.")
        self.summary, rounds = {"planned_bytes": plan.total}, Rounds(session)
        codes, evidence, encoder = self._learn(network, rounds, backend)
        self._encoder = {name: tensor.cpu().contiguous() for name, tensor in encoder.items()}
        self.embedding = self._packed(network.ids, codes, evidence)
        self.summary |= {"steps": rounds.steps, "resumed_from_step": rounds.resumed_from}
        _warn_of_collapse(codes[evidence.nonzero()[:: 1 + len(codes) // _INSPECTED, 0]].cpu().numpy())

    def _transform(self, network: AttributedNetwork) -> Codes:
        new = self._inputs.new_nodes(network, self.embedding.ids)
        return self._packed(new.ids, *self._encode(new))

    def _packed(self, ids: Ids, codes: Tensor, evidence: Tensor) -> Codes:
        known = evidence.cpu().numpy()
        if not known.all():
            lacking = ids[~known]
            notice(
                f"No evidence for {len(lacking):,} of the nodes, such as {lacking[0]!r}: no feature is within reach."
            )
        return Codes.from_values(ids, codes.to(torch.int8).cpu().numpy(), self.options.levels, evidence=known)

    def _neighbour_codes(self, new: NewNodes) -> Tensor:
        """(m, d), float64; zeros for a node with no evidence."""
        near = self.embedding._take(new.neighbours)
        return torch.from_numpy(near.vectors * near.evidence[:, None]).double()

    def _bundle(self) -> Bundle:
        return Bundle.join(inputs=self._inputs.bundle(), encoder=Bundle(tensors=self._encoder))

    def _restore(self, bundle: Bundle) -> None:
        self._inputs, self._encoder = Inputs.restore(bundle.part("inputs")), bundle.part("encoder").tensors


def _warn_of_collapse(codes: np.ndarray) -> None:
    constant = int((codes == codes[:1]).all(axis=0).sum())
    distinct = len({row.tobytes() for row in codes})
    if 2 * constant > codes.shape[1] or 2 * distinct < len(codes):
        warn(
            f"The codes have collapsed: {constant} of {codes.shape[1]} columns are constant, and {len(codes):,} nodes "
            f"share {distinct:,} codes. Check that the features differ between nodes, and that `dim` is large enough."
        )
