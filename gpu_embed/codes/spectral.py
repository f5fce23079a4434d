"""Spectral codes: one fixed mix of hops, a randomized SVD, and a quantiser."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from gpu_embed.algebra.svd import leading, power_rounds
from gpu_embed.codes import apart
from gpu_embed.codes.fitting import Encoder, Outcome, Solution, neighbour_codes, packed, solve, with_damped_edges
from gpu_embed.codes.hops import HopOperator
from gpu_embed.codes.inputs import Inputs, NewNodes
from gpu_embed.codes.memory import Sizes, spectral_plan
from gpu_embed.codes.options import SpectralOptions
from gpu_embed.codes.quantiser import Quantiser, decoder
from gpu_embed.codes.rounds import Rounds, State
from gpu_embed.data.networks import AttributedNetwork
from gpu_embed.errors import InputError
from gpu_embed.kernels.backend import Backend
from gpu_embed.kernels.blocks import CPU, gram
from gpu_embed.kernels.memory import MemoryPlan
from gpu_embed.runs.session import Session
from gpu_embed.vectors.codes import Codes
from gpu_embed.vectors.levels import LEVELS

_EXTRA_COLUMNS = 28  # of the SVD's basis; 128 in all at the default width
_LARGE = 50_000  # nodes, from which the basis is found with few hops, and the quantiser learns from a sample
_ROUGH_HOPS = 2, 2, 3  # of each power pass on a large network; a small one has as many passes, of all hops
_SURVIVING = 0.8  # of a smooth signal, in one hop
_SAMPLE = 30_000
_ROTATIONS = 10
_REFINEMENTS = 10
_DECODING_RIDGE = 0.05  # of the map from a neighbour's code back to its vector

Axes = Callable[[Tensor], Tensor]  # from rows (n, w) to their weighted principal axes (w, rank)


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
    setting, network = _setting(options, of_vectors), with_damped_edges(network)
    inputs = (
        _as_they_are(network) if of_vectors else Inputs.learn(network, tfidf=True, with_links=options.for_ == "links")
    )

    def plan(sizes: Sizes) -> MemoryPlan:
        width = min(_rank(setting, options.dim) + _EXTRA_COLUMNS, sizes.columns)
        return spectral_plan(sizes, options.dim, max(width, own_rank * apart.PARTS), setting.last_hop)

    own_rank = 0 if of_vectors else apart.own_rank(network, inputs, options.dim)
    learn = partial(_learn, network, inputs, options, setting, own_rank, session.backend)
    return solve(network, inputs, options, session, plan, learn, of_vectors)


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
    if "mixing" in saved:
        parts = (decoded @ torch.linalg.pinv(saved["mixing"].double())).chunk(apart.PARTS, dim=1)
        near_one = _smoothed(new, own, parts[0], replace(setting, last_hop=1)) - own
        rows = np.hstack([own, near_one, _smoothed(new, own, parts[2], setting)])
        vectors = torch.from_numpy(rows) @ saved["mixing"].double()
    else:
        vectors = torch.from_numpy(_smoothed(new, own, decoded, setting))
    evidence = vectors.any(dim=1)
    _centre_to_unit_length(vectors, saved["mean"])
    quantiser = Quantiser(LEVELS[options.levels], setting.ridge, Backend("torch", CPU))
    return packed(new.ids, quantiser.encode(vectors, saved), evidence, options.levels)


def _smoothed(new: NewNodes, own: np.ndarray, neighbours: Tensor, setting: Setting) -> np.ndarray:
    borrowed, total = setting.decay * (new.links @ neighbours.numpy()) / np.sqrt(new.degrees), own
    for _ in range(setting.last_hop):
        total = own + borrowed + setting.decay / new.degrees * total
    return total


def _setting(options: SpectralOptions, of_vectors: bool) -> Setting:
    setting = SETTINGS[options.for_]
    return replace(setting, last_hop=0, rank_share=1, power=0, ridge=0.2) if of_vectors else setting


def _as_they_are(network: AttributedNetwork) -> Inputs:
    if not network.features.any():
        raise InputError("There are no vectors to quantise: all of them are zero or lack evidence.")
    columns = len(network.feature_ids)
    return Inputs(network.feature_ids, {"mean": np.zeros(columns), "weight": np.ones(columns)}, None, 1.0)


def _rank(setting: Setting, dim: int) -> int:
    return max(1, round(setting.rank_share * dim))


def _learn(
    network: AttributedNetwork,
    inputs: Inputs,
    options: SpectralOptions,
    setting: Setting,
    own_rank: int,
    backend: Backend,
    rounds: Rounds,
) -> Solution:
    degrees = inputs.degrees(network)
    roots, quantiser = np.sqrt(setting.decay / degrees), Quantiser(LEVELS[options.levels], setting.ridge, backend)
    # The decay is folded into S, so that F = Σ S^k X.
    operator = HopOperator(inputs.shift(network, roots, roots), inputs.attributes(network), backend, rounds.poll)
    large, rank = operator.nodes >= _LARGE, own_rank or _rank(setting, options.dim)
    factorised = replace(setting, last_hop=0, power=0) if own_rank else setting
    rough = large and factorised.last_hop > 0

    def axes(rows: Tensor) -> Tensor:
        return leading(gram(rows, setting.centre), rank).weighted(factorised.power)

    projection = _basis(operator, factorised, rank, options.seed, rounds, rough, axes if own_rank else None)
    if own_rank:
        vectors = _mixed(apart.parts(operator, projection, setting.last_hop), apart.mixing, rounds)
    else:
        vectors = _mixed(operator.smoothed(projection, setting.last_hop, rough), axes, rounds)  # T = F W
    del operator
    evidence = torch.linalg.vector_norm(vectors, dim=1) > 0
    mean = vectors.sum(dim=0) / evidence.sum().clamp(min=1) * setting.centre
    lengths = _centre_to_unit_length(vectors, mean)
    state = _quantise(vectors, quantiser, options, large, rounds)
    encoder = {name: state[name] for name in ("projection", "mixing", "cross", "gram")}
    if not own_rank:
        encoder["projection"] = projection @ encoder.pop("mixing")
    encoder |= {"mean": mean, "lengths": lengths, "degrees": torch.from_numpy(degrees).float()}
    return Solution(state["codes"], evidence, encoder, {"own_features_apart": bool(own_rank)})


def _basis(
    operator: HopOperator, setting: Setting, rank: int, seed: int, rounds: Rounds, rough: bool, axes: Axes | None
) -> Tensor:
    """Orthonormal columns that span F's leading right singular vectors, and a few more unless `axes` drops them."""
    width = min(rank + _EXTRA_COLUMNS, operator.columns)

    def guess(state: State) -> Tensor:
        return state["image"] if "image" in state else operator.random_right(width, torch.Generator().manual_seed(seed))

    def power_pass(state: State) -> State:
        last = min(_ROUGH_HOPS[rounds.done("Factorising")], setting.last_hop) if rough else setting.last_hop
        # The last hop stands in for those left out. Without them, the features' noise outranks what the links spread.
        tail = sum((setting.decay * _SURVIVING) ** further for further in range(setting.last_hop - last + 1))
        product = partial(operator.gram, last=last, centre=setting.centre, rough=rough, tail=tail)
        return {"image": power_rounds(product, guess(state), 1, exact=True)}

    def truncate(state: State) -> State:
        basis = torch.linalg.qr(guess(state)).Q.contiguous()
        return {"projection": basis @ axes(operator.smoothed(basis, setting.last_hop)) if axes else basis}

    rounds.run("Factorising", power_pass, len(_ROUGH_HOPS) if width < operator.columns else 0)
    return rounds.run("Truncating", truncate, 1)["projection"]


def _mixed(vectors: Tensor, mixing_of: Axes, rounds: Rounds) -> Tensor:
    """The mixing is saved, because a continued fit could find it with other signs."""
    state = rounds.run("Mixing", lambda state: {"projection": state["projection"], "mixing": mixing_of(vectors)}, 1)
    return vectors @ state["mixing"]


def _quantise(vectors: Tensor, quantiser: Quantiser, options: SpectralOptions, large: bool, rounds: Rounds) -> State:
    generator, sample = torch.Generator().manual_seed(options.seed), vectors
    if large:
        sample = vectors[torch.randperm(len(vectors), generator=generator, device=CPU)[:_SAMPLE].to(vectors.device)]

    def rotate(state: State) -> State:
        start = {} if "cross" in state else quantiser.start(sample, options.dim, generator)
        return quantiser.rotate(sample, state | start)

    rounds.run("Rotating", rotate, _ROTATIONS)
    state = rounds.run("Refining", partial(quantiser.refine, sample), _REFINEMENTS)
    return state | {"codes": quantiser.encode(vectors, state, rounds.poll)} if large else state


def _centre_to_unit_length(vectors: Tensor, mean: Tensor) -> Tensor:
    """In place; returns the centred lengths. A row that was zero, or is the mean but for noise, ends as zero."""
    before = torch.linalg.vector_norm(vectors, dim=1)
    lengths = torch.linalg.vector_norm(vectors.sub_(mean), dim=1)
    kept = (before > 0) & (lengths > 1e-5 * before)
    vectors *= torch.where(kept, lengths.reciprocal(), 0)[:, None]
    return lengths * kept
