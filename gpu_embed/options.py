"""Options, declared once with their default, bounds and help, for the API, the command line and the saved run."""

import inspect
import math
import numbers
from collections.abc import Callable, Iterable, Sequence
from dataclasses import Field, asdict, dataclass, field, fields
from functools import wraps
from types import NoneType
from typing import Any, Concatenate, ParamSpec, Self, TypeAlias, TypeVar, cast, get_args, get_origin

from gpu_embed.errors import InputError, UnknownOptionError, suggestion

Texts: TypeAlias = str | Sequence[str]  # what a repeatable option accepts; it is kept as a tuple
_Keywords = ParamSpec("_Keywords")
_Function = TypeVar("_Function", bound=Callable[..., Any])


def option(
    default: Any,
    help: str,
    *,
    low: float | None = None,
    high: float | None = None,
    choices: Sequence[Any] = (),
    shapes_result: bool = True,
) -> Any:
    """A dataclass field. An option with `shapes_result=False` may change when a run is resumed."""
    rules = {"help": help, "low": low, "high": high, "choices": tuple(choices), "shapes_result": shapes_result}
    return field(default=default, metadata=rules)


def value_type(annotation: Any) -> type:
    """`int` for both `int` and `int | None`, and `tuple` for a repeatable option."""
    if annotation == Texts or get_origin(annotation) is tuple:
        return tuple
    return next((kind for kind in get_args(annotation) if kind is not NoneType), annotation)


_ACCEPTED: dict[type, tuple[type, str]] = {
    int: (numbers.Integral, "a whole number"),
    float: (numbers.Real, "a number"),
    bool: (bool, "True or False"),
    str: (str, "text"),
    tuple: (Iterable, "text or a list of texts"),
}


@dataclass(frozen=True, kw_only=True)
class Options:
    """A set of checked options. Subclasses declare their fields with `option`."""

    def __post_init__(self) -> None:
        for declared in fields(self):
            value, rules, name = getattr(self, declared.name), declared.metadata, f"`{declared.name}`"
            if value is None and declared.default is None:
                continue
            kind = value_type(declared.type)
            accepted, wording = _ACCEPTED[kind]
            if not isinstance(value, accepted) or (kind is float and not math.isfinite(getattr(self, declared.name))):
                raise InputError(f"{name} must be {wording}, not {value!r}.")
            if kind is tuple:
                value = [value] if isinstance(value, str) else [*map(str, getattr(self, declared.name))]
            value = kind(value)  # NumPy's scalars are not JSON
            if rules["choices"] and value not in rules["choices"]:
                raise InputError(f"{name} must be one of {', '.join(map(str, rules['choices']))}, not {value!r}.")
            if rules["low"] is not None and value < rules["low"]:
                raise InputError(f"{name} must be at least {rules['low']}, not {value}.")
            if rules["high"] is not None and value > rules["high"]:
                raise InputError(f"{name} must be at most {rules['high']}, not {value}.")
            object.__setattr__(self, declared.name, value)

    @classmethod
    def create(cls, **values: Any) -> Self:
        """Like the constructor, with a helpful error for a misspelt name."""
        _require_known(values, [declared.name for declared in fields(cls)])
        return cls(**values)

    @classmethod
    def defaults(cls) -> dict[str, Any]:
        return {each.name: each.default for each in fields(cls)}

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)

    def identity(self) -> dict[str, Any]:
        """The options that must match for a run to be continued."""
        return {each.name: getattr(self, each.name) for each in fields(self) if each.metadata["shapes_result"]}


def with_keywords(*kinds: Any) -> Callable[[_Function], _Function]:
    """Make `help()` show the options of `kinds`, each with its help, in place of a function's `**options`."""

    def decorate(function: _Function) -> _Function:
        signature = inspect.signature(function)
        named = {name: each for name, each in signature.parameters.items() if each.kind != each.VAR_KEYWORD}
        declared = [each for kind in kinds for each in fields(kind) if each.name not in named]
        for each in declared:
            kind = inspect.Parameter.KEYWORD_ONLY
            named[each.name] = inspect.Parameter(each.name, kind, default=each.default, annotation=each.type)
        function.__signature__ = signature.replace(parameters=[*named.values()])  # type: ignore[attr-defined]
        function.__doc__ = f"{inspect.cleandoc(function.__doc__ or '')}\n\n{_help_of(declared)}".strip()
        return function

    return decorate


def checks_keywords(function: _Function) -> _Function:
    """For a function that names all its options: a misspelt one gets the same error as from `Options.create`."""
    known = list(inspect.signature(function).parameters)

    @wraps(function)
    def checked(*arguments: Any, **keywords: Any) -> Any:
        _require_known(keywords, known)
        return function(*arguments, **keywords)

    return cast(_Function, checked)


def _require_known(names: Iterable[str], known: Sequence[str]) -> None:
    for name in names:
        if name not in known:
            raise UnknownOptionError(f"There is no option {name!r}.{suggestion(name, known)}")


def takes(
    kind: Callable[_Keywords, Any],
) -> Callable[[Callable[..., None]], Callable[Concatenate[Any, _Keywords], None]]:
    """Give an `__init__(self, **options)` the signature of an options class, for type checkers as for `help()`."""
    return with_keywords(kind)


def _help_of(declared: Iterable[Field]) -> str:
    lines = []
    for each in declared:
        choices = ", ".join(map(repr, each.metadata["choices"]))
        lines.append(f"{each.name}: {each.metadata['help']}" + (f" One of {choices}." if choices else ""))
    return "\n".join(lines)


@dataclass(frozen=True, kw_only=True)
class DeviceOptions(Options):
    """Where the work runs."""

    device: str = option("auto", "Where to compute.", choices=("auto", "cpu", "cuda"), shapes_result=False)
    backend: str = option(
        "auto",
        "Whose kernels to use; auto takes the fastest that works.",
        choices=("auto", "torch", "triton", "numba", "pyg"),
        shapes_result=False,
    )


@dataclass(frozen=True, kw_only=True)
class TrainingOptions(DeviceOptions):
    """What every model takes."""

    dim: int = option(100, "Width of the result.", low=1, high=4096)
    seed: int = option(0, "Seed of every random choice.", low=0, high=2**62)
    checkpoint_seconds: float = option(60.0, "Seconds between checkpoints.", low=0, shapes_result=False)
    time_limit: float | None = option(
        None, "Stop after this many seconds, with the best result so far.", low=0, shapes_result=False
    )
    memory: float | None = option(
        None, "Gigabytes that the run may use on its device. Default: what is free.", low=0.001, shapes_result=False
    )
