"""A fitted predictor: how it is chosen and fitted, how it answers, and what of it is stored."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from itertools import islice
from typing import Any, Self

import numpy as np
import torch

from gpu_embed.answers import choice
from gpu_embed.answers.blend import Blend, Interval
from gpu_embed.answers.choice import Candidate, Training
from gpu_embed.answers.examples import Examples
from gpu_embed.answers.inputs import HOPS, Blocks, Inputs
from gpu_embed.answers.learners import State, dense_on
from gpu_embed.answers.nodes import Nodes
from gpu_embed.data.bundle import Bundle
from gpu_embed.data.relations import path_name
from gpu_embed.tasks.numbers import NUMBERS

_MOST_ROWS = 50_000  # labelled nodes to fit on; the label hops still carry all


@dataclass(frozen=True, eq=False)
class Predictor:
    models: dict[Candidate, State]
    blend: Blend
    interval: Interval | None  # for a number
    scales: State
    kept: np.ndarray  # the sparse columns in use
    summary: dict[str, Any]

    @classmethod
    def fit(cls, examples: Examples, inputs: Inputs, seed: int) -> Self:
        """Choose on held-out labels, which meanwhile reach neither the models nor the label hops. Then fit on all."""
        task, (count, outputs) = examples.task, examples.targets.shape
        order = np.random.default_rng(seed).permutation(count)
        folds = choice.folds(order[examples.validation_mask[order]], count, outputs)
        held = np.concatenate(folds)
        used = np.random.default_rng(seed).permutation(np.r_[held, order[~np.isin(order, held)]][:_MOST_ROWS])
        kept = inputs.choose_columns(examples.nodes.take(used))
        blocks, places = inputs.blocks(examples.nodes.take(used), kept), np.empty(count, int)
        places[used] = np.arange(len(used))

        def training(shown: np.ndarray) -> Training:
            rows = used[shown[used]]
            own = blocks.take(places[rows])
            if inputs.hops:
                own = own.with_hops(inputs.hops.without_echo(examples.nodes.take(rows), shown))
            return Training.of(own, examples.targets[rows], task, seed)

        def trial(fold: np.ndarray) -> tuple[Training, Blocks]:
            shown, own = ~np.isin(np.arange(count), fold), blocks.take(places[fold])
            if inputs.hops:
                own = own.with_hops(inputs.hops.columns(examples.nodes.take(fold), inputs.hops.tables(shown), shown))
            return training(shown), own

        trials, truth = [trial(fold) for fold in folds], dense_on(examples.targets[held], inputs.backend.device)
        has_numbers = bool(inputs.raw and inputs.raw.has_numbers)
        offered = choice.candidates(trials[0][1].names, has_numbers, task, len(used), outputs)
        tried = {each: found for each in offered if (found := choice.try_out(each, trials, truth))}
        del trials
        scores = {each.name: scores for each, (_, scores) in tried.items()}
        blend = Blend.fit(scores, truth, task)
        final, models = training(np.ones(count, bool)), {}
        for each in sorted(offered, key=lambda each: -blend.shares.get(each.name, 0))[: len(blend.shares)]:
            *_, models[each] = islice(final.stages(each), tried[each][0] + 1)
        blended = blend(scores)
        interval = Interval.fit(*(each[:, 0].cpu().numpy() for each in (blended, truth))) if task is NUMBERS else None
        carried = inputs.hops.paths if inputs.hops and any(HOPS in each.reads for each in models) else []
        metric, score = task.measure(blended, truth)
        summary = {
            "labels": count,
            "held_out": len(held),
            "on_validation": examples.on_validation,
            "metric": metric,
            "score": round(score, 4),
            "chosen": {each.name: round(blend.shares[each.name], 3) for each in models},
            "tried": {name: round(task.measure(each, truth)[1], 4) for name, each in scores.items()},
            "label_hops": [path_name(path) for path in carried],
        }
        return cls(models, blend, interval, final.scales, kept, summary)

    def scorer(self, examples: Examples, inputs: Inputs) -> Callable[[Nodes], np.ndarray]:
        """A function from nodes to their probabilities (nodes, classes), or to their value, low and high."""
        reads, shown = {name for each in self.models for name in each.reads}, np.ones(len(examples.nodes), bool)
        hops = inputs.hops if HOPS in reads else None
        tables = hops.tables(shown) if hops else []

        def placed(state: State) -> State:
            return {name: tensor.to(inputs.backend.device) for name, tensor in state.items()}

        scales, models = placed(self.scales), {each: placed(state) for each, state in self.models.items()}

        def expected(nodes: Nodes) -> np.ndarray:
            blocks = inputs.blocks(nodes, self.kept, reads)
            if hops:
                blocks = blocks.with_hops(hops.columns(nodes, tables, shown))
            scores = {each.name: each.learner.scores(models[each], blocks.batch(each.reads, scales)) for each in models}
            found = examples.task.expected(self.blend(scores).double()).cpu().numpy()
            if self.interval is None:
                return found
            return examples.unit[0] + examples.unit[1] * np.hstack([found, *self.interval(found)])

        return expected

    def bundle(self) -> Bundle:
        about = {
            "models": [[each.learner.name, list(each.reads)] for each in self.models],
            "blend": asdict(self.blend),
            "interval": self.interval and asdict(self.interval),
            "summary": self.summary,
        }
        states = {f"model{place}": Bundle(tensors=state) for place, state in enumerate(self.models.values())}
        own = Bundle(about, {"kept": torch.from_numpy(self.kept)})
        return Bundle.join(own=own, scales=Bundle(tensors=self.scales), **states)

    @classmethod
    def from_bundle(cls, bundle: Bundle) -> Self:
        own = bundle.part("own")
        about = own.meta
        models = {
            Candidate(choice.LEARNERS[learner], tuple(reads)): bundle.part(f"model{place}").tensors
            for place, (learner, reads) in enumerate(about["models"])
        }
        blend, interval = Blend(**about["blend"]), about["interval"] and Interval(**about["interval"])
        return cls(
            models, blend, interval, bundle.part("scales").tensors, own.tensors["kept"].numpy(), about["summary"]
        )
