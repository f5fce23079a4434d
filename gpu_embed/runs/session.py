"""What a model sees of its run while it trains: the back end, checkpoints, the clock and Ctrl-C."""

import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from gpu_embed.data.bundle import Bundle
from gpu_embed.errors import notice
from gpu_embed.options import TrainingOptions
from gpu_embed.runs.folder import RunFolder

if TYPE_CHECKING:
    from gpu_embed.kernels.backend import Backend


class Session:
    def __init__(self, backend: "Backend", options: TrainingOptions, folder: RunFolder | None = None) -> None:
        self.backend = backend
        self.interrupted = False
        self.stopped_early = False  # by the time limit
        self._options, self._folder = options, folder
        saved = folder.read_checkpoint() if folder else None
        self.resumed = saved.part("model") if saved else None  # set it to None once used, to free its memory
        self._earlier_seconds = saved.meta["session"]["seconds"] if saved else 0.0
        self._started = self._last_saved = time.monotonic()

    @property
    def seconds(self) -> float:
        """Training time, with that of the sessions that this one continues."""
        return self._earlier_seconds + time.monotonic() - self._started

    @property
    def out_of_time(self) -> bool:
        limit = self._options.time_limit
        return limit is not None and time.monotonic() - self._started >= limit

    def tick(self, make: Callable[[], Bundle]) -> None:
        """Call at every point from which the run can resume. `make` is called only if a checkpoint is due."""
        if self.interrupted or time.monotonic() - self._last_saved >= self._options.checkpoint_seconds:
            self._save(make)
        if self.interrupted:
            raise KeyboardInterrupt

    def checkpoint(self, make: Callable[[], Bundle]) -> None:
        """Save now. Once the time is up, this marks the run as unfinished, so that the same command continues it."""
        self.stopped_early = self.out_of_time
        self._save(make)

    @contextmanager
    def deferring_ctrl_c(self) -> Iterator[None]:
        """Put off the first Ctrl-C until the next `tick`. A second one stops at once."""
        if self._folder is None or threading.current_thread() is not threading.main_thread():
            yield
            return

        def defer(*_: Any) -> None:
            if self.interrupted:
                raise KeyboardInterrupt
            self.interrupted = True

        previous = signal.signal(signal.SIGINT, defer)
        try:
            yield
        except KeyboardInterrupt:
            notice(f"Stopped. Run the same command again to continue from {self._folder.path}.")
            raise
        finally:
            signal.signal(signal.SIGINT, previous or signal.default_int_handler)
        if self.interrupted:
            raise KeyboardInterrupt

    def _save(self, make: Callable[[], Bundle]) -> None:
        if self._folder:
            self._folder.write_checkpoint(Bundle.join(model=make(), session=Bundle({"seconds": self.seconds})))
        self._last_saved = time.monotonic()
