"""One star run, from a fresh start or a checkpoint to its vectors."""

import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

from torch import Tensor
from tqdm.auto import tqdm

from gpu_embed.curriculum.environment import StarEnvironment
from gpu_embed.curriculum.line_moves import LineMoves
from gpu_embed.curriculum.linear_moves import LinearMoves
from gpu_embed.curriculum.memory import lay_out
from gpu_embed.curriculum.moves import Moves
from gpu_embed.curriculum.options import StarOptions
from gpu_embed.curriculum.projector import Projector
from gpu_embed.curriculum.replay import as_path
from gpu_embed.curriculum.rewards import UserReward
from gpu_embed.curriculum.settings import Settings, resolve
from gpu_embed.curriculum.snapshots import Snapshots
from gpu_embed.curriculum.supervision import supervise
from gpu_embed.data.bundle import Bundle
from gpu_embed.data.labels import Labels
from gpu_embed.data.networks import StarNetwork
from gpu_embed.errors import notice
from gpu_embed.kernels.memory import MemoryPlan
from gpu_embed.planning.learner import Learner
from gpu_embed.planning.loop import Limits, Policy, plan
from gpu_embed.planning.policies import LookAhead, Random, Replay, Weighted
from gpu_embed.planning.search import SearchSettings, TreeSearch
from gpu_embed.planning.tree import Path, Tree
from gpu_embed.runs.session import Session

_DEPTHS = {"greedy": 1, "brute-force": 3}


@dataclass(frozen=True, eq=False)
class Outcome:
    vectors: Tensor
    projector: Projector
    summary: dict[str, Any]


class Training:
    def __init__(
        self,
        network: StarNetwork,
        labels: Labels | None,
        options: StarOptions,
        session: Session,
        reward: UserReward | None,
        replay: Sequence[str] | None,
    ) -> None:
        self.network, self.options, self.session = network, options, session
        backend = session.backend
        searching = replay is None and options.policy != "random"
        self.supervision = supervise(network, labels, options, reward, searching, backend.device)
        scorer = self.supervision.reward
        self.settings = resolve(options, network, len(labels or ()), backend.device.type == "cuda")
        if session.resumed:  # the number of branches depends on the device that began the run
            self.settings = Settings(**session.resumed.meta["settings"])
        if replay is not None:
            self.settings = replace(self.settings, steps=len(replay), keep_best=False)
        budget, rewarded = MemoryPlan.budget(options, backend.device), len(scorer.rows) if scorer else 0
        self.layout = lay_out(network, options, self.settings, backend, searching, rewarded, budget)
        moves = self._moves(self.supervision.network)
        self.environment = StarEnvironment(moves, scorer, Snapshots(self.layout.snapshot_bytes), self.layout.batch)
        self.tree = Tree(len(moves.names), self.settings.penalty)
        self.learner: Learner | None = None
        self.policy = self._policy(replay)
        if session.resumed:
            self._restore(session.resumed)
            session.resumed = None
        self.resumed_from_step = self.tree.step

    def run(self) -> Outcome:
        self.search()
        environment, tree = self.environment, self.tree
        by_reward = environment.reward and (self.settings.keep_best or self.session.stopped_early)
        path = tree.best() if by_reward else tree.root
        summary, started = self._summary(path), time.perf_counter()
        moves, whole = environment.moves, self.supervision.network is self.network
        state = environment.states([path])[0] if whole and moves.forks else None
        # From here on a checkpoint holds no snapshot, and the room goes to the result.
        environment.snapshots = Snapshots(0)
        if not whole:  # take the curriculum again, with the held-out edges
            names, spent = [moves.names[action] for action in path], moves.samples
            del moves, environment.moves
            moves = environment.moves = self._moves(self.network)
            path, moves.samples = as_path(names, moves, None), spent
        vectors, projector = moves.finish(path, state)
        summary["phases"]["finishing"] = round(time.perf_counter() - started, 3)
        return Outcome(vectors, projector, summary | {"samples": moves.samples})

    def search(self) -> None:
        settings, tree, started = self.settings, self.tree, time.perf_counter()
        spent = sum(self.environment.seconds.values())
        with tqdm(total=settings.steps, initial=tree.step, unit="step", disable=None, leave=False) as bar:
            for _ in plan(tree, self.policy, Limits(settings.steps, settings.warm_up, settings.patience)):
                if tree.step > bar.n and tree.root in tree.nodes:
                    bar.set_postfix_str(f"reward {tree.nodes[tree.root].score:.4f}", refresh=False)
                    bar.update(tree.step - bar.n)
                self._pulse()
                if self.session.out_of_time and len(tree.nodes) > 1 and tree.step < settings.steps:
                    self.session.checkpoint(self.checkpoint)
                    break
        simulating = sum(self.environment.seconds.values()) - spent
        self.environment.seconds["planning"] += time.perf_counter() - started - simulating

    def _moves(self, network: StarNetwork) -> Moves:
        common = network, self.options, self.settings, self.session.backend, self._pulse
        if self.options.line_only:
            return LineMoves(*common, self.supervision.label_edges)
        return LinearMoves(*common, self.supervision.known, self.layout.remembered)

    def _policy(self, replay: Sequence[str] | None) -> Policy:
        name, seed, settings, environment = self.options.policy, self.options.seed, self.settings, self.environment
        if replay is not None:
            return Replay(environment, as_path(replay, environment.moves, seed if self.options.shuffle else None))
        if name != "random" and not environment.reward:
            notice("The network is too small to hold edges out for a reward, so the actions are taken at random.")
        if name == "random" or not environment.reward:
            return Random(environment, seed)
        if name == "weighted":
            return Weighted(environment, settings.steps)
        if name in _DEPTHS:
            return LookAhead(environment, _DEPTHS[name], settings.branches, settings.steps)
        if name != "planning":
            self.learner = Learner(self.tree.actions, self.session.backend.device, seed)
        shape = settings.simulations, settings.branches, settings.steps, settings.exploration
        search = SearchSettings(*shape, planning=name != "learning", optimistic=settings.optimistic, seed=seed)
        return TreeSearch(environment, search, self.learner)

    def _pulse(self) -> None:
        self.session.tick(self.checkpoint)

    def checkpoint(self) -> Bundle:
        """Of the snapshots, only the root's and the best one's: the others are recomputed when they are needed."""
        environment, snapshots = self.environment, self.environment.snapshots
        nearest = [snapshots.nearest(path) for path in environment.worth_keeping(self.tree)]
        paths = list(dict.fromkeys(path for path in nearest if path))
        states = snapshots.restore(paths)
        blocks = list({id(block): block for state in states for block in state}.values())
        position = {id(block): index for index, block in enumerate(blocks)}
        meta = {
            "settings": asdict(self.settings),
            "tree": self.tree.as_dict(),
            "states": [
                [path, [position[id(block)] for block in state]] for path, state in zip(paths, states, strict=True)
            ],
            "samples": environment.moves.samples,
            "seconds": environment.seconds,
        }
        learnt = self.learner.tensors() if self.learner else {}
        return Bundle(meta, {f"block.{index}": block for index, block in enumerate(blocks)} | learnt)

    def _restore(self, saved: Bundle) -> None:
        environment, device = self.environment, self.session.backend.device
        self.tree = Tree.from_dict(saved.meta["tree"])
        blocks = {
            name: block.to(device, copy=True) for name, block in saved.tensors.items() if name.startswith("block.")
        }
        for path, indices in saved.meta["states"]:
            environment.snapshots.save([tuple(path)], [tuple(blocks[f"block.{index}"] for index in indices)])
        environment.moves.samples = saved.meta["samples"]
        environment.seconds.update(saved.meta["seconds"])
        if self.learner:
            self.learner.restore(saved.tensors)

    def _summary(self, path: Path) -> dict[str, Any]:
        tree, names, reward = self.tree, self.environment.moves.names, self.environment.reward
        scores = [tree.nodes[path[:length]].score for length in range(len(path) + 1)] if reward else []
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
            "memory_plan": self.layout.plan.parts,
        }
