"""Tables for a terminal and for a notebook, in which the user's text stays text."""

import re
from collections.abc import Collection, Mapping
from html import escape
from numbers import Integral, Real
from typing import Any

_LONGEST_CELL = 200
# Control characters, line breaks, the signs that turn a line's direction, and halves of surrogate pairs.
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """One line, without characters that a terminal would act on."""
    return _UNPRINTABLE.sub(lambda found: repr(found[0])[1:-1], text)


def text_table(columns: Any, *, floats: str = ".3f", ints: str = "d", right: Collection[str] = ()) -> str:
    """A DataFrame, or lists by name, as aligned text. Numbers and the columns in `right` stand to the right."""

    def text(value: Any) -> str:
        if isinstance(value, Real) and not isinstance(value, bool):
            return "" if value != value else format(value, ints if isinstance(value, Integral) else floats)
        return "" if value is None else printable(str(value))

    aligned = []
    for name, values in columns.items():
        texts = [printable(name), *map(text, values)]
        numeric = any(isinstance(value, Real) and value == value for value in values)
        align, width = str.rjust if numeric or name in right else str.ljust, max(map(len, texts))
        aligned.append([align(each, width) for each in texts])
    return "\n".join("  ".join(row).rstrip() for row in zip(*aligned, strict=True))


def html_table(title: str, rows: Mapping[str, Any]) -> str:
    lines = "".join(f"<tr>{_cell('th', name)}{_cell('td', value)}</tr>" for name, value in rows.items())
    return f"<div><strong>{escape(title)}</strong><table>{lines}</table></div>"


def _cell(tag: str, value: Any) -> str:
    text = f"{value:.4g}" if isinstance(value, float) else str(value)
    shown = text if len(text) <= _LONGEST_CELL else text[:_LONGEST_CELL] + "…"
    return f'<{tag} style="text-align: left">{escape(shown)}</{tag}>'
