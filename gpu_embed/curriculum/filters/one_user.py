"""A `Scorer`'s work for one user, in NumPy. There, calling torch costs several times what the arithmetic does."""

import numpy as np

from gpu_embed.curriculum.filters.scorer import Scorer
from gpu_embed.data.interactions import Interactions


class OneUser:
    """The scorer must be on the CPU, and the user must have had an item."""

    def __init__(self, scorer: Scorer, had: Interactions) -> None:
        (bridges, response, boost), graph, state = scorer.parts, scorer.graph, scorer.state
        self._history, self._query = had.matrix.indices, graph.query_weights(state, had)
        self._vectors, self._response = graph.spectrum.vectors.numpy(), response.numpy()
        self._own = self._vectors[self._history]
        # For each bridge: (items, others), its rows for the history, and the others' weights.
        self._bridges = [
            (each.back.on_host, each.back.on_host[self._history], each.weights.numpy()) for each in bridges
        ]
        self.projected = self._query @ self._own
        self.scores = self._vectors @ (self.projected * self._response)
        for back, own, weights in self._bridges:
            near = np.bincount(
                own.indices, own.data * self._query.repeat(own.indptr[1:] - own.indptr[:-1]), own.shape[1]
            )
            self.scores += back @ (near.astype(np.float32) * weights[:, 0])
        if graph.habits:
            self.scores[self._history] += graph.repeats(state, had).data
        self.scores *= boost.numpy()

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
