"""What the star benchmarks share: their flags, and one folder of finished runs for each network."""

import argparse
import sys
import time
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

import gpu_embed as ge
from benchmarks.harness.timing import hardware
from benchmarks.peers.star import PEERS
from gpu_embed.curriculum.options import StarOptions
from gpu_embed.errors import InputError, notice
from gpu_embed.evaluation.compare.options import TRAIN_SHARE
from gpu_embed.evaluation.compare.runs import Runs, notices_once, row_name
from gpu_embed.evaluation.compare.store import columns
from gpu_embed.evaluation.compare.tables import Comparison, with_spread
from gpu_embed.evaluation.compare.trial import Method, Trial
from gpu_embed.kernels.backend import choose_backend

GENERATED = "generated"
TINY = StarOptions(dim=16, steps=2, step_samples=2000, simulations=3)
# Planned LINE is the dear part, so a quick study gives it fewer steps. Such rows have that in their names.
LINE_BUDGET: dict[str, dict[str, int]] = {"tiny": {}, "quick": {"steps": 12}, "full": {}}


class Entry(NamedTuple):
    """A row of a table: a method of `compare`, with changes to its options."""

    method: str
    changes: dict[str, Any]

    @property
    def name(self) -> str:
        return row_name(self.method, self.changes)


class Defaults(NamedTuple):
    networks: tuple[str, ...]
    seeds: int
    minutes: float = float("inf")


def entry(method: str, **changes: Any) -> Entry:
    return Entry(method, changes)


def read_network(source: str) -> ge.StarNetwork:
    if source == GENERATED:
        return ge.generate_star(120, types={"author": (60, 400, 0.8), "word": (80, 900, 0.6)})
    if Path(source).is_dir():
        return ge.read_star(Path(source, "edges.tsv.gz"), labels=Path(source, "labels.tsv.gz"))
    return ge.read_star(source)


@cache
def warm_up(dim: int) -> None:
    """Compile and load our kernels, so that no timed run pays for that."""
    for actions in ("all", "line"):
        ge.Curriculum(**TINY.as_dict() | {"dim": dim, "actions": actions}).fit(read_network(GENERATED))


def run_peer(runs: Runs, name: str, seeds: Iterable[int]) -> None:
    """A peer sees no labels, so it is trained once and scored on every split. Its import is not timed."""
    module, method = PEERS[name]
    import_module(module)
    started = time.perf_counter()
    result = method(Trial(runs.network, None, replace(runs.options, seed=0), earlier=lambda _: {}))
    seconds = time.perf_counter() - started
    for seed in seeds:
        runs.store.add(runs.score(name, seed, result, seconds))


class Study:
    def __init__(
        self, arguments: Sequence[str] | None, parts: Sequence[str], quick: Defaults, full: Defaults, about: str | None
    ) -> None:
        given = _parse(arguments, parts, about)
        defaults = {"tiny": Defaults((GENERATED,), 1), "quick": quick, "full": full}[given.size]
        self.size, self.parts = given.size, [part for part in parts if part in (given.only or parts)]
        self.seeds = range(given.seeds or defaults.seeds)
        self.output = given.output or Path("runs/tiny" if given.size == "tiny" else "benchmarks/results")
        self.options = TINY if given.size == "tiny" else StarOptions()
        self._deadline = time.monotonic() + 60 * (defaults.minutes if given.minutes is None else given.minutes)
        self.networks: dict[str, Runs] = {}
        try:
            for source in given.networks or defaults.networks:
                folder = self.output / "star" / Path(source).resolve().name
                network = read_network(source)
                self.networks[folder.name] = Runs(network, self.options, TRAIN_SHARE, folder, given.overwrite)
        except InputError as error:
            sys.exit(f"Error: {error}")

    def teach(self, methods: dict[str, Method]) -> None:
        for runs in self.networks.values():
            runs.methods |= methods

    def run(self, jobs: Iterable[tuple[str, Entry, int]]) -> None:
        """Make each (network, entry, seed) that is not finished, in order, until the minutes are over."""
        with notices_once():
            for network, row, seed in jobs:
                runs = self.networks[network]
                if (row.name, seed) in runs.store.runs:
                    continue
                if time.monotonic() >= self._deadline:
                    notice("The minutes are over. The tables show what is finished, and the same command continues.")
                    return
                notice(f"{network}: {row.name}, seed {seed} ...")
                if row.method in PEERS:
                    run_peer(runs, row.method, [each for each in self.seeds if (row.name, each) not in runs.store.runs])
                else:
                    warm_up(self.options.dim)
                    runs.get(row.method, seed, **row.changes)

    def finished(self, network: str, *rows: Entry) -> pd.DataFrame:
        known = self.networks[network].store.runs
        keys = dict.fromkeys((row.name, seed) for row in rows for seed in self.seeds)
        return pd.DataFrame(
            [known[key] for key in keys if key in known], columns=list(columns(self.networks[network].scoring))
        )

    def mean(self, network: str, row: Entry, column: str = "micro_f1") -> str:
        values = self.finished(network, row)[column].astype(float)
        return self._cell(values.mean(), values.std(), len(values))

    def gain(self, network: str, row: Entry, over: Entry) -> str:
        """The paired difference in Micro-F1, and with how many seeds `row` was ahead."""
        runs = self.finished(network, row, over)
        paired = runs[runs["seed"].duplicated(keep=False)]
        if paired.empty:
            return ""
        own = Comparison(paired, over.name).table.iloc[0]
        return f"{with_spread(own.difference, own.difference_std, '+')} ({own.wins}/{own.seeds})"

    def publish(self, name: str, sections: Sequence[str]) -> None:
        machine = hardware(choose_backend(self.options.device, self.options.backend).device.type)
        setting = (
            f"F1 in percent, d = {self.options.dim}, {TRAIN_SHARE:.0%} of the labels for training. Mean ± standard "
            f"deviation over {len(self.seeds)} seed(s) from 0, or over n where fewer are finished. On {machine}."
        )
        text = "\n\n".join([*sections, setting]) + "\n"
        self.output.mkdir(parents=True, exist_ok=True)
        (self.output / f"{name}.md").write_text(text, encoding="utf-8")
        print(text)

    def _cell(self, mean: float, spread: float, count: int) -> str:
        return with_spread(mean, spread) + (f" (n = {count})" if 0 < count < len(self.seeds) else "")


def _parse(arguments: Sequence[str] | None, parts: Sequence[str], about: str | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=about)
    parser.add_argument("networks", nargs="*", help="datasets' names, or folders with edges.tsv.gz and labels.tsv.gz")
    parser.add_argument("--size", choices=list(LINE_BUDGET), default="quick", help="tiny only shows that it runs")
    parser.add_argument("--seeds", type=int, help="how many, from 0")
    parser.add_argument("--only", choices=parts, action="append", help="run this part; may be repeated")
    parser.add_argument("--minutes", type=float, help="start no run after this long; 0 only writes the tables")
    parser.add_argument("--overwrite", action="store_true", help="forget all these networks' finished runs")
    parser.add_argument("-o", "--output", type=Path, help="default: benchmarks/results")
    return parser.parse_args(arguments)
