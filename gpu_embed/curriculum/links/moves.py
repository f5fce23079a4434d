"""The search over meta-paths: an action is a hop, a state is a path, and its reward is what the path adds."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from gpu_embed.curriculum.action import Action
from gpu_embed.curriculum.links.trial import DOUBT, Trial
from gpu_embed.curriculum.moves import PathMoves
from gpu_embed.planning.tree import STOP, Path, Tree
from gpu_embed.tasks.links import Numbering

FEATURES = 32  # that `describe` gives


@dataclass(frozen=True)
class Follow(Action):
    kind = "paths"


class HopMoves(PathMoves[Follow]):
    """It keeps the counts of every path that it has tried. Set `trial` before the search."""

    trial: Trial

    def __init__(self, numbering: Numbering) -> None:
        super().__init__([Follow(hop.name) for hop in numbering.hops])
        self.numbering, hops = numbering, numbering.hops
        leaving = {kind: [n for n, hop in enumerate(hops) if hop.source == kind] for kind in numbering.spans}
        self._next = [leaving[hop.target] for hop in hops]
        self.places: dict[Path, int] = {(): 0}  # in the order of the tree
        self.counts = np.zeros((1, 2 * len(hops) + 1), np.float32)  # each path's hits, reached and spread

    @property
    def hits(self) -> np.ndarray:
        return self.counts[:, : len(self.actions)]

    @property
    def reached(self) -> np.ndarray:
        return self.counts[:, len(self.actions) : -1]

    def allowed(self, path: Path) -> Sequence[int]:
        """The hops from the type that the path ends at, unless it leads nowhere."""
        if not path:
            return list(range(len(self.actions)))
        return self._next[path[-1]] if self.counts[self.places[path], -1] else []

    def vectors(self, states: Sequence[object], paths: Sequence[Path], rows: Tensor) -> Tensor:
        """(paths, hidden edges): the confidence with which each path finds each edge, were that one not counted."""
        if not any(paths):
            return torch.zeros(1, len(rows), device=rows.device)
        hits, reached, spread, found = self.trial.count(paths)
        self.places |= {path: len(self.places) + place for place, path in enumerate(paths)}
        self.counts = np.vstack([self.counts, torch.cat([hits, reached, spread[:, None]], 1).cpu().numpy()])
        return ((hits - 1).clamp_min_(0) / (reached + DOUBT)).sqrt_()[:, self.trial.hops].mul_(found)

    def describe(self, paths: np.ndarray, before: np.ndarray, tree: Tree) -> np.ndarray:
        """How the paths that are like each one have done: its parent, it with hops left out, and it run backwards."""
        longest, base = paths.shape[1], len(self.actions) + 1
        lengths, reverse = (paths != STOP).sum(1), np.append(self.numbering.reverse, STOP)
        known = np.array([sum((hop + 1) * base**place for place, hop in enumerate(path)) for path in self.places])
        order = known.argsort()
        worth = (self.hits**2 / (self.reached + DOUBT)).sum(1)
        gains = np.array([tree.nodes[path].score for path in self.places])
        facts = np.log1p([gains, worth, self.hits.sum(1), self.counts[:, -1]]).T * [1, 0.5, 0.3, 0.2]
        facts = np.pad(np.column_stack([facts, np.ones(len(facts))]), ((0, 1), (0, 0))).astype(np.float32)
        facts[0] = 0

        def looked_up(hops: np.ndarray, kept: np.ndarray) -> np.ndarray:
            """(paths, 5): of the path of the `kept` hops. Zeros if it had not been tried."""
            kept = kept & (hops != STOP)
            codes = ((hops + 1) * kept * base ** (kept.cumsum(1) - kept)).sum(1)
            places = order[known.searchsorted(codes, sorter=order).clip(max=len(known) - 1)]
            return facts[np.where((known[places] == codes) & (places < before), places, -1)]

        steps, last = np.arange(longest), lengths[:, None] - 1
        backwards = np.where(steps <= last, reverse[np.take_along_axis(paths, (last - steps) % longest, 1)], STOP)
        shorter = [looked_up(paths, (steps != place) & (place < last)) for place in range(longest - 1)]
        turns = (paths[:, 1:] == reverse[paths[:, :-1]]) & (paths[:, 1:] != STOP)
        columns = [
            looked_up(paths, steps < last),
            looked_up(paths, (steps >= last - 1) & (last > 1)),
            looked_up(paths, steps == last)[:, 3:],
            looked_up(backwards, steps >= 0),
            looked_up(backwards, steps < last),
            looked_up(paths, steps > 0),
            np.max(shorter, axis=0, initial=0)[:, :2],
            last / 2,
            turns.sum(1, keepdims=True),
            last == longest - 1,
        ]
        return np.hstack(columns, dtype=np.float32)


class MarginalReward:
    """What a path adds to the confidence of the hidden edges, where no earlier path answered them as well."""

    name = "confidence added on hidden edges"

    def __init__(self, hidden: int, device: torch.device) -> None:
        self.rows, self.best = torch.arange(hidden, device=device), torch.zeros(hidden, device=device)

    def __call__(self, vectors: Tensor) -> Tensor:
        running = torch.cat([self.best[None], vectors]).cummax(0).values
        self.best = running[-1]
        return running.diff(dim=0).sum(1)
