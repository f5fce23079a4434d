"""What was known of some target rows at their times, as columns. Nothing here is fitted."""

from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from gpu_embed.algebra.aggregates import TICKS, Spans, Timelines, ticks
from gpu_embed.algebra.dense import upload
from gpu_embed.algebra.meta_paths import PathOperator
from gpu_embed.data.ids import Ids
from gpu_embed.kernels.backend import Backend
from gpu_embed.summaries.summary import Link, Route, Summary, Window
from gpu_embed.summaries.tables import Tables

_KEPT_ROUTES = 2  # whose timelines stay on the device


class Cases(NamedTuple):
    """Target rows, each with the time as of which it is described. A row may come at several times."""

    ids: Ids
    rows: np.ndarray
    times: np.ndarray

    def take(self, places: np.ndarray) -> "Cases":
        return Cases(self.ids[places], self.rows[places], self.times[places])

    def followed_by(self, others: "Cases") -> "Cases":
        return Cases(Ids.chain(self.ids, others.ids), np.r_[self.rows, others.rows], np.r_[self.times, others.times])


class History:
    """The columns of some cases. A case reads only rows that were known at its time, at every hop."""

    def __init__(self, tables: Tables, cases: Cases, backend: Backend) -> None:
        self.tables, self.cases, self.backend, self.device = tables, cases, backend, backend.device
        self._operator = PathOperator(tables.graph, backend)
        self._anchors: dict[tuple[Link, ...], np.ndarray] = {(): cases.rows}
        self._routes: dict[tuple[Route, float], tuple[Timelines, Tensor, Spans]] = {}

    @cached_property
    def _now(self) -> Tensor:
        return upload(ticks(self.cases.times), self.device)

    def anchors(self, links: tuple[Link, ...]) -> np.ndarray:
        """(cases,): the row that each case comes to by taking the latest at each link, or -1."""
        if links not in self._anchors:
            lines, spans = self.reach(Route(links[:-1], links[-1:]))
            self._anchors[links] = lines.latest(spans).cpu().numpy()
        return self._anchors[links]

    def reach(self, route: Route, window: Window | None = None, delay: float = 0.0) -> tuple[Timelines, Spans]:
        """The rows at the route's end, each known `delay` days after its time."""
        if (found := self._routes.pop((route, delay), None)) is None:
            anchors, times = self.anchors(route.anchor), [self.tables.times[link.end] for link in route.reach]
            times[-1] = times[-1] + delay
            starts = np.flatnonzero(np.bincount(anchors[anchors >= 0]))
            lines = self._operator.as_of(tuple(map(self.tables.hop, route.reach)), times, starts)
            nodes = upload(anchors, self.device)
            found = lines, nodes, lines.spans(nodes, self._now)
        self._routes = dict([*self._routes.items(), ((route, delay), found)][-_KEPT_ROUTES:])
        lines, nodes, spans = found
        if window and window.days:
            spans = lines.spans(nodes, self._now, self._now - round(window.days * TICKS))
        return lines, spans.last(window.rows) if window and window.rows else spans

    def columns(self, summary: Summary) -> Tensor:
        """(cases, the summary's columns), NaN where nothing is known."""
        if not summary.route.reach:
            return self._own(summary)
        if summary.aggregate == "rate":
            return self._rate(summary)
        lines, spans = self.reach(summary.route, summary.window)
        if summary.aggregate == "pace":
            return self._pace(lines, spans)
        if summary.aggregate == "count":
            return spans.count.float()[:, None]
        if summary.link:
            values = self.tables.matrix(summary.link) @ self.tables.chosen(summary.link, summary.values)
            return lines.means(upload(values.astype(bool).toarray(), self.device), spans)
        values, sizes = upload(self._numbers(summary), self.device), None
        if summary.sizes:
            sizes = upload(np.array(summary.sizes, np.float32), self.device)
        if summary.aggregate == "filled":
            return lines.means(~values.isnan(), spans)
        if summary.aggregate == "sum":
            return lines.sums(values, spans, sizes)
        if summary.aggregate == "mean":
            return self._aged(lines.means(values, spans, sizes), summary)
        return self._aged((lines.least if summary.aggregate == "least" else lines.largest)(values, spans), summary)

    def earlier_labels(self, summary: Summary, labels: Tensor, horizon: float) -> Tensor:
        """The means of `labels` (target rows, columns) over other cases whose horizon had passed."""
        lines, spans = self.reach(summary.route, summary.window, horizon)
        # Labels that have not been kept up say little of today.
        stale = lines.sums(~labels[:, :1].isnan(), self.reach(summary.route, Window(rows=3), horizon)[1]) == 0
        return lines.means(labels, spans).masked_fill_(stale, torch.nan)

    def own_values(self, summary: Summary) -> sparse.csr_array:
        """(cases, the summary's values): how often the row at the anchor has each."""
        assert summary.link
        anchors = self.anchors(summary.route.anchor)
        found = self.tables.matrix(summary.link)[anchors.clip(0)] @ self.tables.chosen(summary.link, summary.values)
        found.data[(anchors < 0).repeat(np.diff(found.indptr))] = 0
        found.eliminate_zeros()
        return found.sorted_indices()

    def _own(self, summary: Summary) -> Tensor:
        anchors = self.anchors(summary.route.anchor)
        if summary.aggregate == "age":
            known = self.tables.times[summary.route.end(self.tables.target)][anchors]
            values = np.where(np.isfinite(known), self.cases.times - known, np.nan)[:, None]
        else:
            values = self._numbers(summary)[anchors] if summary.columns else self.own_values(summary).toarray()
        values = np.where(anchors[:, None] >= 0, values, np.nan).astype(np.float32)
        return self._aged(upload(values, self.device), summary)

    def _numbers(self, summary: Summary) -> np.ndarray:
        numbers = self.tables.numbers(summary.route.end(self.tables.target))
        assert numbers
        return numbers.matrix[:, numbers.names.rows(summary.columns)].astype(np.float32, copy=False)

    def _aged(self, values: Tensor, summary: Summary) -> Tensor:
        """A date becomes the days since it: later cases have dates that no earlier one had, but the same ages."""
        for place, name in enumerate(summary.columns if self.tables.dated else ()):
            if name in self.tables.dates:
                values[:, place] = self._now / TICKS - values[:, place]
        return values

    def _rate(self, summary: Summary) -> Tensor:
        """The count or sums, by the days since the first row. The window's days are added, to calm new histories."""
        lines, spans = self.reach(summary.route)
        days = ((self._now - lines.moments(spans.first)) / TICKS + summary.window.days).clamp_min_(1e-6)
        whole = self.columns(replace(summary, aggregate="sum" if summary.columns else "count", window=Window()))
        return torch.where(spans.count[:, None] > 0, whole / days[:, None], 0)

    def _pace(self, lines: Timelines, spans: Spans) -> Tensor:
        """The columns of `summaries.PACE`."""
        count = spans.count.float()

        def since(position: Tensor, needed: int) -> Tensor:
            return torch.where(count >= needed, (self._now - lines.moments(position)) / TICKS, torch.nan)

        first, last, before = since(spans.first, 1), since(spans.end - 1, 1), since(spans.end - 2, 2)
        gap = (first - last) / (count - 1)
        overdue = torch.where(gap > 0, last / gap, torch.nan)
        return torch.stack([count, first, last, first / count, gap, before - last, overdue], 1)
