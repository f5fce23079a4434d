"""The parts of a saved result that several models have."""

import numpy as np
import pyarrow as pa
import torch
from scipy import sparse

from gpu_embed.data.bundle import Bundle
from gpu_embed.data.ids import Ids
from gpu_embed.data.networks import EdgeType
from gpu_embed.vectors.base import Vectors
from gpu_embed.vectors.codes import Codes
from gpu_embed.vectors.compressed import Compressed
from gpu_embed.vectors.embedding import Embedding


def vectors_from(bundle: Bundle) -> Vectors:
    kinds: dict[str, type[Vectors]] = {"Codes": Codes, "Compressed": Compressed}
    return kinds.get(bundle.meta["class"], Embedding)._from_bundle(bundle)


def edges_bundle(types: dict[str, EdgeType]) -> Bundle:
    """Only which edges exist matters after training, so the weights are not kept."""
    tensors = {}
    for kind, edges in enumerate(types.values()):
        tensors[f"starts.{kind}"] = torch.from_numpy(edges.matrix.indptr)
        tensors[f"columns.{kind}"] = torch.from_numpy(edges.matrix.indices)
    ids = pa.table({"id": pa.chunked_array([edges.ids.array for edges in types.values()], pa.large_string())})
    return Bundle({"types": [[name, len(edges.ids)] for name, edges in types.items()]}, tensors, {"attributes": ids})


def edges_from(bundle: Bundle) -> dict[str, EdgeType]:
    types, first = {}, 0
    for kind, (name, size) in enumerate(bundle.meta["types"]):
        columns, starts = (bundle.tensors[f"{part}.{kind}"].numpy() for part in ("columns", "starts"))
        matrix = sparse.csr_array((np.ones(len(columns), bool), columns, starts), (len(starts) - 1, size))
        types[name] = EdgeType(Ids(bundle.tables["attributes"]["id"][first : first + size]), matrix)
        first += size
    return types
