"""What the rows of a compressed matrix share, and the ways between floats and their bytes."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import embedding

from gpu_embed.data.bundle import Bundle
from gpu_embed.kernels.backend import Backend
from gpu_embed.kernels.blocks import row_blocks
from gpu_embed.kernels.nearest import nearest

SHORTEST = 1e-30  # below it, float32 loses a row's dot products


def entries_of(books: Tensor, chosen: Tensor) -> Tensor:
    """The `chosen` (n, books) entries of `books` (books, 256, k) side by side, (n, books × k)."""
    firsts = torch.arange(len(books), device=books.device) * books.shape[1]
    return embedding(chosen + firsts, books.flatten(0, 1)).flatten(1)


def unit_block(matrix: np.ndarray, lengths: np.ndarray, rows: np.ndarray | slice, device: torch.device) -> Tensor:
    divisors = np.where(lengths[rows] > 0, lengths[rows], 1)[:, None]
    return torch.from_numpy(np.divide(matrix[rows], divisors, dtype=np.float32, order="C")).to(device)


def nearest_level(values: np.ndarray, levels: np.ndarray) -> np.ndarray:
    return np.searchsorted((levels[1:] + levels[:-1]) / 2, values).astype(np.uint8)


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

    @cached_property
    def _inverse(self) -> Tensor:
        return torch.linalg.pinv(self.basis.double(), rtol=1e-2).T.float()

    def choose(
        self, matrix: np.ndarray, lengths: np.ndarray, backend: Backend, poll: Callable[[], None] = lambda: None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The entries for each row's direction, and the length of their sum."""
        inverse, basis, *layers = (
            part.float().to(backend.device) for part in (self._inverse, self.basis, *self.layers)
        )
        chosen, sizes = np.empty((len(matrix), sum(map(len, layers))), np.uint8), np.empty(len(matrix))
        for rows in row_blocks(len(matrix), max(basis.shape), device=backend.device):
            poll()
            turned = unit_block(matrix, lengths, rows, backend.device) @ inverse
            left, picks = turned, []
            for layer in layers:
                picks.append(nearest(left, layer, backend))
                left = left - entries_of(layer, picks[-1])
            chosen[rows] = torch.cat(picks, dim=1).cpu().numpy()
            sizes[rows] = ((turned - left) @ basis.T).norm(dim=1).clamp(min=1e-3).cpu().numpy()
        return chosen, sizes

    def with_factors(self, chosen: np.ndarray, scales: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The whole codes, and how far the product of their factors is from each scale, as a logarithm.

        Without the factors, the error in a row's length would outweigh the differences between a query's nearest rows.
        """
        logs, picks = np.log(scales.clip(min=SHORTEST)), []
        for levels in self.lengths.double().log().numpy():
            picks.append(nearest_level(logs, levels))
            logs = logs - levels[picks[-1]]
        return np.column_stack([chosen, *picks]), np.abs(logs)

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
