"""Notebook displays, in which the user's text stays text."""

from collections.abc import Mapping
from html import escape
from typing import Any

_LONGEST_CELL = 200


def html_table(title: str, rows: Mapping[str, Any]) -> str:
    lines = "".join(f"<tr>{_cell('th', name)}{_cell('td', value)}</tr>" for name, value in rows.items())
    return f"<div><strong>{escape(title)}</strong><table>{lines}</table></div>"


def _cell(tag: str, value: Any) -> str:
    text = f"{value:.4g}" if isinstance(value, float) else str(value)
    shown = text if len(text) <= _LONGEST_CELL else text[:_LONGEST_CELL] + "…"
    return f'<{tag} style="text-align: left">{escape(shown)}</{tag}>'
