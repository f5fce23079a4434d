"""What the library tells its user: errors, warnings and notices."""

import difflib
import logging
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

logger = logging.getLogger("gpu_embed")
_quiet = ContextVar("quiet", default=False)


class InputError(ValueError):
    """A mistake that the user can correct. The command line prints it and exits with status 2."""


class UnknownOptionError(InputError, TypeError):
    """A misspelt keyword, for which Python itself would raise a TypeError."""


class NotFittedError(InputError, AttributeError):
    """A result was asked of a model that has none, so `hasattr(model, "embedding")` tells whether it is fitted."""


class QualityWarning(UserWarning):
    """The work goes on, but its result may mislead."""


def notice(message: str) -> None:
    """Report a fact on standard error. Lower the `gpu_embed` logger's level to ERROR to silence it."""
    if not _quiet.get():
        logger.warning(message)


@contextmanager
def quietly(quiet: bool = True) -> Iterator[None]:
    """No notices from this thread. Warnings still come."""
    token = _quiet.set(quiet or _quiet.get())
    try:
        yield
    finally:
        _quiet.reset(token)


def warn(message: str) -> None:
    warnings.warn(message, QualityWarning, stacklevel=3)


def suggestion(name: str, known: Iterable[str]) -> str:
    """The end of a message that offers the nearest known name, or nothing."""
    nearest = difflib.get_close_matches(name, list(known), n=1)
    return f" Did you mean {nearest[0]!r}?" if nearest else ""
