"""LQANR: low-bit codes and hop weights, learned together by ADMM."""

from functools import partial

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from gpu_embed.codes.admm import Solver, converged
from gpu_embed.codes.fitting import Encoder, Outcome, Solution, neighbour_codes, packed, solve, with_damped_edges
from gpu_embed.codes.hops import HopOperator
from gpu_embed.codes.inputs import Inputs
from gpu_embed.codes.memory import lqanr_plan
from gpu_embed.codes.options import LQANROptions
from gpu_embed.codes.quantiser import ridge_solution
from gpu_embed.codes.rounds import Rounds, State
from gpu_embed.data.networks import AttributedNetwork
from gpu_embed.errors import warn
from gpu_embed.kernels.backend import Backend
from gpu_embed.kernels.blocks import row_blocks
from gpu_embed.kernels.rounding import project
from gpu_embed.runs.session import Session
from gpu_embed.vectors.codes import Codes
from gpu_embed.vectors.levels import LEVELS

_RIDGE = 1e-3  # of the two regressions behind new nodes' codes
_STUCK = 0.05  # a share of changed codes below which a fit has kept its random start


def fit(network: AttributedNetwork, options: LQANROptions, session: Session) -> Outcome:
    network = with_damped_edges(network)
    inputs = Inputs.learn(network, tfidf=False, with_links=False)
    plan = partial(lqanr_plan, dim=options.dim, hops=len(options.hop_range), keeps_dual=options.rho is not None)
    return solve(network, inputs, options, session, plan, partial(_learn, network, inputs, options, session.backend))


def encode(network: AttributedNetwork, encoder: Encoder, fitted: Codes, options: LQANROptions) -> Codes:
    """A node of degree g has P_k = (P_{k-1} + Σ_j P_{k-1}[j]) / g, and a neighbour's P_k[j] is near b_j Z_k."""
    new, saved, hops = encoder.inputs.new_nodes(network, fitted.ids), encoder.tensors, options.hop_range
    near = new.links @ neighbour_codes(new, fitted).numpy()
    total = np.zeros_like(near)
    for hop, own in zip(hops, saved["own"].numpy(), strict=True):
        total += new.echo * (new.attributes @ own) * new.degrees**-hop
    for power, borrowed in enumerate(saved["borrowed"].numpy(), start=1):
        total += (near @ borrowed) * new.degrees**-power
    # A regression shrinks, so each row is given the length of a typical code.
    rows = normalize(torch.from_numpy(total) @ saved["to_codes"]) * saved["length"]
    return packed(new.ids, project(rows, LEVELS[options.levels]), rows.any(dim=1), options.levels)


def _learn(
    network: AttributedNetwork, inputs: Inputs, options: LQANROptions, backend: Backend, rounds: Rounds
) -> Solution:
    shift = inputs.shift(network, 1 / inputs.degrees(network), np.ones(len(network.ids)))
    solver = Solver(HopOperator(shift, inputs.attributes(network), backend, rounds.poll), options)
    rounds.run("LQANR", lambda state: solver.round(state or solver.start()), options.iterations, converged)
    state = rounds.state
    objective, changed = state["history"].T.tolist()
    summary = {
        "objective": objective,
        "changed": changed,
        "converged": converged(state),
        "hops": list(options.hop_range),
        "hop_weights": state["weights"].tolist(),
    }
    if options.rho and sum(changed) < _STUCK:
        warn("The codes have hardly moved from their random start. Lower `rho`, or leave it out.")
    return Solution(state["codes"], *_learn_encoder(solver, state), summary)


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
