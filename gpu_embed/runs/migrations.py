"""All that knows an older format. A result is brought up to date as it is read, and its files stay until a save."""

import re
from dataclasses import asdict

from gpu_embed.algebra.path_choice import PathChoice
from gpu_embed.data.bundle import Bundle
from gpu_embed.data.graphs import Graph
from gpu_embed.data.relations import path_name

FORMAT_VERSION = 2


def upgraded(result: Bundle) -> Bundle:
    if "format" in result.meta["run"] or result.meta["run"]["summary"]["kind"] != "meta-paths":
        return result
    parts = {name: result.part(name) for name in result.meta}
    model = parts["model"]
    graph = Graph.from_bundle(model.part("graph"))
    encoder = _named_views(model.part("encoder"), graph)
    return Bundle.join(
        **parts | {"model": Bundle.join(graph=model.part("graph"), encoder=encoder, search=model.part("search"))}
    )


# Format 1 listed a view's tensors in the order of its steps. For each title: the stable name, and the possible steps.
_SPARSE = "table" + " mean scale whitening mean scale" * 2 + " mean scale"
_DENSE = "quantiles spread mean scale", "quantiles spread mean scale axes mean scale"
_WAVES = "quantiles mean scale", "quantiles mean scale axes mean scale"
_VIEWS = {
    r"(features|numbers)": (r"own:\1", _SPARSE, *_DENSE),
    r"(features|numbers) along (.*)": (r"near:\1:\2", _SPARSE, *_DENSE),
    r"(features|numbers), on their smooth axes": (r"axes:\1", "table mean scale"),
    r"(features|numbers), bent": (r"bent:\1", *_WAVES),
    r"(features|numbers|all signals), (carried|smoothed) along (.*?)(?: (\d) times)?": (
        "",
        "mean scale",
        "spread mean scale",
    ),
    r"all signals": ("joint", "axes mean scale"),
    r"degrees": ("degrees", *_WAVES),
    r"the neighbours' degrees": ("near:degrees", *(f"mean scale {each}" for each in _WAVES)),
    r"a constant": ("constant", ""),
    r"LINE along (.*)": (r"line:\1", "table mean scale"),
    r"(.*)": (r"path:\1", _SPARSE),
}


def _named_views(encoder: Bundle, fitted: Graph) -> Bundle:
    """Format 1 knew a view by its title, and chose the paths anew from the fitted graph, as `PathChoice` still does."""
    choice = PathChoice.of(fitted)
    hop = choice.pooled(fitted).hop
    ends = {f"path:{path_name([*map(hop, path)])}": hop(path[-1]).target for path in choice.paths}
    every_link = "+".join(path_name([*map(hop, loop)]) for loop in choice.loops if len(loop) <= 2)
    tensors = (encoder.tensors[str(place)] for place in range(len(encoder.tensors) - 1))
    names, views = {}, {}
    for place, (title, count) in enumerate(encoder.meta["tapes"]):
        found = next(filter(None, (re.fullmatch(pattern, title, re.DOTALL) for pattern in _VIEWS)))
        template, *orders = _VIEWS[found.re.pattern]
        if not (name := found.expand(template)):
            word, done, way, times = found.groups()
            kind, loops = "carry" if done == "carried" else "smooth", every_link if way == "every link" else way
            name = f"{kind}:{word.replace('all signals', 'joint')}:{loops}:{times or 1}"
        steps = next(order.split() for order in orders if len(order.split()) == count)
        rows_of = fitted.target if name.startswith("line:") else ends.get(name, ends.get(name.rstrip("'")))
        own = {f"{step}{steps[:done].count(step)}": next(tensors) for done, step in enumerate(steps)}
        names[title], views[f"view{place}"] = name, Bundle({"version": 1, "rows_of": rows_of}, own)
    about = {
        "names": [names[title] for title in encoder.meta["views"]],
        "choice": asdict(choice),
        "views": [*names.values()],
    }
    return Bundle.join(own=Bundle(about, {"matrix": encoder.tensors["matrix"]}), **views)
