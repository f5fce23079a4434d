"""What can be saved without pickle: JSON, tensors and tables."""

from dataclasses import dataclass, field
from typing import Any, Self

import pyarrow as pa
import torch


@dataclass(frozen=True, eq=False)
class Bundle:
    meta: dict[str, Any] = field(default_factory=dict)
    tensors: dict[str, torch.Tensor] = field(default_factory=dict)
    tables: dict[str, pa.Table] = field(default_factory=dict)  # each costs a file

    @classmethod
    def join(cls, **parts: "Bundle | None") -> Self:
        """Several bundles as one, without those that are None. `part` gives each back."""
        given = {name: part for name, part in parts.items() if part is not None}
        return cls(
            {name: part.meta for name, part in given.items()},
            {f"{name}.{key}": tensor for name, part in given.items() for key, tensor in part.tensors.items()},
            {f"{name}.{key}": table for name, part in given.items() for key, table in part.tables.items()},
        )

    def part(self, name: str) -> Self:
        def below(items: dict[str, Any]) -> dict[str, Any]:
            return {key[len(name) + 1 :]: item for key, item in items.items() if key.startswith(f"{name}.")}

        return type(self)(self.meta[name], below(self.tensors), below(self.tables))
