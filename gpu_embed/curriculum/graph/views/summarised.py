"""Summaries of linked rows as views. Dated tables have no others, since a plain hop would average later rows in."""

from collections.abc import Iterator
from functools import partial
from typing import Self

import numpy as np
import torch
from torch import Tensor

from gpu_embed.algebra.aggregates import PIECE
from gpu_embed.algebra.dense import upload
from gpu_embed.algebra.svd import power_rounds
from gpu_embed.curriculum.graph.views import columns
from gpu_embed.curriculum.graph.views.catalogue import Views
from gpu_embed.curriculum.graph.views.fitted import FittedView
from gpu_embed.curriculum.moves import Pulse
from gpu_embed.data.tfidf import column_counts, idf, unit_rows
from gpu_embed.kernels.sparse import SparseMatrix
from gpu_embed.summaries.cases import Study
from gpu_embed.summaries.history import Cases, History
from gpu_embed.summaries.summary import START, Summary
from gpu_embed.summaries.totals import timeless, totals

FITTED_CASES = 15_000
MOST_SPARE = 160  # views that an action may add: the search tries each


class DatedViews(Views):
    """Its graph holds the `cases` alone, so the actions that follow paths find none."""

    def __init__(
        self,
        study: Study,
        cases: Cases,
        summaries: dict[str, Summary],
        dim: int,
        seed: int,
        pulse: Pulse = lambda: None,
    ) -> None:
        self.history, self.summaries = study.history(cases), summaries
        self.spare: list[str] = []
        super().__init__(study.flat(cases), dim, seed, study.backend, pulse)
        self.width = min(self.width, max(max(each.width, len(each.values)) for each in summaries.values()))
        # The walks of the two paths at hand, the running sums, and a vector and some windows for every target row.
        walks = max((each.matrix.nnz for each in study.tables.graph.relations), default=0)
        self.beside = 64 * walks + 16 * min(PIECE, walks * self.width) + (4 * dim + 100) * len(study.graph.ids)

    @classmethod
    def to_fit(cls, study: Study, dim: int, seed: int, pulse: Pulse) -> Self:
        """On cases no later than the last labelled one, so that all which the views learn was known by then."""
        views = cls(study, study.sample(FITTED_CASES, seed), study.survey(seed), dim, seed, pulse)
        views.graph = views.data = study.labelled(views.graph)
        return views

    def evidence(self) -> Tensor:
        """To have no history is evidence too. Only a row that was not yet there has none."""
        return upload((self.history.cases.rows >= 0).astype(np.float32)[:, None], self.backend.device)

    def _define_signals(self) -> Iterator[str]:
        # Earlier labels are for the predictor alone.
        offered = {name: each for name, each in self.summaries.items() if each.aggregate != "labels"}
        for name, summary in offered.items():
            title = self.define(name, summary.name, partial(_make, self, self.history, summary))
            if summary.rank == START:
                yield title
            elif len(self.spare) < MOST_SPARE:
                self.spare.append(title)


def spare_views(views: Views) -> list[str]:
    """The summaries that a run does not start from."""
    if isinstance(views, DatedViews):
        return views.spare
    if not (history := timeless(views.data, views.backend)):
        return []
    return [
        views.define(f"total:{each.key}", each.name, partial(_make, views, history, each))
        for each in totals(history.tables)
    ]


def _make(views: Views, history: History, summary: Summary, fitted: FittedView) -> Tensor:
    if not summary.is_sparse:
        values = columns.standard(columns.ranked(history.columns(summary), fitted), fitted)
        return columns.narrowed(values, fitted, views.width)
    # A row's own words or categories, by their TF-IDF, along the strongest axes if there are many.
    counts, width = history.own_values(summary), len(summary.values)
    rarity = fitted.learn("idf", lambda: torch.from_numpy(idf(column_counts(counts), counts.shape[0])))
    terms = SparseMatrix(unit_rows(counts, rarity.cpu().numpy()), views.backend)

    def axes() -> Tensor:
        if width <= views.width:
            return torch.eye(width, device=fitted.device)
        return power_rounds(lambda basis: terms.T @ (terms @ basis), fitted.noise(width, views.width), 3)

    return columns.scaled(terms @ fitted.learn("axes", axes), fitted)
