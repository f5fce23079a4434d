"""A set of moves as the planner sees it: paths go in, scores come out."""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import torch
from torch import Tensor

from gpu_embed.curriculum.moves import Moves
from gpu_embed.curriculum.rewards import Reward
from gpu_embed.curriculum.snapshots import Snapshots, State
from gpu_embed.planning.tree import Path, Tree


class Environment:
    """Advances up to `batch` states at a time, and scores `scored` at a time. Without a reward, every score is 0."""

    def __init__(self, moves: Moves, reward: Reward | None, snapshots: Snapshots, batch: int, scored: int) -> None:
        self.moves, self.reward, self.snapshots, self.batch, self.scored = moves, reward, snapshots, batch, scored
        self.seconds: dict[str, float] = defaultdict(float)

    def allowed(self, path: Path) -> Sequence[int]:
        return self.moves.allowed(path)

    def simulate(self, paths: Sequence[Path], tree: Tree) -> Tensor:
        """(paths,), still on the device: the planner decides when to wait for them."""
        keep, scores = self.worth_keeping(tree), []
        keep += [self.moves.origin(path) for path in keep]
        for first in range(0, len(paths), self.batch):
            scores += self._scores(paths[first : first + self.batch], keep)
        return torch.cat(scores) if scores else torch.zeros(len(paths), device="cpu")

    def _scores(self, paths: Sequence[Path], keep: Sequence[Path]) -> list[Tensor]:
        states, reward = self.states(paths, keep), self.reward
        if reward is None:
            return []
        with self.timed("reward"):
            parts = [slice(first, first + self.scored) for first in range(0, len(paths), self.scored)]
            return [reward(self.moves.vectors(states[part], paths[part], reward.rows)) for part in parts]

    def worth_keeping(self, tree: Tree) -> list[Path]:
        return [tree.root, tree.best()] if self.reward else [tree.root]

    def states(self, paths: Sequence[Path], keep: Sequence[Path] = ()) -> list[State]:
        """Restore each state, or compute it from its nearest saved ancestor. Room is never made at `keep`'s cost."""
        snapshots = self.snapshots
        if any(snapshots.nearest(path) is None for path in paths):
            snapshots.save([()], [self.moves.start()])
        while missing := [path for path in paths if path not in snapshots]:
            steps = list(dict.fromkeys(path[: len(snapshots.nearest(path) or ()) + 1] for path in missing))
            parents = snapshots.restore([step[:-1] for step in steps])
            pinned = {snapshots.nearest(path) for path in (*paths, *keep)}
            snapshots.make_room(sum(self.moves.step_bytes(step[-1]) for step in steps), pinned, self.moves.forks)
            with self.timed("snapshots"):
                parents = self.moves.fork(parents, steps, snapshots)
            with self.timed("actions"):
                snapshots.save(steps, self.moves.advance(parents, steps))
        return snapshots.restore(paths)

    @contextmanager
    def timed(self, phase: str) -> Iterator[None]:
        """On a GPU, this is the time to queue the work. The wait for it counts as planning."""
        started = time.perf_counter()
        yield
        self.seconds[phase] += time.perf_counter() - started
