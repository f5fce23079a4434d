"""The one text that stands for an id or a value, whatever type held it and whatever program wrote it."""

import re
import unicodedata
import uuid
from collections.abc import Callable
from datetime import date
from decimal import Decimal
from functools import partial, reduce
from typing import Any, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

_EXACT = 2**53  # floats hold every whole number below this
_WHOLE = r"^(?:-?(0)|(-?(?:[1-8]\d{15}|[1-9]\d{0,14})))\.0$"
_MIDNIGHT = r"^(\d{4}-\d\d-\d\d)(?:[ T]00:00:00|([ T]\d\d:\d\d:\d\d))(?:\.0+)?$"
_POWER = r"-?\d(?:\.(\d+))?e\+(\d\d)"
_ROUNDED = r"^-?(\d([.,]\d+)?[eE]\+\d\d|\d{16,}\.0)$"
_NO_BREAK = "[\xa0\u2007\u202f]"
_TYPEWRITER = {"[‘’]": "'", "[“”]": '"', "[–—]": "-"}
_VALUE_KEYS = {r"((?:^|=)-?\d+)[.,]0$": r"\1", r"(^|=)(?i:true)$": r"\11", r"(^|=)(?i:false)$": r"\10"}
_UNSEEN = " \u200b\u200e\u200f\u2060\ufeff"
_TRUTHS = {"true": "True", "1": "True", "false": "False", "0": "False"}


def spelled(texts: pa.Array) -> pa.Array:
    """Each text in its one spelling.

    White space at the ends goes. Accents are composed, and a no-break space is a space. 1.0 is 1, 1e+05 is 100000,
    and a date at midnight is that date. Nothing else changes: 007 and 7, or Ann and ann, stay apart.
    """
    return _changed(pc.utf8_trim_whitespace(texts), lambda each: pc.invert(pc.ascii_is_alnum(each)), _with_signs)


def _with_signs(texts: pa.Array) -> pa.Array:
    def plain(numbers: pa.Array) -> pa.Array:
        numbers = pc.replace_substring_regex(pc.replace_substring_regex(numbers, _WHOLE, r"\1\2"), _MIDNIGHT, r"\1\2")
        return _changed(numbers, lambda each: pc.match_substring_regex(each, f"^{_POWER}$"), _each(_without_power))

    texts = _beyond_ascii(
        texts, lambda some: pc.utf8_trim(_replaced(_normalized(some, "NFC"), {_NO_BREAK: " "}), _UNSEEN)
    )
    return _changed(texts, lambda each: pc.match_substring_regex(each, r"^-?\d+[-.e]"), plain)


def _without_power(text: str) -> str:
    """R writes 1e+05 for a round number, and NumPy writes every digit. With six digits, %g has dropped the others."""
    ((digits, power),), value = re.findall(_POWER, text), float(text)
    exact = len(digits) < 5 or len(digits) >= int(power)
    return str(int(value)) if exact and value.is_integer() and abs(value) < _EXACT else text


def folded(texts: pa.Array) -> pa.Array:
    """In lower case, with ligatures and wide letters as plain ones."""
    return pc.utf8_lower(_beyond_ascii(texts, lambda some: _normalized(some, "NFKC")))


def typewritten(texts: pa.Array) -> pa.Array:
    """With plain quotes and dashes for a word processor's."""
    return _beyond_ascii(texts, lambda some: _replaced(some, _TYPEWRITER))


def spelled_column(texts: pa.Array) -> pa.Array:
    """Like `spelled`, for a column's distinct texts, which together can also show truth values and decimal commas."""
    texts = spelled(texts)
    few = [text.lower() for text in texts.to_pylist()] if len(texts) < 20 else []
    if {*few} & {"true", "false"} and {*few} <= {*_TRUTHS, ""}:
        return pa.array([_TRUTHS.get(text, "") for text in few], texts.type)
    if (
        pc.any(pc.ends_with(texts, ",0")).as_py()
        and pc.all(pc.match_substring_regex(texts, r"^(-?\d+(,0)?)?$")).as_py()
    ):
        return pc.replace_substring(texts, ",0", "")
    return texts


def value_keys(texts: pa.Array) -> pa.Array:
    """Equal for spelled values that two columns may write differently, also after `type=`: True and 1, or 2,0 and 2."""

    def may_differ(each: pa.Array) -> pa.Array:
        return reduce(pc.or_, (pc.ends_with(each, end) for end in (".0", ",0", "e", "E")))

    return _changed(typewritten(texts), may_differ, lambda some: _replaced(some, _VALUE_KEYS))


def first_rounded(texts: pa.Array) -> str | None:
    """The first of some spelled ids that was once a float too large to keep all its digits."""
    signed = texts.filter(pc.invert(pc.ascii_is_alnum(texts)))
    found = signed.filter(pc.match_substring_regex(signed, _ROUNDED))
    return found[0].as_py() if len(found) else None


def lost_digits(rounded: str) -> str:
    return (
        f"the id {rounded} was held as a float, which may have dropped its last digits and made different ids "
        "one. Go back to their source, and keep them as text or as whole numbers."
    )


def _changed(texts: pa.Array, which: Callable[[pa.Array], pa.Array], change: Callable[[pa.Array], Any]) -> pa.Array:
    """Most texts need no change, and cheap tests find those that may."""
    mask = pc.fill_null(which(texts), False)
    return pc.replace_with_mask(texts, mask, change(texts.filter(mask))) if pc.any(mask).as_py() else texts


def _each(change: Callable[[str], str]) -> Callable[[pa.Array], pa.Array]:
    return lambda texts: pa.array(map(change, texts.to_pylist()), texts.type)


def _beyond_ascii(texts: pa.Array, change: Callable[[pa.Array], pa.Array]) -> pa.Array:
    return _changed(texts, lambda each: pc.invert(pc.string_is_ascii(each)), change)


def _normalized(texts: pa.Array, form: Literal["NFC", "NFKC"]) -> pa.Array:
    """By Python, since Arrow composes in some versions only. Mostly, one look at all the texts is enough."""
    whole = pc.binary_join(pa.LargeListArray.from_arrays([0, len(texts)], texts), pa.scalar("", texts.type))
    if unicodedata.is_normalized(form, whole[0].as_py()):
        return texts
    return _each(partial(unicodedata.normalize, form))(texts)


def _replaced(texts: pa.Array, plain: dict[str, str]) -> pa.Array:
    """With a text for each pattern."""
    if not pc.any(pc.match_substring_regex(texts, "|".join(plain))).as_py():
        return texts
    return reduce(lambda done, each: pc.replace_substring_regex(done, *each), plain.items(), texts)


def spelling_of(value: Any) -> str:
    """One Python value, as `texts_of` gives a column of them."""
    if isinstance(value, str):
        return value
    if isinstance(value, pa.Scalar):
        return spelling_of(value.as_py())
    if getattr(value, "ndim", None) == 0 and not isinstance(value, np.generic):  # a tensor of one number
        return spelling_of(value.item())
    if isinstance(value, bytes):
        text = value.decode(errors="replace")
        return text if text.encode() == value else value.hex()
    if isinstance(value, Decimal):
        return re.sub(r"\.0*$|(\.\d*?)0+$", r"\1", f"{value:f}")
    if isinstance(value, float | np.floating) and abs(float(value)) < _EXACT:
        return str(int(value) if value == int(value) else value)
    return re.sub(_MIDNIGHT, r"\1\2", str(value)) if isinstance(value, date | np.datetime64) else str(value)


def texts_of(column: pa.Array) -> pa.Array:
    """A column of any simple type as texts, with nulls for its blanks. Other types raise Arrow's own error."""
    kind = column.type
    if pa.types.is_dictionary(kind):
        return texts_of(column.dictionary).take(column.indices)
    if isinstance(kind, pa.BaseExtensionType):
        return texts_of(column.storage)
    if pa.types.is_boolean(kind):
        return pc.if_else(column, "True", "False")
    if pa.types.is_floating(kind):
        return _float_texts(column.to_numpy(zero_copy_only=False))
    if pa.types.is_timestamp(kind):
        return pc.replace_substring_regex(column.cast(pa.string()), _MIDNIGHT, r"\1\2")
    if pa.types.is_duration(kind):
        return pa.array(column.to_pandas().astype(str).tolist(), pa.string(), mask=np.asarray(column.is_null()))
    if kind == pa.month_day_nano_interval():  # DuckDB's durations, whose month has 30 days
        spans = (
            each and (30 * each.months + each.days) * 86_400 * 10**9 + each.nanoseconds for each in column.tolist()
        )
        return texts_of(pa.array(spans, pa.duration("ns")))
    if kind == pa.binary(16):
        return pa.array([each and str(uuid.UUID(bytes=each)) for each in column.to_pylist()], pa.string())
    if pa.types.is_decimal(kind) or "binary" in str(kind).partition("<")[0]:
        return pa.array([None if each is None else spelling_of(each) for each in column.to_pylist()], pa.string())
    return column if kind in (pa.string(), pa.large_string()) else column.cast(pa.string())


def _float_texts(values: np.ndarray) -> pa.Array:
    blank = np.isnan(values)
    whole = (values == np.round(values)) & (np.abs(values) < 2.0 ** (np.finfo(values.dtype).nmant + 1))
    texts = pa.array(np.where(whole, values, 0).astype(np.int64), mask=blank).cast(pa.string())
    if not (others := ~(whole | blank)).any():
        return texts
    rest = values[others].astype(str).astype(object)
    if values.itemsize < 8:  # these lose digits sooner, and so are written as `first_rounded` knows them
        large = np.isfinite(values[others]) & (values[others] == np.round(values[others]))
        rest[large] = [f"{each:.8E}" for each in values[others][large]]
    return pc.replace_with_mask(texts, pa.array(others), pa.array(rest, pa.string()))
