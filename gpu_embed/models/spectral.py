"""The spectral model of codes."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from gpu_embed.codes import spectral
from gpu_embed.codes.fitting import Encoder
from gpu_embed.codes.options import SpectralOptions
from gpu_embed.data.bundle import Bundle
from gpu_embed.data.edits import Erasure, NewData
from gpu_embed.data.graphs import Graph
from gpu_embed.data.networks import AttributedNetwork
from gpu_embed.models import fitting
from gpu_embed.models.base import Model
from gpu_embed.models.origin import Origin, holds_vectors, read_origin, training_data, with_origin
from gpu_embed.models.seen import SeenLabels
from gpu_embed.options import takes
from gpu_embed.runs.session import Session
from gpu_embed.vectors.codes import Codes


@dataclass(frozen=True, eq=False)
class SpectralState:
    encoder: Encoder
    origin: Origin | None  # of the vectors, if it quantised some

    def encode(self, new: NewData, known: Graph, fitted: Codes, options: SpectralOptions) -> Codes:
        network = AttributedNetwork._from_graph(new.graph)
        return spectral.encode(network, self.encoder, fitted, options, of_vectors=self.origin is not None)

    def keeping(self, erasure: Erasure) -> Self:
        return replace(self, encoder=self.encoder.keeping(erasure))

    def bundle(self, folder: Path) -> Bundle:
        return Bundle.join(codes=self.encoder.bundle(), origin=self.origin.bundle(folder) if self.origin else None)

    @classmethod
    def restore(cls, bundle: Bundle, folder: Path) -> Self:
        origin = bundle.optional("origin", lambda saved: Origin.restore(saved, folder))
        return cls(Encoder.from_bundle(bundle.part("codes")), origin)


class SpectralCodes(Model[SpectralOptions, Codes, SpectralState]):
    """Low-bit codes B that minimise ||Y - B Z||² + λ ||Z||², where Y is a truncated SVD of F = Σ_k decay^k S^k X.

    This is LQANR's objective (Yang et al., IJCAI 2019) on one fixed mix of hops, solved without ADMM.

    >>> codes = ge.SpectralCodes(dim=16, levels=2).fit(network).embedding
    """

    kind = "spectral"
    options_type = SpectralOptions
    _state_type = SpectralState

    @takes(SpectralOptions)
    def __init__(self, **options: Any) -> None:
        super().__init__(SpectralOptions.create(**options))

    def fit(
        self, network: Any, labels: Any = None, *, run: str | os.PathLike | None = None, overwrite: bool = False
    ) -> Self:
        """Train on `network`, which is what `read_attributed` gives or takes, and return this model.

        A fitted model, its folder or an `Embedding` will do too: its vectors are then quantised. `labels` are only kept
        for `predict`. With `run`, checkpoints and the result are saved in that folder, and the same run continues from
        it. `overwrite` lets it replace another run there.

        >>> small = ge.SpectralCodes(dim=8, levels=2).fit(model)
        """
        from gpu_embed.readers.attributed import read_attributed

        graph, origin = read_origin(network) if holds_vectors(network) else (read_attributed(network), None)
        seen = origin.model._result.seen if origin and origin.model else SeenLabels()

        def train(session: Session) -> fitting.Learnt[SpectralState]:
            codes, encoder, summary = spectral.fit(graph, self.options, session, of_vectors=origin is not None)
            summary |= {"task": origin.model._result.task} if origin and origin.model else {}
            return fitting.Learnt(codes, SpectralState(encoder, origin), summary, seen)

        result = fitting.fit(self, training_data(graph, labels, origin), train, run, overwrite)
        self._latest = with_origin(result, origin)
        return self

    def transform(self, source: Any, features: Any = None, **reading: Any) -> Codes:
        """Return codes for the new nodes in `source`, with `features` and `reading` options as for every model.

        Codes of a run's vectors take that run's new rows, or their vectors.

        >>> codes = ge.SpectralCodes(dim=8).fit(model).transform(model.embedding.select("a0"))
        """
        if origin := self._result.state.origin:
            return self._encode(origin.new_vectors(source, features, **reading))
        return super().transform(source, features, **reading)
