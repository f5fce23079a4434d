"""Columns whose cells are vectors, and the files of vectors that are no tables: .npz, and word2vec's."""

import io
import re
import zipfile
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpu_embed.errors import InputError
from gpu_embed.readers.sheets.sheet import Sheet, check_values, is_list
from gpu_embed.readers.text import files

_LONGEST_WORD = 5000  # bytes
_NUMBER = r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?"
_WRITTEN = rf"\s*[\[({{]\s*{_NUMBER}([\s,]+({_NUMBER}|\.\.\.))+\s*[\])}}]\s*"


def holds_vectors(sheet: Sheet, place: int, *, fractions: bool = False) -> bool:
    """Lists of numbers, or their text. With `fractions`, whole numbers are not enough: they may be a list of ids."""
    first = next(filter(None, sheet.columns[place][:20].to_pylist()), None)
    if isinstance(first, str):
        return bool(re.fullmatch(_WRITTEN, first) and (not fractions or re.search(r"\.\d*[1-9]", first)))
    if not isinstance(first, list) or not all(isinstance(each, int | float) for each in first):
        return False
    return not fractions or any(each % 1 > 0 for each in first)


def column_vectors(sheet: Sheet, place: int) -> np.ndarray:
    """(rows, length) float32."""
    column, heading = sheet.columns[place], sheet.heading(place)
    if not is_list(column.type):
        texts = sheet.texts(place)
        if (row := pc.index(pc.match_substring(texts, "..."), True).as_py()) >= 0:
            raise InputError(f"{sheet.where(row)}, {heading}: NumPy printed only part of this vector. Save as Parquet.")
        texts = pc.utf8_trim(pc.replace_substring(texts, ",", " "), "[](){} \t\n")
        column = pc.utf8_split_whitespace(pc.if_else(pc.equal(texts, ""), None, texts))
    lengths = pc.fill_null(pc.list_value_length(column), 0).to_numpy()
    if (uneven := lengths != (length := max(int(np.median(lengths)), 1))).any():
        row = int(np.argmax(uneven))
        raise InputError(f"{sheet.where(row)}, {heading}: expected {length} numbers, found {lengths[row] or 'none'}.")
    try:
        values = pc.list_flatten(column).cast(pa.float32(), safe=False).to_numpy()
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
        raise InputError(f"{sheet.name}, {heading}: expected vectors of numbers. {str(error)[:100]}") from error
    check_values(values, lambda cell: f"{sheet.where(cell // length)}, {heading}", signed=True)
    return values.reshape(len(sheet), length)


def _read_npz(source: Any) -> pa.Table:
    with files.opening(source, ValueError, LookupError, TypeError, RuntimeError, pa.ArrowException) as path:
        with zipfile.ZipFile(path) as archive:
            files.check_unpacked_size(
                path, sum(each.file_size for each in archive.infolist() if each.filename != "ids.npy")
            )
        with np.load(path, allow_pickle=False) as stored:
            return _table(pa.array(stored["ids"].tolist()), stored["vectors"])


def _read_word2vec(source: Any) -> pa.Table:
    """A line of sizes, and then an id and its numbers on each line."""
    text = io.StringIO(files.read_text(source, "utf-8").decode())
    with files.opening(source, ValueError):
        count, length = map(int, text.readline().split())
        kind = np.dtype([("id", object), ("vector", np.float32, (length,))])
        rows = np.loadtxt(text, kind, comments=None, ndmin=1)
    _check_count(source, count, len(rows))
    return _table(pa.array(rows["id"]), rows["vector"])


def _read_word2vec_binary(source: Any) -> pa.Table:
    """After the line of sizes, each id is followed by a space and the bytes of its float32 numbers."""
    sizes, _, data = files.read_bytes(source).partition(b"\n")
    with files.opening(source, ValueError, OverflowError):
        count, length = map(int, sizes.split())
        rows = re.findall(rb"(?s)\n?([^ ]{1,%d}+) (.{%d})" % (_LONGEST_WORD, 4 * length), data)
        _check_count(source, count, len(rows))
        values = np.frombuffer(b"".join(row for _, row in rows), "<f4").reshape(count, length)
        return _table(pa.array([name.decode() for name, _ in rows]), values)


def _check_count(source: Any, count: int, found: int) -> None:
    if found != count:
        raise InputError(f"{source} announces {count:,} vectors, and holds {found:,}. Was it cut short?")


def _table(ids: pa.Array, vectors: np.ndarray) -> pa.Table:
    return pa.table({"id": ids, "vector": pa.FixedSizeListArray.from_arrays(vectors.ravel(), vectors.shape[1])})


READERS = {".vectors": _read_npz, ".word2vec": _read_word2vec, ".word2vec-binary": _read_word2vec_binary}
