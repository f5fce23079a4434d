"""Learning codebooks for a sample of unit rows.

The first book's entries are the centres of cells. What they leave over is divided by each cell's spread, so that tight
cells are coded more finely. Coarse books span its whole width, and each takes what those before it left over. Fine
books share the rest, after a learned rotation (Ge, He, Ke and Sun, "Optimized Product Quantization", 2013).
"""

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from gpu_embed.algebra.svd import Spectrum, leading
from gpu_embed.codes.quantiser import polar
from gpu_embed.codes.rounds import Rounds, State
from gpu_embed.kernels.backend import Backend
from gpu_embed.kernels.nearest import ENTRIES, nearest
from gpu_embed.kernels.tables.index import cell_bytes
from gpu_embed.kernels.transfer import download, upload
from gpu_embed.vectors.codebooks import Codebooks, entries_of

_MOST_COARSE = 7
_COARSE_STEPS, _TURNS, _FINE_STEPS = 6, 6, 4  # of k-means; each turn also improves the rotation
_SEEDINGS = 8  # batches in which the cells' first centres are drawn
_BOOK_ROWS, _TURNING_ROWS = 50_000, 12_000
_EMPHASIS = 0.15  # the power of a direction's variance by which it is stretched: an error counts where queries differ
_WORTH_A_BOOK = 0.97  # of the error with one more fine book instead. Among many cells, tables are much of a search
_LEAST_SPREAD = 1e-3  # float16 rounds the centres by about so much


@dataclass
class CodebookFit:
    """Its state holds `cells` (cells, d), `coarse` (layers, 256, d), `fine` (books, 256, k) and `rotation`."""

    rows: Tensor  # (n, d) in random order; they become what the cells and the coarse books leave over
    weights: Tensor  # (n, 1)
    cells: int
    bytes: int  # for the cell and the books
    room: int  # numbers that the basis and the books may hold
    seed: int
    backend: Backend

    def learn(self, rounds: Rounds) -> Codebooks:
        """Without the factors of the rows' lengths."""
        self._dim, self._books = self.rows.shape[1], self.bytes - cell_bytes(self.cells)
        kept = rounds.run("Narrowing", self._narrow, 1).get("kept")
        self.rows = self.rows if kept is None else self.rows @ kept
        state = rounds.run("Grouping", self._group, 1)
        chosen = nearest(self.rows[:_BOOK_ROWS], state["cells"][None], self.backend)[:, 0].long()
        self.rows = ((self.rows[:_BOOK_ROWS] - state["cells"][chosen]) / state["spreads"][chosen]) @ state["stretch"]
        self.weights = self.weights[:_BOOK_ROWS]
        for book in state["coarse"]:
            self.rows = self._left_by(book)
        rounds.run("Clustering", self._add_coarse, _MOST_COARSE, lambda state: "enough" in state)
        rounds.run("Dividing", self._divide, 1)
        rounds.run("Rotating", self._turn, _TURNS)
        state = rounds.run("Refining", self._refine, 1)
        rotation, basis = state["rotation"], state["shrink"] @ state["rotation"]
        layers = [(state["cells"] @ state["stretch"] @ rotation)[None], *(state["coarse"] @ rotation)[:, None]]
        parts = basis if kept is None else kept @ basis, *layers, state["fine"]
        basis, *layers = download([part.half().contiguous() for part in parts])
        return Codebooks(basis, tuple(layers), state["spreads"][:, 0].cpu(), torch.empty(0, device="cpu"))

    def _fine_shape(self, coarse: int) -> tuple[int, int]:
        """The number of fine books, and the columns of each."""
        books = min(self._books - coarse, self.rows.shape[1])
        return books, -(-self.rows.shape[1] // books)

    def _most_columns(self, coarse: int) -> int:
        return self.room // (self._dim + self.cells + ENTRIES * (coarse + 1))

    def _narrow(self, _: State) -> State:
        """Weak directions are left out if the room is short."""
        books, width = self._fine_shape(0)
        if width == 1 or books * width <= self._most_columns(0):
            return {}
        return {"kept": self._axes(self.rows).vectors[:, : books * max(1, self._most_columns(0) // books)].float()}

    def _group(self, state: State) -> State:
        centres, chosen = self._k_means(self.rows, self._seeds()[None], _COARSE_STEPS)
        chosen = chosen.long()
        left = self.rows - entries_of(centres, chosen)
        squares = left.square().sum(dim=1, keepdim=True)
        # As if each cell had one more row, of the usual distance. Otherwise a lone row's cell would hold no other.
        sums = squares.mean().expand(self.cells, 1).scatter_add(0, chosen, squares)
        counts = torch.ones_like(sums).scatter_add_(0, chosen, torch.ones_like(squares))
        spreads = (sums / counts).sqrt().clamp(min=_LEAST_SPREAD)
        variances, axes = self._axes(left.div_(spreads[chosen[:, 0]]))
        factors = (variances / variances[0]).clamp(min=1e-3) ** _EMPHASIS
        return state | {
            "cells": centres[0],
            "spreads": spreads,
            "stretch": (axes * factors @ axes.T).float(),
            "shrink": (axes / factors @ axes.T).float(),
            "coarse": left.new_empty(0, ENTRIES, left.shape[1]),
        }

    def _seeds(self) -> Tensor:
        """Rows far from the centres so far are drawn more often, so that no cluster is left without one (k-means++)."""
        distances, seeds = torch.full_like(self.weights, 4.0), []
        for draw, size in enumerate(np.diff(np.linspace(0, self.cells, _SEEDINGS + 1).astype(int)).tolist()):
            seeds.append(self.rows[self._picks(self.weights * distances.square(), size, -1 - draw)])
            distances = distances.minimum(self._left_by(seeds[-1]).square_().sum(dim=1, keepdim=True))
        return torch.cat(seeds)

    def _add_coarse(self, state: State) -> State:
        """The fit stops when a further book would not fit, or would gain little more than a fine book."""
        done, enough = len(state["coarse"]), state | {"enough": self.rows.new_ones(1)}
        fine = self._books - done - 1
        if not fine or math.prod(self._fine_shape(done + 1)) > self._most_columns(done + 1):
            return enough
        book = self._k_means(self.rows, self._drawn(self.rows, 1, done), _COARSE_STEPS)[0]
        left = self._left_by(book[0])
        with_it = _water_filling(self._axes(left).values, fine)[0]
        without = _water_filling(self._axes(self.rows).values, fine + 1)[0]
        if fine < left.shape[1] and with_it >= (_WORTH_A_BOOK if self.cells > ENTRIES else 1) * without:
            return enough
        self.rows = left
        return state | {"coarse": torch.cat([state["coarse"], book])}

    def _left_by(self, book: Tensor) -> Tensor:
        return self.rows - entries_of(book[None], nearest(self.rows, book[None], self.backend))

    def _divide(self, state: State) -> State:
        """Deal the principal axes to the fine books, so that each has about as many bits to spend as it needs."""
        books, width = self._fine_shape(len(state["coarse"]))
        variances, axes = self._axes(self.rows)
        loads, filled, places = [0.0] * books, [0] * books, []
        for need in (variances / _water_filling(variances, books)[1]).log().clamp(min=1e-6).tolist():
            book = loads.index(min(loads))
            places.append(book * width + filled[book])
            filled[book] += 1
            loads[book] += need if filled[book] < width else math.inf
        rotation = self.rows.new_zeros(len(axes), books * width)
        rotation[:, upload(places, axes.device)] = axes.float()
        return state | {"rotation": rotation, "fine": self._drawn(self.rows @ rotation, books, _MOST_COARSE)}

    def _turn(self, state: State) -> State:
        rows = self.rows[:_TURNING_ROWS]
        fine, chosen = self._k_means(rows @ state["rotation"], state["fine"], 1)
        cross = (rows * self.weights[: len(rows)]).T @ entries_of(fine, chosen)
        return state | {"fine": fine, "rotation": polar(cross.double()).float()}

    def _refine(self, state: State) -> State:
        return state | {"fine": self._k_means(self.rows @ state["rotation"], state["fine"], _FINE_STEPS)[0]}

    def _axes(self, rows: Tensor) -> Spectrum:
        variances, axes = leading(((rows * self.weights).T @ rows).double(), rows.shape[1])
        return Spectrum(variances.maximum(1e-7 * variances[0]).clamp(min=1e-20), axes)

    def _picks(self, chances: Tensor, count: int, draw: int) -> Tensor:
        """Row numbers, distinct while the rows last. The noise is the host's, so that every device starts alike."""
        noise = np.random.default_rng([self.seed, draw + _SEEDINGS]).standard_exponential(len(chances), np.float32)
        picks = (chances[:, 0] / upload(noise + 1e-20, chances.device)).topk(min(count, len(chances))).indices
        return picks.repeat(-(-count // len(picks)))[:count]

    def _drawn(self, rows: Tensor, books: int, draw: int) -> Tensor:
        """Books whose entries are parts of some of the rows."""
        return rows[self._picks(self.weights, ENTRIES, draw)].view(ENTRIES, books, -1).transpose(0, 1).contiguous()

    def _k_means(self, rows: Tensor, books: Tensor, steps: int) -> tuple[Tensor, Tensor]:
        """The new books, and the entries that were last chosen. An entry that no row chose stays as it is."""
        count, entries, width = books.shape
        weights = self.weights[: len(rows), :, None].expand(-1, count, 1)
        weighted = rows.view(-1, count, width) * weights
        for _ in range(steps):
            chosen = nearest(rows, books, self.backend)
            places = chosen.long()[:, :, None]
            sums = rows.new_zeros(entries, count, width).scatter_add_(0, places.expand(-1, -1, width), weighted)
            totals = rows.new_zeros(entries, count, 1).scatter_add_(0, places, weights)
            books = torch.where(totals > 0, sums / totals, books.transpose(0, 1)).transpose(0, 1).contiguous()
        return books, chosen


def _water_filling(variances: Tensor, books: int) -> tuple[Tensor, Tensor]:
    """The least error of so many bytes on normal data with these variances, and the variance that gets no bit."""
    counts = torch.arange(1, len(variances) + 1, device=variances.device)
    level = ((variances.log2().cumsum(0) - 16 * books) / counts).max().clamp(min=-900).exp2()
    return variances.minimum(level).sum(), level
