"""Vectors and low-bit codes for linked data."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Imported on first use, so that `gpu-embed --help` does not wait for torch.
_HOMES = {
    "AttributedNetwork": "data.networks",
    "Codes": "vectors.codes",
    "Curriculum": "models.curriculum",
    "Embedding": "vectors.embedding",
    "Graph": "data.graphs",
    "InputError": "errors",
    "LQANR": "codes.lqanr",
    "Labels": "data.labels",
    "QualityWarning": "errors",
    "SpectralCodes": "codes.spectral",
    "StarNetwork": "data.networks",
    "compare": "evaluation.compare.front",
    "doctor": "diagnostics.doctor",
    "generate_attributed": "data.generate",
    "generate_graph": "data.generate",
    "generate_star": "data.generate",
    "evaluate": "evaluation.classes",
    "evaluate_links": "evaluation.links",
    "fit_with_holdout": "evaluation.holdout",
    "load": "models.loading",
    "plot_curriculum": "report.curriculum",
    "plot_edge_types": "report.edge_types",
    "plot_lqanr": "report.lqanr",
    "plot_map": "report.nodes",
    "plot_search": "report.search",
    "plot_sizes": "report.sizes",
    "read_attributed": "readers.attributed",
    "read_labels": "readers.labels",
    "read_star": "readers.star",
    "throughput": "diagnostics.throughput",
    "write_report": "report.page",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
