"""What the plots take: a fitted model or its folder."""

from collections import Counter
from typing import Any

from gpu_embed.data.labels import Labels
from gpu_embed.errors import InputError
from gpu_embed.models.base import Model
from gpu_embed.models.loading import load
from gpu_embed.readers.labels import read_labels
from gpu_embed.report.style import COLOURS, GREY, PALE
from gpu_embed.vectors.base import Vectors


def fitted(run: Any, kind: str | None = None) -> Any:
    """The model, which must be of `kind` if that is given."""
    if isinstance(run, Vectors):
        raise InputError("This needs the fitted model or its folder, not its vectors alone.")
    model = run if isinstance(run, Model) else load(run)
    model._as_fitted()
    if kind and model.kind != kind:
        raise InputError(f"This plot is for {kind} runs, and this run's kind is {model.kind}.")
    return model


def vectors_and_labels(run: Any, labels: Any) -> tuple[Vectors, Labels | None]:
    """`run` may also be an `Embedding` or `Codes`. `labels` replace a model's own."""
    given = None if labels is None else read_labels(labels)
    if isinstance(run, Vectors):
        return run, given
    model = fitted(run)
    return model.embedding, model.labels if given is None else given


def verb_and_type(action: str) -> tuple[str, str | None]:
    verb, colon, kind = action.partition(":")
    return verb, kind if colon else None


class TypeColours:
    """A colour for each edge type, the same in every plot of a run. The types that it used most come first."""

    def __init__(self, model: Any) -> None:
        uses = Counter(verb_and_type(action)[1] for action in model.curriculum)
        self._own = dict(
            zip(sorted(model._result.state.edge_types, key=lambda kind: -uses[kind]), COLOURS, strict=False)
        )

    def colour(self, kind: str | None) -> str:
        return PALE if kind is None else self._own.get(kind, GREY)

    def name(self, kind: str | None) -> str:
        """What a legend calls the colour."""
        return "all types" if kind is None else kind if kind in self._own else "other types"
