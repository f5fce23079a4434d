"""What the rows of a compressed matrix share, and the ways between floats and their bytes."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Self

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import embedding

from gpu_embed.data.bundle import Bundle
from gpu_embed.kernels.backend import Backend
from gpu_embed.kernels.blocks import CPU, row_blocks
from gpu_embed.kernels.nearest import nearest
from gpu_embed.kernels.precision import plain_torch
from gpu_embed.kernels.tables.index import Index, cell_bytes
from gpu_embed.kernels.transfer import upload

SHORTEST = 1e-30  # below it, float32 loses a row's dot products


def entries_of(books: Tensor, chosen: Tensor) -> Tensor:
    """The `chosen` (n, books) entries of `books` (books, 256, k) side by side, (n, books × k)."""
    firsts = torch.arange(len(books), device=books.device) * books.shape[1]
    return embedding(chosen + firsts, books.flatten(0, 1)).flatten(1)


def unit_block(matrix: np.ndarray, lengths: np.ndarray, rows: np.ndarray | slice, device: torch.device) -> Tensor:
    divisors = np.where(lengths[rows] > 0, lengths[rows], 1)[:, None]
    return upload(np.divide(matrix[rows], divisors, dtype=np.float32, order="C"), device)


def nearest_level(values: np.ndarray, levels: np.ndarray) -> np.ndarray:
    return np.searchsorted((levels[1:] + levels[:-1]) / 2, values).astype(np.uint8)


@dataclass(frozen=True, eq=False)
class Codebooks:
    """A row is length × basis @ (its cell's centre + the cell's spread × the sum of its other entries).

    Its first one or two bytes pick the cell from the first layer. Then it has a byte for each book of the other
    layers. Its last one or two bytes pick factors, whose product is that length.
    """

    basis: Tensor  # (dim, width) float16
    layers: tuple[Tensor, ...]  # each (books, entries, width / books) float16; only the last has several books
    spreads: Tensor  # (cells,) float32
    lengths: Tensor  # (1 or 2, 256) float32

    @property
    def nbytes(self) -> int:
        return sum(part.nbytes for part in (self.basis, *self.layers, self.spreads, self.lengths))

    @cached_property
    def _inverse(self) -> Tensor:
        return torch.linalg.pinv(self.basis.double(), rtol=1e-2).T.float()

    @cached_property
    def _copies(self) -> dict[torch.device, list[Tensor]]:
        return {}

    def _on(self, device: torch.device) -> list[Tensor]:
        """The basis, the spreads and the layers in float32, copied to a device once."""
        if device not in self._copies:
            parts = self.basis, self.spreads[:, None], *self.layers
            self._copies[device] = [upload(part, device).float() for part in parts]
        return self._copies[device]

    def choose(
        self, matrix: np.ndarray, lengths: np.ndarray, backend: Backend, poll: Callable[[], None] = lambda: None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The bytes for each row's direction, and the length of what they decode to."""
        (basis, spreads, centres, *layers), own = self._on(backend.device), cell_bytes(len(self.spreads))
        inverse, points = upload(self._inverse, backend.device), centres @ basis.T
        chosen, sizes = np.empty((len(matrix), own + sum(map(len, layers))), np.uint8), np.empty(len(matrix))
        for rows in row_blocks(len(matrix), max(basis.shape), device=backend.device):
            poll()
            units = unit_block(matrix, lengths, rows, backend.device)
            cells, turned = nearest(units, points, backend), units @ inverse
            spread = spreads[cells[:, 0]]
            left, picks = (turned - entries_of(centres, cells)).div_(spread), [cells & 255, cells >> 8][:own]
            for layer in layers:
                picks.append(nearest(left, layer, backend))
                left -= entries_of(layer, picks[-1])
            chosen[rows] = torch.cat(picks, dim=1).byte().cpu().numpy()
            sizes[rows] = (turned.sub_(left.mul_(spread)) @ basis.T).norm(dim=1).clamp(min=1e-3).cpu().numpy()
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

    def cells_of(self, codes: np.ndarray) -> np.ndarray:
        own = cell_bytes(len(self.spreads))
        return np.ascontiguousarray(codes[:, :own]).view(f"<u{own}")[:, 0]

    def factors_of(self, codes: np.ndarray) -> np.ndarray:
        picks = codes[:, -len(self.lengths) :].T
        return np.prod([levels[own] for levels, own in zip(self.lengths.numpy(), picks, strict=True)], axis=0)

    def directions(self, codes: np.ndarray, device: torch.device = CPU) -> Tensor:
        """The rows before their lengths, (n, dim) float32."""
        basis, spreads, centres, *layers = self._on(device)
        cells = upload(self.cells_of(codes).astype(np.int64), device)
        picks = upload(codes[:, cell_bytes(len(spreads)) : -len(self.lengths)], device)
        total = reduce(Tensor.add_, map(entries_of, layers, picks.split([*map(len, layers)], dim=1)))
        return centres[0, cells].addcmul_(total, spreads[cells]) @ basis.T

    @plain_torch()
    def decode(self, codes: np.ndarray) -> np.ndarray:
        return self.directions(codes).numpy() * self.factors_of(codes)[:, None]

    @plain_torch()
    def index(self, codes: np.ndarray, evidence: np.ndarray, cosine: bool, device: torch.device) -> Index:
        """What a search needs. The cosine's scales are worked out on `device`."""
        scales, cells = self.factors_of(codes), self.cells_of(codes)
        for rows in row_blocks(len(codes), max(self.basis.shape), device=device) if cosine else ():
            scales[rows] = (
                self.directions(codes[rows], device).norm(dim=1).clamp_(min=1e-20).reciprocal_().cpu().numpy()
            )
        order = np.flatnonzero(evidence).astype(np.int32)
        order = order[np.argsort(cells[order], kind="stable")]
        starts = np.r_[0, np.bincount(cells[order], minlength=len(self.spreads)).cumsum()]
        reaches = np.zeros(len(self.spreads), np.float32)
        np.maximum.at(reaches, cells[order], scales[order])
        basis, spreads, *wide, fine = self._on(CPU)
        return Index(
            codes, scales, basis, torch.cat(wide, dim=1)[0], fine, spreads.numpy()[:, 0], reaches, order, starts
        )

    def bundle(self) -> Bundle:
        layers = {f"layer.{place}": books for place, books in enumerate(self.layers)}
        others = {"basis": self.basis, "spreads": self.spreads, "lengths": self.lengths}
        return Bundle({"layers": len(layers)}, others | layers)

    @classmethod
    def from_bundle(cls, bundle: Bundle) -> Self:
        layers = tuple(bundle.tensors[f"layer.{place}"] for place in range(bundle.meta["layers"]))
        return cls(bundle.tensors["basis"], layers, bundle.tensors["spreads"], bundle.tensors["lengths"])
