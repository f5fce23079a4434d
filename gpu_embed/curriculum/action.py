"""What every action has, whatever the states that it acts on."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Action:
    """One move of the planner. A subclass adds `apply`, which takes it on a batch of states at once."""

    name: str  # unique in a run; checkpoints and curricula store it

    def may_follow(self, history: "History") -> bool:
        return True


History = tuple[Action, ...]  # the actions that led to a state
