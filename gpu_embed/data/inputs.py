"""What every reader does with its inputs: it takes any library's frame, and lists the files that it opens.

A run keeps that list, so that no output is written over one of the files.
"""

from collections.abc import Callable, Iterable
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from functools import wraps
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar, cast

from gpu_embed.errors import InputError

if TYPE_CHECKING:
    import pyarrow as pa

_Reader = TypeVar("_Reader", bound=Callable[..., Any])
_MOST_SOURCES = 256  # a longer list or dict holds data, and no tables


class InputFile(NamedTuple):
    path: str  # absolute
    size: int  # with its name, this tells it again after its folder has moved

    @classmethod
    def at(cls, path: str | PathLike) -> "InputFile":
        return cls(str(place := Path(path).expanduser().resolve()), place.stat().st_size)

    def is_at(self, place: Path) -> bool:
        with suppress(OSError):
            return (place.name, place.stat().st_size) == (Path(self.path).name, self.size) or place.samefile(self.path)
        return False


@dataclass(frozen=True, eq=False)
class FromFiles:
    inputs: tuple[InputFile, ...] = field(default=(), kw_only=True)


def is_read(source: Any) -> bool:
    """Whether a source is a reader's result already: a graph, a network, a log or labels."""
    return isinstance(source, FromFiles)


_opened: ContextVar[list[InputFile]] = ContextVar("opened")


def refuse_overwriting(output: str | PathLike, files: Iterable[InputFile], whose: str) -> None:
    if any(file.is_at(Path(output).expanduser()) for file in files):
        raise InputError(f"{output} is an input of {whose}. Choose another name for the output.")


def note_input(path: Path) -> None:
    if path.is_file():
        _opened.get([]).append(InputFile.at(path))


def inputs_of(*sources: Any) -> tuple[InputFile, ...]:
    return _once_each(file for source in sources if isinstance(source, FromFiles) for file in source.inputs)


def _once_each(files: Iterable[InputFile]) -> tuple[InputFile, ...]:
    return tuple(dict.fromkeys(files))


def as_frame(source: Any) -> Any:
    """Whatever offers Arrow's interface, as polars and DuckDB do, as a DataFrame or a Series. Anything else stays."""
    streams = hasattr(type(source), "__arrow_c_stream__")
    if not (streams or hasattr(type(source), "__arrow_c_array__")) or hasattr(type(source), "iloc"):
        return source
    import pandas as pd
    import pyarrow as pa

    try:
        cells = pa.chunked_array(source if streams else [pa.array(source)])
        single = not pa.types.is_struct(cells.type)
        table = pa.table([cells], [""]) if single else pa.table(cells.flatten(), [each.name for each in cells.type])
        table = without_views(source if isinstance(source, pa.Table) else table)
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"Cannot read the {type(source).__name__}: {error}") from error
    # NumPy would turn whole numbers beside blanks into floats.
    kept = {each.type for each in table.columns if each.null_count or not pa.types.is_integer(each.type)}
    frame = table.to_pandas(
        types_mapper=lambda kind: pd.ArrowDtype(kind) if kind in kept and not pa.types.is_floating(kind) else None
    )
    return frame[""].rename(None) if single else frame


def without_views(table: "pa.Table") -> "pa.Table":
    """polars keeps its texts as views, which few of Arrow's functions take."""
    import pyarrow as pa

    def plain(kind: pa.DataType) -> pa.DataType:
        if pa.types.is_dictionary(kind):
            return pa.dictionary(pa.int32(), plain(kind.value_type))
        if pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind):
            return kind if plain(kind.value_type) == kind.value_type else pa.large_list(plain(kind.value_type))
        return {"string_view": pa.large_string(), "binary_view": pa.large_binary()}.get(str(kind), kind)

    return table.cast(pa.schema([each.with_type(plain(each.type)) for each in table.schema], table.schema.metadata))


def _with_frames(given: Any, made: dict[int, Any]) -> Any:
    """A stream can be read only once, so each among the arguments becomes a frame at the start."""
    if type(given) is dict and len(given) <= _MOST_SOURCES:
        return {name: _with_frames(each, made) for name, each in given.items()}
    if type(given) in (tuple, list) and len(given) <= _MOST_SOURCES:
        return type(given)(_with_frames(each, made) for each in given)
    return made[id(given)] if id(given) in made else made.setdefault(id(given), as_frame(given))


def reader(read: _Reader) -> _Reader:
    """For each public reader: its result lists the files that it opened, and running out of memory is a refusal."""

    @wraps(read)
    def reading(*sources: Any, **options: Any) -> Any:
        outer, token = _opened.get([]), _opened.set(opened := list[InputFile]())
        try:
            sources, options = _with_frames((sources, options), {})
            found = read(*sources, **options)
        except MemoryError:
            found = None  # leaving this block frees what was read
        finally:
            _opened.reset(token)
        if found is None:
            name = opened[-1].path if opened else "the data"
            raise InputError(f"Ran out of memory while reading {name}. Read fewer rows, or allow more memory.")
        outer += opened
        files = _once_each([*inputs_of(found, *sources, *options.values()), *opened])
        return found if files == found.inputs else replace(found, inputs=files)

    return cast(_Reader, reading)
