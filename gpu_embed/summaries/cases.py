"""The cases of dated tables: each target row at its time, and the labelled cases that a model may learn from."""

from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch

from gpu_embed.data.clock import Clock
from gpu_embed.data.graphs import Graph
from gpu_embed.data.labels import Labels, merged
from gpu_embed.errors import InputError
from gpu_embed.kernels.backend import Backend
from gpu_embed.summaries import forecast
from gpu_embed.summaries.history import Cases, History
from gpu_embed.summaries.summary import Summary
from gpu_embed.summaries.survey import survey
from gpu_embed.summaries.tables import Tables

SURVEYED_CASES = 5000


class Known(NamedTuple):
    """The cases whose outcome is known."""

    cases: Cases
    labels: Labels | None


class Study:
    def __init__(self, graph: Graph, backend: Backend) -> None:
        self.graph, self.backend = graph, backend
        self.tables, self.clock = Tables(graph), Clock.of(graph) or Clock()

    @cached_property
    def cases(self) -> Cases:
        """One for each target row, in their order."""
        ids, times = self.graph.ids, self.tables.times[self.tables.target]
        if (blank := np.isnan(times) if self.clock.forecast else ~np.isfinite(times)).any():
            advice = "" if self.clock.forecast else ", or give such rows one with `as_of`"
            raise InputError(
                f"{blank.sum():,} row(s) of {self.tables.target}, such as {ids[int(blank.argmax())]!r}, have no time. "
                f"Fill it in{advice}."
            )
        if not self.clock.forecast:
            return Cases(ids, np.arange(len(ids)), times)
        now = forecast.present(self.tables, self.clock)
        return Cases(ids, np.where(times <= now, np.arange(len(ids)), -1), np.full(len(ids), now))

    @cached_property
    def known(self) -> Known:
        """The labelled rows or, for a forecast with no labels, the target rows at past dates."""
        graph = self.graph
        if self.clock.forecast and not graph.labels:
            return Known(*forecast.past(self.history(self.cases), self.clock, graph.horizon or 0))
        # Time alone says which labels may test which, so validation labels are labels like any other.
        labels = merged(graph.labels, graph.validation) if graph.validation else graph.labels
        return Known(self.cases.take(np.sort(graph.ids.rows(labels.ids if labels else graph.ids[:0]))), labels)

    def history(self, cases: Cases) -> History:
        return History(self.tables, cases, self.backend)

    def sample(self, most: int, seed: int) -> Cases:
        """To fit on: up to `most` labelled cases, and a few others that are no later. Without labels, any cases."""
        labelled, random = self.known.cases, np.random.default_rng(seed)
        others = self.cases.rows >= 0
        if len(labelled.rows):
            others &= self.cases.times <= labelled.times.max()
            others[labelled.rows] = False
        first = np.sort(random.permutation(len(labelled.rows))[:most])
        rest = np.sort(random.permutation(np.flatnonzero(others))[: most // 3 if len(first) else most])
        return labelled.take(first).followed_by(self.cases.take(rest))

    def survey(self, seed: int) -> dict[str, Summary]:
        """The summaries that suit the labelled cases. Its many small steps run on the host, so every device agrees."""
        host = Backend("torch", torch.device("cpu"))
        return survey(History(self.tables, self.sample(SURVEYED_CASES, seed), host), self.graph.horizon)

    def flat(self, cases: Cases) -> Graph:
        """A graph of these cases alone, with their times. It has no edge that could lead to a later row."""
        target = self.tables.target
        return Graph({target: cases.ids}, (), target=target, times={target: cases.times}, horizon=self.graph.horizon)

    def labelled(self, flat: Graph) -> Graph:
        labels = self.known.labels
        return replace(flat, labels=labels and labels.take(flat.ids.rows(labels.ids) >= 0))
