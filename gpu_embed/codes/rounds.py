"""A fit as stages of rounds, between any two of which it can be saved, stopped and continued."""

from collections.abc import Callable

from torch import Tensor
from tqdm.auto import tqdm

from gpu_embed.data.bundle import Bundle
from gpu_embed.runs.session import Session

State = dict[str, Tensor]


class Rounds:
    """A round maps the state to a new one and leaves the old one whole, so Ctrl-C can save it at any moment."""

    def __init__(self, session: Session) -> None:
        saved = session.resumed or Bundle({"done": {}})
        self._session, session.resumed = session, None
        self._done: dict[str, int] = dict(saved.meta["done"])
        self.state: State = {name: saved.tensors[name].to(session.backend.device, copy=True) for name in saved.tensors}
        self.resumed_from = self.steps
        self.cut_short = self._advanced = False
        self._reached: set[str] = set()

    @property
    def steps(self) -> int:
        return sum(self._done.values())

    def done(self, stage: str) -> int:
        return self._done.get(stage, 0)

    def run(
        self, stage: str, step: Callable[[State], State], count: int, settled: Callable[[State], bool] | None = None
    ) -> State:
        """Do what is left of a stage. Past the time limit, a stage gets only the one round that a result needs."""
        first = self.done(stage)
        self._reached.add(stage)
        for done in tqdm(range(first, count), stage, count, initial=first, leave=False, disable=None, delay=2):
            if done and settled and settled(self.state):
                break
            # A continued run always advances, so that even a tiny limit gets there in the end.
            if self._advanced and not self.cut_short and self._session.out_of_time:
                self._session.checkpoint(self._bundle)
                self.cut_short = True
            if done and self.cut_short:
                break
            self.state = step(self.state)
            # Whatever a later stage had made, it made from the state before this round.
            self._done = {name: past for name, past in self._done.items() if name in self._reached} | {stage: done + 1}
            self._advanced = True
            if not self.cut_short:
                self._session.tick(self._bundle)
        return self.state

    def poll(self) -> None:
        """After Ctrl-C, save the last whole round and stop."""
        if self._session.interrupted:
            if self.cut_short:  # the rounds since the checkpoint are not those of an unbroken run
                raise KeyboardInterrupt
            self._session.tick(self._bundle)

    def _bundle(self) -> Bundle:
        return Bundle({"done": dict(self._done)}, dict(self.state))
