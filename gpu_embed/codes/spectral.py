"""Spectral codes: one fixed mix of hops, a randomized SVD, and a quantiser."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from gpu_embed.codes import svd
from gpu_embed.codes.blocks import CPU
from gpu_embed.codes.fitting import Encoder, Outcome, Solution, neighbour_codes, packed, solve
from gpu_embed.codes.hops import HopOperator
from gpu_embed.codes.inputs import Inputs
from gpu_embed.codes.memory import Sizes, spectral_plan
from gpu_embed.codes.options import SpectralOptions
from gpu_embed.codes.quantiser import Quantiser, decoder
from gpu_embed.codes.rounds import Rounds, State
from gpu_embed.data.networks import AttributedNetwork
from gpu_embed.errors import InputError
from gpu_embed.kernels.backend import Backend
from gpu_embed.kernels.memory import MemoryPlan
from gpu_embed.runs.session import Session
from gpu_embed.vectors.codes import Codes
from gpu_embed.vectors.levels import LEVELS

_EXTRA_COLUMNS = 28  # of the SVD's basis; 128 in all at the default width
_POWER_PASSES = 3
_ROTATIONS = 10
_REFINEMENTS = 10
_DECODING_RIDGE = 0.05  # of the map from a neighbour's code back to its vector


@dataclass(frozen=True)
class Setting:
    decay: float  # of a hop's weight
    last_hop: int
    centre: bool
    rank_share: float  # of the codes' width
    power: float  # of the singular values, beyond U diag(s); below 0 it evens them out
    ridge: float


SETTINGS = {
    "classes": Setting(decay=0.84, last_hop=10, centre=True, rank_share=1, power=-0.08, ridge=1.5),
    "links": Setting(decay=1, last_hop=2, centre=False, rank_share=0.32, power=0, ridge=0.2),
}


def fit(network: AttributedNetwork, options: SpectralOptions, session: Session, *, of_vectors: bool) -> Outcome:
    """With `of_vectors`, the features are another model's vectors, and there are no edges."""
    setting = _setting(options, of_vectors)
    inputs = (
        _as_they_are(network) if of_vectors else Inputs.learn(network, tfidf=True, with_links=options.for_ == "links")
    )

    def plan(sizes: Sizes) -> MemoryPlan:
        width = _rank_and_width(setting, options.dim, sizes.columns)[1]
        return spectral_plan(sizes, options.dim, width, setting.last_hop)

    learn = partial(_learn, network, inputs, options, setting, session.backend)
    return solve(network, inputs, options, session, plan, learn)


def encode(
    network: AttributedNetwork, encoder: Encoder, fitted: Codes, options: SpectralOptions, *, of_vectors: bool
) -> Codes:
    """t = x W + decay (t / g + Σ_j T_j / sqrt(g g_j)), unrolled over the hops, with T_j decoded from its code."""
    new, setting, saved = encoder.inputs.new_nodes(network, fitted.ids), _setting(options, of_vectors), encoder.tensors
    near, codes = torch.from_numpy(new.neighbours).long(), neighbour_codes(new, fitted)
    decoded = normalize(codes @ decoder(saved, _DECODING_RIDGE)) * saved["lengths"][near, None]
    decoded += saved["mean"] * codes.any(dim=1, keepdim=True)
    decoded /= (saved["degrees"][near, None] + 1).sqrt()
    own = new.echo * (new.attributes @ saved["projection"].numpy())
    borrowed = setting.decay * (new.links @ decoded.numpy()) / np.sqrt(new.degrees)
    total = own
    for _ in range(setting.last_hop):
        total = own + borrowed + setting.decay / new.degrees * total
    vectors = torch.from_numpy(total)
    evidence = vectors.any(dim=1)
    _centre_to_unit_length(vectors, saved["mean"])
    quantiser = Quantiser(LEVELS[options.levels], setting.ridge, Backend("torch", CPU))
    return packed(new.ids, quantiser.encode(vectors, saved), evidence, options.levels)


def _setting(options: SpectralOptions, of_vectors: bool) -> Setting:
    setting = SETTINGS[options.for_]
    return replace(setting, last_hop=0, rank_share=1, power=0, ridge=0.2) if of_vectors else setting


def _as_they_are(network: AttributedNetwork) -> Inputs:
    if not network.features.any():
        raise InputError("There are no vectors to quantise: all of them are zero or lack evidence.")
    columns = len(network.feature_ids)
    return Inputs(network.feature_ids, {"mean": np.zeros(columns), "weight": np.ones(columns)}, None, 1.0)


def _rank_and_width(setting: Setting, dim: int, columns: int) -> tuple[int, int]:
    rank = min(max(1, round(setting.rank_share * dim)), columns)
    return rank, min(rank + _EXTRA_COLUMNS, columns)


def _learn(
    network: AttributedNetwork,
    inputs: Inputs,
    options: SpectralOptions,
    setting: Setting,
    backend: Backend,
    rounds: Rounds,
) -> Solution:
    degrees = inputs.degrees(network)
    roots, quantiser = np.sqrt(setting.decay / degrees), Quantiser(LEVELS[options.levels], setting.ridge, backend)
    # The decay is folded into S, so that F = Σ S^k X.
    operator = HopOperator(inputs.shift(network, roots, roots), inputs.attributes(network), backend, rounds.poll)
    projection = _factorise(operator, quantiser, options, setting, rounds)
    vectors = operator.smoothed(projection, setting.last_hop)  # T = F W
    del operator
    evidence = torch.linalg.vector_norm(vectors, dim=1) > 0
    mean = vectors.sum(dim=0) / evidence.sum().clamp(min=1) * setting.centre
    lengths = _centre_to_unit_length(vectors, mean)
    rounds.run("Rotating", partial(quantiser.rotate, vectors), _ROTATIONS)
    encoder = dict(rounds.run("Refining", partial(quantiser.refine, vectors), _REFINEMENTS))
    encoder |= {"mean": mean, "lengths": lengths, "degrees": torch.from_numpy(degrees).float()}
    return Solution(encoder.pop("codes"), evidence, encoder, {})


def _factorise(
    operator: HopOperator, quantiser: Quantiser, options: SpectralOptions, setting: Setting, rounds: Rounds
) -> Tensor:
    """W, (f, rank), which holds F's right singular vectors."""
    rank, width = _rank_and_width(setting, options.dim, operator.columns)

    def start(_: State) -> State:
        generator = torch.Generator().manual_seed(options.seed)
        image = operator.random_right(width, generator)
        return quantiser.start(rank, options.dim, generator) | {"image": image}

    def power_pass(state: State) -> State:
        image, core = svd.power_pass(operator, setting.last_hop, setting.centre, state["image"])
        return state | {"image": image, "core": core}

    def truncate(state: State) -> State:
        projection = svd.right_vectors(state["image"], state["core"], rank, setting.power)
        return {"projection": projection, "cross": state["cross"], "gram": state["gram"]}

    rounds.run("Starting", start, 1)
    rounds.run("Factorising", power_pass, _POWER_PASSES if width < operator.columns else 1)
    return rounds.run("Truncating", truncate, 1)["projection"]


def _centre_to_unit_length(vectors: Tensor, mean: Tensor) -> Tensor:
    """In place; returns the centred lengths. A row that was zero, or is the mean but for noise, ends as zero."""
    before = torch.linalg.vector_norm(vectors, dim=1)
    lengths = torch.linalg.vector_norm(vectors.sub_(mean), dim=1)
    kept = (before > 0) & (lengths > 1e-5 * before)
    vectors *= torch.where(kept, lengths.reciprocal(), 0)[:, None]
    return lengths * kept
