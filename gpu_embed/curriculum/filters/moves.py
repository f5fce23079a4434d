"""The states of a recommender's search: graph filters, each scoring a shortlist of items for a sample of users."""

from collections.abc import Sequence
from functools import cache

import numpy as np
import torch
from torch import Tensor

from gpu_embed.algebra.dense import upload
from gpu_embed.curriculum.filters.dials import Filter, Turn, settings_of
from gpu_embed.curriculum.filters.item_graph import ItemGraph, as_columns
from gpu_embed.curriculum.filters.scorer import Scorer, best_unseen
from gpu_embed.curriculum.filters.sizes import SHORTLIST
from gpu_embed.curriculum.moves import PathMoves, Pulse
from gpu_embed.data.interactions import Interactions
from gpu_embed.planning.tree import Path


class FilterMoves(PathMoves[Turn]):
    """A filter is linear in its histories and in its paths. So a batch of states is one matrix product."""

    def __init__(self, graph: ItemGraph, without: Sequence[str] = ()) -> None:
        super().__init__([action for kind, each in graph.actions.items() if kind not in without for action in each])
        self.graph, self.filter, self._turns = graph, cache(self._filter), cache(self._allowed)

    def prepare(self, had: Interactions, block: int, pulse: Pulse) -> Tensor:
        """Score a shortlist for each of these users along every path, and return the lists (users, c)."""
        graph, length = self.graph, min(SHORTLIST, len(had.items))
        queries = [graph.queries({name: 1.0}, had) for name in graph.histories]
        habits, barred = [graph.repeats({name: 1.0}, had) for name in graph.habits], had.barred(graph.again)
        walks = len(queries) * len(graph.paths)
        self._terms = torch.empty(walks + len(habits), len(had.users), length, dtype=torch.float32, device=graph.device)
        # Every kind of history has a say in the lists, so that they hold what the search may come to prefer.
        broad, lists, seen = Scorer(graph, graph.start | dict.fromkeys(graph.histories, 1.0), block), [], []
        for rows, scores in broad.scores(had):
            pulse()
            values, items = best_unseen(scores, barred[rows], length)
            self._terms[:walks, rows] = graph.terms([each[rows] for each in queries], items).flatten(0, 1)
            for place, each in enumerate(habits, walks):
                self._terms[place, rows] = as_columns(each[rows], graph.device).T.gather(1, items)
            lists.append(items)
            seen.append(values.isinf())
        shortlists = torch.cat(lists)
        self._log_factors, self._seen = graph.log_factors[:, shortlists].flatten(1), torch.cat(seen)
        return shortlists

    def allowed(self, path: Path) -> Sequence[int]:
        return self._turns(path)

    def vectors(self, states: Sequence[object], paths: Sequence[Path], rows: Tensor) -> Tensor:
        """(states, users, c): the scores of the shortlists."""
        graph, filters = self.graph, [self.filter(path) for path in paths]
        histories, ways, habits, powers = (
            settings_of(filters, dials) for dials in (graph.histories, graph.paths, graph.habits, graph.factors)
        )
        walks = (histories / histories.sum(1, keepdims=True))[:, :, None] * ways[:, None]
        weights = upload(np.hstack([walks.reshape(len(paths), -1), habits]), graph.device)
        scores = (weights @ self._terms.flatten(1)).mul_((upload(powers, graph.device) @ self._log_factors).exp_())
        return scores.unflatten(1, self._seen.shape).masked_fill_(self._seen, -torch.inf)

    def _filter(self, path: Path) -> Filter:
        if not path:
            return self.graph.start
        before, turn = self.filter(path[:-1]), self.actions[path[-1]]
        stop = before.get(turn.dial, 0.0)
        return {**before, turn.dial: turn.after.get(stop, stop)}

    def _allowed(self, path: Path) -> list[int]:
        """Any turn that its dial has room for, but not one that undoes the last."""
        now, before = self.filter(path).get, self.filter(path[:-1]).get
        return [
            number
            for number, turn in enumerate(self.actions)
            if turn.after.get(now(turn.dial, 0.0)) not in (None, before(turn.dial, 0.0))
        ]
