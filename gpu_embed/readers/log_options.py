"""The options for reading a log of who had what."""

from dataclasses import dataclass

from gpu_embed.options import option
from gpu_embed.readers.options import ReadKeywords, ReadOptions


@dataclass(frozen=True, kw_only=True)
class LogOptions(ReadOptions):
    """The log's own columns. `id`, `title`, `edges` and the roles describe the table of items."""

    user: str | None = option(None, "The log's column of users. Default: one named so, or the first.")
    item: str | None = option(None, "The log's column of items. Default: one named so, or the second.")
    weight: str | None = option(None, "A column of counts or ratings. Default: one named so.")
    time: str | None = option(
        None, "A column of dates or numbers, to predict what comes next. It may end in :%d/%m/%Y."
    )


class LogKeywords(ReadKeywords, total=False):
    user: str | None
    item: str | None
    weight: str | None
    time: str | None
