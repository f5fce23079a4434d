"""Learning codebooks for a sample of unit rows.

Coarse books span the whole width, and each takes what those before it left over. Fine books share the rest between
them, after a learned rotation (Ge, He, Ke and Sun, "Optimized Product Quantization", 2013).
"""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from gpu_embed.codes.quantiser import polar
from gpu_embed.codes.rounds import Rounds, State
from gpu_embed.kernels.backend import Backend
from gpu_embed.kernels.nearest import ENTRIES, nearest
from gpu_embed.vectors.codebooks import entries_of

_MOST_COARSE = 8
_COARSE_STEPS, _TURNS, _FINE_STEPS = 6, 6, 4  # of k-means; each turn also improves the rotation
_TURNING_ROWS = 12_000


@dataclass
class CodebookFit:
    """Its state holds `coarse` (layers, 256, d), `fine` (books, 256, k) and `rotation` (d, books × k)."""

    rows: Tensor  # (n, d) in random order; they become what the coarse books leave over
    weights: Tensor  # (n, 1)
    books: int  # in all
    room: int  # numbers that the basis and the books may hold
    seed: int
    backend: Backend

    def learn(self, rounds: Rounds) -> tuple[Tensor, list[Tensor]]:
        """The basis, and the layers in its terms."""
        self._whole_axes = self._axes()[1]
        if rounds.state:
            for book in rounds.state["coarse"]:
                self._subtract(book)
        else:
            rounds.state = {"coarse": self.rows.new_empty(0, ENTRIES, self.rows.shape[1])}
        rounds.run("Clustering", self._add_coarse, min(_MOST_COARSE, self.books - 1), lambda state: "enough" in state)
        rounds.run("Dividing", self._divide, 1)
        rounds.run("Rotating", self._turn, _TURNS)
        state = rounds.run("Refining", self._refine, 1)
        return state["rotation"], [*(state["coarse"] @ state["rotation"]).split(1), state["fine"]]

    def _add_coarse(self, state: State) -> State:
        """The fit stops when a further book would not fit, or the last one gained less than a fine book would."""
        done, dim = len(state["coarse"]), self.rows.shape[1]
        before = _water_filling(self._axes()[0], self.books - done)[0]
        book = self._k_means(self.rows, self._drawn(self.rows, 1, done), _COARSE_STEPS)[0]
        self._subtract(book[0])
        gained = _water_filling(self._axes()[0], self.books - done - 1)[0] < before
        fine = self.books - done - 2
        more = fine >= dim or (gained and fine > 0 and fine * self._fine_shape(done + 2)[1] >= dim)
        return {"coarse": torch.cat([state["coarse"], book])} | ({} if more else {"enough": book.new_ones(1)})

    def _subtract(self, book: Tensor) -> None:
        self.rows = self.rows - entries_of(book[None], nearest(self.rows, book[None], self.backend))

    def _fine_shape(self, coarse: int) -> tuple[int, int]:
        """The number of fine books, and the columns of each. Weak directions are left out if the room is short."""
        dim = self.rows.shape[1]
        books = min(self.books - coarse, dim)
        return books, max(1, min(-(-dim // books), self.room // (dim + ENTRIES * (coarse + 1)) // books))

    def _divide(self, state: State) -> State:
        """Deal the principal axes to the fine books, so that each has about as many bits to spend as it needs."""
        books, width = self._fine_shape(len(state["coarse"]))
        variances, axes = self._axes()
        kept = min(len(variances), books * width)
        if kept < len(axes):  # the kept directions must hold the coarse books too, so they are the whole rows' axes
            leading = self._whole_axes[:, :kept]
            variances, within = torch.linalg.eigh(leading.T @ (axes * variances) @ axes.T @ leading)
            variances, axes = variances.flip(0).clamp(min=1e-20), leading @ within.flip(1)
        needs = (variances / _water_filling(variances, books)[1]).log().clamp(min=1e-6).tolist()
        loads, filled, places = [0.0] * books, [0] * books, []
        for need in needs[:kept]:
            book = loads.index(min(loads))
            places.append(book * width + filled[book])
            filled[book] += 1
            loads[book] += need if filled[book] < width else math.inf
        rotation = torch.zeros(len(axes), books * width, dtype=torch.float32, device="cpu")
        rotation[:, places] = axes[:, :kept].float()
        rotation = rotation.to(self.rows.device)
        return state | {"rotation": rotation, "fine": self._drawn(self.rows @ rotation, books, _MOST_COARSE)}

    def _turn(self, state: State) -> State:
        rows, rotation = self.rows[:_TURNING_ROWS], state["rotation"]
        fine, chosen = self._k_means(rows @ rotation, state["fine"], 1)
        cross = (rows * self.weights[: len(rows)]).T @ entries_of(fine, chosen)
        if rotation.shape[1] < len(rotation):  # within the kept directions, which the coarse books need too
            return state | {"fine": fine, "rotation": rotation @ polar((rotation.T @ cross).double()).float()}
        return state | {"fine": fine, "rotation": polar(cross.double()).float()}

    def _refine(self, state: State) -> State:
        return state | {"fine": self._k_means(self.rows @ state["rotation"], state["fine"], _FINE_STEPS)[0]}

    def _axes(self) -> tuple[Tensor, Tensor]:
        """The variances, largest first, and their directions, on the host."""
        variances, axes = torch.linalg.eigh(((self.rows * self.weights).T @ self.rows).cpu().double())
        return variances.flip(0).clamp(min=1e-20), axes.flip(1)

    def _drawn(self, rows: Tensor, books: int, draw: int) -> Tensor:
        """Books whose entries are parts of some of the rows."""
        generator = torch.Generator().manual_seed(self.seed + draw)
        picks = torch.multinomial(self.weights[:, 0].cpu(), min(ENTRIES, len(rows)), generator=generator)
        picks = picks.repeat(ENTRIES)[:ENTRIES]  # there may be fewer rows
        return rows[picks.to(rows.device)].view(ENTRIES, books, -1).transpose(0, 1).contiguous()

    def _k_means(self, rows: Tensor, books: Tensor, steps: int) -> tuple[Tensor, Tensor]:
        """The new books, and the entries that were last chosen. An entry that no row chose stays as it is."""
        count, _, width = books.shape
        weights = self.weights[: len(rows), :, None].expand(-1, count, 1)
        weighted = rows.view(-1, count, width) * weights
        for _ in range(steps):
            chosen = nearest(rows, books, self.backend)
            places = chosen.long()[:, :, None]
            sums = rows.new_zeros(ENTRIES, count, width).scatter_add_(0, places.expand(-1, -1, width), weighted)
            totals = rows.new_zeros(ENTRIES, count, 1).scatter_add_(0, places, weights)
            books = torch.where(totals > 0, sums / totals, books.transpose(0, 1)).transpose(0, 1).contiguous()
        return books, chosen


def _water_filling(variances: Tensor, books: int) -> tuple[float, float]:
    """The least error of so many bytes on normal data with these variances, and the variance that gets no bit."""
    counts = torch.arange(1, len(variances) + 1, device=variances.device)
    levels = (variances.log2().cumsum(0) - 16 * books) / counts
    level = float(levels[max(0, int((levels < variances.log2()).sum()) - 1)].clamp(min=-900).exp2())
    return float(variances.clamp(max=level).sum()), level
