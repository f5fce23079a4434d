"""What the plots take: a fitted model or its folder."""

import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from gpu_embed.data.graphs import Graph
from gpu_embed.data.labels import Labels
from gpu_embed.errors import InputError, QualityWarning, quietly
from gpu_embed.evaluation.vector_files import opened
from gpu_embed.models.base import Model
from gpu_embed.models.link_predictor import LinkPredictor
from gpu_embed.models.meta_paths import MetaPaths
from gpu_embed.readers.labels import read_labels
from gpu_embed.report.style import COLOURS, GREY, PALE
from gpu_embed.tasks import task_named
from gpu_embed.tasks.classes import CLASSES
from gpu_embed.tasks.numbers import NUMBERS
from gpu_embed.tasks.task import Task
from gpu_embed.vectors.base import Vectors

TYPED = "curriculum", "meta-paths"  # the runs whose actions are of edge types
PLANNED = *TYPED, "recommender"


def fitted(run: Any, *kinds: str) -> Any:
    """The model, which must be of one of the `kinds` if any are given."""
    if isinstance(model := opened(run), Vectors):
        raise InputError("This needs the fitted model or its folder, not its vectors alone.")
    model.embedding  # noqa: B018, for its error
    if kinds and model.kind not in kinds:
        named = " and ".join(filter(None, [", ".join(kinds[:-1]), kinds[-1]]))
        raise InputError(f"This plot is for {named} runs, and this run's kind is {model.kind}.")
    return model


def vectors_and_labels(run: Any, labels: Any) -> tuple[Vectors, Labels | None]:
    """`run` is a model or vectors. `labels` replace a model's own."""
    vectors, own = (run, None) if isinstance(run, Vectors) else (run.embedding, run.labels)
    return vectors, own if labels is None else read_labels(labels)


def task_of(run: Any, labels: Labels | None) -> Task:
    """Labels are numbers if the run took them so or, where it had none, if they look like numbers."""
    if isinstance(run, Model) and (run.labels or run._result.task == "regression"):
        return task_named(run._result.task)
    return NUMBERS if labels and labels.look_numeric else CLASSES


def graph_of(model: Any) -> Graph | None:
    return model._result.graph if isinstance(model, MetaPaths | LinkPredictor) else None


class ActionColours:
    """A colour for each group of actions, the same in every plot of a run. The groups that it used most come first.

    A star's actions, such as "more:author", go by their edge type. The others are sentences, and go by their verb.
    """

    def __init__(self, model: Any) -> None:
        self.sentences = "plan" in model.summary
        uses = Counter(self.parts(action)[1] for action in model.curriculum)
        groups = dict.fromkeys(each.name for each in model._result.graph.relations)
        if self.sentences:
            groups = dict.fromkeys(self.parts(action)[1] for action in model.summary["actions"])
        self._own = dict(zip(sorted(groups, key=lambda group: -uses[group]), COLOURS, strict=False))

    def parts(self, action: str) -> tuple[str, str | None]:
        """Its verb and its group."""
        verb, colon, kind = action.partition(" " if self.sentences else ":")
        return verb, verb if self.sentences else kind if colon else None

    def colour(self, group: str | None) -> str:
        return PALE if group is None else self._own.get(group, GREY)

    def name(self, group: str | None) -> str:
        """What a legend calls the colour."""
        return "all types" if group is None else group if group in self._own else "other types"


@contextmanager
def silently() -> Iterator[None]:
    """For fits that are not the user's, whose notices and warnings would only confuse."""
    with quietly(), warnings.catch_warnings(action="ignore", category=QualityWarning):
        yield
