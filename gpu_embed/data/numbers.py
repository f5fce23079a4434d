"""Numbers as people write them: with a decimal point or a decimal comma, and with groups of thousands."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

_PLAIN = r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?|[-+]?(nan|inf|infinity)|true|false"
_GROUPED = r"[-+]?[1-9]\d{0,2}"
_STYLES = {
    ".": rf"{_PLAIN}|{_GROUPED}(,\d\d\d)+(\.\d*)?",
    ",": _PLAIN.replace(r"\.", ",") + rf"|{_GROUPED}(\.\d\d\d)+(,\d*)?",
}
_BLANKS = r"|na|n/a|#n/a|<na>|null|none|-|\?|\\n"


class CellError(ValueError):
    """The text at `place` cannot be read."""

    def __init__(self, place: int, problem: str) -> None:
        super().__init__(problem)
        self.place = place


class DoubtfulCellError(CellError):
    """The text reads in two ways. `form` is the likelier, if the user can name it in the column's role."""

    def __init__(self, place: int, problem: str, form: str = "") -> None:
        super().__init__(place, problem)
        self.form = form


def looks_numeric(text: str) -> bool:
    return any(re.fullmatch(style, text, re.IGNORECASE) for style in _STYLES.values())


def is_blank(texts: pa.Array) -> np.ndarray:
    """Which texts are empty, or a usual word for no value."""
    return _matches(texts, _BLANKS + "|nan|nat")


def parse_numbers(texts: pa.Array, decimal: str | None, *, semicolons: bool = False) -> np.ndarray:
    """float64, NaN for blanks. A column has one style; semicolons in the file make 1.234 as doubtful as 1,234."""
    bare = pc.replace_substring_regex(texts, r"\pZ*[\p{Sc}%]\pZ*", "")
    bare = pc.replace_substring(pc.replace_substring_regex(bare, r"[\pZ'’](\d\d\d)", r"\1"), "−", "-")
    blank = _matches(bare, _BLANKS)
    fits = {sign: _matches(bare, style) | blank for sign, style in _STYLES.items() if decimal in (None, sign)}
    sign = max(fits, key=lambda sign: fits[sign].sum())
    if not fits[sign].all():
        place = int(np.argmin(fits[sign]))
        example = "1234.5" if sign == "." else "1234,5"
        raise CellError(place, f"expected a number such as {example}, found {texts[place].as_py()[:60]!r}")
    doubtful = _matches(bare, ".*[,.].*" if semicolons else ".*,.*")
    if len(fits) > 1 and all(fit.all() for fit in fits.values()) and doubtful.any():
        place = int(np.argmax(doubtful))
        raise DoubtfulCellError(
            place, f"{texts[place].as_py()!r} may be a fraction or thousands; name the `decimal` sign"
        )
    plain = pc.replace_substring(pc.replace_substring(bare, "," if sign == "." else ".", ""), ",", ".")
    for word, number in ("true", "1"), ("false", "0"):  # as pandas writes indicator columns
        plain = pc.if_else(_matches(plain, word), number, plain)
    return pc.if_else(blank, "nan", plain).cast(pa.float64()).to_numpy()


def _matches(texts: pa.Array, pattern: str) -> np.ndarray:
    return pc.match_substring_regex(texts, f"^({pattern})$", ignore_case=True).to_numpy(zero_copy_only=False)
