"""Rows and columns from any source, which can say where a faulty cell stands."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from gpu_embed.data.ids import Ids
from gpu_embed.data.numbers import CellError, looks_numeric, parse_numbers
from gpu_embed.data.spelling import first_rounded, lost_digits, spelled_column, texts_of
from gpu_embed.errors import InputError, suggestion
from gpu_embed.readers.assembly import Coded, encode
from gpu_embed.readers.names import best_place, name_key
from gpu_embed.readers.options import ReadOptions
from gpu_embed.readers.sheets.dates import look_like_dates, parse_dates, readable_dates
from gpu_embed.readers.text import files

LARGEST = 1e38  # of a weight or a feature; float32 ends just above it
ROW_NUMBER = "(row)"  # the key of a table that has none
_DECIMAL_COMMA = r"\d,(\d\d?|\d{4,})\b|\.\d{3},\d"
_NO_IDS = "NA", "N/A", "#N/A", "<NA>", "NaN", "nan", "null", "NULL", "None", "\\N"


class NegativeWeightError(InputError):
    """It needs other advice than a weight that is no number."""


@dataclass(frozen=True, eq=False)
class Sheet(files.Opened):
    name: str
    names: list[str]  # all empty when there is no header
    columns: list[pa.ChunkedArray]
    options: ReadOptions
    where: Callable[[int], str]  # the file and line of a row
    separator: str = field(default="", kw_only=True)  # of a text file
    above: tuple[str, ...] = field(default=(), kw_only=True)  # the comments and titles before its first row
    notes: dict[str, str] = field(default_factory=dict, kw_only=True)  # notices not yet given, by their topic
    frame: pd.DataFrame | None = field(default=None, kw_only=True)  # the source, if it is one
    own_key: str = field(default="", kw_only=True)  # a primary key, or an index that names the rows
    derived: tuple[str, ...] = field(default=(), kw_only=True)  # the columns that `with_key` added

    def __len__(self) -> int:
        return len(self.columns[0])

    @property
    def semicolons(self) -> bool:
        return self.separator == ";"

    @property
    def indexed(self) -> bool:
        """Whether the first column is the nameless index that pandas and R write."""
        return any(self.names) and self.names[0] in ("", "Unnamed: 0")

    def without_index(self, needed: int) -> "Sheet":
        """The sheet less its index, if `needed` columns remain. If not, the index is data."""
        if not self.indexed or len(self.columns) <= needed:
            return self
        return replace(self, names=self.names[1:], columns=self.columns[1:])

    def without(self, place: int) -> "Sheet":
        names, columns = list(self.names), list(self.columns)
        del names[place], columns[place]
        return replace(self, names=names, columns=columns)

    def take(self, rows: np.ndarray) -> "Sheet":
        columns = [column.take(rows) for column in self.columns]
        return replace(self, columns=columns, where=lambda row: self.where(int(rows[row])), frame=None)

    def named(self, name: str, unit: str = "row") -> "Sheet":
        """For a frame, which has no name of its own."""
        return replace(self, name=name, where=lambda row: f"{name}, {unit} {row + 1}")

    def heading(self, place: int) -> str:
        return "index" if place == 0 and self.indexed else self.names[place] or f"column {place + 1}"

    def find(self, name: str) -> int | None:
        """The column of that name, or failing that, of another spelling of it."""
        headings = [self.heading(place) for place in range(len(self.names))]
        for spelling in str, name_key:
            for names in self.names, headings:
                places = [place for place, each in enumerate(names) if each and spelling(each) == spelling(name)]
                if len(places) > 1:
                    raise InputError(f"{self.name} has {len(places)} columns named {name!r}. Rename them.")
                if places:
                    return places[0]
        return None

    def require(self, name: str) -> int:
        if (place := self.find(name)) is None:
            known = (
                f" Its columns are {', '.join(each for each in self.names if each not in ('', *self.derived))[:300]}."
            )
            raise InputError(f"{self.name} has no column {name!r}.{suggestion(name, self.names) or known}")
        return place

    def meaning(self, wanted: str) -> int | None:
        return best_place(self.names, wanted)

    def texts(self, place: int) -> pa.ChunkedArray:
        texts = as_text(self.columns[place], f"{self.name}, {self.heading(place)}")
        lengths = pc.binary_length(texts)
        if (pc.max(lengths).as_py() or 0) > files.MAX_FIELD:
            row = int(np.argmax(lengths.to_numpy()))
            raise InputError(f"{self.where(row)}: a field is longer than the limit of {files.MAX_FIELD >> 20} MiB.")
        return texts

    def coded(self, *places: int) -> Coded:
        """Columns of ids, one after another. A blank is the empty id."""
        chunks = [chunk for place in places for chunk in self.texts(place).chunks]
        if len({chunk.type for chunk in chunks}) != 1:
            chunks = [chunk.cast(pa.large_string()) for chunk in chunks] or [pa.array([], pa.string())]
        coded = encode(pa.chunked_array(chunks), spelled_column)
        if rounded := first_rounded(coded.ids.array):
            column, row = divmod(int(np.argmax(coded.codes == coded.ids.rows([rounded])[0])), len(self))
            raise InputError(f"{self.where(row)}, {self.heading(places[column])}: {lost_digits(rounded)}")
        return coded

    def ids(self, *places: int) -> list[Coded]:
        """Columns without blanks, coded with one set of ids."""
        coded = self.coded(*places)
        if (code := 0 if coded.has_blank else self._no_id(coded)) is not None:
            column, row = divmod(int(np.argmax(coded.codes == code)), len(self))
            found = f"{word!r}, which means none" if (word := coded.ids[code]) else "none"
            raise InputError(f"{self.where(row)}: expected a value for {self.heading(places[column])}, found {found}.")
        return [Coded(coded.ids, codes) for codes in np.split(coded.codes, len(places))]

    def _no_id(self, coded: Coded) -> int | None:
        """The code of a word for a blank, which would merge all who lack an id. Among texts, NA may be a true id."""
        named = [word for word in self.options.missing if not re.fullmatch(r"[\d.]+", word)]  # 0 is an id as well
        ids, codes = coded
        found = np.flatnonzero(pc.is_in(ids.array, Ids([*named, *_NO_IDS]).array)).tolist()
        numbered = found and 1 < pc.sum(pc.ascii_is_decimal(ids.array)).as_py() == len(ids) - len(found)
        return next((code for code in found if (numbered or ids[code] in named) and np.sum(codes == code) > 1), None)

    def key_parts(self, key: str) -> list[int]:
        """The columns behind a key such as `store+week`. None for a column of that very name."""
        if "+" not in key or (self.find(key) is not None and key not in self.derived):
            return []
        return [self.require(name) for name in key_names(key)[1:]]

    def with_key(self, key: str, first: int = 0) -> "Sheet":
        """With a column of that name: the rows' numbers from `first`, or the cells of `store+week` joined by +."""
        if key in self.names or not (key == ROW_NUMBER or self.key_parts(key)):
            return self
        if key == ROW_NUMBER:
            texts = pa.array(np.arange(first, first + len(self)))
        else:
            parts = map(self._key_part, self.key_parts(key))
            texts = pc.binary_join_element_wise(*parts, pa.scalar("+", pa.large_string()))
        columns = [*self.columns, pa.chunked_array([texts])]
        return replace(self, names=[*self.names, key], columns=columns, derived=(*self.derived, key))

    def unused(self, used: Collection[int | None]) -> list[int]:
        """The other columns, less those that are part of a key."""
        taken = {*used, *(place for key in self.derived for place in self.key_parts(key))}
        return [place for place in range(len(self.columns)) if place not in taken]

    def _key_part(self, place: int) -> pa.Array:
        """A blank leaves the whole key blank. A + of its own is escaped, so that other cells give another key."""
        ids, codes = self.coded(place)
        texts = pc.replace_substring_regex(ids.array, r"[+\\]", r"\\\0")
        return pc.if_else(Ids(["", *self.options.missing]).rows(ids) < 0, texts, None).take(codes)

    def mostly_numbers(self, place: int) -> bool:
        sample = Counter(text.strip() for text in as_text(self.columns[place][:200], self.name).to_pylist())
        del sample[""]
        return 2 * sum(count for text, count in sample.items() if looks_numeric(text)) >= max(sample.total(), 1)

    def only_numbers(self, place: int) -> bool:
        """Whether the first cells are mostly numbers, or all blank."""
        if is_list(self.columns[place].type):
            return False
        return self.mostly_numbers(place) or not any(as_text(self.columns[place][:200], self.name).to_pylist())

    def numbers(self, place: int, missing: Sequence[str] = ()) -> np.ndarray:
        """float64, with NaN for blanks."""
        return self.quantities(place, missing)[0]

    def has_decimal_commas(self, place: int) -> bool:
        if not _is_text(cells := self.columns[place][:2000]):
            return False
        return bool(pc.any(pc.match_substring_regex(cells, _DECIMAL_COMMA)).as_py())

    def quantities(
        self, place: int, missing: Sequence[str] = (), usual: str = "", commas: bool = False
    ) -> tuple[np.ndarray, str]:
        """The numbers, and their unit. See `parse_numbers`. `commas` says that earlier rows had decimal commas."""
        commas = self.semicolons or (commas and _is_text(self.columns[place]))
        if not (commas or missing or self.options.decimal == ","):
            with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):  # the plain case needs no look at styles
                return self.columns[place].cast(pa.float64(), safe=False).to_numpy(), usual
        with self._distinct(place, missing) as (texts, codes):
            values, unit = parse_numbers(texts, self.options.decimal, semicolons=commas, usual=usual)
        markers = [float(word) for word in missing if re.fullmatch(r"-?\d+(\.\d+)?", word)]  # -999 is -999.00 too
        return np.where(np.isin(values, markers), np.nan, values)[codes], unit

    def dates(self, place: int, form: str = "", usual: str = "") -> tuple[np.ndarray, str]:
        """float64 days since 1970, with NaN for blanks, and their format. See `parse_dates`."""
        with self._distinct(place, self.options.missing) as (texts, codes):
            days, form = parse_dates(texts, form, usual)
        return days[codes], form

    def likely_dates(self, place: int) -> np.ndarray | None:
        """Like `dates` if most of a sample of the column reads as dates, with NaN for the other cells."""
        sample = self.columns[place].take(np.arange(0, len(self), 1 + len(self) // 2000))
        texts = encode(as_text(sample, self.name)).ids.array
        texts = texts.filter(pc.match_substring_regex(texts, r"\d"))
        if not look_like_dates(self.heading(place), texts) or np.isnan(readable_dates(texts)).mean() > 0.5:
            return None
        with self._distinct(place, self.options.missing) as (texts, codes):
            return readable_dates(texts)[codes]

    @contextmanager
    def _distinct(self, place: int, missing: Sequence[str]) -> Iterator[tuple[pa.Array, np.ndarray]]:
        """A column's distinct texts, to be parsed once each, and each row's. A fault in one gets its first line."""
        distinct, codes = encode(self.texts(place), pc.utf8_trim_whitespace)
        try:
            yield pc.if_else(Ids(missing).rows(distinct) < 0, distinct.array, ""), codes
        except CellError as error:
            row = int(np.argmax(codes == error.place))
            raise InputError(f"{self.where(row)}, {self.heading(place)}: {error}.") from error

    def finite(self, place: int | None, *, signed: bool = False) -> np.ndarray:
        """A column of weights, or of `signed` values. With no column they are all 1."""
        if place is None:
            return np.ones(len(self))
        values = self.numbers(place)
        check_values(values, lambda row: f"{self.where(row)}, {self.heading(place)}", signed=signed)
        return values


def key_names(key: str | None) -> list[str]:
    """The names that a header may hold for a key: its own, or those of its parts."""
    if not key or key == ROW_NUMBER:
        return []
    return [key, *(name.strip() for name in key.split("+") if "+" in key)]


def check_values(values: np.ndarray, where: Callable[[int], str], *, signed: bool = False) -> None:
    lowest = -LARGEST if signed else 0
    if values.size and not (float(values.min()) >= lowest and float(values.max()) <= LARGEST):
        flat = values.ravel().astype(np.float64)
        place = int(np.argmin((flat >= lowest) & (flat <= LARGEST)))
        expected = f"a finite {'value' if signed else 'weight'} from {lowest:g} to {LARGEST:g}"
        found = "a blank or nan" if np.isnan(flat[place]) else f"{flat[place]:g}"
        kind = NegativeWeightError if flat[place] < 0 and not signed else InputError
        raise kind(f"{where(place)}: expected {expected}, found {found}.")


def is_list(kind: pa.DataType) -> bool:
    return pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind)


def _is_text(column: pa.ChunkedArray) -> bool:
    return column.type in (pa.string(), pa.large_string())


def as_text(column: pa.ChunkedArray, name: str) -> pa.ChunkedArray:
    """Any column as texts, which are empty for blanks."""
    try:
        column = pa.chunked_array([texts_of(chunk) for chunk in column.chunks] or [pa.array([], pa.string())])
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
        advice = is_list(column.type) * (
            " Give it the role `list`, or name vectors in `features`. Edges need a row for each entry."
        )
        raise InputError(f"{name}: expected one text or number in each cell, found {column.type}.{advice}") from error
    return pc.fill_null(column, "") if column.null_count else column
