"""The typer application, and the bridge from declared options to flags."""

import inspect
import json
from collections.abc import Callable
from dataclasses import fields
from functools import wraps
from typing import Annotated, Any

import typer

from gpu_embed.cli.flags import flag, with_flags
from gpu_embed.options import Options, value_type

app = typer.Typer(
    help="Turn linked data into vectors and low-bit codes.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace another run in the output folder.")]


def with_options(**groups: type[Options] | tuple[type[Options], ...]) -> Callable[[Callable], Callable]:
    """Give a command one flag for each declared option.

    `@with_options(options=StarOptions)` calls the command with `options`, a dict of the flags that the user gave.
    """
    declared = {
        each.name: (group, each)
        for group, kinds in groups.items()
        for kind in (kinds if isinstance(kinds, tuple) else (kinds,))
        for each in fields(kind)
    }

    def decorate(command: Callable) -> Callable:
        @wraps(command)
        def run(**arguments: Any) -> Any:
            given: dict[str, dict[str, Any]] = {group: {} for group in groups}
            for name, (group, _) in declared.items():
                if (value := arguments.pop(name)) not in (None, []):
                    given[group][name] = value
            return command(**arguments, **given)

        parameters = [each for name, each in inspect.signature(command).parameters.items() if name not in groups]
        for name, (_, each) in declared.items():
            shown = False if each.default in (None, ()) or each.default is False else str(each.default)
            choices = "|".join(map(str, each.metadata["choices"])) or None
            details = typer.Option(
                flag(name), help=with_flags(each.metadata["help"]), show_default=shown, metavar=choices
            )
            accepted = list[str] if value_type(each.type) is tuple else value_type(each.type)
            annotation = Annotated[accepted | None, details]  # type: ignore[valid-type]
            kind = inspect.Parameter.KEYWORD_ONLY
            parameters.append(inspect.Parameter(name, kind, default=None, annotation=annotation))
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {each.name: each.annotation for each in parameters}
        return run

    return decorate


def print_json(result: Any) -> None:
    """A DataFrame, at any depth, becomes a list of its rows."""
    text = json.dumps(result, indent=2, ensure_ascii=False, default=lambda df: json.loads(df.to_json(orient="records")))
    print(text)


def show(as_json: bool, result: Any, text: str) -> None:
    """Print a command's `result` as JSON, or else the `text` that tells it."""
    print_json(result) if as_json else print(text)
