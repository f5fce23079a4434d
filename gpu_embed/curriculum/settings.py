"""The values of the options that the user left open."""

import math
from dataclasses import dataclass, fields
from typing import Any

from gpu_embed.curriculum.memory import WIDE
from gpu_embed.curriculum.options import SearchOptions, StarOptions
from gpu_embed.data.networks import StarNetwork
from gpu_embed.planning.settings import Settings

RANDOM_STEPS = 40
THOROUGH_SIMULATIONS = 12  # in a step; the first has half as many after it has tried every action
TAPER = 0.4  # equal steps overfit the small types, and steps in proportion hardly train them


@dataclass(frozen=True, kw_only=True)
class StarSettings(Settings):
    step_samples: int  # of the type with the most edges
    taper: float  # a smaller type's step shrinks with its share of those edges, to this power
    rate: float


def from_a_whole_start(
    options: SearchOptions, on_gpu: bool, steps: int, penalty: float, actions: int | None = None
) -> Settings:
    """For moves whose start is a result already. Given the start's number of `actions`, the search is thorough."""
    simulations = 32 if actions is None else THOROUGH_SIMULATIONS
    values: dict[str, Any] = {"steps": steps, "simulations": simulations, "penalty": penalty, "patience": 3}
    first = simulations if actions is None else actions + simulations // 2
    if options.policy == "random":  # as many states in all as the tree search may simulate
        total, steps = first + (steps - 1) * simulations, options.steps or RANDOM_STEPS
        values |= {"steps": steps, "simulations": math.ceil(total / steps)}
    elif actions is not None:
        values |= {"thorough": True, "opening": options.simulations or first}
    return Settings(**_given(values, options, Settings, on_gpu), warm_up=0, optimistic=True, revisits=False, updates=3)


def resolve(options: StarOptions, network: StarNetwork, labelled: int, on_gpu: bool) -> StarSettings:
    values = _scaled(options, network, labelled) | (_paper(options, network) if options.preset else {})
    values = _given(values, options, StarSettings, on_gpu)
    values["taper"] = 0.0 if options.preset or options.step_samples else TAPER
    values["revisits"] = values["branches"] < WIDE or not values["optimistic"]  # a wide batch is better filled
    # From LINE's small start, the reward is noise until each centre has been sampled about a hundred times.
    flat = math.ceil(100 * len(network.ids) / values["step_samples"]) if options.line_only else 1
    return StarSettings(**values, warm_up=flat)


def _given(defaults: dict[str, Any], options: SearchOptions, kind: type[Settings], on_gpu: bool) -> dict[str, Any]:
    given = {each.name: getattr(options, each.name, None) for each in fields(kind)}
    values = defaults | {name: value for name, value in given.items() if value is not None}
    # A GPU needs many branches to be full. On a CPU, small batches let each leaf profit from the earlier ones.
    return {"branches": min(values["simulations"], WIDE if on_gpu else 4)} | values


def _scaled(options: StarOptions, network: StarNetwork, labelled: int) -> dict[str, Any]:
    centers, types = len(network.ids), len(network.types)
    samples = min(max(60 * centers, min(450_000, 150 * network.edge_count)), max(1_500_000, 15 * centers))
    common = {"step_samples": samples, "rate": 0.025, "optimistic": True}
    if options.line_only or options.policy == "random":
        common["steps"] = RANDOM_STEPS
    if options.line_only:
        return common | {"simulations": min(2 * types + 2, 32), "penalty": 1e-4, "patience": 8}
    # The start is already good, so an action must gain more than a fraction of one label to be believed.
    penalty = max(1e-4, 0.2 / labelled, (5 / labelled) ** 2) if labelled else 1e-3
    # These simulations are cheap, so many small updates of the learner would take most of the operations.
    return {
        "steps": 14,
        "simulations": min(3 * types + 8, 48),
        "penalty": penalty,
        "patience": 3,
        "updates": 3,
    } | common


def _paper(options: StarOptions, network: StarNetwork) -> dict[str, Any]:
    """Section 5.1.3. The paper gives 12 simulations to its networks of three types, and 20 to that of seven."""
    return {
        "steps": 300 if options.policy == "random" else 50,
        "step_samples": 10**6,
        "rate": 0.015,
        "simulations": 12 if len(network.types) <= 4 else 20,
        "exploration": 0.2,
        "penalty": 1e-4,
        "patience": 1,
        "optimistic": False,
        "keep_best": False,
        "updates": 24,
    }
