"""The meta-path item-user-item, and the parts that a filter on it is made of.

With R the users' items as 0 and 1, S = D_user^-½ R D_item^-½, and V Λ Vᵀ the leading part of SᵀS, a history q scores as
(q (Sᵀ diag(n) S + V diag(h) Vᵀ + Σ w X Xᵀ) + r) B. Here n weighs the users, h shapes the spectrum, X holds one type of
attribute, r the user's habits, and the diagonal B the items' popularity. The inner matrix is never formed. V comes from
the SVD of S D_item^TILT, scaled back. The low-pass and the sharpening terms are the ideas of GF-CF and BSPM.
"""

from collections.abc import Callable
from functools import cached_property
from importlib import import_module
from typing import NamedTuple

import numpy as np
import torch
from scipy import sparse
from torch import Tensor
from torch.nn.functional import embedding

from gpu_embed.algebra.dense import upload
from gpu_embed.algebra.meta_paths import with_values
from gpu_embed.algebra.svd import Spectrum, leading, power_rounds
from gpu_embed.curriculum.filters.dials import Filter, Turn, settings_of
from gpu_embed.curriculum.kinds import FILTER_KINDS
from gpu_embed.curriculum.moves import Pulse
from gpu_embed.data.interactions import Interactions
from gpu_embed.kernels.backend import Backend
from gpu_embed.kernels.sparse import SparseMatrix

PIECE = 64  # columns that go through the users at a time, which bounds that side's memory
# At the symmetric normalisation, users whose items nobody else has would fill the leading eigenvectors.
TILT = 0.25

Weigh = Callable[[Interactions], np.ndarray]  # gives a weight for each pair


class Bridge(NamedTuple):
    there: SparseMatrix  # (others, items)
    back: SparseMatrix  # its transpose
    weights: Tensor  # (others or 1, 1)


class ItemGraph:
    """The actions' files define the parts, and the filter to `start` from. Set `spectrum` before any scoring."""

    spectrum: Spectrum
    rewarded: Interactions | None = None  # users who are scored by many filters, so that their weights are kept

    def __init__(self, log: Interactions, rank: int, backend: Backend, again: bool = False, added: int = 0) -> None:
        self.log, self.rank, self.backend, self.device = log, rank, backend, backend.device
        self.again = again  # whether a user may be given what they had
        self.fitted = len(log.items) - added  # the items of the SVD. Later ones must not move their scores
        self.degrees = log.popularity.clip(min=1).astype(np.float32)
        self.start: dict[str, float] = {"all items": 1.0, "all users": 1.0}
        # A weight for each pair of some users; for each user; for each eigenvector; and the items' attributes.
        self.histories: dict[str, Weigh] = {"all items": lambda had: np.ones(had.edge_count)}
        self.neighbours: dict[str, np.ndarray] = {"all users": np.ones(len(log.users), np.float32)}
        self.bands: dict[str, Callable[[Tensor], Tensor]] = {}
        self.attributes: dict[str, SparseMatrix] = {}
        # The logarithm of a factor for each item; and a weight for each pair of some users, for that very item.
        self.factors: dict[str, np.ndarray] = {}
        self.habits: dict[str, Weigh] = {}
        self._shares: dict[str, np.ndarray] = {}
        self.actions: dict[str, list[Turn]] = {
            kind: [*import_module(f"gpu_embed.curriculum.filters.actions.{kind}").offered(self)]
            for kind in FILTER_KINDS
        }

    @property
    def paths(self) -> list[str]:
        """The parts that lead from a history to scores, in the order of `terms`."""
        return [*self.neighbours, *self.attributes, *self.bands]

    @cached_property
    def log_degrees(self) -> Tensor:
        return upload(np.log(self.degrees), self.device)

    @cached_property
    def log_factors(self) -> Tensor:
        """(factors, items)."""
        return upload(np.array([*self.factors.values()], np.float32), self.device)

    @cached_property
    def _there(self) -> SparseMatrix:
        matrix, lengths = self.log.matrix, self.log.lengths
        scales = np.repeat(lengths.astype(np.float32), lengths) * self.degrees[matrix.indices]
        return SparseMatrix(with_values(matrix, scales**-0.5), self.backend)

    def decompose(self, basis: Tensor, rounds: int, pulse: Pulse) -> Tensor:
        """Set `spectrum` by a randomized SVD from the guess `basis` (items, width), and return a better guess."""
        tilt = (TILT * self.log_degrees).exp_()[:, None]

        def loop(values: Tensor) -> Tensor:
            pulse()
            result = torch.empty_like(values)
            for piece, place in zip(values.split(PIECE, 1), result.split(PIECE, 1), strict=True):
                place.copy_(self._there.T @ (self._there @ (piece * tilt)))
            return result.mul_(tilt)

        basis = power_rounds(loop, basis, rounds)
        values, turns = (each.float() for each in leading((basis.T @ loop(basis)).double(), self.rank))
        self.spectrum = Spectrum(values / values[0], (basis @ (turns * (values > 0))).mul_(values[0].sqrt() / tilt))
        return basis

    def folded(self, items: np.ndarray) -> Tensor:
        """(items, rank): rows of V for items that the SVD did not see, from V = SᵀS D_item^2·TILT V Λ^-1."""
        tilts, rows, parts = (2 * TILT * self.log_degrees).exp_()[:, None], upload(items, self.device), []
        for piece in self.spectrum.vectors.split(PIECE, 1):
            walked = self._there.T @ (self._there @ (tilted := piece * tilts))
            # The eigenvalues are measured again, since S has grown.
            parts.append(walked[rows] * ((piece * tilted).sum(0) / (walked * tilted).sum(0).clamp_min(1e-20)))
        return torch.cat(parts, 1)

    def queries(self, state: Filter, had: Interactions) -> sparse.csr_array:
        """(users, items): the weight of each item in each history. A row sums to 1."""
        return with_values(had.matrix, self.query_weights(state, had))

    def query_weights(self, state: Filter, had: Interactions) -> np.ndarray:
        total = sum(state.get(name, 0.0) for name in self.histories)
        return self._mixed(state, self.histories, had) / np.float32(total)

    def repeats(self, state: Filter, had: Interactions) -> sparse.csr_array:
        """(users, items): r, what each item of a history scores for having been had."""
        return with_values(had.matrix, self._mixed(state, self.habits, had))

    def _mixed(self, state: Filter, kinds: dict[str, Weigh], had: Interactions) -> np.ndarray:
        """(pairs,): the sum of the kinds of weight that the filter uses, each summing to its dial for every user."""
        total, shares = np.zeros(had.edge_count, np.float32), self._shares if had is self.rewarded else {}
        for name in filter(state.get, kinds):
            if name not in shares:
                weights = kinds[name](had)
                sums = np.maximum(np.bincount(had.owners, weights, len(had.lengths)), 1e-30)
                shares[name] = (weights / sums.repeat(had.lengths)).astype(np.float32)
            total += state[name] * shares[name]
        return total

    def response(self, state: Filter) -> Tensor:
        """(rank,): h."""
        values = self.spectrum.values
        shapes = (state[name] * shape(values) for name, shape in self.bands.items() if state.get(name))
        return sum(shapes, torch.zeros_like(values))

    def boost(self, state: Filter) -> Tensor:
        """(items,): the diagonal of B."""
        return (upload(settings_of([state], self.factors)[0], self.device) @ self.log_factors).exp_()

    def bridges(self, state: Filter) -> list[Bridge]:
        """The paths item-user-item and item-attribute-item that the filter uses."""
        shares = sum(state.get(name, 0.0) * each for name, each in self.neighbours.items())
        used = [(each.T, each, [state[name]]) for name, each in self.attributes.items() if state.get(name)]
        return [
            Bridge(there, back, upload(np.asarray(weights, np.float32)[:, None], self.device))
            for there, back, weights in ((self._there, self._there.T, shares), *used)
        ]

    def terms(self, queries: list[sparse.csr_array], wanted: Tensor) -> Tensor:
        """(queries, paths, users, c): what each path alone gives to the `wanted` items (users, c)."""
        walked = []
        for dense in (as_columns(each, self.device) for each in queries):
            near = self._there @ dense
            ends = [(self._there.T, near * upload(each, self.device)[:, None]) for each in self.neighbours.values()]
            ends += [(matrix, matrix.T @ dense) for matrix in self.attributes.values()]
            walked.append(torch.stack([(back @ values).T.gather(1, wanted) for back, values in ends]))
        values, vectors = self.spectrum
        shapes = torch.stack([shape(values) for shape in self.bands.values()])  # (bands, rank)
        spectral = torch.stack([self.projected(each) for each in queries], 1)[:, :, None] * shapes
        banded = torch.bmm(spectral.flatten(1, 2), embedding(wanted, vectors).mT)
        return torch.cat([torch.stack(walked), banded.unflatten(1, (len(queries), -1)).permute(1, 2, 0, 3)], 1)

    def projected(self, queries: sparse.csr_array) -> Tensor:
        """(queries, rank)."""
        return SparseMatrix(queries, self.backend) @ self.spectrum.vectors


def as_columns(matrix: sparse.csr_array, device: torch.device) -> Tensor:
    """Its transpose, dense."""
    dense = torch.zeros(matrix.shape[::-1], dtype=torch.float32, device=device)
    dense.T[places(matrix, device)] = upload(matrix.data, device)
    return dense


def places(matrix: sparse.csr_array, device: torch.device) -> tuple[Tensor, Tensor]:
    """The row and the column of each entry."""
    rows = np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))
    return upload(rows, device), upload(matrix.indices.astype(np.int64), device)
