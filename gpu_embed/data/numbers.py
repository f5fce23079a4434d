"""Numbers as people write them: with a decimal point or comma, in groups of thousands, with a unit, or as durations."""

import re
import warnings
from collections import Counter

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
_UNIT = r"^(?:(?P<number>[^\pL]*?\d\.?(?:e[-+]?\d+)?)\pZ*)?(?P<unit>[\pL°][^\d]*?[23]?)$"
_CURRENCY_FIRST = r"^([A-Z]{1,3}\$|[A-Z]{3}|Rs\.?|Rp\.?|RM|kr\.?)\pZ*(-?\d.*)$"
_MULTIPLIER = r".|bn|mn|mio|.*illion|thousand|lakh|cr|crore"  # beside bare numbers, such a unit may scale its own
_CLOCK = r"(?P<sign>-?)(?:(?P<hours>\d+):)?(?P<minutes>\d+):(?P<seconds>[0-5]\d(?:\.\d+)?)"
_SPAN = r"-?(p(\d+[wd])*(t.+)?|(\d+(\.\d+)? ?[a-z]+,? ?)+(\+?\d+:\d\d:\d\d(\.\d+)?)?)"
DURATION = "duration"  # the unit of a column of durations, which are read as seconds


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


def parse_numbers(
    texts: pa.Array, decimal: str | None, *, semicolons: bool = False, usual: str = ""
) -> tuple[np.ndarray, str]:
    """float64, NaN for blanks, and their one unit if they have any. It must be the `usual` one, if that is given.

    A column has one style; semicolons in the file make 1.234 as doubtful as 1,234.
    """
    try:
        return _plain_numbers(texts, decimal, semicolons), usual
    except DoubtfulCellError:
        raise
    except CellError as error:
        fault = error
    plain = is_blank(texts) | _matches(texts, "|".join(_STYLES.values()))
    turned = pc.replace_substring_regex(pc.if_else(plain, "", texts), _CURRENCY_FIRST, r"\2 \1")
    parts = pc.extract_regex(turned, _UNIT)
    numbers, units = (np.array(parts.field(name).tolist(), object) for name in ("number", "unit"))
    # Capitals, a full stop and a plural do not make another unit.
    units = np.array([re.sub(r"(?<=..)s$", "", unit.casefold().rstrip(".")) for unit in units], object)
    unit = usual or max(counts := Counter(units[numbers != ""]), key=counts.__getitem__, default="")
    fits = (units == unit) & (unit != "")
    if fits.any() and (fits | plain).all():
        values = _plain_numbers(pc.if_else(fits, pa.array(numbers, texts.type), texts), decimal, semicolons)
        if usual or not (re.fullmatch(_MULTIPLIER, unit) and np.nan_to_num(values[plain]).any()):
            return values, unit
    elif usual in ("", DURATION) and (seconds := _seconds(texts)) is not None:
        return seconds, DURATION
    elif (usual or 2 * fits.sum() >= len(texts)) and unit != DURATION:
        place = int(np.argmin(fits | plain))
        raise CellError(place, f"expected a number in {unit}, found {texts[place].as_py()[:60]!r}; use one unit")
    raise fault


def _seconds(texts: pa.Array) -> np.ndarray | None:
    """Of 1:02:03, 2:03, 1h 30min, 2 days 01:00:00 or PT5M. None unless each text is such a duration, or blank."""
    import pandas as pd

    clock, span = _matches(texts, _CLOCK), _matches(texts, _SPAN)
    if not (clock | span | is_blank(texts) | _matches(texts, "0")).all():
        return None
    seconds = np.where(is_blank(texts), np.nan, 0.0)
    parts = pc.extract_regex(texts.filter(clock), _CLOCK)
    for name, length in ("hours", 3600), ("minutes", 60), ("seconds", 1):
        seconds[clock] += length * pc.utf8_lpad(parts.field(name), 1, "0").cast(pa.float64()).to_numpy()
    seconds[clock] *= np.where(pc.equal(parts.field("sign"), "-"), -1, 1)
    try:
        with warnings.catch_warnings(action="ignore"):  # about capitals
            spans = pc.replace_substring_regex(texts.filter(span), r"(hr|min|sec)s\b", r"\1")
            seconds[span] = pd.to_timedelta(spans.tolist()).total_seconds()
    except (ValueError, OverflowError):
        return None
    return seconds


def _plain_numbers(texts: pa.Array, decimal: str | None, semicolons: bool) -> np.ndarray:
    marks = pc.extract_regex(texts, r"(?P<currency>\p{Sc})")
    if len(currencies := pc.unique(pc.struct_field(marks, "currency").drop_null()).tolist()) > 1:
        place = pc.index(pc.match_substring(texts, currencies[1]), True).as_py()
        raise CellError(
            place, f"expected a number in {currencies[0]}, found {texts[place].as_py()[:60]!r}; use one unit"
        )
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
    values, percent = pc.if_else(blank, "nan", plain).cast(pa.float64()).to_numpy(), _matches(texts, ".*%.*")
    if percent.any() and (shares := ~percent & (values > 0) & (values < 1)).any():
        place = int(shares.argmax())
        raise DoubtfulCellError(place, f"{texts[place].as_py()!r} may be a share or a percentage; use % in all or none")
    return values


def _matches(texts: pa.Array, pattern: str) -> np.ndarray:
    return pc.match_substring_regex(texts, f"^({pattern})$", ignore_case=True).to_numpy(zero_copy_only=False)
