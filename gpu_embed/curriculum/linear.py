"""Vectors that are linear in each centre's own edges, and the dense operations on them."""

from dataclasses import dataclass, field

import torch
from torch import Tensor
from torch.nn.functional import normalize

_TINY = 1e-20


@dataclass(frozen=True, eq=False)
class Linear:
    """`vectors` (centres, width), and while tracing, the table of each edge type whose product with the edges they are.

    Every operation treats both alike. So any curriculum ends in one table for each type, which embeds new centres.
    """

    vectors: Tensor
    tables: dict[int, Tensor] = field(default_factory=dict)

    def plus(self, other: "Linear", factor: Tensor | float) -> "Linear":
        tables = dict(self.tables)
        for kind, table in other.tables.items():
            tables[kind] = table * factor + tables.get(kind, 0)
        if isinstance(factor, Tensor):
            return Linear(torch.addcmul(self.vectors, other.vectors, factor), tables)
        return Linear(self.vectors.add(other.vectors, alpha=factor), tables)

    def mixed(self, other: "Linear", share: float) -> "Linear":
        """Add `other`, scaled to `share` of this one's mean length."""
        return self.plus(other, share * mean_length(self.vectors) / mean_length(other.vectors))

    def scaled(self, factor: Tensor | float) -> "Linear":
        return Linear(self.vectors * factor, {kind: table * factor for kind, table in self.tables.items()})

    def mapped(self, matrix: Tensor) -> "Linear":
        return Linear(self.vectors @ matrix, {kind: table @ matrix for kind, table in self.tables.items()})

    def merged(self, other: "Linear") -> "Linear":
        """The top principal components of the two side by side, at equal mean lengths."""
        factor, width = mean_length(self.vectors) / mean_length(other.vectors), self.vectors.shape[1]
        axes = _spectrum(torch.cat([self.vectors, other.vectors * factor], dim=1))[1][:, -width:].float()
        return self.mapped(axes[:width]).plus(other.mapped(axes[width:]), factor)


def mean_length(vectors: Tensor) -> Tensor:
    return vectors.norm(dim=1).mean().clamp_min(_TINY)


def whitener(vectors: Tensor, power: float) -> Tensor:
    """(width, width): the covariance to the power -`power`, up to a factor. 0.5 whitens fully; below 0 it sharpens."""
    values, axes = _spectrum(vectors)
    # The floor keeps rounding noise from being lifted when the vectors span fewer dimensions than they have.
    values = (values / values[-1].clamp_min(_TINY)).clamp_min(1e-5)
    return ((axes * values**-power) @ axes.T).float()


def directions(vectors: Tensor, power: float) -> Tensor:
    """What is propagated: whitened rows of unit length, centred.

    Whitening keeps repeated propagation from collapsing onto a few directions. Unit rows keep a small clique from
    taking a direction for itself, which is how plain eigenvectors waste most of theirs.
    """
    units = normalize(vectors, dim=1)
    if power:
        units = units @ whitener(units, power)
        units /= units.norm(dim=1, keepdim=True).clamp_min(_TINY)
    return units.sub_(units.mean(0))


def _spectrum(vectors: Tensor) -> tuple[Tensor, Tensor]:
    """The covariance's eigenvalues, ascending, and its eigenvectors."""
    mean = vectors.mean(0).double()
    return torch.linalg.eigh((vectors.T @ vectors).double() / len(vectors) - mean.outer(mean))
