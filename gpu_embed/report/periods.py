"""How `predict` does on dated tables, period by period, each time with only the labels that were known before."""

from typing import Any

from gpu_embed.data.clock import Clock, date_text
from gpu_embed.data.labels import Labels
from gpu_embed.errors import InputError, quietly


def by_period(model: Any, labels: Labels | None) -> dict[str, Any] | None:
    """None for a run without times. `labels` take the place of the run's own."""
    if not Clock.of(model._result.graph):
        return None
    if labels is not None or "predictor" not in model.summary:
        model = model._apart()
        try:
            with quietly():
                model.predict(labels, nodes=model.embedding._take(model.embedding.evidence.nonzero()[0][:1]))
        except InputError as error:
            return {"missing": str(error)}
    summary = model.summary.get("predictor", {})
    if not (periods := summary.get("periods")):
        return {"missing": "The labelled rows all have one time."}
    spans = (" to ".join(dict.fromkeys(date_text(each[end]) for end in ("from", "to"))) for each in periods)
    return {
        "metric": summary["metric"],
        "rows": [each | {"span": span} for each, span in zip(periods, spans, strict=True)],
    }
