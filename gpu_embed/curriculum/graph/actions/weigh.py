"""`double`, `halve` and `drop`: change the weight of some views against the others."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from gpu_embed.curriculum.graph.views.catalogue import Views
from gpu_embed.curriculum.graph.views.mix import Mix, MixAction


@dataclass(frozen=True)
class Weigh(MixAction):
    chosen: tuple[str, ...] | None  # None is the view added last
    factor: float

    def apply(self, mix: Mix) -> Mix | None:
        present = mix.energies.keys() & (self.chosen or [mix.newest])
        if not 0 < len(present) < len(mix.energies):
            return None
        energies = {
            view: energy * self.factor**2 if view in present else energy for view, energy in mix.energies.items()
        }
        return replace(mix, energies={view: energy for view, energy in energies.items() if energy})


def offered(views: Views) -> Iterator[Weigh]:
    for name in views.signals:
        yield Weigh(f"double {name}", (name,), 2)
        yield Weigh(f"drop {name}", (name,), 0)
    yield Weigh("halve the signals", tuple(views.signals), 0.5)
    yield Weigh("drop the signals", tuple(views.signals), 0)
    yield Weigh("double the newest view", None, 2)
