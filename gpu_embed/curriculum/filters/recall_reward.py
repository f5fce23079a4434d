"""A recommender's reward: how many of the hidden pairs come near the top of their user's list."""

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from gpu_embed.algebra.dense import upload

TOP = 20
STEEPNESS = 3  # a pair of rank 10 earns 0.9, one of rank 20 a half, and one of rank 40 a tenth


def hits(hidden: sparse.csr_array, lists: np.ndarray) -> np.ndarray:
    """(users, c): whether each listed item is among its user's hidden ones. An item -1 is none."""
    users = np.repeat(np.arange(len(lists)), lists.shape[1])
    return (hidden[users, lists.clip(min=0).ravel()] > 0).reshape(lists.shape) & (lists >= 0)


def recall(hidden: sparse.csr_array, lists: np.ndarray) -> float:
    return float(np.mean(hits(hidden, lists).sum(axis=1) / np.diff(hidden.indptr)))


class RecallReward:
    """Recall@20 with a soft edge: a pair that moves up a little earns a little, which takes out most of the noise."""

    name = f"Recall@{TOP} on hidden pairs, smoothed"

    def __init__(self, hidden: sparse.csr_array, device: torch.device) -> None:
        """`hidden` is (users, items), with an entry in every row."""
        self._hidden, self.rows = hidden, torch.arange(hidden.shape[0], device=device)

    def look_among(self, shortlists: Tensor) -> None:
        """The items (users, c) whose scores it will be given. A hidden pair outside them earns nothing."""
        users, columns = np.nonzero(hits(self._hidden, shortlists.cpu().numpy()))
        shares = (1 / np.diff(self._hidden.indptr)[users] / len(self.rows)).astype(np.float32)
        self._users, self._columns, self._shares = (upload(each, self.rows.device) for each in (users, columns, shares))
        self._rivals = self._shares[:0]  # (states, hits, c): the largest tensor of a search, so it is made once

    def __call__(self, vectors: Tensor) -> Tensor:
        """(states, users, c) -> (states,). A tie counts against the hidden item."""
        own = vectors[:, self._users, self._columns, None]
        if len(self._rivals) < len(vectors):
            self._rivals = vectors.new_empty(len(vectors), len(self._users), vectors.shape[2])
        ranks = torch.index_select(vectors, 1, self._users, out=self._rivals[: len(vectors)]).ge_(own).sum(2)
        return ranks.div_(TOP + 0.5).pow_(STEEPNESS).add_(1).reciprocal_() @ self._shares
