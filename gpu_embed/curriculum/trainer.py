"""One run of any family, from a fresh start or a checkpoint to its result."""

import time
from collections.abc import Sequence
from dataclasses import asdict, replace
from itertools import pairwise, zip_longest
from typing import Any, Generic

from tqdm.auto import tqdm

from gpu_embed.curriculum.checkpoints import renumbering, restore_states, save_states
from gpu_embed.curriculum.environment import Environment
from gpu_embed.curriculum.family import Family, ResultT
from gpu_embed.curriculum.replay import as_path
from gpu_embed.curriculum.snapshots import Snapshots
from gpu_embed.data.bundle import Bundle
from gpu_embed.errors import notice
from gpu_embed.kernels.memory import MemoryPlan
from gpu_embed.planning.learner import QLearner
from gpu_embed.planning.loop import Policy, plan
from gpu_embed.planning.policies import LookAhead, Random, Replay, Rollouts, Weighted
from gpu_embed.planning.search import TreeSearch
from gpu_embed.planning.thorough import Thorough
from gpu_embed.planning.tree import Path, Tree
from gpu_embed.runs.session import Session

_DEPTHS = {"greedy": 1, "brute-force": 3}


class Trainer(Generic[ResultT]):
    """It continues from the session's checkpoint, if there is one. `replay` takes the place of the policy."""

    def __init__(self, family: Family[Any, ResultT], session: Session, replay: Sequence[str] | None = None) -> None:
        self.family, self.session, options = family, session, family.options
        fixed, settings = family.fixed_plan() if replay is None else replay, family.settings
        if session.resumed:  # the number of branches depends on the device that began the run
            settings = type(settings)(**session.resumed.meta["settings"])
        self.settings = settings if fixed is None else replace(settings, steps=len(fixed), keep_best=False)
        self.layout = layout = family.lay_out(self.settings, fixed, MemoryPlan.budget(options, session.backend.device))
        moves, snapshots = family.moves, Snapshots(layout.snapshot_bytes)
        self.environment = Environment(moves, family.reward, snapshots, layout.batch, layout.scored)
        self.tree = Tree(len(moves.names), settings.penalty)
        self.learner: QLearner | None = None
        if fixed is None:
            own = family.own_policy(self.settings, self.environment)
            self.policy, self.learner = own or (self._policy(options.policy, options.seed), self.learner)
        else:
            self.policy = Replay(self.environment, as_path(fixed, moves, options.shuffle_seed))
        if session.resumed:
            self._restore(session.resumed)
            session.resumed = None
        self.resumed_from_step, family.on_pulse, family.out_of_time = self.tree.step, self.pulse, self.out_of_time

    def run(self) -> tuple[ResultT, dict[str, Any]]:
        """The family's result, and the run's summary."""
        environment = self.environment
        if environment.moves.starts_whole:
            with environment.timed("preparing"):
                self.family.prepare()
        path = self.search()
        summary, started = self._summary(path), time.perf_counter()
        result, own = self.family.finish(path, environment)
        summary["phases"]["finishing"] = round(time.perf_counter() - started, 3)
        return result, summary | {"memory_plan": self.layout.plan.parts, **own}

    def search(self) -> Path:
        """Search until STOP, the last step or the time limit, and return the chosen curriculum."""
        settings, tree, started = self.settings, self.tree, time.perf_counter()
        spent = sum(self.environment.seconds.values())
        with tqdm(total=settings.steps, initial=tree.step, unit="step", disable=None, leave=False) as bar:
            for _ in plan(tree, self.policy, settings):
                if tree.step > bar.n and tree.root in tree.nodes:
                    bar.set_postfix_str(f"reward {tree.nodes[tree.root].score:.4f}", refresh=False)
                    bar.update(tree.step - bar.n)
                self.pulse()
                if len(tree.nodes) > 1 and tree.step < settings.steps and self.out_of_time():
                    break
        simulating = sum(self.environment.seconds.values()) - spent
        self.environment.seconds["planning"] += time.perf_counter() - started - simulating
        by_reward = self.environment.reward and (settings.keep_best or self.session.stopped_early)
        rivals = [(), tree.best()] if self.environment.moves.starts_whole else [tree.best()]
        return max(rivals, key=tree.worth) if by_reward else tree.root

    def pulse(self) -> None:
        self.session.tick(self.checkpoint)

    def out_of_time(self) -> bool:
        """If so, the run is saved as unfinished."""
        if self.session.out_of_time and not self.session.stopped_early:
            self.session.checkpoint(self.checkpoint)
        return self.session.stopped_early

    def checkpoint(self) -> Bundle:
        environment = self.environment
        states, blocks = save_states(environment.snapshots, environment.worth_keeping(self.tree))
        meta = {
            "settings": asdict(self.settings),
            "actions": environment.moves.names,  # what the numbers in the tree, the states and the learner stand for
            "tree": self.tree.as_dict(),
            "states": states,
            "samples": environment.moves.samples,
            "seconds": environment.seconds,
        }
        own = Bundle.join(family=self.family.bundle())
        return Bundle(meta | own.meta, blocks | own.tensors | (self.learner.tensors() if self.learner else {}))

    def _summary(self, path: Path) -> dict[str, Any]:
        tree, names, reward = self.tree, self.environment.moves.names, self.environment.reward
        scores = [tree.nodes[path[:length]].score for length in range(len(path) + 1)] if reward else []
        gains = [after - before for before, after in pairwise(scores)]
        steps = [{"action": names[action], "gain": gain} for action, gain in zip_longest(path, gains)]
        return {
            "steps": tree.step,
            "resumed_from_step": self.resumed_from_step,
            "curriculum": [names[action] for action in path],
            "reward": scores[-1] if scores else None,
            "reward_name": reward.name if reward else None,
            "rewards": scores,
            "actions": names,
            "simulations": len(tree.nodes) - 1,
            "phases": {phase: round(seconds, 3) for phase, seconds in self.environment.seconds.items()},
            "settings": asdict(self.settings),
        } | ({"plan": steps} if self.environment.moves.starts_whole else {})

    def _policy(self, name: str, seed: int) -> Policy:
        settings, environment = self.settings, self.environment
        if name != "random" and not environment.reward:
            notice("The network is too small to hold edges out for a reward, so the actions are taken at random.")
        if name == "random" and environment.moves.starts_whole:
            return Rollouts(environment, settings.simulations, settings.branches, seed)
        if name == "random" or not environment.reward:
            return Random(environment, seed)
        if name == "weighted":
            return Weighted(environment, settings.steps)
        if name in _DEPTHS:
            return LookAhead(environment, _DEPTHS[name], settings.branches, settings.steps)
        if settings.thorough and name != "learning":
            return Thorough(environment, settings, None, seed)
        if name != "planning":
            self.learner = QLearner(self.tree.actions, self.session.backend.device, seed)
        return TreeSearch(environment, settings, self.learner, seed, planning=name != "learning")

    def _restore(self, saved: Bundle) -> None:
        environment, names = self.environment, self.environment.moves.names
        numbers = renumbering(saved.meta.get("actions"), names)
        self.tree = Tree.from_dict(saved.meta["tree"]).renumbered(numbers, len(names))
        restore_states(environment, saved, numbers, self.session.backend.device)
        environment.moves.samples = saved.meta["samples"]
        environment.seconds.update(saved.meta["seconds"])
        saved.optional("family", lambda own: self.family.restore(own, self.tree))
        if self.learner:
            self.learner.restore(saved.tensors, numbers)
