"""The LQANR model."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from gpu_embed.codes import lqanr
from gpu_embed.codes.fitting import Encoder
from gpu_embed.codes.options import LQANROptions
from gpu_embed.data.bundle import Bundle
from gpu_embed.data.edits import Erasure, NewData
from gpu_embed.data.graphs import Graph
from gpu_embed.data.networks import AttributedNetwork
from gpu_embed.errors import InputError
from gpu_embed.models import fitting
from gpu_embed.models.base import Model
from gpu_embed.models.origin import holds_vectors
from gpu_embed.options import takes
from gpu_embed.runs.session import Session
from gpu_embed.vectors.codes import Codes


@dataclass(frozen=True, eq=False)
class LQANRState:
    encoder: Encoder

    def encode(self, new: NewData, known: Graph, fitted: Codes, options: LQANROptions) -> Codes:
        return lqanr.encode(AttributedNetwork._from_graph(new.graph), self.encoder, fitted, options)

    def keeping(self, erasure: Erasure) -> Self:
        return replace(self, encoder=self.encoder.keeping(erasure))

    def bundle(self, folder: Path) -> Bundle:
        return self.encoder.bundle()

    @classmethod
    def restore(cls, bundle: Bundle, folder: Path) -> Self:
        return cls(Encoder.from_bundle(bundle))


class LQANR(Model[LQANROptions, Codes, LQANRState]):
    """Minimises Σ_k α_k ||P_k - B Z_k||² + β Σ_k ||Z_k||² over low-bit codes B, where P_k = (D^-1 (A + I))^k X.

    Yang, Pan, Chen, Zhou and Zhang, "Low-Bit Quantization for Attributed Network Representation Learning", IJCAI 2019.
    `summary` holds the `objective` after each round, and the `hop_weights` α of the `hops`.

    >>> codes = ge.LQANR(dim=16, levels=3).fit(network).embedding
    """

    kind = "lqanr"
    options_type = LQANROptions
    _state_type = LQANRState

    @takes(LQANROptions)
    def __init__(self, **options: Any) -> None:
        super().__init__(LQANROptions.create(**options))

    def fit(
        self, network: Any, labels: Any = None, *, run: str | os.PathLike | None = None, overwrite: bool = False
    ) -> Self:
        """Train on `network`, which is what `read_attributed` gives or takes, and return this model.

        `labels` are only kept for `predict`. With `run`, checkpoints and the result are saved in that folder, and the
        same run continues from it. `overwrite` lets it replace another run there.

        >>> model = ge.LQANR(dim=8).fit(network, run="runs/codes")
        """
        from gpu_embed.readers.attributed import read_attributed

        if holds_vectors(network):
            raise InputError("LQANR needs a network. To quantise a run's vectors, use `SpectralCodes`.")
        graph = read_attributed(network)

        def train(session: Session) -> fitting.Learnt[LQANRState]:
            codes, encoder, summary = lqanr.fit(graph, self.options, session)
            return fitting.Learnt(codes, LQANRState(encoder), summary)

        self._latest = fitting.fit(self, fitting.TrainingData.of(graph, "attributed", labels), train, run, overwrite)
        return self
