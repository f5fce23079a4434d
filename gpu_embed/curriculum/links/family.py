"""The family of link predictors: search for meta-paths, train factors, and learn to rank by both on hidden edges."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from tqdm.auto import tqdm

from gpu_embed.algebra.dense import upload
from gpu_embed.curriculum.environment import Environment
from gpu_embed.curriculum.family import Family
from gpu_embed.curriculum.links import rules, sizes
from gpu_embed.curriculum.links.closeness import feature_rows, low_pass
from gpu_embed.curriculum.links.examples import Lesson
from gpu_embed.curriculum.links.factors import Descent
from gpu_embed.curriculum.links.moves import FEATURES, HopMoves, MarginalReward
from gpu_embed.curriculum.links.ranker import Ranker
from gpu_embed.curriculum.links.rules import Rules
from gpu_embed.curriculum.links.scene import Scene
from gpu_embed.curriculum.links.trial import Trial
from gpu_embed.curriculum.memory import Layout
from gpu_embed.curriculum.options import LinkPredictorOptions
from gpu_embed.data.bundle import Bundle
from gpu_embed.kernels.backend import Backend
from gpu_embed.planning.harvest import URGES, Harvest, InOrder
from gpu_embed.planning.learner import QLearner
from gpu_embed.planning.loop import Policy
from gpu_embed.planning.settings import Settings
from gpu_embed.planning.tree import Path, Tree
from gpu_embed.tasks.links import MOST_HIDDEN, Edges, Links

_LAST_SHARE = 0.3  # further steps of the factors, once the held edges are back


class Fitted(NamedTuple):
    design: sizes.Design
    rules: Rules
    ranker: Ranker
    nodes: torch.Tensor  # (nodes, width): the factors or, without those, the graph's leading eigenvectors
    hops: torch.Tensor | None


class LinkFamily(Family[LinkPredictorOptions, Fitted]):
    """The factors never see the held edges until the ranker is fitted: the user's `validation`, or else a tenth."""

    moves: HopMoves
    reward: MarginalReward | None

    def __init__(self, edges: Edges, validation: Links | None, options: LinkPredictorOptions, backend: Backend) -> None:
        super().__init__(options, backend)
        self.edges, self.design, (held, *parts) = edges, sizes.Design.of(edges, options), edges.parts(options.seed)
        self._parts = parts[: sizes.lesson_count(edges, self.design, len(held))]
        self._tried = parts[::-1][: sizes.trial_count(len(held))]  # if possible, others than the ranker's
        if validation:
            drawn = np.random.default_rng(options.seed).permutation(validation.size)[:MOST_HIDDEN]
            self._held, self._rest = validation.take(drawn), edges
        else:
            self._held, self._rest = edges.links.take(held), edges.without(held)
        self.moves = HopMoves(edges.numbering)
        self.settings = sizes.search_settings(edges, options, backend.device.type == "cuda")
        hidden = 2 * sum(map(len, self._tried))
        self.reward = None if "paths" in options.without else MarginalReward(hidden, backend.device)
        self._width = options.dim - options.dim % 2
        self._descent: Descent | None = None
        self._ranked: tuple[torch.Tensor, Ranker] | None = None  # with the rules' counts

    def fixed_plan(self) -> Sequence[str] | None:
        return None if self.reward else []

    def lay_out(self, settings: Settings, plan: Sequence[str] | None, budget: int) -> Layout:
        memory, self._blocks = sizes.lay_out(self.edges, self._width, self.backend.device.type != "cpu", budget)
        if "factors" not in self.options.without:
            self._descent = Descent(self._rest, self._width, self.backend.device, self.options.seed)
        return Layout(memory, min(settings.branches, 512), min(settings.branches, 512))

    def own_policy(self, settings: Settings, environment: Environment) -> tuple[Policy, QLearner | None]:
        name, seed = self.options.policy, self.options.seed
        if name in URGES:
            return InOrder(environment, settings, URGES[name], seed), None
        learner = None if name == "planning" else QLearner(len(self.moves.names), self.backend.device, seed, FEATURES)
        return Harvest(environment, settings, learner, self.moves.describe, seed, name != "learning"), learner

    def bundle(self) -> Bundle:
        return Bundle.join(
            counts=Bundle.of_matrix(self.moves.counts),
            reward=Bundle({}, {"best": self.reward.best}) if self.reward else None,
            factors=Bundle({"step": self._descent.step}, self._descent.tensors()) if self._descent else None,
            ranker=self._ranked and Bundle({}, {"counts": self._ranked[0], **self._ranked[1].tensors()}),
        )

    def restore(self, saved: Bundle, tree: Tree) -> None:
        device = self.backend.device
        self.moves.counts = np.array(saved.part("counts").matrix())
        self.moves.places |= {path: place for place, path in enumerate(tree.nodes)}
        if self.reward:
            self.reward.best.copy_(saved.tensors["reward.best"])
        if self._descent:
            self._descent.step = saved.meta["factors"]["step"]
            for name, table in self._descent.tensors().items():
                table.copy_(saved.tensors[f"factors.{name}"])
        if "ranker" in saved.meta:
            self._ranked = saved.tensors["ranker.counts"].to(device), Ranker.of(saved.part("ranker").tensors, device)

    def prepare(self) -> None:
        if self.reward:
            self.moves.trial = Trial(self.edges, self._tried, self.backend.device, self._blocks.entries)

    def finish(self, path: Path, environment: Environment) -> tuple[Fitted, dict[str, Any]]:
        chosen, descent = self._chosen_rules(), self._descent
        finished = self._descend(self._rest, 1)
        counts, ranker = self._ranked or self._rank(chosen)
        if finished:  # or else the run that continues this one must fit the ranker anew
            self._ranked = counts, ranker
            if self._rest is not self.edges:
                self._descend(self.edges, 1 + _LAST_SHARE)
        vectors: tuple[torch.Tensor, torch.Tensor | None]
        if descent:
            vectors = descent.factors.of_linked(self.edges).nodes, descent.factors.hops
        else:
            vectors = low_pass(self.edges, self._width, self.backend, self.options.seed)[1], None
        hidden = {"held": self._held.size, "others": sum(map(len, self._parts)), "validation": self._rest is self.edges}
        summary = {"hidden": hidden, "samples": descent.step * descent.batch if descent else 0}
        return Fitted(self.design, chosen.counted(counts), ranker, *vectors), summary

    def _descend(self, edges: Edges, share: float) -> bool:
        """Whether the time sufficed."""
        if descent := self._descent:
            until = round(share * descent.steps)
            with tqdm(total=until, initial=descent.step, desc="factors", disable=None, leave=False) as bar:
                for _ in descent.run(edges, until):
                    bar.update(descent.step - bar.n)
                    self.pulse()
                    if self.out_of_time():
                        break
        return not self.out_of_time()

    def _chosen_rules(self) -> Rules:
        moves, lists = self.moves, [list[Path]() for _ in self.moves.names]
        if self.reward:
            lists = rules.choose(list(moves.places), moves.hits, moves.reached, moves.trial.queries)
            del moves.trial
        cells = np.array([(moves.places[path], hop) for hop, paths in enumerate(lists) for path in paths], int)
        rows, hops = cells.reshape(-1, 2).T
        counts = np.pad([moves.hits[rows, hops], moves.reached[rows, hops]], ((0, 2), (0, 0)))
        return Rules(lists, upload(counts, self.backend.device))

    def _rank(self, chosen: Rules) -> tuple[torch.Tensor, Ranker]:
        """A part's own edges never count towards the confidences that describe it."""
        edges, design, seed = self.edges, self.design, self.options.seed
        features = feature_rows(edges.numbering, self.backend, seed) if design.closeness else None
        random = np.random.default_rng([seed, 4])
        parts = [rows if features is None else edges.with_newcomers(rows, random) for rows in self._parts]
        splits = [*((edges.without(rows), edges.links.take(rows)) for rows in parts), (self._rest, self._held)]
        lessons = [Lesson(Scene(rest, features, design, self._blocks, self.backend), hidden) for rest, hidden in splits]
        del splits
        counts = [lesson.count(chosen) if design.rules else chosen.counts for lesson in lessons]
        total, examples = torch.stack(counts).sum(0) if design.rules else chosen.counts, []
        for place, own in enumerate(counts):
            descent = self._descent if place == len(self._parts) else None
            factors = descent.factors.of_linked(self._rest) if descent else None
            random = np.random.default_rng([seed, 3, place])
            examples.append(lessons.pop(0).examples(chosen.counted(total - own), factors, random, self.pulse))
        held = examples.pop() if self._descent else None
        return total, Ranker.fit(examples, held, seed)
