"""What both solvers share: the memory check before a fit, its outcome, and what new nodes need."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from gpu_embed.codes.inputs import Inputs, NewNodes
from gpu_embed.codes.memory import Sizes
from gpu_embed.codes.options import CodeOptions
from gpu_embed.codes.rounds import Rounds, State
from gpu_embed.data.bundle import Bundle
from gpu_embed.data.edits import Erasure
from gpu_embed.data.graphs import NODE
from gpu_embed.data.ids import Ids
from gpu_embed.data.networks import AttributedNetwork
from gpu_embed.data.weights import damped
from gpu_embed.errors import notice, warn
from gpu_embed.kernels.memory import MemoryPlan
from gpu_embed.runs.session import Session
from gpu_embed.vectors.codes import Codes

_INSPECTED = 20_000  # rows in which to look for collapse


@dataclass(frozen=True, eq=False)
class Encoder:
    """What new nodes need. They are encoded in float64, so that a batch's shape is no matter."""

    inputs: Inputs
    tensors: State  # on the CPU

    def keeping(self, erasure: Erasure) -> Self:
        """Without the erased nodes' own numbers and columns of links, and without the names of erased features."""
        inputs, tensors = self.inputs, dict(self.tensors)
        kept = torch.from_numpy(erasure.kept[NODE])
        for name in tensors.keys() & {"lengths", "degrees"}:
            tensors[name] = tensors[name][kept[: len(tensors[name])]]
        kept, scale = kept[: inputs.nodes], inputs.link_scale
        if scale is not None:
            scale = scale | {"weight": scale["weight"][kept.numpy()]}
            for name in tensors.keys() & {"projection", "own"}:  # (..., X's columns, width), with the links last
                columns = torch.cat([kept.new_ones(tensors[name].shape[-2] - len(kept)), kept])
                tensors[name] = tensors[name][..., columns, :].contiguous()
        names = inputs.feature_ids.forgetting(erasure.features)
        return type(self)(replace(inputs, feature_ids=names, link_scale=scale, nodes=int(kept.sum())), tensors)

    def bundle(self) -> Bundle:
        return Bundle.join(inputs=self.inputs.bundle(), encoder=Bundle(tensors=self.tensors))

    @classmethod
    def from_bundle(cls, bundle: Bundle) -> Self:
        return cls(Inputs.restore(bundle.part("inputs")), bundle.part("encoder").tensors)


class Solution(NamedTuple):
    """On the run's device."""

    codes: Tensor  # (n, d)
    evidence: Tensor  # (n,)
    encoder: State
    summary: dict[str, Any]


class Outcome(NamedTuple):
    codes: Codes
    encoder: Encoder
    summary: dict[str, Any]


def with_damped_edges(network: AttributedNetwork) -> AttributedNetwork:
    """A self-loop gets the mean weight, so one huge edge would cut every other node off from its neighbours."""
    return replace(network, adjacency=damped(network.adjacency, "the edges"))


def solve(
    network: AttributedNetwork,
    inputs: Inputs,
    options: CodeOptions,
    session: Session,
    memory_plan: Callable[[Sizes], MemoryPlan],
    learn: Callable[[Rounds], Solution],
    of_vectors: bool = False,
) -> Outcome:
    """Call `learn` if its memory is there. `memory_plan` gives what it adds to the memory that the network takes."""
    backend = session.backend
    plan = memory_plan(Sizes(len(network.ids), network.adjacency.nnz, *inputs.size(network), inputs.dense, backend))
    plan.require(MemoryPlan.budget(options, backend.device), "Lower `dim`, or allow more with `memory`.")
    rounds = Rounds(session)
    codes, evidence, tensors, facts = learn(rounds)
    encoder = Encoder(inputs, {name: tensor.cpu().contiguous() for name, tensor in tensors.items()})
    result = packed(network.ids, codes, evidence, options.levels)
    _warn_of_collapse(codes[evidence.nonzero()[:: 1 + len(codes) // _INSPECTED, 0]].cpu().numpy(), of_vectors)
    progress = {"steps": rounds.steps, "resumed_from_step": rounds.resumed_from}
    return Outcome(result, encoder, {"planned_bytes": plan.total} | facts | progress)


def packed(ids: Ids, codes: Tensor, evidence: Tensor, levels: int) -> Codes:
    known = evidence.cpu().numpy()
    if not known.all():
        lacking = ids[~known]
        notice(f"No evidence for {len(lacking):,} of the nodes, such as {lacking[0]!r}: no feature is within reach.")
    return Codes.from_values(ids, codes.to(torch.int8).cpu().numpy(), levels, evidence=known)


def neighbour_codes(new: NewNodes, fitted: Codes) -> Tensor:
    """(m, d), float64; zeros for a node with no evidence."""
    near = fitted._take(new.neighbours)
    return torch.from_numpy(near.vectors * near.evidence[:, None]).double()


def _warn_of_collapse(codes: np.ndarray, of_vectors: bool) -> None:
    """Another model's vectors may well repeat, as those of a table's equal rows do."""
    constant = int((codes == codes[:1]).all(axis=0).sum())
    distinct = len({row.tobytes() for row in codes})
    if 2 * constant > codes.shape[1] or (2 * distinct < len(codes) and not of_vectors):
        warn(
            f"The codes have collapsed: {constant} of {codes.shape[1]} columns are constant, and {len(codes):,} nodes "
            f"share {distinct:,} codes. Check that the features differ between nodes, and that `dim` is large enough."
        )
