"""What a fit of codes allocates at its peak, beyond the data itself."""

from dataclasses import dataclass

from gpu_embed.kernels.backend import Backend
from gpu_embed.kernels.blocks import block_cells
from gpu_embed.kernels.memory import MemoryPlan
from gpu_embed.kernels.nearest import ENTRIES
from gpu_embed.kernels.search import QUERIES
from gpu_embed.kernels.search.on_torch import scratch_size
from gpu_embed.kernels.tables.index import TABLE_CELLS

_KEPT_BY_MALLOC = 1 << 25  # freed buffers below this size stay in the process, and a few of them lie unused


@dataclass(frozen=True)
class Sizes:
    nodes: int
    links: int  # entries of A
    columns: int  # of X
    stored: int  # entries of X
    dense: bool
    backend: Backend


def spectral_plan(sizes: Sizes, dim: int, width: int, last_hop: int) -> MemoryPlan:
    """A power pass holds its rows and two buffers. Its QR holds about four (f, w) matrices."""
    rows, basis = 4 * sizes.nodes * width, 4 * sizes.columns * width
    passing = {"vectors": (3 + _temporaries(sizes) + _pieces(sizes) if last_hop else 2) * rows, "basis": 3 * basis}
    factorising = {"basis": 5 * basis}
    coding = {"vectors": rows, "codes": 3 * sizes.nodes * dim, "basis": basis}
    return _plan(
        sizes, dim, 1, max(rows, basis), max(passing, factorising, coding, key=lambda parts: sum(parts.values()))
    )


def lqanr_plan(sizes: Sizes, dim: int, hops: int, keeps_dual: bool) -> MemoryPlan:
    """A round holds two (n, d) buffers, the old and the new P_kᵀB, and Z; and with `rho`, the old and the new λ."""
    rows, factor = 4 * sizes.nodes * dim, 4 * sizes.columns * dim
    buffers = 2 + _pieces(sizes) + (2 if keeps_dual else _temporaries(sizes))
    parts = {"vectors": buffers * rows, "codes": rows // 2, "factors": (3 * hops + 1) * factor}
    return _plan(sizes, dim, 2, max(rows, hops * factor), parts)


def compress_plan(count: int, dim: int, row_bytes: int, sample: int, cells: int, backend: Backend) -> MemoryPlan:
    """Learning, encoding and the search that measures the recall follow each other, so the largest one counts."""
    block, books = block_cells(backend.device), min(row_bytes, dim + 8)
    distances = 4 * min(block, count * max(cells, ENTRIES * books))
    learning = {"sample": sample * (32 * dim + 16 * books), "scratch": distances, "axes": 48 * dim**2}
    encoding = {"scratch": distances + 28 * min(block, count * max(dim, books))}
    keys = 0 if backend.name == "numba" else 16 * min(scratch_size(backend.device), QUERIES * count)
    tables = 16 * min(TABLE_CELLS, QUERIES * (cells + ENTRIES * books))
    searching = {"scratch": keys + tables + 4 * min(max(block, 2**22), count * dim)}
    peak = max(learning, encoding, searching, key=lambda parts: sum(parts.values()))
    return MemoryPlan(peak | {"codes": count * (2 * row_bytes + 48), "books": 16 * dim * (dim + cells + 8 * ENTRIES)})


def _temporaries(sizes: Sizes) -> int:
    """Only Numba's product adds to its result in place."""
    return int(sizes.backend.name != "numba")


def _pieces(sizes: Sizes) -> int:
    """A GPU's product holds the sums of its rows' pieces beside its result."""
    return int(sizes.backend.device.type != "cpu")


def _plan(sizes: Sizes, dim: int, shifts: int, largest: int, parts: dict[str, int]) -> MemoryPlan:
    entry = 16 if sizes.backend.name == "pyg" else 8  # torch-sparse keeps int64 indices beside ours
    shared = 4 if sizes.backend.device.type == "cpu" else 0  # X borrows the network's indices
    features = sizes.stored * (4 if sizes.dense else 2 * entry - shared)
    graph = shifts * entry * (sizes.links + sizes.nodes) + 24 * sizes.nodes
    scratch = 32 * min(block_cells(sizes.backend.device), sizes.nodes * dim) + 80 * dim**2
    if sizes.backend.device.type == "cpu":
        scratch += 7 * largest // 2 if largest < _KEPT_BY_MALLOC else _KEPT_BY_MALLOC // 2
    return MemoryPlan(parts | {"graph": graph, "features": features, "scratch": scratch})
