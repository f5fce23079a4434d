"""A star network as the planner sees it: paths go in, scores come out."""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import torch

from gpu_embed.curriculum.moves import Moves
from gpu_embed.curriculum.rewards import Reward
from gpu_embed.curriculum.snapshots import Snapshots, State
from gpu_embed.planning.tree import Path, Tree


class StarEnvironment:
    """Advances up to `batch` states at a time. Without a reward, every score is 0."""

    def __init__(self, moves: Moves, reward: Reward | None, snapshots: Snapshots, batch: int) -> None:
        self.moves, self.reward, self.snapshots, self.batch = moves, reward, snapshots, batch
        self.seconds: dict[str, float] = defaultdict(float)

    def allowed(self, path: Path) -> Sequence[int]:
        return self.moves.allowed(path)

    def simulate(self, paths: Sequence[Path], tree: Tree) -> Sequence[float]:
        seen = []
        for first in range(0, len(paths), self.batch):
            batch = paths[first : first + self.batch]
            states = self.states(batch, self.worth_keeping(tree))
            if self.reward:
                with self._timed("reward"):
                    seen += [self.moves.vectors(*each, self.reward.rows) for each in zip(states, batch, strict=True)]
            del states
        if not self.reward:
            return [0.0] * len(paths)
        with self._timed("reward"):
            if seen[0].is_cpu:  # one state's temporaries stay in the cache
                return [self.reward(each[None]).item() for each in seen]
            # Always the whole proposal at once, so that scores do not depend on how much memory there is.
            return self.reward(torch.stack(seen)).tolist()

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
            with self._timed("snapshots"):
                parents = self.moves.fork(parents, steps, snapshots)
            with self._timed("actions"):
                snapshots.save(steps, self.moves.advance(parents, steps))
        return snapshots.restore(paths)

    @contextmanager
    def _timed(self, phase: str) -> Iterator[None]:
        """On a GPU, work that is still queued counts toward the phase that next waits for it, which is the reward."""
        started = time.perf_counter()
        yield
        self.seconds[phase] += time.perf_counter() - started
