"""`sharpen` and `whiten`: give the result's strong directions more weight, or less."""

from dataclasses import dataclass, replace

from gpu_embed.curriculum.graph.views.catalogue import Views
from gpu_embed.curriculum.graph.views.mix import Mix, MixAction


@dataclass(frozen=True)
class Tilt(MixAction):
    change: int

    def apply(self, mix: Mix) -> Mix | None:
        return replace(mix, tilt=mix.tilt + self.change) if mix.tilt != self.change else None


def offered(views: Views) -> list[Tilt]:
    return [Tilt("sharpen", 1), Tilt("whiten", -1)]
