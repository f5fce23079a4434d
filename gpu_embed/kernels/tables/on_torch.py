"""Search by look-up tables in batched torch: the specification."""

from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import embedding_bag, pad

from gpu_embed.kernels.nearest import ENTRIES
from gpu_embed.kernels.precision import plain_torch
from gpu_embed.kernels.search import in_batches
from gpu_embed.kernels.search.on_torch import best_columns, best_of_blocks, scratch_size, top_keys
from gpu_embed.kernels.tables.index import Index, Probed, cell_bytes
from gpu_embed.kernels.transfer import download, upload


def _on_host(keys: Tensor, *counts: Tensor) -> list[np.ndarray]:
    """All as int32, which takes a single wait."""
    bits, *counts_here = download([keys.contiguous().view(torch.int32), *(each.int() for each in counts)])
    return [bits.numpy().view(np.float32), *(each.numpy() for each in counts_here)]


class TorchScanner:
    def __init__(self, index: Index, device: torch.device) -> None:
        self._index, self._device = index, device
        parts: list[Any] = [*index]
        self._codes, self._scales, self._basis, self._wide, self._fine, *of_cells = (
            upload(each, device) for each in parts
        )
        self._spreads, self._reaches, self._order, self._starts = of_cells
        self._sizes, self._cells = self._starts.diff(), len(index.spreads)
        self._firsts = self._cells + ENTRIES * torch.arange(index.books, dtype=torch.int32, device=device)

    @plain_torch()
    def scan(self, queries: np.ndarray, k: int, allowed: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
        mask = None if allowed is None else self._there(allowed)

        def batch(asked: slice) -> list[np.ndarray]:
            turned = self._there(queries[asked]) @ self._basis
            found = top_keys(
                partial(self._keys, self._tables(turned).T.contiguous()), turned, len(self._codes), k, mask
            )
            return _on_host(*found)

        return in_batches(batch, len(queries), k, self._index.batch)

    @plain_torch()
    def probe(
        self,
        queries: np.ndarray,
        k: int,
        allowed: np.ndarray | None,
        probes: int,
        margin: float,
        needed: int,
        rough: bool,
    ) -> Probed:
        mask, promising = None if allowed is None else self._there(allowed), np.empty(len(queries), np.int64)
        bonuses = self._there(self._index.bonuses(margin))

        def batch(asked: slice) -> list[np.ndarray]:
            tables = self._tables(self._there(queries[asked]) @ self._basis)
            promises = torch.addcmul(bonuses, self._reaches, tables[:, : self._cells])
            rows = self._rows_of(best_columns(promises, probes)[1], k, mask)
            block = max(k, scratch_size(self._device) // (4 * len(tables) * len(self._firsts)))
            keys, places = best_of_blocks(
                lambda part: best_columns(self._own_keys(tables, rows[:, part]), k), rows.shape[1], block, k
            )
            reaching = (promises.clamp_(min=0) >= keys[:, needed - 1, None]).sum(dim=1)
            *found, promising[asked] = _on_host(keys, rows.gather(1, places), reaching)
            return found

        most = min(self._index.batch, scratch_size(self._device) // (8 * self._index.most_rows(probes) + 1))
        return Probed(*in_batches(batch, len(queries), k, most), promising)

    def _there(self, values: np.ndarray) -> Tensor:
        return upload(values, self._device)

    def _tables(self, turned: Tensor) -> Tensor:
        """(queries, cells + books × 256)."""
        fine = torch.einsum("qbk,bek->qbe", turned.view(len(turned), len(self._fine), -1), self._fine)
        return torch.cat([turned @ self._wide.T, fine.flatten(1)], dim=1)

    def _places(self, codes: Tensor) -> tuple[Tensor, Tensor]:
        """In a table, of the cells (...) and of the entries (..., books) of `codes` (..., bytes)."""
        own = cell_bytes(self._cells)
        cells = codes[..., 0].long() if own == 1 else codes[..., 0] + ENTRIES * codes[..., 1].long()
        return cells, codes[..., own : own + len(self._firsts)] + self._firsts

    def _keys(self, lines: Tensor, rows: slice) -> Tensor:
        """(queries, rows), from the transposed tables."""
        cells, entries = self._places(self._codes[rows])
        sums = embedding_bag(entries, lines, mode="sum").mul_(self._spreads[cells, None]).add_(lines[cells])
        return sums.mul_(self._scales[rows, None]).T.contiguous()

    def _rows_of(self, cells: Tensor, least: int, allowed: Tensor | None) -> Tensor:
        """The rows of each query's `cells` (queries, probes), ascending, among -1s that fill the width."""
        ends = self._sizes[cells].cumsum(dim=1)
        width = int(ends[:, -1].max()) if ends.is_cpu else self._index.most_rows(cells.shape[1])  # without a wait
        places = torch.arange(width, device=self._device).repeat(len(cells), 1)
        turns = torch.searchsorted(ends, places, right=True).clamp_(max=cells.shape[1] - 1)
        real = places < ends[:, -1:]
        rows = self._order[((self._starts[cells + 1] - ends).gather(1, turns) + places) * real].long()
        rows = torch.where(real if allowed is None else real & allowed[rows], rows, -1)
        return pad(rows, (0, max(0, least - rows.shape[1])), value=-1).sort(dim=1).values

    def _own_keys(self, tables: Tensor, rows: Tensor) -> Tensor:
        """Of each query with its own `rows` (queries, count)."""
        cells, entries = self._places(self._codes[rows])
        sums = tables.gather(1, entries.flatten(1).long()).view_as(entries).sum(dim=2)
        keys = (tables.gather(1, cells) + self._spreads[cells] * sums) * self._scales[rows]
        return keys.masked_fill_(rows < 0, -torch.inf)
