"""A 64-bit checksum of each node's own edges and features, whatever its id and the order of rows and columns."""

from typing import TypeAlias

import numpy as np
import pyarrow.compute as pc
from scipy import sparse

from gpu_embed.data.graphs import Graph
from gpu_embed.data.ids import Ids

_PIECE = 1 << 20  # values or letters at a time
Cells: TypeAlias = sparse.csr_array | np.ndarray
Block = tuple[str, Ids, Cells]  # a name, the names of its columns, and (nodes, columns)


def contents(graph: Graph, kind: str, like: Graph | None = None, rows: np.ndarray | None = None) -> np.ndarray:
    """uint64 for the target's `rows`, or all, in a run on that `kind` of network, with values spelt as in `like`.

    Runs store these, so the arithmetic must never change.
    """
    sums = np.zeros(len(graph.ids if rows is None else rows), np.uint64)
    known = {name: columns for name, columns, _ in _blocks(like, kind)} if like else {}
    for name, columns, matrix in _blocks(graph, kind):
        spelt = name not in known or known[name] == columns
        if rows is not None:
            columns, matrix = _of_rows(columns, matrix, rows)
        columns = columns if spelt else known[name].respelt(columns)
        keys = _mixed(_hashes(_without_point(columns)) ^ _hashes(Ids([name]))) | np.uint64(1)
        step = max(1, _PIECE * len(sums) // max(matrix.size, 1))
        for first in range(0, len(sums), step):
            part = matrix[first : first + step]
            if isinstance(part, np.ndarray):
                bits = _bits(part)
            else:
                bits = sparse.csr_array((_bits(part.data), part.indices, part.indptr), part.shape)
            sums[first : first + step] += bits @ keys
    return sums


def realigned(checksums: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Those of some rows. At -1 comes one that no data has."""
    return np.append(checksums, ~np.uint64(0))[rows]


def _blocks(graph: Graph, kind: str) -> list[Block]:
    target = graph.choose_target()
    columns = {"features": graph.features.get(target)}
    if kind == "graph":  # a star's numbers count through their bins
        columns["numbers"] = graph.numbers.get(target)
    edges = [
        ("links" if kind == "attributed" else f"edges {each.name}", graph.nodes[each.target], each.matrix)
        for each in (graph.hops(target) if kind == "graph" else graph.relations)
    ]
    return edges + [(name, each.names, each.matrix) for name, each in columns.items() if each]


def _of_rows(columns: Ids, matrix: Cells, rows: np.ndarray) -> tuple[Ids, Cells]:
    """With only the sparse columns that they use."""
    if isinstance(own := matrix[rows], np.ndarray):
        return columns, own
    used, places = np.unique(own.indices, return_inverse=True)
    return columns[used], sparse.csr_array((own.data, places, own.indptr), (len(rows), len(used)))


def _without_point(names: Ids) -> Ids:
    """With 2 for 2.0, also after `type=`."""
    return Ids(pc.replace_substring_regex(names.array, r"((?:^|=)-?\d+)[.,]0$", r"\1"))


def _bits(values: np.ndarray) -> np.ndarray:
    """0 for 0, so that dense and sparse rows agree. The bytes are swapped because round numbers end in zero bits."""
    values = values.astype(np.float32) if values.dtype == np.float16 else values  # which cannot hold the bounds
    singles = np.nan_to_num(values.clip(-3e38, 3e38).astype(np.float32), nan=np.inf, posinf=np.inf) + np.float32(0)
    return singles.view(np.uint32).byteswap().astype(np.uint64)


def _hashes(texts: Ids) -> np.ndarray:
    hashes = np.zeros(len(texts), np.uint64)
    lengths = pc.binary_length(texts.array).to_numpy()
    step = max(1, _PIECE * len(texts) // max(int(lengths.sum()), 1))
    for first in range(0, len(texts), step):
        part, sizes = texts[first : first + step].array, lengths[first : first + step]
        ends = np.cumsum(sizes)
        start = int(np.frombuffer(part.buffers()[1], np.int64)[part.offset])
        letters = np.frombuffer(part.buffers()[2] or b"", np.uint8)[start : start + ends[-1]]
        places = np.arange(ends[-1]) - np.repeat(ends - sizes, sizes)
        totals = np.append(np.uint64(0), np.cumsum(_mixed((256 * places + letters).astype(np.uint64))))
        hashes[first : first + step] = totals[ends] - totals[ends - sizes]
    return _mixed(hashes)


def _mixed(numbers: np.ndarray) -> np.ndarray:
    """SplitMix64's output function."""
    numbers = numbers + np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB):
        numbers = (numbers ^ (numbers >> np.uint64(shift))) * np.uint64(factor)
    return numbers ^ (numbers >> np.uint64(31))
