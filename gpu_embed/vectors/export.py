"""Vectors and codes in the formats of other tools. Codes are written as their levels."""

import os
import zipfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, Protocol, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.lib import format as npy

from gpu_embed.data.ids import Ids
from gpu_embed.errors import InputError, notice
from gpu_embed.host import size_text
from gpu_embed.vectors.files import replacing
from gpu_embed.vectors.text import SEPARATORS, ending, joined_lines, write_delimited

_PIECE = 2**22  # numbers or characters written at a time
_MOST_PADDING = 2**31  # bytes of an .npz's ids that are padding
_ENDINGS = {"txt": "word2vec", "vec": "word2vec", "w2v": "word2vec", "bin": "word2vec-binary", "index": "faiss"}
_COMPRESSIBLE = ("tsv", "csv", "word2vec", "word2vec-binary")


class Rows(Protocol):
    """What an export needs of an `Embedding` or `Codes`."""

    ids: Ids
    dim: int
    evidence: np.ndarray
    fingerprint: str

    @property
    def vectors(self) -> np.ndarray: ...

    def __len__(self) -> int: ...

    def _take(self, rows: np.ndarray) -> Self: ...

    def _names(self) -> dict[str, pa.Array]: ...


def _pieces(nodes: Rows, width: int = 0) -> Iterator[Rows]:
    step = max(1, _PIECE // max(width, nodes.dim))
    for start in range(0, max(1, len(nodes)), step):
        yield nodes._take(np.arange(start, min(start + step, len(nodes))))


def _refuse_ids(nodes: Rows, pattern: str, cause: str) -> None:
    unfit = nodes.ids.array.filter(pc.match_substring_regex(nodes.ids.array, pattern))
    if len(unfit):
        raise InputError(f"{cause}, such as {unfit[0].as_py()[:80]!r} ({len(unfit):,} in all). Export to .parquet.")


def _npz(nodes: Rows, path: Path) -> None:
    """Without pickle, NumPy pads every id to the longest. They are written in pieces, and compressed."""
    _refuse_ids(nodes, r"\x00$", "An .npz cannot hold ids that end in a NUL")
    lengths = pc.utf8_length(nodes.ids.array).to_numpy()
    width = int(lengths.max(initial=1))
    if 4 * (width * len(nodes) - lengths.sum()) > _MOST_PADDING and width > 16 * lengths.mean():
        raise InputError(
            f"An .npz pads every id to the longest, of {width:,} characters, so these would take "
            f"{size_text(4 * width * len(nodes))} to load. Export to .parquet."
        )
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        with archive.open("ids.npy", "w", force_zip64=True) as file:
            npy.write_array_header_1_0(file, {"descr": f"<U{width}", "fortran_order": False, "shape": (len(nodes),)})
            for piece in _pieces(nodes, width):
                file.write(np.array(piece.ids.tolist(), f"<U{width}").tobytes())
        arrays = {"vectors": nodes.vectors, "evidence": nodes.evidence, "fingerprint": np.array(nodes.fingerprint)}
        for name, array in arrays.items():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as file:
                npy.write_array(file, array, allow_pickle=False)


def _parquet(nodes: Rows, path: Path) -> None:
    def table(piece: Rows) -> pa.Table:
        vectors = pa.FixedSizeListArray.from_arrays(piece.vectors.ravel(), piece.dim)
        columns = {**piece._names(), "vector": vectors, "evidence": piece.evidence}
        return pa.table(columns, metadata={"fingerprint": piece.fingerprint})

    with pq.ParquetWriter(path, table(nodes._take(np.arange(0))).schema) as writer:
        for piece in _pieces(nodes):
            writer.write_table(table(piece))


def _columns(nodes: Rows) -> dict[str, pa.Array]:
    return {"id": nodes.ids.array} | {f"v{place}": pa.array(column) for place, column in enumerate(nodes.vectors.T)}


def _delimited(separator: str, nodes: Rows, path: Path) -> None:
    write_delimited((pa.table(_columns(piece)) for piece in _pieces(nodes)), path, separator)


def _word2vec(binary: bool, nodes: Rows, path: Path) -> None:
    _refuse_ids(nodes, r"^$|[\s\v]", "The word2vec formats cannot hold ids that are empty or have white space")
    with pa.output_stream(path) as stream:
        stream.write(f"{len(nodes)} {nodes.dim}\n".encode())
        for piece in _pieces(nodes):
            if binary:
                rows = zip(piece.ids, piece.vectors.astype("<f4"), strict=True)
                stream.write(b"".join(b"%b %b\n" % (name.encode(), row.tobytes()) for name, row in rows))
            else:
                stream.write(joined_lines(_columns(piece).values(), " "))


def _faiss(nodes: Rows, path: Path) -> None:
    """One-bit codes give a binary index, padded with zeros to whole bytes; all else an inner-product index."""
    try:
        import faiss
    except ImportError:
        raise InputError("Writing a faiss index needs faiss. Install it with `pip install faiss-cpu`.") from None
    binary = getattr(nodes, "levels", None) == 2
    index: Any = faiss.IndexBinaryFlat(-(-nodes.dim // 8) * 8) if binary else faiss.IndexFlatIP(nodes.dim)
    for piece in _pieces(nodes):
        index.add(np.packbits(piece.vectors > 0, axis=1) if binary else piece.vectors.astype(np.float32))
    path.write_bytes((faiss.serialize_index_binary if binary else faiss.serialize_index)(index).data)


_WRITERS: dict[str, Callable[[Rows, Path], None]] = {
    "npz": _npz,
    "parquet": _parquet,
    **{name: partial(_delimited, separator) for name, separator in SEPARATORS.items()},
    "word2vec": partial(_word2vec, False),
    "word2vec-binary": partial(_word2vec, True),
    "faiss": _faiss,
}


def export_format(path: str | os.PathLike, format: str | None = None) -> str:
    """The format that is named, or else that of the file's ending."""
    chosen = format or _ENDINGS.get(ending(path), ending(path))
    if chosen not in _WRITERS:
        fault = f"There is no format {format!r}" if format else f"Cannot tell the format from the name {path}"
        raise InputError(f"{fault}. Choose one with `format`: {', '.join(_WRITERS)}.")
    if Path(path).suffix.lower() == ".gz" and chosen not in _COMPRESSIBLE:
        raise InputError(f"The {chosen} format cannot be compressed. Take .gz off the name.")
    return chosen


def export(nodes: Rows, path: str | os.PathLike, format: str | None) -> None:
    chosen = export_format(path, format)
    with replacing(path) as scratch:
        _WRITERS[chosen](nodes, scratch)
        if chosen == "faiss":
            with replacing(f"{path}.ids.parquet") as beside:
                pq.write_table(pa.table(nodes._names(), metadata={"fingerprint": nodes.fingerprint}), beside)
            notice(f"faiss knows rows by number. Their ids are in {path}.ids.parquet.")
