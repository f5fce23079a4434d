"""What the rows of a compressed matrix share, and the way from their bytes back to floats."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import embedding

from gpu_embed.data.bundle import Bundle


def entries_of(books: Tensor, chosen: Tensor) -> Tensor:
    """The `chosen` (n, books) entries of `books` (books, 256, k) side by side, (n, books × k)."""
    firsts = torch.arange(len(books), device=books.device) * books.shape[1]
    return embedding(chosen + firsts, books.flatten(0, 1)).flatten(1)


@dataclass(frozen=True, eq=False)
class Codebooks:
    """A row is length × basis @ (the sum over the layers of its entries). It has a byte for each book of each layer.

    Its last one or two bytes pick factors, whose product is that length.
    """

    basis: Tensor  # (dim, width) float16
    layers: tuple[Tensor, ...]  # each (books, 256, width / books) float16
    lengths: Tensor  # (1 or 2, 256) float32

    @property
    def nbytes(self) -> int:
        return sum(part.nbytes for part in (self.basis, *self.layers, self.lengths))

    @cached_property
    def _floats(self) -> list[np.ndarray]:
        return [part.float().contiguous().numpy() for part in (self.basis, *(books.mT for books in self.layers))]

    def directions(self, codes: np.ndarray) -> np.ndarray:
        """The rows before their lengths, (n, dim) float32."""
        chosen = torch.from_numpy(codes).split([*map(len, self.layers), len(self.lengths)], dim=1)
        parts = (entries_of(books.float(), own) for books, own in zip(self.layers, chosen, strict=False))
        return np.add.reduce([part.numpy() for part in parts]) @ self._floats[0].T

    def decode(self, codes: np.ndarray) -> np.ndarray:
        factors = entries_of(self.lengths[:, :, None], torch.from_numpy(codes[:, -len(self.lengths) :]))
        return self.directions(codes) * factors.prod(dim=1, keepdim=True).numpy()

    def tables(self, queries: np.ndarray) -> np.ndarray:
        """Each entry's share of a query's dot product with a direction, (books, queries, 256) float32."""
        basis, *layers = self._floats
        turned = queries @ basis
        parts = (turned.reshape(len(queries), *books.shape[:2]).swapaxes(0, 1) @ books for books in layers)
        return np.concatenate([*parts])

    def bundle(self) -> Bundle:
        layers = {f"layer.{place}": books for place, books in enumerate(self.layers)}
        return Bundle({"layers": len(layers)}, {"basis": self.basis, "lengths": self.lengths} | layers)

    @classmethod
    def from_bundle(cls, bundle: Bundle) -> Self:
        layers = tuple(bundle.tensors[f"layer.{place}"] for place in range(bundle.meta["layers"]))
        return cls(bundle.tensors["basis"], layers, bundle.tensors["lengths"])
