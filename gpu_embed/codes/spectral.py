"""Spectral codes: one fixed mix of hops, a randomized SVD, and a quantiser."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from gpu_embed.codes import svd
from gpu_embed.codes.blocks import CPU
from gpu_embed.codes.hops import HopOperator
from gpu_embed.codes.inputs import Inputs, NewNodes
from gpu_embed.codes.memory import Sizes, spectral_plan
from gpu_embed.codes.model import CodeModel
from gpu_embed.codes.options import SpectralOptions
from gpu_embed.codes.origin import Origin, VectorNetwork, as_network, holds_vectors
from gpu_embed.codes.quantiser import Quantiser, decoder
from gpu_embed.codes.rounds import Rounds, State
from gpu_embed.data.bundle import Bundle
from gpu_embed.data.ids import Ids
from gpu_embed.data.networks import AttributedNetwork
from gpu_embed.errors import InputError
from gpu_embed.kernels.backend import Backend
from gpu_embed.kernels.memory import MemoryPlan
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


class SpectralCodes(CodeModel):
    """Low-bit codes B that minimise ||Y - B Z||² + λ ||Z||², where Y is a truncated SVD of F = Σ_k decay^k S^k X.

    This is LQANR's objective (Yang et al., IJCAI 2019) on one fixed mix of hops, solved without ADMM.
    `fit` also takes a fitted model, its run folder or an `Embedding`, and then quantises those vectors.
    """

    kind = "spectral"
    options_type = SpectralOptions
    options: SpectralOptions
    _origin: Origin | None = None

    @property
    def _setting(self) -> Setting:
        setting = SETTINGS[self.options.for_]
        return setting if self._origin is None else replace(setting, last_hop=0, rank_share=1, power=0, ridge=0.2)

    @property
    def _made_from_vectors(self) -> bool:
        return self._origin is not None

    def _read(self, source: Any) -> AttributedNetwork:
        network = as_network(source) if holds_vectors(source) else super()._read(source)
        self._origin = network.origin if isinstance(network, VectorNetwork) else None
        return network

    def _read_new(self, source: Any, features: Any, **reading: Any) -> AttributedNetwork:
        read = self._origin.new_vectors if self._origin else super()._read_new
        return read(source, features, **reading)

    def _calibration_ids(self) -> Ids | None:
        return self._origin.calibration_ids if self._origin else None

    def _learn_inputs(self, network: AttributedNetwork) -> Inputs:
        if self._origin is None:
            return Inputs.learn(network, tfidf=True, with_links=self.options.for_ == "links")
        if not network.features.any():
            raise InputError("There are no vectors to quantise: all of them are zero or lack evidence.")
        columns = len(network.feature_ids)
        return Inputs(network.feature_ids, {"mean": np.zeros(columns), "weight": np.ones(columns)}, None, 1.0)

    def _rank_and_width(self, columns: int) -> tuple[int, int]:
        rank = min(max(1, round(self._setting.rank_share * self.options.dim)), columns)
        return rank, min(rank + _EXTRA_COLUMNS, columns)

    def _memory_plan(self, sizes: Sizes) -> MemoryPlan:
        return spectral_plan(sizes, self.options.dim, self._rank_and_width(sizes.columns)[1], self._setting.last_hop)

    def _learn(self, network: AttributedNetwork, rounds: Rounds, backend: Backend) -> tuple[Tensor, Tensor, State]:
        degrees = self._inputs.degrees(network)
        roots, quantiser = np.sqrt(self._setting.decay / degrees), self._quantiser(backend)
        # The decay is folded into S, so that F = Σ S^k X.
        operator = HopOperator(
            self._inputs.shift(network, roots, roots), self._inputs.attributes(network), backend, rounds.poll
        )
        projection = self._factorise(operator, quantiser, rounds)
        vectors = operator.smoothed(projection, self._setting.last_hop)  # T = F W
        del operator
        evidence = torch.linalg.vector_norm(vectors, dim=1) > 0
        mean = vectors.sum(dim=0) / evidence.sum().clamp(min=1) * self._setting.centre
        lengths = _centre_to_unit_length(vectors, mean)
        rounds.run("Rotating", partial(quantiser.rotate, vectors), _ROTATIONS)
        encoder = dict(rounds.run("Refining", partial(quantiser.refine, vectors), _REFINEMENTS))
        encoder |= {"mean": mean, "lengths": lengths, "degrees": torch.from_numpy(degrees).float()}
        return encoder.pop("codes"), evidence, encoder

    def _factorise(self, operator: HopOperator, quantiser: Quantiser, rounds: Rounds) -> Tensor:
        """W, (f, rank), which holds F's right singular vectors."""
        setting, (rank, width) = self._setting, self._rank_and_width(operator.columns)

        def start(_: State) -> State:
            generator = torch.Generator().manual_seed(self.options.seed)
            image = operator.random_right(width, generator)
            return quantiser.start(rank, self.options.dim, generator) | {"image": image}

        def power_pass(state: State) -> State:
            image, core = svd.power_pass(operator, setting.last_hop, setting.centre, state["image"])
            return state | {"image": image, "core": core}

        def truncate(state: State) -> State:
            projection = svd.right_vectors(state["image"], state["core"], rank, setting.power)
            return {"projection": projection, "cross": state["cross"], "gram": state["gram"]}

        rounds.run("Starting", start, 1)
        rounds.run("Factorising", power_pass, _POWER_PASSES if width < operator.columns else 1)
        return rounds.run("Truncating", truncate, 1)["projection"]

    def _quantiser(self, backend: Backend) -> Quantiser:
        return Quantiser(LEVELS[self.options.levels], self._setting.ridge, backend)

    def _encode(self, new: NewNodes) -> tuple[Tensor, Tensor]:
        """t = x W + decay (t / g + Σ_j T_j / sqrt(g g_j)), unrolled over the hops, with T_j decoded from its code."""
        setting, saved, near = self._setting, self._encoder, torch.from_numpy(new.neighbours).long()
        codes = self._neighbour_codes(new)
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
        return self._quantiser(Backend("torch", CPU)).encode(vectors, saved), evidence

    def _bundle(self) -> Bundle:
        return Bundle.join(codes=super()._bundle(), origin=self._origin.bundle(self._folder) if self._origin else None)

    def _restore(self, bundle: Bundle) -> None:
        super()._restore(bundle.part("codes"))
        if "origin" in bundle.meta and self._origin is None:
            self._origin = Origin.restore(bundle.part("origin"), self._folder)


def _centre_to_unit_length(vectors: Tensor, mean: Tensor) -> Tensor:
    """In place; returns the centred lengths. A row that was zero, or is the mean but for noise, ends as zero."""
    before = torch.linalg.vector_norm(vectors, dim=1)
    lengths = torch.linalg.vector_norm(vectors.sub_(mean), dim=1)
    kept = (before > 0) & (lengths > 1e-5 * before)
    vectors *= torch.where(kept, lengths.reciprocal(), 0)[:, None]
    return lengths * kept
