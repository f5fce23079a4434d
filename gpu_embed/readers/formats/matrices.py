"""Matrices from SciPy, NumPy and torch, and from their files. Row i is the node `i`, counted from 0."""

import io
import re
import sys
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
from scipy import io as scipy_io
from scipy import sparse

from gpu_embed.data.ids import Ids
from gpu_embed.errors import InputError, notice
from gpu_embed.readers.assembly import Pairs
from gpu_embed.readers.sheets.sheet import check_values
from gpu_embed.readers.text.files import check_unpacked_size, file_format, is_path, opening, read_text, source_name

MAX_EMPTY_SIDE = 10_000_000  # rows or columns of a sparse matrix, or 100 times its entries if that is more

_PARSER_FAULTS = ValueError, KeyError, IndexError, TypeError, OverflowError, MemoryError, RuntimeError
_MAT_NAMES = {
    "edges": ("network", "adjacency", "adj", "a", "w"),
    "features": ("attributes", "features", "attrb", "x"),
    "labels": ("labels", "label", "group", "gnd", "y"),
}


def _is_tensor(source: Any) -> bool:
    return "torch" in sys.modules and isinstance(source, sys.modules["torch"].Tensor)


def _is_sparse_tensor(source: Any) -> bool:
    """torch-sparse's SparseTensor, known by its methods."""
    return hasattr(source, "sparse_sizes") and hasattr(source, "coo")


def is_matrix(source: Any) -> bool:
    if is_path(source):
        return file_format(source) in (".npz", ".npy", ".mtx")
    return isinstance(source, np.ndarray) or sparse.issparse(source) or _is_tensor(source) or _is_sparse_tensor(source)


def as_array(source: Any) -> Any:
    """A NumPy or SciPy array, which may share memory with `source`."""
    if is_path(source):
        with opening(source, *_PARSER_FAULTS) as path:
            return _load(path)
    if _is_sparse_tensor(source):
        rows, columns, values = source.coo()
        weights = np.ones(len(rows)) if values is None else as_array(values)
        return sparse.coo_array((weights, (as_array(rows), as_array(columns))), source.sparse_sizes())
    if np.ma.is_masked(source):
        raise InputError("A masked array would lose its mask. Say what those cells hold, as `array.filled(0)` does.")
    if not _is_tensor(source):
        return source if sparse.issparse(source) else np.asarray(source)
    tensor = source.detach().cpu()
    if str(tensor.layout) != "torch.strided":
        tensor = tensor.to_sparse_coo().coalesce()
        return sparse.coo_array((as_array(tensor.values()), tuple(tensor.indices().numpy())), tuple(tensor.shape))
    return (tensor.float() if tensor.is_floating_point() and tensor.element_size() < 4 else tensor).numpy()


def _load(path: Path) -> Any:
    if file_format(path) == ".mtx":
        text = re.sub(rb"(?i)^\s*%%?MatrixMarket", b"%%MatrixMarket", read_text(path, "utf-8"), count=1)
        notice(f"{path}: read as Matrix Market. Its row 1 is the node 0.")
        return scipy_io.mmread(io.BytesIO(text))
    if file_format(path) == ".npy":
        return np.load(path, allow_pickle=False)
    with zipfile.ZipFile(path) as archive:
        check_unpacked_size(path, sum(member.file_size for member in archive.infolist()))
    matrix = sparse.load_npz(path)
    if hasattr(matrix, "check_format"):
        matrix.check_format()
    return matrix


def read_mat(source: Any) -> dict[str, Any]:
    """The edges, features and labels of a MATLAB file, as far as it has them."""
    with opening(source, scipy_io.matlab.MatReadError, *_PARSER_FAULTS) as path:
        listed = scipy_io.whosmat(path)
        check_unpacked_size(path, sum(int(np.prod(shape)) for _, shape, kind in listed if kind != "sparse"))
        stored = {name.lower(): value for name, value in scipy_io.loadmat(path).items()}
    found = {part: stored[name] for part, names in _MAT_NAMES.items() for name in names[::-1] if name in stored}
    if "edges" not in found:
        raise InputError(f"{source} has no matrix named network. It holds: {', '.join(name for name, *_ in listed)}.")
    used = {next(name for name in _MAT_NAMES[part] if name in stored) for part in found}
    if unused := [name for name, *_ in listed if name.lower() not in used]:
        notice(f"{source}: unused variables: {', '.join(unused)}.")
    return found


def as_matrix(source: Any, name: str = "", *, signed: bool = False) -> Any:
    """A checked two-dimensional array: a dense one as it is, a sparse one as a COO array."""
    name, matrix = name or source_name(source), as_array(source)
    if matrix.ndim != 2 or matrix.dtype.kind not in "biuf":
        raise InputError(f"{name}: expected a matrix of real numbers, found {matrix.dtype} of shape {matrix.shape}.")
    if not sparse.issparse(matrix):
        check_values(matrix, lambda place: f"{name}, row {place // matrix.shape[1]}", signed=signed)
        return matrix
    if max(matrix.shape) > max(MAX_EMPTY_SIDE, 100 * matrix.nnz):
        raise InputError(f"{name}: a shape of {matrix.shape} is past the limit for {matrix.nnz:,} entries.")
    entries = sparse.coo_array(matrix.astype(np.float32) if matrix.dtype == np.float16 else matrix)
    check_values(entries.data, lambda place: f"{name}, row {entries.row[place]}", signed=signed)
    return entries


def matrix_pairs(source: Any, name: str = "") -> Pairs:
    """An edge from row to column for each entry, in their order."""
    matrix = as_matrix(source, name)
    pairs = Pairs.of(
        matrix.astype(np.float32) if matrix.dtype == np.float16 else matrix, *map(Ids.numbered, matrix.shape)
    )
    return pairs._replace(weights=pairs.weights.astype(np.float64))  # SciPy's own `astype` would sort the entries


def link_pairs(source: Any, name: str = "", *, square: bool = True) -> Pairs:
    """An adjacency matrix, or whole numbers of shape (2, edges) or (edges, 2). One set of nodes makes it `square`."""
    name, array = name or source_name(source), as_array(source)
    if array.ndim == 2 and array.shape[0] != array.shape[1]:
        if not sparse.issparse(array) and 2 in array.shape and array.dtype.kind in "iu":
            index = array if len(array) == 2 else array.T
            array = edge_index_matrix(index, None, None if square else tuple(index.max(axis=1, initial=0) + 1))
        elif square:
            raise InputError(f"{name}: expected a square matrix, found shape {array.shape}.")
    return matrix_pairs(array, name)


def edge_index_matrix(index: Any, weights: Any = None, shape: tuple[int, int] | None = None) -> sparse.coo_array:
    """The matrix of a (2, edges) array of row numbers."""
    rows, columns = index = as_array(index)
    weights = np.ones(len(rows)) if weights is None else as_array(weights).ravel().astype(np.float64)
    try:
        return sparse.coo_array((weights, (rows, columns)), shape or (int(index.max(initial=0)) + 1,) * 2)
    except ValueError as error:
        raise InputError(f"The edge index does not fit its nodes and weights: {error}.") from error
