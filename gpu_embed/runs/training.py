"""Running a trainer to its end, with checkpoints, resuming, Ctrl-C and the time limit."""

import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from gpu_embed.data.bundle import Bundle
from gpu_embed.errors import InputError, notice
from gpu_embed.options import TrainingOptions
from gpu_embed.runs.folder import RunFolder
from gpu_embed.runs.session import Session
from gpu_embed.runs.store import DamagedError

if TYPE_CHECKING:
    from gpu_embed.kernels.backend import Backend


class Saveable(Protocol):
    def write(self, folder: RunFolder) -> None: ...


ResultT = TypeVar("ResultT", bound=Saveable)


def run_to_end(
    train: Callable[[Session], ResultT],
    restore: Callable[[Bundle, RunFolder], ResultT],
    *,
    identity: dict[str, Any],
    options: TrainingOptions,
    backend: "Backend",
    run: str | os.PathLike | None,
    overwrite: bool,
) -> ResultT:
    """The result of `train`. With `run`, it continues from that folder's checkpoint and is saved there.

    A folder that already holds the run of this `identity`, finished, goes to `restore` instead.
    """

    def trained(session: Session) -> ResultT:
        notice(f"{'Continuing' if session.resumed else 'Training'} with {backend}.")
        result = train(session)
        if session.stopped_early:
            notice("Stopped at the time limit with the best result so far.")
        return result

    if run is None:
        return trained(Session(backend, options))
    folder = RunFolder(run)
    with folder.locked():
        folder.claim(identity, options.defaults(), overwrite)
        if overwrite and (folder.finished or folder.is_edited()):
            folder.restart(identity)
        try:
            if folder.finished:
                result = restore(folder.read_result(), folder)
                notice(f"{folder.path} already holds this run, finished. Pass `overwrite=True` to train it again.")
                return result
            if folder.is_edited():
                raise InputError(
                    f"The run in {folder.path} stopped early and was then edited, and continuing would undo the edits. "
                    "Use it as it is, or pass `overwrite=True` to start again."
                )
            session = Session(backend, options, folder)
        except DamagedError as error:
            if not overwrite:
                raise InputError(f"{error} Restore the file, or pass `overwrite=True` to start again.") from None
            folder.restart(identity)
            session = Session(backend, options, folder)
        folder.require_writable()
        with session.deferring_ctrl_c():
            result = trained(session)
            result.write(folder)
    return result
