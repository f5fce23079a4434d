"""Opening files, within limits that real data stays far below."""

import bz2
import codecs
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import IO, Any

from gpu_embed.errors import InputError, suggestion
from gpu_embed.readers.datasets import DATASETS

MAX_LINE = 16 << 20  # bytes
MAX_FIELD = 1 << 20  # bytes
MAX_COLUMNS = 100_000
MAX_TYPES = 256
MAX_UNPACKED = 512 << 20  # bytes, or MAX_GROWTH times the packed size if that is more
MAX_GROWTH = 100

_CHUNK = 1 << 20


def _open_zip(path: Path) -> IO[bytes]:
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if not name.endswith("/") and not name.startswith("__MACOSX")]
        if len(names) != 1:
            raise InputError(f"{path} holds {len(names)} files. Unpack it, and name the one to read.")
        return archive.open(names[0])


_UNPACKERS: dict[str, Callable[[Path], Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open, ".zip": _open_zip}


class Opened:
    """A source that has been read already, and still knows its name."""

    name: str


def is_path(source: Any) -> bool:
    return isinstance(source, str | PathLike)


def source_name(source: Any) -> str:
    """What messages and summaries call a source."""
    if isinstance(source, Opened):
        return source.name
    return str(source) if is_path(source) else type(source).__name__


def file_format(source: Any) -> str:
    """The lower-case suffix under any compression: .mtx for graph.mtx.gz. Empty for what is not a path."""
    if not is_path(source):
        return ""
    path = Path(str(source).lower())
    return Path(path.stem).suffix if path.suffix in _UNPACKERS else path.suffix


@contextmanager
def opening(path: str | PathLike, *faults: type[Exception]) -> Iterator[Path]:
    """Turns a missing or damaged file, and a parser's `faults`, into a message that names the file."""
    found = Path(path).expanduser()
    if found.is_dir():
        raise InputError(f"{path} is a folder. Name the file in it to read.")
    if not found.exists():
        raise InputError(f"There is no file or dataset {path}.{suggestion(str(path), DATASETS)}")
    faults += OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile
    try:
        yield found
    except InputError:
        raise
    except faults as error:
        raise InputError(f"Cannot read {path}: {error}") from error


def check_unpacked_size(path: Path, size: int) -> None:
    limit = max(MAX_UNPACKED, MAX_GROWTH * path.stat().st_size)
    if size > limit:
        raise InputError(f"{path} unpacks to over {limit >> 20:,} MiB, the limit for its size. Store it unpacked.")


def read_text(source: str | PathLike, encoding: str) -> bytearray:
    """A text file, unpacked, as UTF-8 with no byte-order mark and a plain newline after every line."""
    try:
        "".encode(encoding)
    except LookupError as error:
        raise InputError(f"`encoding` {encoding} is not a text encoding. Try utf-8, cp1252 or utf-16.") from error
    decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)(), translate=True)
    data, line_start = bytearray(), 0

    def refuse(problem: str, lines_ahead: int = 0) -> InputError:
        line = data.count(b"\n") + lines_ahead + 1
        return InputError(f"{source}, line {line}: {problem}")

    advice = "Name the file's encoding with `encoding`, such as cp1252 or utf-16."
    with opening(source) as path:
        unpack = _UNPACKERS.get(path.suffix.lower())
        with unpack(path) if unpack else path.open("rb") as stream:
            while True:
                chunk = stream.read(_CHUNK)
                try:
                    piece = decoder.decode(chunk, final=not chunk).encode()
                except UnicodeError as error:
                    before = error.object[: error.start] if isinstance(error, UnicodeDecodeError) else b""
                    raise refuse(f"expected {encoding} text. {advice}", before.count(b"\n")) from error
                if b"\0" in piece:
                    raise refuse(f"expected text, found a zero byte. {advice}", piece.count(b"\n", 0, piece.find(0)))
                line_end = piece.find(b"\n") if b"\n" in piece else len(piece)
                if len(data) + line_end - line_start > MAX_LINE:
                    raise refuse(f"longer than the limit of {MAX_LINE >> 20} MiB for a line.")
                if line_end < len(piece):
                    line_start = len(data) + piece.rfind(b"\n") + 1
                data += piece if data else piece.removeprefix(codecs.BOM_UTF8)
                if unpack:
                    check_unpacked_size(path, len(data))
                if not chunk:
                    break
    data += b"\n"
    return data
