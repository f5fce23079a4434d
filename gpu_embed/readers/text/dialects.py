"""Finding a text file's separator and header row, from its first lines."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from gpu_embed.data.numbers import looks_numeric
from gpu_embed.errors import InputError
from gpu_embed.readers.names import (
    are_placeholders,
    bare,
    is_kind,
    is_person,
    is_relation_name,
    meaning,
    name_key,
    paired_places,
    triple_places,
)
from gpu_embed.readers.options import ReadOptions
from gpu_embed.readers.text.files import MAX_COLUMNS, LayoutError

_SEPARATORS = "\t", ";", ",", " ", "|"  # of two that fit equally well, the earlier wins
_SAMPLE_BYTES, _SAMPLE_ROWS = 1 << 18, 200
_JUDGED = 100  # columns tell whether a row is the header


class Row(NamedTuple):
    start: int  # offset in the sample
    text: str
    cells: list[str]

    @property
    def used(self) -> int:
        """The width without trailing empty cells."""
        return next((place for place in range(len(self.cells), 0, -1) if self.cells[place - 1]), 0)

    @property
    def filled(self) -> int:
        return sum(map(bool, self.cells))

    def is_comment(self, tags: bool) -> bool:
        """With `tags`, ids may start with #."""
        text = self.cells[0] if self.used == 1 else self.text.lstrip(" ")  # a spreadsheet may have quoted it
        if tags and self.filled > 1 and re.match(r"#[^\s#]", text):
            return False
        return bool(re.match(r'#|%[\s%,;]|%$|// |"%"|%(bip|a?sym)\b', text))


@dataclass(frozen=True)
class Layout:
    separator: str  # a space stands for any run of spaces and tabs
    start: int  # offset of the data in bytes
    header: list[str] | None  # R leaves the row names' column out; here it has an empty name
    width: int  # fields on a line
    used: int  # the same, without the empty columns that spreadsheets leave at the end
    above: tuple[str, ...]  # the lines before the header or the data
    notes: dict[str, str]


def find_layout(data: bytearray, name: str, options: ReadOptions, wanted: Collection[str], tags: bool) -> Layout:
    """With `wanted` names the header is the first row that holds most of them; else it is known by its looks."""
    preamble = re.match(rb"(?:[#%][^\n]*+\n|\n)*+", data)
    sample = data[: data.find(b"\n", (preamble.end() if preamble else 0) + _SAMPLE_BYTES) + 1 or None].decode()
    declared = re.match(r'"?sep=(.)"?[\t;,]*\n', sample, re.IGNORECASE)  # Excel's hint
    given = options.separator or (declared and declared[1])
    separators = [separator_sign(given)] if given else _SEPARATORS
    keys = set(map(name_key, wanted))
    trials = [_Trial(sample, declared.end() if declared else 0, each, keys, tags) for each in separators]
    trials = [trial for trial in trials if trial.rows]
    if not trials:
        raise InputError(f"{name} holds no rows.")
    best = _choose(trials, name)
    if not wanted and best.first == 1:  # the line above may count the rows
        best.lines = sum(1 for _ in re.finditer(rb"(?m)^[^#%\n]*\w", data))
    if any(len(row.cells) > MAX_COLUMNS for row in best.rows):
        raise InputError(f"{name} has more columns than the limit of {MAX_COLUMNS:,}.")
    header, first = best.header_and_first_row(name, "yes" if wanted and not options.columns else options.header)
    titles = [row for row in best.rows[: first - bool(header)] if not row.is_comment(tags)]
    if titles:
        best.notes["titles"] = (
            f"{name}: skipped {len(titles)} line(s) above the data, from {titles[0].text.strip()[:60]!r}."
        )
    body = best.rows[first:]
    start = len(sample[: header.start + len(header.text) if header else body[0].start].encode())
    used = max((row.used for row in body if len(row.cells) == best.width), default=best.width)
    above = tuple(filter(str.strip, sample[: (header or body[0]).start].split("\n")))
    if header is None:
        return Layout(best.separator, start, None, best.width, used, above, best.notes)
    names = ["", *header.cells] if _has_row_names(header, body, used) else header.cells
    while len(names) > used and not names[-1]:
        names = names[:-1]
    # Data that reaches past the header is a fault, as it may have shifted every column.
    width = len(names) if used > len(names) else max(best.width, len(names))
    return Layout(best.separator, start, names, width, len(names), above, best.notes)


def separator_sign(given: str) -> str:
    sign = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}.get(given, given)
    if len(sign.encode()) != 1 or sign in '"\r\n':
        raise InputError(f"`separator` must be tab, space, :: or one ASCII sign, not {given!r}.")
    return sign


def _split(sample: str, start: int, separator: str) -> Iterator[Row]:
    signs = r" \t" if separator == " " else re.escape(separator)
    gap, padding = (r"[ \t]+", r"[ \t]*") if separator == " " else (signs, " *")
    # A stray quote in a tab-separated id must not swallow the rows below, so no cell there has both tab and newline.
    plain = [r'[^"\t]', r'[^"\n]'] if separator == "\t" else ['[^"]']
    inside = "|".join(rf'(?:{each}++|""|(?<=\\)")*' for each in plain)
    cell = re.compile(rf'{padding}(?:"({inside})"|([^{signs}\n]*+))({padding}\n| *{gap})')
    cells = []
    for found in cell.finditer(sample, start):
        cells.append((found[1] or found[2] or "").replace('""', '"').strip())
        if len(cells) > MAX_COLUMNS:
            yield Row(start, "", cells)
            return
        if found[3].endswith("\n"):
            yield Row(start, sample[start : found.end()], cells)
            start, cells = found.end(), []


def _most_common(values: Iterable[int]) -> int:
    counts = Counter(values)
    return max(counts, key=lambda value: (counts[value], value), default=0)


class _Trial:
    """The sample, split at one separator."""

    first: int  # the header's place among the rows, or the first data row's
    lines = 0  # of the whole file, where they matter

    def __init__(self, sample: str, start: int, separator: str, wanted: set[str], tags: bool) -> None:
        self.separator, self.notes = separator, dict[str, str]()
        rows = (row for row in _split(sample, start, separator) if row.filled and (wanted or not row.is_comment(tags)))
        self.rows = list(islice(rows, _SAMPLE_ROWS))
        self._measure(self.rows)
        if wanted:
            hits = [len(wanted & set(map(name_key, row.cells))) for row in self.rows]
        else:
            hits = [self._known_names(row, place - self.first) for place, row in enumerate(self.rows[: self.first + 5])]
        self.named = max(hits, default=0)
        if self.named:
            place = hits.index(self.named)
            self._measure(self.rows[place + 1 :] or self.rows[place:])
            self.first = place

    def _measure(self, rows: list[Row]) -> None:
        """Sets the usual width of `rows`, the first of them that has it, and the share that have it from there on."""
        self.width, used = _most_common(len(row.cells) for row in rows), _most_common(row.used for row in rows)
        fits = [len(row.cells) == self.width or row.used == used for row in rows]
        self.first = next((place for place, row in enumerate(rows) if fits[place] and row.filled > 1), 0)
        self.fit = sum(fits[self.first :]) / len(fits[self.first :]) if self.width > 1 else 0.0

    def _known_names(self, row: Row, depth: int) -> int:
        """How many usual column names a row holds, if it can be the header. `depth` full rows stand above it."""
        if row.filled > _JUDGED and depth > 0:
            return 0
        ends = paired_places(row.cells) or () if depth <= 0 else ()
        others = [cell for place, cell in enumerate(row.cells) if cell and place not in ends and not meaning(cell)]
        known = row.filled - len(others)
        if known < 2 or row.used > self.width + 1 or (others and depth > 0 and known < 3):
            return 0
        return 0 if any(map(_has_digit, others)) else known

    def header_and_first_row(self, name: str, choice: str) -> tuple[Row | None, int]:
        first = self.first
        if self.named and choice != "no":
            return self.rows[first], first + 1
        above = self.rows[first - 1] if first else None
        if above and choice != "no" and _has_row_names(above, self.rows[first:], self.width):
            return above, first
        row, rest = self.rows[first], self.rows[first + 1 :]
        verdict = _looks_like_header(row, rest) if choice == "auto" else choice == "yes"
        shown = row.text.strip()[:60]
        if verdict:
            if choice == "auto":
                self.notes["header"] = (
                    f"{name}: took {shown!r} as the header. If not, put one above it or pass `header='no'`."
                )
            return row, first + 1
        if verdict is None:
            self.notes["header"] = (
                f"{name}: took {shown!r} as data. If it is a header, remove it or pass `header='yes'`."
            )
        # With no header below it, a line of several fields is a faulty row sooner than a title.
        prose = above and self.separator == " " and above.used > self.width and not _has_digit(above.cells[0])
        sizes = above and above.used in (2, 3) and above.cells[above.used - 1] == str(self.lines - first)
        faulty = above and above.filled > 1 and not (prose or (sizes and first == 1 and len(self.rows) > 3))
        return None, first - bool(faulty)


def _choose(trials: list[_Trial], name: str) -> _Trial:
    best = max(trials, key=lambda trial: (trial.named, trial.named > 0 or trial.fit))
    rivals = {trial.separator: trial for trial in trials if not best.named and trial.fit == best.fit > 0}
    if "," not in rivals or best.separator == "\t":
        return best
    text = "".join(row.text for row in best.rows[best.first :])
    decimal_commas = not re.search(r"(?<!\d),|,(?!\d)", text)
    if decimal_commas and " " in rivals and best.separator == "," and len(rivals[" "].rows[-1].cells) > 2:
        return rivals[" "]
    if best.separator == ";" and not decimal_commas and re.search(r",", re.sub(r'"[^"]*"', "", text)):
        raise LayoutError(f"{name}: both ; and , split every line evenly. Add a header, or choose with `separator`.")
    return best


def _has_row_names(header: Row, body: list[Row], width: int) -> bool:
    """R starts each row with its name, and leaves that column out of the header. With spaces, so does pandas."""
    if not body or header.used != width - 1 or len(header.cells) >= len(body[0].cells):
        return False
    firsts = [row.cells[0] for row in body]
    counted = any(firsts == [*map(str, range(start, start + len(body)))] for start in (0, 1))
    counted |= len(firsts) > 2 and firsts == header.cells[: len(firsts)]  # a matrix
    marked = header.text.startswith(" ") or all(row.text.startswith('"') for row in (header, *body))
    return (counted or marked) and len(set(firsts)) == len(firsts) and not all(map(looks_numeric, header.cells))


def _looks_like_header(row: Row, rest: list[Row]) -> bool | None:
    """Whether a first row of unusual names is a header; None if nothing tells."""
    rest = [other for other in rest if other.cells != row.cells and len(other.cells) >= row.used]
    counting = [str(number) for number in range(row.used - 1)]
    if row.cells[1 : row.used] == counting and (not row.cells[0] or meaning(row.cells[0])):
        return True  # pandas' default names
    columns = [(cell, [other.cells[place] for other in rest]) for place, cell in enumerate(row.cells[:_JUDGED]) if cell]
    if len(columns) > 1 and _is_count_above_words(columns):
        return True
    if any(_looks_like_data(cell, below) for cell, below in columns):
        return False
    if (
        not row.cells[0]
        or any(meaning(cell) or is_relation_name(cell) for cell in row.cells)
        or triple_places(row.cells)
        or are_placeholders(row.cells[: row.used])
        or any(cell != bare(cell) for cell in row.cells[1:] if ":" in cell)
    ):
        return True
    for cell, below in columns:
        if below and all(map(looks_numeric, below)):
            return True
        if len(below) > 2 and not _has_digit(cell) and all(map(_has_digit, below)):
            return True
    if len(row.cells) > 1 and is_person(row.cells[0]) and is_kind(row.cells[1]):
        return True
    return False if any(map(_has_digit, row.cells)) else None


def _is_count_above_words(columns: list[tuple[str, list[str]]]) -> bool:
    """Without its index, pandas' header is 0, 1, 2. That may be an edge too, unless a column of nodes has no number."""
    counted = all(cell == str(place) for place, (cell, _) in enumerate(columns))
    return counted and any(len(below) > 2 and not any(map(looks_numeric, below)) for _, below in columns[:2])


def _looks_like_data(cell: str, below: list[str]) -> bool:
    """A number, a word for nothing, or a value that comes again below, if with other digits."""
    shapes = {re.sub(r"\d+", "0", value) for value in below}
    return looks_numeric(cell) or cell.lower() in ("na", "null", "none") or re.sub(r"\d+", "0", cell) in shapes


def _has_digit(text: str) -> bool:
    return any(map(str.isdigit, text))
