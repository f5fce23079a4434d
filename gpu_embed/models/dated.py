"""What a predictor reads of dated tables: their cases as one table, which leads to no later row."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from gpu_embed.answers.nodes import Nodes
from gpu_embed.data.clock import duration_text
from gpu_embed.data.edits import NewData
from gpu_embed.data.graphs import Graph
from gpu_embed.data.labels import Labels
from gpu_embed.errors import InputError, notice, warn
from gpu_embed.kernels.backend import Backend
from gpu_embed.summaries.cases import Study
from gpu_embed.summaries.columns import Columns
from gpu_embed.summaries.survey import for_predictor
from gpu_embed.vectors.base import Vectors
from gpu_embed.vectors.embedding import Embedding

if TYPE_CHECKING:
    from gpu_embed.models.result import Result

MOST_LABELLED = 50_000
_FEWEST_MOMENTS = 10  # of a table, to tell its usual pauses
_PIECE = 2**26  # numbers in the columns of one pass


class DatedCases:
    """`labels` take the place of the run's own. All that is fitted follows them, so the run's vectors are not read."""

    def __init__(
        self, result: "Result[Any]", labels: Labels | None, numeric: bool, seed: int, backend: Backend
    ) -> None:
        graph, self._result = result.graph, result
        if labels is not None:
            graph = replace(graph, labels=labels.join(graph.ids)[1], validation=None)
        self._study = study = Study(graph, backend)
        if not study.known.labels:
            raise InputError("This run has no labels to learn from. Give some with `labels`.")
        summaries = for_predictor(study.survey(seed), result.summary["views"] if labels is None else ())
        self._columns, self._width = Columns(study, summaries, numeric), sum(each.width for each in summaries)
        self._events = {each.route.end(graph.choose_target()) for each in summaries if each.route.reach}
        self.graph = self._columns.of_labelled(MOST_LABELLED, seed)
        self.known = self._nodes(self.graph, np.ones(len(self.graph.ids), bool))

    def asked(self, vectors: Vectors | None) -> Iterator[Nodes]:
        """The rows of `vectors`, as their new data or the run's describes them, or else the rows with no label."""
        study, run = self._study, self._result.embedding
        if vectors is None:
            labelled = study.known.labels
            vectors = run._take(np.flatnonzero(labelled.ids.rows(run.ids) < 0)) if labelled else run
            if not len(vectors):
                notice("Every node already has a label, so there is nothing to predict.")
        elif vectors._source is not None:
            whole = vectors._source.after(self._result.graph)
            study = Study(replace(whole, labels=study.graph.labels, validation=study.graph.validation), study.backend)
        run._require_same_space(vectors)
        if ((rows := study.graph.ids.rows(vectors.ids)) < 0).any():
            raise InputError(
                f"The run has no row and no time for {vectors.ids[int(rows.argmin())]!r}. Give the rows themselves."
            )
        self._require_recent_rows(study, study.cases.times[rows].max(initial=-np.inf), vectors._source)
        for piece in np.array_split(np.arange(len(rows)), 1 + len(rows) * self._width // _PIECE):
            cases = study.cases.take(rows[piece])
            nodes = self._nodes(self._columns.of(study, cases), cases.rows >= 0)
            nodes.vectors.titles = vectors.titles and vectors.titles[piece]
            yield nodes

    def _require_recent_rows(self, study: Study, now: float, new: NewData | None) -> None:
        """Long after a table's last row every case looks silent, and its answer is sure and wrong."""
        tables, learnt = study.tables, self._study.known.cases.times.max()
        for name in sorted(self._events & tables.names - {tables.target}):
            if len(days := np.unique(tables.times[name][tables.times[name] <= now])) < _FEWEST_MOMENTS:
                continue
            days = days[np.isfinite(days)]
            usual = max(study.graph.horizon or 0, np.ptp(days) / 10, 2 * np.diff(days).max())
            if learnt <= days[-1] + usual < now:  # else the predictor has learnt from such silence
                fault = (
                    f"The rows of {name} end {duration_text(now - days[-1])} before the last row that is asked about"
                )
                if new and name not in {*new.rows, *new.graph.records}:
                    raise InputError(f"{fault}, which would look long silent. Give the latest too, as a `table`.")
                if not study.clock.forecast:  # which has warned already
                    warn(f"{fault}. If newer ones are missing, the answers are surer than they should be.")

    def _nodes(self, flat: Graph, evidence: np.ndarray) -> Nodes:
        vectors = Embedding(flat.ids, np.ones((len(evidence), 1), np.float32), evidence=evidence)
        vectors.fingerprint = self._result.embedding.fingerprint
        return Nodes.of(vectors, flat)
