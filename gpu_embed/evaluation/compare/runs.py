"""Methods by seeds on one network: each pair is run once, on that seed's split, and then remembered."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from logging import LogRecord
from pathlib import Path
from typing import Any

import numpy as np

from gpu_embed.curriculum.options import MetaPathOptions, StarOptions
from gpu_embed.curriculum.star.supervision import FEWEST_LABELS
from gpu_embed.data.graphs import Graph
from gpu_embed.data.labels import Labels
from gpu_embed.data.networks import StarNetwork
from gpu_embed.errors import InputError, logger, notice, suggestion
from gpu_embed.evaluation.compare.methods import methods_for
from gpu_embed.evaluation.compare.store import Run, RunStore
from gpu_embed.evaluation.compare.trial import Result, Trial
from gpu_embed.kernels.backend import choose_backend
from gpu_embed.tasks import task_named
from gpu_embed.tasks.classes import CLASSES
from gpu_embed.tasks.splits import Split
from gpu_embed.version import __version__


def row_name(method: str, changes: dict[str, Any]) -> str:
    return " ".join([method, *(f"{name}={value}" for name, value in sorted(changes.items()))])


class Runs:
    def __init__(
        self,
        network: StarNetwork | Graph,
        options: StarOptions | MetaPathOptions,
        share: float,
        folder: Path | None,
        overwrite: bool = False,
    ) -> None:
        if network.labels is None:
            raise InputError("A comparison scores on labels, and there are none: see `label` and `labels`.")
        self.labels, self.network = (
            network.labels.under(options.task).join(network.ids)[1],
            replace(network, labels=None),
        )
        self.options, self.share, self.scoring = options, share, task_named(options.task)
        self.methods = methods_for(network, self.scoring)
        self.scoring.on(self.labels)
        self._ran_with = str(choose_backend(options.device, options.backend))
        shaping = options.identity() | {"seed": None, "time_limit": options.time_limit, "train_share": share}
        made_of = {"data": network.digest(), "labels": self.labels.digest(), "gpu_embed versions": __version__}
        if isinstance(network, Graph) and network.validation:
            made_of["validation labels"] = network.validation.digest()
        kind = "graph comparison" if isinstance(network, Graph) else "comparison"
        identity = {"kind": kind, "options": shaping, **made_of}
        self.store = RunStore(folder, identity, options.defaults(), overwrite, self.scoring)

    def check_method(self, method: str) -> None:
        if method not in self.methods:
            nearest = suggestion(method, self.methods)
            known, other = ", ".join(self.methods), " To read the data as a graph, give its `target`."
            whose = f"for a graph are {known}." if isinstance(self.network, Graph) else f"are {known}.{other}"
            raise InputError(f"There is no method {method!r}.{nearest} The methods {whose}")

    def split(self, seed: int) -> tuple[Labels, Labels]:
        train, test = Split.of(self.network).divide(self.labels, self.share, seed)
        if len(train) < FEWEST_LABELS or len(np.unique(train.matrix.indices)) < 2 or not len(test):
            raise InputError(
                f"A comparison needs {FEWEST_LABELS} training labels, not all alike, and some to test on. "
                f"`train_share` {self.share} splits these {len(self.labels):,} into {len(train):,} and {len(test):,}."
            )
        return train, test

    def get(self, method: str, seed: int, **changes: Any) -> Run:
        """The run of `method`, with `changes` to the options. It is made unless it is finished."""
        name = row_name(method, changes)
        if (name, seed) in self.store.runs:
            return self.store.runs[name, seed]
        others: list[float] = []  # seconds that belong to other rows

        def earlier(other: str) -> dict[str, Any]:
            asked = time.perf_counter()
            details = self.get(other, seed, **changes)["details"]
            others.append(time.perf_counter() - asked)
            return details

        trial = Trial(self.network, self.split(seed)[0], replace(self.options, seed=seed, **changes), earlier)
        started = time.perf_counter()
        result = self.methods[method](trial)
        run = self.score(name, seed, result, time.perf_counter() - started - sum(others))
        self.store.add(run)
        return run

    def score(self, name: str, seed: int, result: Result, seconds: float = 0.0) -> Run:
        split, scoring, vectors = self.split(seed), self.scoring, result.vectors
        scores = scoring.guess(*split) if vectors is None else scoring.score(vectors, self.network.ids, *split)
        run: Run = {"method": name, "seed": seed}
        for metric, value in zip(scoring.metrics, scores, strict=True):
            run[metric.column] = round(value, 4) if scoring is CLASSES else value
        cost = {"seconds": round(seconds, 3), "samples": result.samples, "ran_with": self._ran_with}
        notice(f"{name!r}, seed {seed}: {scoring.main.title} {scoring.main.text(scores[0], finer=1)}.")
        return run | cost | {"details": result.details}


@contextmanager
def notices_once() -> Iterator[None]:
    """Many fits of one network would say the same things many times."""
    said: set[str] = set()

    def is_new(record: LogRecord) -> bool:
        known = record.getMessage() in said
        said.add(record.getMessage())
        return not known

    logger.addFilter(is_new)
    try:
        yield
    finally:
        logger.removeFilter(is_new)
