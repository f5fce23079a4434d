"""Why an answer is what it is: how far it moves when one column or path takes its values from another row.

A vector mixes all columns, so a ridge model of the vectors on the columns says how much of it goes with each one.
"""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from gpu_embed.algebra import ridge
from gpu_embed.answers.inputs import Rows
from gpu_embed.answers.sources import NETWORK, VECTORS, Sources
from gpu_embed.kernels.backend import Backend
from gpu_embed.kernels.sparse import SparseMatrix
from gpu_embed.kernels.transfer import upload

SAMPLE = 400  # rows that lend their values
_DONORS = (0.02, 0.25, 0.75, 0.98)  # quantiles of the score for a row's answer
_RANKED, _PIECE = 4000, 2**22  # changed rows for a run's ranking, and their numbers at a time
_MOST_TRIED, _LEAST_SHARE = 12, 0.01  # of the ranking
_MOST_NAMED, _WORTH_NAMING = 3, 0.4  # of the largest move
_RIDGE = 0.3


class Explainer:
    """`score` takes dense rows (rows, d), and the sparse columns' product with the `weights` (m, outputs)."""

    def __init__(
        self,
        score: Callable[[Tensor, Tensor], Tensor],
        weights: Tensor,
        sample: Rows,
        sources: Sources,
        backend: Backend,
    ) -> None:
        self._score, self._weights, self._sample, self._backend = score, weights, sample, backend
        self.names = [*dict.fromkeys(each.name for each in sources.every if each.block != VECTORS)] or [VECTORS]
        places = {name: place for place, name in enumerate(self.names)}
        codes = np.array([places.get(each.name, -1) for each in sources.every])
        self._dense, self._sparse = upload(codes[sources.dense], backend.device), codes[sources.sparse]
        blocks = np.array([each.block for each in sources.every])[sources.dense]
        self._dim = int(np.sum(blocks == VECTORS))
        known = sample.dense * upload(~np.isin(blocks, [VECTORS, NETWORK]), backend.device)
        self._used = np.unique(sample.columns.indices)
        columns = SparseMatrix(own := sample.columns[:, self._used], backend)
        gram = known @ known.T + columns @ upload(own.T.toarray(), backend.device)
        duals = ridge.solve(gram, sample.dense[:, : self._dim], _RIDGE)
        self._to_vectors = known.T @ duals, columns.T @ duals  # from the dense columns, and from the sparse ones

    def ranking(self) -> dict[str, float]:
        """Each name's share in moving the sample's answers, the largest first."""
        count = min(len(self._sample.dense), max(32, _RANKED // len(self.names)))
        rows = Rows(self._sample.dense[:count], self._sample.columns[:count])
        donors = (np.arange(count) + 1) % len(self._sample.dense)
        moves = self._moves(rows, donors, np.arange(len(self.names))).mean(1).cpu().numpy().astype(float)
        shares = (moves / max(moves.sum(), 1e-30)).round(3).tolist()
        return {self.names[each]: shares[each] for each in np.argsort(-moves, kind="stable") if shares[each]}

    def reasons(self, rows: Rows, ranking: dict[str, float]) -> list[str]:
        """For each row, the names that moved its answer most."""
        names = [name for name, share in ranking.items() if share >= _LEAST_SHARE][:_MOST_TRIED] or [*ranking][:1]
        if not names:
            return [""] * len(rows.dense)
        codes, answers = np.array([*map(self.names.index, names)]), self._margins(rows)[0].argmax(0).cpu().numpy()
        orders = self._margins(self._sample)[0].argsort(dim=1, stable=True).cpu().numpy()
        found = [self._moves(rows, orders[answers, int(share * orders.shape[1])], codes) for share in _DONORS]
        moves = torch.stack(found).sum(0).T.cpu().numpy()
        best = np.argsort(-moves, axis=1, kind="stable")[:, :_MOST_NAMED]
        worth = np.take_along_axis(moves, best, 1) >= _WORTH_NAMING * moves.max(axis=1, keepdims=True)
        return ["; ".join(names[each] for each in own[named]) for own, named in zip(best, worth, strict=True)]

    def _margins(self, rows: Rows) -> tuple[Tensor, Tensor]:
        """The scores (outputs, rows), and the sparse columns' part of them (rows, outputs)."""
        part = SparseMatrix(rows.columns, self._backend) @ self._weights
        return _centred(self._score(rows.dense, part)), part

    def _moves(self, rows: Rows, donors: np.ndarray, codes: np.ndarray) -> Tensor:
        """(codes, rows): how far the score of each row's answer moves when one name's columns are its donor's."""
        device, count, (before, part) = self._backend.device, len(donors), self._margins(rows)
        before, answers = before.max(0, keepdim=True)
        dense = self._sample.dense[upload(donors, device)] - rows.dense
        columns, found = sparse.coo_array(self._sample.columns[donors] - rows.columns), []
        for some in np.array_split(codes, min(len(codes), 1 + len(codes) * rows.dense.numel() // _PIECE)):
            changes = (dense * (self._dense == upload(some[:, None], device))[:, None]).flatten(0, 1)
            apart = self._by_name(columns, some)
            changes[:, : self._dim] += changes @ self._to_vectors[0]
            changes[:, : self._dim] += SparseMatrix(apart[:, self._used], self._backend) @ self._to_vectors[1]
            parts = SparseMatrix(apart, self._backend) @ self._weights + part.repeat(len(some), 1)
            after = _centred(self._score(changes + rows.dense.repeat(len(some), 1), parts))
            found.append((after.gather(0, answers.repeat(1, len(some))).view(len(some), count) - before).abs())
        return torch.cat(found)

    def _by_name(self, columns: sparse.coo_array, codes: Sequence[int] | np.ndarray) -> sparse.csr_array:
        """(codes × rows, m): the matrix once for each name, with only that name's columns."""
        places = np.full(len(self.names), -1)
        places[codes] = np.arange(len(codes))
        kept = (own := places[self._sparse[columns.col]]) >= 0
        where = (own * columns.shape[0] + columns.row)[kept], columns.col[kept]
        return sparse.csr_array((columns.data[kept], where), (len(codes) * columns.shape[0], columns.shape[1]))


def _centred(scores: Tensor) -> Tensor:
    """Adding one number to all classes' scores changes no answer."""
    return scores - scores.mean(0) if len(scores) > 1 else scores
