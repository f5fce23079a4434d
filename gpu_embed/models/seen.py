"""The one record of which labels a result has seen. Scores and confidences are fair only on the others."""

from dataclasses import dataclass, field
from typing import Self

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

    def without(self, ids: Ids) -> Self:
        return type(self)(*(each[~member_mask(each, ids)] for each in (self.ids, self.shaping)))

    def bundle(self) -> Bundle:
        table = pa.table({"id": self.ids.array, "shaping": member_mask(self.ids, self.shaping)})
        return Bundle(tables={"nodes": table} if len(table) else {})

    @classmethod
    def from_bundle(cls, bundle: Bundle) -> Self:
        if not bundle.tables:
            return cls()
        table = bundle.tables["nodes"]
        return cls(Ids(table["id"]), Ids(table["id"].filter(table["shaping"])))
