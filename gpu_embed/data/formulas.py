"""The apostrophe that keeps a spreadsheet from running a text as a formula, and how it comes off again."""

import pyarrow as pa
import pyarrow.compute as pc

_FORMULA = r"^[\s']*[=+\-@]"  # also after apostrophes, so that distinct texts stay distinct
_NUMBER = r"^[+\-]\d+(\.\d+)?$"


def is_risky(texts: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    return pc.and_not(pc.match_substring_regex(texts, _FORMULA), pc.match_substring_regex(texts, _NUMBER))


def unguarded(texts: pa.ChunkedArray) -> pa.ChunkedArray:
    """A column less its protective apostrophes. If some formula in it has none, they are part of the texts."""
    marked = pc.starts_with(texts, "'")
    if not pc.any(marked).as_py():
        return texts
    rest = pc.utf8_slice_codeunits(texts, 1)
    guarded = pc.and_(marked, is_risky(rest))
    return texts if pc.any(pc.and_not(is_risky(texts), guarded)).as_py() else pc.if_else(guarded, rest, texts)
