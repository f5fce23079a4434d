"""The parts of a saved result that every model has."""

from gpu_embed.data.bundle import Bundle
from gpu_embed.data.labels import Labels
from gpu_embed.vectors.base import Vectors
from gpu_embed.vectors.codes import Codes
from gpu_embed.vectors.embedding import Embedding


def vectors_from(bundle: Bundle) -> Vectors:
    return (Codes if bundle.meta["class"] == "Codes" else Embedding)._from_bundle(bundle)


def labels_bundle(labels: Labels) -> Bundle:
    return labels.bundle()


def labels_from(bundle: Bundle) -> Labels:
    return Labels.from_bundle(bundle)
