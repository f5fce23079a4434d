"""Whether data is a star network or a general graph, for a caller that takes both."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from gpu_embed.data.graphs import Graph
from gpu_embed.data.networks import AttributedNetwork
from gpu_embed.errors import quietly
from gpu_embed.readers import catalogue
from gpu_embed.readers.edges.opening import open_edges
from gpu_embed.readers.formats.matrices import is_matrix
from gpu_embed.readers.formats.pyg import is_hetero, is_pyg
from gpu_embed.readers.options import ReadOptions
from gpu_embed.readers.sheets.databases import holds_several
from gpu_embed.readers.text.files import file_format, is_path


def needs_graph(source: Any, options: ReadOptions | None = None, *, with_features: bool = False) -> bool:
    """What could be either is a star network, except that a plain list of links `with_features` is a graph."""
    options = options or ReadOptions()
    if catalogue.is_named(source):
        return catalogue.DATASETS[str(source)].kind != "star"
    if isinstance(source, Graph | AttributedNetwork) or file_format(source) == ".mat" or holds_several(source):
        return True
    if is_pyg(source):
        return not is_hetero(source)
    if isinstance(source, Mapping):
        return any(isinstance(key, tuple) for key in source)
    if options.has_roles or not (isinstance(source, pd.DataFrame) or (is_path(source) and Path(source).is_file())):
        return False  # a pipe could not be read a second time
    if is_matrix(source):
        return with_features
    with quietly():
        file = open_edges(source, options, apart=True)
    return file.is_typed or file.is_plain or (with_features and not file.is_star)
