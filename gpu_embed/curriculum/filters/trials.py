"""For the planner and `evaluate` alike: the part of a log to fit a recommender on, and what it should then find."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from gpu_embed.data.interactions import HIDDEN_PARTS, Interactions

FEWEST_ACROSS = 200  # users with events on both sides of a date. The recall of fewer is mostly noise


@dataclass(frozen=True, eq=False)
class Trial:
    rest: Interactions
    wanted: Interactions  # the hidden pairs that may be recommended, of the users who have some in `rest`
    cut: float | None = None  # the time from which all events are hidden, if one serves all users

    @classmethod
    def of(cls, rest: Interactions, hidden: Interactions, again: bool, cut: float | None = None) -> Self:
        pairs = replace(hidden, events=None, passed=None)
        kept = rest.lengths[pairs.owners] > 0
        if pairs.edge_count:
            kept &= rest.barred(again)[pairs.owners, pairs.matrix.indices] == 0
        return cls(rest, pairs.only(kept), cut)

    @classmethod
    def at(cls, log: Interactions, cut: float, again: bool) -> Self:
        return cls.of(*log.cut(cut), again, cut)

    @classmethod
    def by_user(cls, log: Interactions, seed: Any, again: bool, by_time: bool, users: np.ndarray | None = None) -> Self:
        return cls.of(*log.split(seed, by_time=by_time, users=users, again=again), again)

    @classmethod
    def latest(cls, log: Interactions, again: bool) -> Self | None:
        """About the last fifth of the whole log, if it has times and enough users come on both sides.

        That is how a recommender is used. With a date for each user, it would know what others had in their future.
        """
        times = log.event_times
        if times is None or len(log.users) < FEWEST_ACROSS:
            return None
        cut = float(np.quantile(times, 1 - 1 / HIDDEN_PARTS, method="higher"))
        if np.mean(times >= cut) > 2 / HIDDEN_PARTS:  # one moment holds much of the log
            return None
        trial = cls.at(log, cut, again)
        return trial if len(trial.users) >= FEWEST_ACROSS else None

    @property
    def users(self) -> np.ndarray:
        """The positions of those who have something to find."""
        return np.flatnonzero(self.wanted.lengths)
