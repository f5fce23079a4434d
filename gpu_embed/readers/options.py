"""The options of the readers."""

from dataclasses import dataclass
from typing import Any, TypedDict

from gpu_embed.errors import InputError
from gpu_embed.options import Options, Texts, option

ROLES = ("list", "text", "category", "number")


@dataclass(frozen=True, kw_only=True)
class ReadOptions(Options):
    """The roles of a table's columns, and how files are written. A role is `[TYPE=]COLUMN[+COLUMN...]`."""

    id: str | None = option(None, "The column that names each row of a table.")
    label: str | None = option(None, "The column of classes; its blanks are what `predict` fills in.")
    title: str | None = option(None, "A column to show beside the ids.")
    list: tuple[str, ...] = option((), "A column of lists such as a|b|c. COLUMN:; splits at another sign. Repeatable.")
    text: tuple[str, ...] = option((), "A column of free text, split into words. Repeatable.")
    category: tuple[str, ...] = option((), "A column of single values. A+B makes one type of two columns. Repeatable.")
    number: tuple[str, ...] = option((), "A column of numbers, cut into bins. Repeatable.")
    edges: tuple[str, ...] = option((), "A further file of edges, as [TYPE=]FILE[:COLUMN[:WEIGHT]]. Repeatable.")
    missing: tuple[str, ...] = option((), "A value of a table or a label that means none. Repeatable.")
    bins: int = option(10, "Bins of equal count for each column of numbers.", low=2, high=1000)
    list_separator: str = option("|", "What lists and labels are split at.")
    no_labels: bool = option(False, "Leave out the labels that come with the data.")
    columns: str | None = option(None, "Names for the columns of DATA, in order, such as center,attribute,-,weight.")
    header: str = option("auto", "Whether DATA has a header row.", choices=("auto", "yes", "no"))
    separator: str | None = option(None, "What separates the columns of DATA: tab, space or a sign. Default: found.")
    decimal: str | None = option(None, "The decimal sign. Default: found.", choices=(".", ","))
    encoding: str = option("utf-8", "The encoding of text files, such as cp1252 or utf-16.")

    @property
    def has_roles(self) -> bool:
        """Whether the data is a table with a row for each node, and not a list of edges."""
        return self.id is not None or any(getattr(self, role) for role in ROLES)

    def refuse_table_options(self) -> None:
        if self.label or self.title:
            raise InputError("`label` and `title` name a table's columns, and need `id`. For a file, use `labels`.")

    def for_other_files(self) -> "ReadOptions":
        """The options that also hold for the labels, features and further edges that go with the data."""
        shared = "missing", "list_separator", "decimal", "encoding"
        return ReadOptions(**{name: getattr(self, name) for name in shared})

    def for_new_rows(self) -> dict[str, Any]:
        """The options, as JSON, that a model keeps for reading new rows. How each file is written is found anew."""
        kept = "id", "title", *ROLES, "missing", "list_separator", "columns", "decimal"
        given = {name: value for name in kept if (value := getattr(self, name))}
        return {name: [*value] if isinstance(value, tuple) else value for name, value in given.items()}


class ReadKeywords(TypedDict, total=False):
    """`ReadOptions` as type checkers see a function's keywords. A test keeps the two alike."""

    id: str | None
    label: str | None
    title: str | None
    list: Texts
    text: Texts
    category: Texts
    number: Texts
    edges: Texts
    missing: Texts
    bins: int
    list_separator: str
    no_labels: bool
    columns: str | None
    header: str
    separator: str | None
    decimal: str | None
    encoding: str
