"""Opening files, within limits that real data stays far below."""

import bz2
import codecs
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from os import PathLike
from pathlib import Path
from typing import IO, Any

from gpu_embed.data.inputs import note_input
from gpu_embed.errors import InputError, suggestion
from gpu_embed.host import free_memory, size_text
from gpu_embed.readers.catalogue import DATASETS

MAX_LINE = 16 << 20  # bytes
MAX_FIELD = 1 << 20  # bytes
MAX_COLUMNS = 100_000
MAX_TYPES = 256
MAX_UNPACKED = 512 << 20  # bytes, or MAX_GROWTH times the packed size if that is more
MAX_GROWTH = 100

_CHUNK = 1 << 20
_BYTES_A_ROW = 30  # the least that a row takes as columns and codes, beyond its text
_SURELY_FREE = 16 << 20  # bytes
_BANNERS = {
    ".sqlite": rb"SQLite format 3\0",
    ".parquet": rb"PAR1\x15",
    ".feather": rb"ARROW1\0",
    ".duckdb": rb"(?s).{0,8}DUCK.\0",
    ".h5": rb"\x89HDF\r",
    ".pkl": rb"\x80[\x02-\x05]",
    ".vectors": rb"(?s)PK\x03\x04.{26}(ids|vectors)\.npy",  # an .npz, as `export` writes it
    ".faiss": rb"(IxF[I2]|IBxF)..\0\0",
    # The sizes, and then an id with four or more numbers, or with bytes. Fewer numbers could be an edge.
    ".word2vec": rb"\d+ \d+ *\r?\n\S+(?=.*( -\d|\.\d))( [\d.e+-]+){4}",
    ".word2vec-binary": rb"\d+ \d+\n\S+ [^\n]*[\0-\x08\x0e-\x1f]",
    ".xls": rb"\xd0\xcf\x11\xe0",
    ".mtx": rb"(?i)%%?MatrixMarket\s",
    ".pajek": rb"(?i)(%.*\s+)*+(\*network.*\s+)?(%.*\s+)*+\*vertices\s+\d",
    ".graphml": rb"(?s)(?=<).*<graphml[\s>]",
    ".gexf": rb"(?s)(?=<).*<gexf[\s>]",
    ".gml": rb'(Creator\s+".*?"\s+|(Creator|Version|#).*\s+)*+graph\s*\[\s',
    ".gdf": rb"(?i)nodedef>",
    ".dl": rb"(?i)dl[\s,]+n[rc]?\s*=",
    ".dot": rb"(strict\s+)?(di)?graph\b[^\n{]*\{\s",
    ".jsonl": rb'\{\s*"[^"\n]*"\s*:[^\n]*\}\s*(\n|$)',
}


def _open_zip(path: Path) -> IO[bytes]:
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if not name.endswith("/") and not name.startswith("__MACOSX")]
        if len(names) != 1:
            raise InputError(f"{path} holds {len(names)} files. Unpack it, and name the one to read.")
        return archive.open(names[0])


_UNPACKERS: dict[str, Callable[[Path], Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open, ".zip": _open_zip}


class LayoutError(InputError):
    """A refusal whose advice is `layout`, `columns`, `header` or `separator`."""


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
    """By how the file starts, or else its lower-case suffix under any compression. Empty for what is not a path."""
    if not is_path(source):
        return ""
    path = Path(str(source).lower())
    suffix = Path(path.stem).suffix if path.suffix in _UNPACKERS else path.suffix
    start = _start(source)
    if found := next((form for form, banner in _BANNERS.items() if re.match(banner, start)), None):
        return found
    return "" if suffix == ".mtx" and re.match(rb"[\d%]", start) else suffix  # edge lists are passed round as .mtx


def _start(source: str | PathLike) -> bytes:
    """Nothing for a pipe, which can be read only once, or for a file whose fault its reader will name."""
    with suppress(InputError, OSError, ValueError, RuntimeError):
        if Path(source).expanduser().is_file():
            with _unpacked(source) as stream:
                return stream.read(2048).removeprefix(codecs.BOM_UTF8).lstrip()
    return b""


@contextmanager
def opening(path: str | PathLike, *faults: type[Exception]) -> Iterator[Path]:
    """Turns a missing or damaged file, and a parser's `faults`, into a message that names the file."""
    found = Path(path).expanduser()
    if found.is_dir():
        raise InputError(
            f"{path} is a folder. Name the file in it to read, or join the parts of a table into one file."
        )
    if not found.exists():
        raise InputError(f"There is no file or dataset {path}.{suggestion(str(path), DATASETS)}")
    note_input(found)
    faults += OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, NotImplementedError  # a zip's method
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


@contextmanager
def _unpacked(source: str | PathLike) -> Iterator[IO[bytes]]:
    with opening(source, RuntimeError) as path:  # a zip's password
        unpack = _UNPACKERS.get(path.suffix.lower())
        with unpack(path) if unpack else path.open("rb") as stream:
            yield stream


def _chunks(source: str | PathLike) -> Iterator[bytes]:
    """The file, unpacked, and then an empty chunk."""
    path, size, needed, room = Path(source).expanduser(), 0, 0, 0
    with _unpacked(source) as stream:
        while chunk := stream.read(_CHUNK):
            if path.suffix.lower() in _UNPACKERS:
                check_unpacked_size(path, size := size + len(chunk))
            needed += 2 * len(chunk) + _BYTES_A_ROW * chunk.count(b"\n")
            if needed > _SURELY_FREE and needed > (room := room or free_memory()):
                raise InputError(
                    f"Reading {source} takes more than the {size_text(room)} of memory that this process may use. "
                    "Read fewer rows, or allow more memory."
                )
            yield chunk
    yield b""


def read_bytes(source: str | PathLike) -> bytes:
    return b"".join(_chunks(source))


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
    for chunk in _chunks(source):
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
    data += b"\n"
    return data
