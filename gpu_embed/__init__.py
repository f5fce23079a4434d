"""Vectors and low-bit codes for linked data."""

import ast
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gpu_embed.version import __version__ as __version__

# The public names. Each is imported on first use, so that `gpu-embed --help` does not wait for torch.
if TYPE_CHECKING:
    from gpu_embed.data.generate import generate_attributed as generate_attributed
    from gpu_embed.data.generate import generate_graph as generate_graph
    from gpu_embed.data.generate import generate_interactions as generate_interactions
    from gpu_embed.data.generate import generate_star as generate_star
    from gpu_embed.data.graphs import Graph as Graph
    from gpu_embed.data.interactions import Interactions as Interactions
    from gpu_embed.data.labels import Labels as Labels
    from gpu_embed.data.networks import AttributedNetwork as AttributedNetwork
    from gpu_embed.data.networks import StarNetwork as StarNetwork
    from gpu_embed.diagnostics.doctor import doctor as doctor
    from gpu_embed.diagnostics.throughput import throughput as throughput
    from gpu_embed.errors import InputError as InputError
    from gpu_embed.errors import QualityWarning as QualityWarning
    from gpu_embed.evaluation.classes import evaluate as evaluate
    from gpu_embed.evaluation.compare.front import compare as compare
    from gpu_embed.evaluation.holdout import fit_with_holdout as fit_with_holdout
    from gpu_embed.evaluation.links import evaluate_links as evaluate_links
    from gpu_embed.evaluation.ranking import evaluate_ranking as evaluate_ranking
    from gpu_embed.models.compression import compress as compress
    from gpu_embed.models.curriculum import Curriculum as Curriculum
    from gpu_embed.models.link_predictor import LinkPredictor as LinkPredictor
    from gpu_embed.models.loading import load as load
    from gpu_embed.models.lqanr import LQANR as LQANR
    from gpu_embed.models.meta_paths import MetaPaths as MetaPaths
    from gpu_embed.models.recommender import Recommender as Recommender
    from gpu_embed.models.spectral import SpectralCodes as SpectralCodes
    from gpu_embed.readers.attributed import read_attributed as read_attributed
    from gpu_embed.readers.graph import read_graph as read_graph
    from gpu_embed.readers.interactions import read_interactions as read_interactions
    from gpu_embed.readers.labels import read_labels as read_labels
    from gpu_embed.readers.star import read_star as read_star
    from gpu_embed.report.curriculum import plot_curriculum as plot_curriculum
    from gpu_embed.report.edge_types import plot_edge_types as plot_edge_types
    from gpu_embed.report.lqanr import plot_lqanr as plot_lqanr
    from gpu_embed.report.nodes import plot_map as plot_map
    from gpu_embed.report.page import write_report as write_report
    from gpu_embed.report.paths import plot_paths as plot_paths
    from gpu_embed.report.search import plot_search as plot_search
    from gpu_embed.report.sizes import plot_sizes as plot_sizes
    from gpu_embed.vectors.codes import Codes as Codes
    from gpu_embed.vectors.compressed import Compressed as Compressed
    from gpu_embed.vectors.embedding import Embedding as Embedding
else:  # hidden from type checkers, to which a misspelt name is then an error

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(_HOMES[name]), name)


_HOMES = {
    name.name: node.module
    for node in ast.walk(ast.parse(Path(__file__).read_bytes()))
    if isinstance(node, ast.ImportFrom) and node.col_offset  # the indented imports above
    for name in node.names
}
__all__ = sorted(_HOMES)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
