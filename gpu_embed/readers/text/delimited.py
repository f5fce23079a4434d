"""Delimited text to columns of text, by Arrow's parser. Slower tidying runs only on the files that need it."""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from gpu_embed.data.formulas import unguarded
from gpu_embed.errors import InputError, warn
from gpu_embed.readers.names import is_id_name, meaning
from gpu_embed.readers.options import ReadOptions
from gpu_embed.readers.text import files
from gpu_embed.readers.text.dialects import Layout, find_layout
from gpu_embed.readers.text.printed import without_reprs

_QUOTED = rb'"(?:[^"]++|"")*+"'
_COLONS = rb"\d+::[^\t]*|[^\s,;|:]+(::[^\s,;|:]+)+"


@dataclass(frozen=True)
class _Body:
    """The lines below the header. Tidying empties lines and never removes them, so their numbers hold."""

    name: str
    data: bytes | bytearray
    first_line: int
    separator: str
    quoted: bool = False

    @property
    def sign(self) -> bytes:
        return re.escape(self.separator.encode())

    def fields(self, count: int) -> bytes:
        """A pattern for so many fields."""
        plain = rb"[^%b\n]*+" % self.sign
        field = rb'(?:%b|(?!")%b)' % (_QUOTED, plain) if self.quoted else plain
        return rb"%b(?:%b%b){%d}" % (field, self.sign, field, count - 1)

    def sub(self, pattern: bytes, replacement: bytes) -> "_Body":
        return replace(self, data=re.sub(pattern, replacement, self.data, flags=re.MULTILINE))

    def without(self, pattern: bytes) -> "_Body":
        """Less the matches of `pattern` that are not inside a quoted field."""
        if b'"' not in self.data:
            return self.sub(pattern, b"")
        return self.sub(rb"((?<![^%b\n])%b(?=[%b\n]))|%b" % (self.sign, _QUOTED, self.sign, pattern), rb"\1")

    def reach(self, pattern: bytes) -> int:
        """How far the data consists of repeats of `pattern`."""
        found = re.match(rb"(?:%b)*+" % pattern, self.data)
        return found.end() if found else 0

    def at(self, offset: int) -> str:
        return f"{self.name}, line {self.line_at(offset)}"

    def line_at(self, offset: int) -> int:
        return self.first_line + self.data.count(b"\n", 0, offset)

    def line_of(self, row: int) -> int:
        record = rb"(?:(?<![^%b\n])%b|[^\n])++" % (self.sign, _QUOTED) if self.quoted else rb"[^\n]+"
        found = next(islice(re.finditer(record, self.data), row, None), None)
        return self.line_at(found.start() if found else len(self.data))

    def parse(self, width: int) -> list[pa.ChunkedArray] | None:
        """None if some line has another width."""
        names = [str(place) for place in range(width)]
        try:
            return csv.read_csv(
                pa.BufferReader(pa.py_buffer(self.data)),
                csv.ReadOptions(column_names=names, block_size=files.MAX_LINE),
                csv.ParseOptions(
                    delimiter=self.separator, quote_char=self.quoted and '"', newlines_in_values=self.quoted
                ),
                csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
            ).columns
        except pa.ArrowInvalid:
            return None


class UnevenRowsError(InputError):
    """A line has more or fewer fields than the others."""

    headed = False
    line = ""


def read_delimited(
    data: bytearray, name: str, options: ReadOptions, wanted: Collection[str]
) -> tuple[Layout, list[pa.ChunkedArray], Callable[[int], str]]:
    """The layout, the columns, and each row's line. `data` is as `files.read_text` gives it, and is used up."""
    data, splitting = without_reprs(data), options
    if colons := options.separator == "::" or (not options.separator and _has_double_colons(data)):
        data, splitting = data.replace(b"::", b"\t"), replace(options, separator="tab")  # Arrow splits at one sign
    tags = options.comments == "no" or (options.comments == "auto" and _has_tags(data))
    layout = find_layout(data, name, splitting, wanted, tags)
    first_line = data.count(b"\n", 0, layout.start) + 1
    del data[: layout.start]
    body = _Body(name, data or b"\n", first_line, layout.separator)
    if not wanted:
        if options.comments == "auto" and not (tags or layout.header):
            _check_comments(body, layout)
        body = _without_comments(body, layout, tags or (bool(layout.header) and options.comments == "auto"))
        for mark in {line.partition(" ")[0] for line in layout.above} & {"%", "//"}:  # such comments may recur
            body = body.without(rb"^%b .*" % mark.encode()) if f"\n{mark} ".encode() in body.data else body
    if layout.separator == " ":
        body = _single_spaces(body)
    body, columns = _parse(_readings(body), layout)
    _check_quotes(body, columns)
    while len(columns) > layout.used and not pc.max(pc.binary_length(columns[-1])).as_py():
        columns.pop()
    kept = _data_rows(columns, layout.header)
    if kept is not None:
        columns = [column.take(kept) for column in columns]
    if layout.header and b"'" in body.data:
        columns = [*map(unguarded, columns)]

    def where(row: int) -> str:
        return f"{name}, line {body.line_of(row if kept is None else int(kept[row]))}"

    last = len(columns[0]) - 1
    if last >= 0 and re.fullmatch(r"(grand )?totals?:?", columns[0][last].as_py().strip().lower()):
        warn(f"{name} ends in a row of totals, which is read as a node. Remove it if it is none.")
    return replace(layout, separator="::") if colons else layout, columns, where


def _has_double_colons(data: bytearray) -> bool:
    """As in MovieLens. Ids such as std::map have them too, beside another separator."""
    lines = [line.strip() for line in data[:4096].split(b"\n")[:-1] if line.strip() and not line.startswith(b"#")]
    return b"::" in data[:4096] and bool(lines) and all(re.fullmatch(_COLONS, line) for line in lines[len(lines) > 3 :])


def _has_tags(data: bytearray) -> bool:
    """Whether ids start with #: some do in a later column, or else the file would be all comments."""
    if b"#" not in data or not re.search(rb"(?m)^ *#[^\s#]", data):
        return False
    later = re.search(rb'(?m)^(?! *#[\s#])[^\n\t,; |]++[\t,; |]++"?#[^\s#]', data)
    return bool(later or not re.search(rb"(?m)^ *[^#\s]", data))


def _check_comments(body: _Body, layout: Layout) -> None:
    """A note for the comments that look like rows, or a refusal if they may well be rows."""
    sign = rb"[ \t]++" if body.separator == " " else body.sign
    field = rb"[^%b\n]++" % (rb" \t" if body.separator == " " else body.sign)
    row = re.compile(rb"(?m)^ *#(?![\s#])(%b)(?:%b%b){%d}(?:%b)*$" % (field, sign, field, layout.used - 1, sign))
    top, below = row.findall("\n".join(layout.above).encode()), row.findall(body.data) if b"#" in body.data else []
    if not (found := top + below) or layout.used < 2:
        return
    # An edge that was taken out names a node that others have too, or a number, as the others do.
    numbered = re.match(rb"\s*\d+%b" % sign, body.data)
    known = (re.search(rb"(?m)(^|%b)%b($|%b)" % (sign, re.escape(tag), sign), body.data) for tag in found[:20])
    if (below or len(top) > 1) and not numbered and not any(known):
        raise InputError(
            f"{body.name}: {len(found):,} full rows start with #, such as #{found[0].decode()[:40]}. "
            "Pass `comments='no'` if those are ids, or `comments='yes'` to skip them."
        )
    skipped = f"skipped {len(found):,} line(s) that start with #"
    layout.notes["comments"] = f"{body.name}: {skipped}. If those are ids, pass `comments='no'`."


def _check_quotes(body: _Body, columns: list[pa.ChunkedArray]) -> None:
    """Two stray quotes make one field of the rows between them. It then has a row's separators for each line."""
    if not body.quoted or len(columns) < 2:
        return
    for column in columns:
        if not pc.any(broken := pc.match_substring(column, "\n")).as_py():
            continue
        cells = column.filter(broken)
        lines = pc.count_substring_regex(cells, r"\n\s*").to_numpy()
        signs = {sign: pc.count_substring(cells, sign).to_numpy() for sign in {body.separator, *",;\t"}}
        fits = signs[body.separator] == lines * (len(columns) - 1)
        for counts in signs.values():  # the file may since have been saved with another separator, or a column more
            fits |= (lines > 1) & (counts % lines == 0) & (counts // lines >= max(len(columns) - 2, 2))
        whole = np.flatnonzero(fits)
        if len(whole) and (len(whole) == 1 or 2 * len(whole) > len(cells) or lines[whole[0]] > 2):
            start = body.line_of(int(np.flatnonzero(broken)[whole[0]]))
            end = start + cells[whole[0]].as_py().count("\n")
            warn(
                f"{body.name}: a quote opens on line {start} and closes on line {end}, so those lines are one row. "
                "If they are rows of their own, remove the stray quotes."
            )


def _without_comments(body: _Body, layout: Layout, tags: bool) -> _Body:
    """With `tags`, a full row that starts with #word holds an id. Any other line that starts with # is a comment."""
    if b"#" not in body.data or not (re.match(rb" *#", body.data) or re.search(rb"\n *#", body.data)):
        return body
    sign = rb"[ \t]" if body.separator == " " else body.sign
    row = rb"(?! *#[^\s#](?:[^\n]*?%b){%d})" % (sign, layout.used - 1) if tags else b""
    return body.without(rb"^%b *#.*" % row)


def _single_spaces(body: _Body) -> _Body:
    data = body.data
    if b'"' in data:
        return body.sub(rb'((?<!\S)"(?:[^"\\]|\\.)*+")|^[ \t]+|[ \t]+$|[ \t]+(?=[ \t])', rb"\1").sub(rb"\t", b" ")
    for old, new in (b"\t", b" "), (b"  ", b" "), (b" \n", b"\n"), (b"\n ", b"\n"):
        while old in data:
            data = data.replace(old, new)
    return replace(body, data=data[1:] if data.startswith(b" ") else data)


def _readings(body: _Body) -> list[_Body]:
    """The ways to take the file's quotes, the likeliest first."""
    if b'"' not in body.data:
        return [body]
    quoted = replace(body, quoted=True)
    if _stray_quote(quoted) is not None and b'\\"' in body.data:
        quoted = quoted.sub(rb'\\"', b'""')  # R's escape
    if body.separator != " " and re.search(rb'%b +"|" +[%b\n]' % (body.sign, body.sign), body.data[: 1 << 18]):
        quoted = quoted.sub(rb"(?<![^%b\n]) *(%b) *(?=[%b\n])" % (body.sign, _QUOTED, body.sign), rb"\1")
    stray = _stray_quote(quoted)
    if body.separator not in "\t ":
        if stray is not None:
            raise InputError(f"{quoted.at(stray)}: a field opens a quote and does not end with one.")
        return [quoted]
    if stray is not None:
        return [body]
    # Tab-separated files often have no quoting. A writer that does quote, quotes every row or for a reason.
    lines = quoted.data[: 1 << 18].splitlines()[:200]
    mostly = 2 * sum(b'"' in line for line in lines) > sum(map(bool, lines))
    doubled = re.search(rb'(?<![^%b\n])"[^"\n]*""' % body.sign, quoted.data)
    needless = re.search(
        rb'(?<![^%b\n])"(?!#)(?:[^",;\t\n]*|[^"\n]*\t[^"\n]*\n[^"]*)"(?=[%b\n])' % (body.sign, body.sign), quoted.data
    )
    return [quoted, body] if mostly or doubled or not needless else [body, quoted]


def _stray_quote(body: _Body) -> int | None:
    """The offset of the first field that opens a quote and does not close it."""
    edges = body.sign + rb"\n"
    reach = body.reach(rb'[^"]++|(?<=[^%b])"|%b(?=[%b])' % (edges, _QUOTED, edges))
    return reach if reach < len(body.data) else None


def _parse(readings: list[_Body], layout: Layout) -> tuple[_Body, list[pa.ChunkedArray]]:
    for body in readings:
        if columns := body.parse(layout.width):
            return body, columns
    # Empty rows, and empty fields at the ends of some rows, may be all that is uneven.
    tidied = [
        body.without(rb"^[%b \t]+$" % body.sign).sub(rb"^(%b)[%b ]+$" % (body.fields(layout.used), body.sign), rb"\1")
        for body in readings
    ]
    for body in tidied:
        if columns := body.parse(layout.used):
            return body, columns
    reaches = [body.reach(rb"\n|%b\n" % body.fields(layout.used)) for body in tidied]
    body, start = tidied[int(np.argmax(reaches))], max(reaches)
    if start == len(body.data):
        raise InputError(f"{body.name}: a row is longer than the limit of {files.MAX_LINE >> 20} MiB.")
    line = body.data[start : body.data.find(b"\n", start)].decode()
    expected = f"{layout.used} fields" + (f" ({', '.join(layout.header)[:100]})" if layout.header else "")
    error = UnevenRowsError(
        f"{body.at(start)}: expected {expected} separated by {body.separator!r}, found {line[:80]!r}."
    )
    error.headed, error.line = any(map(meaning, layout.header or ())), line
    if not layout.header and start == 0 and sum(map(is_id_name, line.split(body.separator))) > 1:
        error = UnevenRowsError(f"{error} If that is the header, give it a name for each field.")
        error.headed = True
    raise error


def _data_rows(columns: list[pa.ChunkedArray], header: list[str] | None) -> np.ndarray | None:
    """The rows that are neither empty nor the header over again, as joined files have it. None if that is all."""
    heading = header[0] if header else ""
    suspect = pc.or_(pc.or_(pc.equal(columns[0], ""), pc.equal(columns[0], heading)), pc.utf8_is_space(columns[0]))
    if not pc.any(suspect).as_py():
        return None
    rows = np.flatnonzero(suspect.to_numpy())
    cells = [pc.utf8_trim_whitespace(column.take(rows)) for column in columns]
    dropped = np.all([pc.equal(column, "") for column in cells], axis=0)
    if header:
        dropped |= np.all([pc.equal(column, name) for column, name in zip(cells, header, strict=False)], axis=0)
    return np.delete(np.arange(len(columns[0])), rows[dropped])
