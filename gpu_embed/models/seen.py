"""The one record of which labels a result has seen. Scores and confidences are fair only on the others."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpu_embed.data.bundle import Bundle
from gpu_embed.data.ids import Ids
from gpu_embed.data.labels import Labels
from gpu_embed.vectors.lookup import member_mask


@dataclass(frozen=True, eq=False)
class SeenLabels:
    ids: Ids = field(default_factory=lambda: Ids([]))  # nodes whose labels trained the result or chose among states
    shaping: Ids = field(default_factory=lambda: Ids([]))  # those of them whose own label moved their own vector

    @classmethod
    def of(cls, *used: Labels | None, shaping: Ids | None = None) -> Self:
        """`used` is every set of labels that the trainer was given: the training and the validation labels."""
        nodes = pa.chunked_array([each.ids.array for each in used if each is not None], pa.large_string())
        return cls(Ids(pc.unique(nodes)), shaping or Ids([]))

    def among(self, ids: Ids) -> np.ndarray:
        """For each id, whether its label was seen."""
        return member_mask(ids, self.ids)

    def bundle(self) -> Bundle:
        table = pa.table({"id": self.ids.array, "shaping": member_mask(self.ids, self.shaping)})
        return Bundle(tables={"nodes": table} if len(table) else {})

    @classmethod
    def from_bundle(cls, bundle: Bundle) -> Self:
        if not bundle.tables:
            return cls()
        table = bundle.tables["nodes"]
        return cls(Ids(table["id"]), Ids(table["id"].filter(table["shaping"])))

    @classmethod
    def derived(cls, model: Bundle, labels: Labels | None, summary: dict[str, Any]) -> Self:
        """For a run that was saved without the record, from its `model` part. In doubt, a label counts as seen."""
        if labels is None or not (summary["kind"] == "curriculum" or "origin" in model.meta):
            return cls()
        if held := summary.get("holdout"):  # the split of `fit_with_holdout` again
            labels = labels.split((held["labels"] + 0.5) / len(labels), summary["options"]["seed"])[1]
        if "shaping.ids" in model.tables:
            return cls.of(labels, shaping=Ids(model.tables["shaping.ids"]["id"]))
        if "origin.calibration" in model.tables:
            unshaped = Ids(model.tables["origin.calibration"]["id"])
            return cls.of(labels, shaping=labels.ids[~member_mask(labels.ids, unshaped)])
        return cls.of(labels)
