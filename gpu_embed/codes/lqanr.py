"""LQANR: low-bit codes and hop weights, learned together by ADMM."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from gpu_embed.codes.admm import Solver, converged
from gpu_embed.codes.blocks import row_blocks
from gpu_embed.codes.hops import HopOperator
from gpu_embed.codes.inputs import Inputs, NewNodes
from gpu_embed.codes.memory import Sizes, lqanr_plan
from gpu_embed.codes.model import CodeModel
from gpu_embed.codes.options import LQANROptions
from gpu_embed.codes.origin import holds_vectors
from gpu_embed.codes.quantiser import ridge_solution
from gpu_embed.codes.rounds import Rounds, State
from gpu_embed.data.networks import AttributedNetwork
from gpu_embed.errors import InputError, warn
from gpu_embed.kernels.backend import Backend
from gpu_embed.kernels.memory import MemoryPlan
from gpu_embed.kernels.rounding import project
from gpu_embed.vectors.levels import LEVELS

_RIDGE = 1e-3  # of the two regressions behind new nodes' codes
_STUCK = 0.05  # a share of changed codes below which a fit has kept its random start


class LQANR(CodeModel):
    """Minimises Σ_k α_k ||P_k - B Z_k||² + β Σ_k ||Z_k||² over low-bit codes B, where P_k = (D^-1 (A + I))^k X.

    Yang, Pan, Chen, Zhou and Zhang, "Low-Bit Quantization for Attributed Network Representation Learning", IJCAI 2019.
    `summary` holds the `objective` after each round, and the `hop_weights` α of the `hops`.
    """

    kind = "lqanr"
    options_type = LQANROptions
    options: LQANROptions

    def _read(self, source: Any) -> AttributedNetwork:
        if holds_vectors(source):
            raise InputError("LQANR needs a network. To quantise a run's vectors, use `SpectralCodes`.")
        return super()._read(source)

    def _learn_inputs(self, network: AttributedNetwork) -> Inputs:
        return Inputs.learn(network, tfidf=False, with_links=False)

    def _memory_plan(self, sizes: Sizes) -> MemoryPlan:
        return lqanr_plan(sizes, self.options.dim, len(self.options.hop_range), self.options.rho is not None)

    def _learn(self, network: AttributedNetwork, rounds: Rounds, backend: Backend) -> tuple[Tensor, Tensor, State]:
        shift = self._inputs.shift(network, 1 / self._inputs.degrees(network), np.ones(len(network.ids)))
        solver = Solver(HopOperator(shift, self._inputs.attributes(network), backend, rounds.poll), self.options)
        rounds.run("LQANR", lambda state: solver.round(state or solver.start()), self.options.iterations, converged)
        state = rounds.state
        objective, changed = state["history"].T.tolist()
        self.summary |= {
            "objective": objective,
            "changed": changed,
            "converged": converged(state),
            "hops": list(self.options.hop_range),
            "hop_weights": state["weights"].tolist(),
        }
        if self.options.rho and sum(changed) < _STUCK:
            warn("The codes have hardly moved from their random start. Lower `rho`, or leave it out.")
        return state["codes"], *_learn_encoder(solver, state)

    def _encode(self, new: NewNodes) -> tuple[Tensor, Tensor]:
        """A node of degree g has P_k = (P_{k-1} + Σ_j P_{k-1}[j]) / g, and a neighbour's P_k[j] is near b_j Z_k."""
        saved, hops = self._encoder, self.options.hop_range
        near = new.links @ self._neighbour_codes(new).numpy()
        total = np.zeros_like(near)
        for hop, own in zip(hops, saved["own"].numpy(), strict=True):
            total += new.echo * (new.attributes @ own) * new.degrees**-hop
        for power, borrowed in enumerate(saved["borrowed"].numpy(), start=1):
            total += (near @ borrowed) * new.degrees**-power
        # A regression shrinks, so each row is given the length of a typical code.
        rows = normalize(torch.from_numpy(total) @ saved["to_codes"]) * saved["length"]
        return project(rows, LEVELS[self.options.levels]), rows.any(dim=1)


def _learn_encoder(solver: Solver, state: State) -> tuple[Tensor, State]:
    """Which nodes have evidence; and the maps from a new node's inputs to its row of H = Σ α_k P_k Z_kᵀ, then to B."""
    hops, codes, gram = solver.options.hop_range, state["codes"], state["gram"]
    own = solver.factors(state).mul_(state["weights"].float()[:, None, None])  # α_k Z_kᵀ
    # borrowed[p - 1] = Σ_k Z_{k-p} α_k Z_kᵀ, with Z by least squares, also for hops that were not factorised.
    borrowed = gram.new_zeros(hops[-1], *gram.shape)
    for earlier in range(hops[-1]):
        if earlier == 0:
            before = solver.operator.overlaps(codes, range(hops.start))
        overlap = state["overlaps"][earlier - hops.start] if earlier in hops else before[earlier]
        for hop in range(max(earlier + 1, hops.start), hops.stop):
            borrowed[hop - earlier - 1] += overlap.T @ own[hop - hops.start]
    target = solver.operator.mix(own, own.new_ones(len(hops)), hops)
    spread, cross = torch.zeros_like(gram), torch.zeros_like(gram)
    for rows in row_blocks(*codes.shape, device=codes.device):
        block = normalize(target[rows], eps=1e-30)
        spread += block.T @ block
        cross += block.T @ codes[rows].float()
    encoder = {
        "own": own,
        "borrowed": ridge_solution(gram, borrowed, _RIDGE),
        "length": (gram.trace() / len(codes)).sqrt(),
    }
    return torch.linalg.vector_norm(target, torch.inf, dim=1) > 0, encoder | {
        "to_codes": ridge_solution(spread, cross, _RIDGE)
    }
