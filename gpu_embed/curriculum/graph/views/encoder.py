"""Vectors for nodes that come after the fit: the same views of the grown graph, and the same map."""

from dataclasses import dataclass
from typing import Self

from torch import Tensor

from gpu_embed.curriculum.graph.views.catalogue import Views
from gpu_embed.data.bundle import Bundle


@dataclass(frozen=True, eq=False)
class Encoder:
    """All on the host."""

    names: list[str]  # of the views in the result
    matrix: Tensor  # (their columns, dim)
    tapes: dict[str, list[Tensor]]  # of those views, and of all that they are made from

    @classmethod
    def of(cls, views: Views, names: list[str], matrix: Tensor) -> Self:
        tapes = {name: [each.cpu() for each in views.tapes[name]] for name in views.needed_for(names)}
        return cls(names, matrix.cpu().contiguous(), tapes)

    def bundle(self) -> Bundle:
        meta = {"views": self.names, "tapes": [[name, len(tape)] for name, tape in self.tapes.items()]}
        learnt = (each for tape in self.tapes.values() for each in tape)
        return Bundle(meta, {"matrix": self.matrix} | {str(place): each for place, each in enumerate(learnt)})

    @classmethod
    def from_bundle(cls, bundle: Bundle) -> Self:
        learnt = (bundle.tensors[str(place)] for place in range(len(bundle.tensors) - 1))
        tapes = {name: [next(learnt) for _ in range(length)] for name, length in bundle.meta["tapes"]}
        return cls(bundle.meta["views"], bundle.tensors["matrix"], tapes)
