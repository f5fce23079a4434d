"""The parts of a saved result that every model has."""

import numpy as np
import pyarrow as pa
from scipy import sparse

from gpu_embed.data.bundle import Bundle
from gpu_embed.data.ids import Ids
from gpu_embed.data.labels import Labels
from gpu_embed.vectors.base import Vectors
from gpu_embed.vectors.codes import Codes
from gpu_embed.vectors.embedding import Embedding


def vectors_from(bundle: Bundle) -> Vectors:
    return (Codes if bundle.meta["class"] == "Codes" else Embedding)._from_bundle(bundle)


def labels_bundle(labels: Labels) -> Bundle:
    classes = pa.LargeListArray.from_arrays(labels.matrix.indptr.astype(np.int64), labels.matrix.indices)
    table = pa.table({"id": labels.ids.array, "classes": classes})
    return Bundle({"classes": labels.classes.tolist()}, tables={"nodes": table})


def labels_from(bundle: Bundle) -> Labels:
    table, names = bundle.tables["nodes"], Ids(bundle.meta["classes"])
    classes = table["classes"].combine_chunks()
    layout = np.ones(len(classes.values), bool), np.array(classes.values), np.array(classes.offsets)
    return Labels(Ids(table["id"]), names, sparse.csr_array(layout, shape=(len(table), len(names))))
