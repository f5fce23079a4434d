"""Methods by seeds on one network: each pair is run once, on that seed's split, and then remembered."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from logging import LogRecord
from pathlib import Path
from typing import Any

import numpy as np

from gpu_embed.curriculum.options import StarOptions
from gpu_embed.curriculum.supervision import FEWEST_LABELS
from gpu_embed.data.labels import Labels
from gpu_embed.data.networks import StarNetwork
from gpu_embed.errors import InputError, logger, notice, suggestion
from gpu_embed.evaluation.compare.methods import methods_for
from gpu_embed.evaluation.compare.store import Run, RunStore
from gpu_embed.evaluation.compare.trial import Result, Trial
from gpu_embed.evaluation.scores import classify, majority
from gpu_embed.kernels.backend import choose_backend
from gpu_embed.version import __version__


def row_name(method: str, changes: dict[str, Any]) -> str:
    return " ".join([method, *(f"{name}={value}" for name, value in sorted(changes.items()))])


class Runs:
    def __init__(
        self, network: StarNetwork, options: StarOptions, share: float, folder: Path | None, overwrite: bool = False
    ) -> None:
        if network.labels is None:
            raise InputError("A comparison scores on labels, and there are none: see `label` and `labels`.")
        self.labels, self.network = network.labels.join(network.ids)[1], replace(network, labels=None)
        self.options, self.share, self.methods = options, share, methods_for(network)
        self._ran_with = str(choose_backend(options.device, options.backend))
        shaping = options.identity() | {"seed": None, "time_limit": options.time_limit, "train_share": share}
        made_of = {"data": network.digest(), "labels": self.labels.digest(), "gpu_embed versions": __version__}
        self.store = RunStore(
            folder, {"kind": "comparison", "options": shaping, **made_of}, options.defaults(), overwrite
        )

    def check_method(self, method: str) -> None:
        if method not in self.methods:
            nearest = suggestion(method, self.methods)
            raise InputError(f"There is no method {method!r}.{nearest} The methods are {', '.join(self.methods)}.")

    def split(self, seed: int) -> tuple[Labels, Labels]:
        train, test = self.labels.split(self.share, seed)
        if len(train) < FEWEST_LABELS or len(np.unique(train.matrix.indices)) < 2 or not len(test):
            raise InputError(
                f"A comparison needs {FEWEST_LABELS} training labels of two classes or more, and some to test on. "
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
        split = self.split(seed)
        scores = majority(*split) if result.vectors is None else classify(result.vectors, self.network.ids, *split)
        run = {"method": name, "seed": seed, "micro_f1": round(scores.micro, 4), "macro_f1": round(scores.macro, 4)}
        cost = {"seconds": round(seconds, 3), "samples": result.samples, "ran_with": self._ran_with}
        notice(f"{name!r}, seed {seed}: Micro-F1 {scores.micro:.2f}.")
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
