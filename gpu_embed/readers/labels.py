"""Reading labels from any source."""

from typing import Any, Unpack

from gpu_embed.data.inputs import reader
from gpu_embed.data.labels import Labels
from gpu_embed.options import with_keywords
from gpu_embed.readers import catalogue
from gpu_embed.readers.datasets import load_dataset
from gpu_embed.readers.formats.labels import labels_in
from gpu_embed.readers.options import ReadKeywords, ReadOptions


@with_keywords(ReadOptions)
@reader
def read_labels(source: Any, **options: Unpack[ReadKeywords]) -> Labels:
    """Return the `Labels` in `source`: a file or frame of nodes and classes, a dict, a Series, an array or a dataset.

    In a wider table, `id=` and `label=` name the two columns.

    >>> labels = ge.read_labels({"Up": "comedy", "Us": "horror"})
    """
    return labels_from(source, ReadOptions.create(**options))


def labels_from(source: Any, options: ReadOptions) -> Labels:
    return labels_in(load_dataset(source) if catalogue.is_named(source) else source, options)
