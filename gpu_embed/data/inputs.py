"""The files that data was read from. A run keeps the list, so that no output is written over one of them."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from functools import wraps
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, TypeVar, cast

from gpu_embed.errors import InputError

_Reader = TypeVar("_Reader", bound=Callable[..., Any])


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


def reader(read: _Reader) -> _Reader:
    """For each public reader: its result lists the files that it opened, and running out of memory is a refusal."""

    @wraps(read)
    def reading(*sources: Any, **options: Any) -> Any:
        outer, token = _opened.get([]), _opened.set(opened := list[InputFile]())
        try:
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
