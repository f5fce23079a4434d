"""The entry point: a user's mistake gets one message and exit status 2."""

import sys
import warnings
from importlib import import_module
from typing import Any

from gpu_embed.cli.app import app
from gpu_embed.cli.flags import reword_notice, with_flags
from gpu_embed.errors import InputError, logger

# Each module adds its commands to the app, and imports torch and pandas only inside them.
_MODULES = "first_steps train recommend similar predict embed export codes evaluate compare info"
for _module in _MODULES.split():
    import_module(f"gpu_embed.cli.{_module}")
for _command in app.registered_commands:  # or the list of commands would cut each summary short
    _command.short_help = str(_command.callback.__doc__).split("\n")[0]


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    print(f"Warning: {with_flags(str(message))}", file=sys.stderr)


def main(arguments: list[str] | None = None) -> None:
    with warnings.catch_warnings():
        warnings.showwarning = _show_warning
        logger.addFilter(reword_notice)
        try:
            app(args=arguments, prog_name="gpu-embed")
        except (InputError, OSError) as error:
            print(f"Error: {with_flags(str(error))}", file=sys.stderr)
            sys.exit(2)
        finally:
            logger.removeFilter(reword_notice)
