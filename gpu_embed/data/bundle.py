"""What can be saved without pickle: JSON, tensors and tables."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Self, TypeVar

import numpy as np
import pyarrow as pa
from scipy import sparse

if TYPE_CHECKING:  # reading a file does not wait for torch
    import torch

_Part = TypeVar("_Part")


@dataclass(frozen=True, eq=False)
class Bundle:
    meta: dict[str, Any] = field(default_factory=dict)
    tensors: dict[str, "torch.Tensor"] = field(default_factory=dict)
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

    @classmethod
    def of_matrix(cls, matrix: sparse.csr_array | np.ndarray) -> Self:
        """A dense or sparse matrix, which `matrix` gives back."""
        import torch

        if isinstance(matrix, np.ndarray):
            arrays = {"dense": matrix}
        else:
            arrays = {"data": matrix.data, "indices": matrix.indices, "indptr": matrix.indptr}
        tensors = {name: torch.from_numpy(np.require(array, None, ["C", "W"])) for name, array in arrays.items()}
        return cls({"shape": [*map(int, matrix.shape)]}, tensors)

    def matrix(self) -> sparse.csr_array | np.ndarray:
        arrays = {name: tensor.numpy() for name, tensor in self.tensors.items()}
        if "dense" in arrays:
            return arrays["dense"]
        return sparse.csr_array((arrays["data"], arrays["indices"], arrays["indptr"]), tuple(self.meta["shape"]))

    def part(self, name: str) -> Self:
        def below(items: dict[str, Any]) -> dict[str, Any]:
            return {key[len(name) + 1 :]: item for key, item in items.items() if key.startswith(f"{name}.")}

        return type(self)(self.meta[name], below(self.tensors), below(self.tables))

    def optional(self, name: str, read: Callable[[Self], _Part]) -> _Part | None:
        """A part as `read` gives it, or None if it was left out."""
        return read(self.part(name)) if name in self.meta else None
