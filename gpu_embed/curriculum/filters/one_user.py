"""A `Scorer`'s work for one user, in NumPy. There, calling torch costs several times what the arithmetic does."""

import numpy as np

from gpu_embed.curriculum.filters.scorer import Scorer
from gpu_embed.data.interactions import Interactions


class OneUser:
    """The scorer must be on the CPU, and the user must have had an item."""

    def __init__(self, scorer: Scorer, had: Interactions) -> None:
        (bridges, response, _), graph = scorer.parts, scorer.graph
        self._scorer, self._had = scorer, had
        self._history, self._query = had.matrix.indices, graph.query_weights(scorer.state, had)
        self._vectors, self._response = graph.spectrum.vectors.numpy(), response.numpy()
        self._own = self._vectors[self._history]
        # For each bridge: (items, others), its rows for the history, and the others' weights.
        self._bridges = [
            (each.back.on_host, each.back.on_host[self._history], each.weights.numpy()) for each in bridges
        ]
        self.projected = self._query @ self._own

    def scores(self, wanted: np.ndarray, k: int) -> np.ndarray:
        """(items,): exact for the best `k` of those that the mask `wanted` keeps, and -inf for most others.

        Reading all the eigenvectors would be most of the work. The first few give a rough score, and Cauchy-Schwarz
        bounds what the others add. That mostly leaves a few items whose exact score may be among the best.
        """
        scorer, spectral = self._scorer, self.projected * self._response
        (head, tail_lengths), boost = scorer.head_and_tail, scorer.parts[2].numpy()
        width, rough = head.shape[1], head @ spectral[: head.shape[1]]
        for back, own, weights in self._bridges:
            given = own.data * self._query.repeat(own.indptr[1:] - own.indptr[:-1])
            rough += back @ (np.bincount(own.indices, given, own.shape[1]).astype(np.float32) * weights[:, 0])
        if scorer.graph.habits:
            rough[self._history] += scorer.graph.repeats(scorer.state, self._had).data
        rough[~wanted] = -np.inf
        slack, place = tail_lengths * np.sqrt(spectral[width:] @ spectral[width:]), max(len(rough) - k, 0)
        least = np.partition((rough - slack) * boost, place)[place]
        rivals, scores = np.flatnonzero(((rough + slack) * boost >= least) & wanted), np.full_like(rough, -np.inf)
        tail, few = self._vectors[:, width:], 3 * len(rivals) < len(rough)  # copying many rows costs more than it saves
        rest = tail[rivals] @ spectral[width:] if few else (tail @ spectral[width:])[rivals]
        scores[rivals] = (rough[rivals] + rest) * boost[rivals]
        return scores

    def reasons(self, items: np.ndarray, count: int) -> np.ndarray:
        """As `Scorer.reasons`."""
        terms = self._own @ (self._vectors[items] * self._response).T
        for back, own, weights in self._bridges:
            near = np.zeros((back.shape[1], len(items)), np.float32)
            for column, (start, end) in enumerate(zip(back.indptr[items], back.indptr[items + 1], strict=True)):
                near[back.indices[start:end], column] = back.data[start:end]
            terms += own @ np.multiply(near, weights, out=near)
        terms, found, columns = terms * self._query[:, None], np.empty((len(items), count), int), np.arange(len(items))
        for place in range(count):
            rows = terms.argmax(axis=0)
            found[:, place], terms[rows, columns] = np.where(terms[rows, columns] > 0, self._history[rows], -1), 0
        return found
