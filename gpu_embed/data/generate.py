"""Seeded networks with planted classes and skewed degrees, for the demo, the tests and the benchmarks."""

from collections.abc import Mapping

import numpy as np
from scipy import sparse

from gpu_embed.data.features import Features
from gpu_embed.data.graphs import Graph
from gpu_embed.data.ids import Ids
from gpu_embed.data.interactions import Interactions
from gpu_embed.data.labels import Labels
from gpu_embed.data.networks import AttributedNetwork, EdgeType, StarNetwork
from gpu_embed.data.relations import Relation, plain_name
from gpu_embed.errors import InputError

# Attribute nodes, edges, and the signal: the share of edges that are drawn within the centre's class.
TypeShape = tuple[int, int, float]

# Centres, classes and types. The sizes are Table 1 of the curriculum paper; the signals are ours.
PAPER_SIZES: dict[str, tuple[int, int, dict[str, TypeShape]]] = {
    "dblp": (
        107_833,
        8,
        {"citation": (107_833, 655_030, 0.6), "author": (46_297, 117_415, 0.7), "word": (23_818, 346_100, 0.4)},
    ),
    "yelp": (
        77_445,
        8,
        {"review": (127_203, 20_858_371, 0.05), "name": (29_791, 218_034, 0.4), "user": (552_339, 2_225_213, 0.2)},
    ),
    "imdb": (
        10_692,
        8,
        {
            "user": (69_878, 10_000_054, 0.03),
            "movie": (10_676, 5_318_912, 0.03),
            "keyword": (58_952, 564_019, 0.2),
            "actor": (54_171, 90_027, 0.3),
            "actress": (104_473, 206_290, 0.3),
            "director": (3_127, 6_698, 0.5),
            "writer": (8_164, 15_917, 0.5),
        },
    ),
}
_BATCH = 2_000_000  # edges drawn at once, which bounds the scratch memory
_TOP_UPS = 6  # further batches that make up for edges drawn twice


def generate_star(
    centers: int = 2000, *, classes: int = 4, seed: int = 0, types: Mapping[str, TypeShape] | None = None
) -> StarNetwork:
    """Return a star network of `centers` centres, each in one of `classes` planted classes, drawn from `seed`.

    `types` maps a name to (attribute nodes, edges, signal). The attribute nodes of a type named "citation" are the
    centres themselves, when there are as many.

    >>> star = ge.generate_star(100, classes=3)
    """
    types = types or {
        "author": (centers // 2, 3 * centers, 0.6),
        "citation": (centers, 5 * centers, 0.5),
        "noise": (centers // 4, 5 * centers, 0.0),
        "word": (centers // 2, 12 * centers, 0.3),
    }
    rng = np.random.default_rng(seed)
    ids, planted = Ids.numbered(centers, "n"), _plant(rng, centers, classes)
    built = {}
    for name, (attributes, edges, signal) in sorted(types.items()):
        cited = name == "citation" and attributes == centers
        column_classes = planted if cited else _plant(rng, max(attributes, classes), classes)
        matrix = _draw_edges(rng, planted, column_classes, edges, signal).astype(np.float64)
        built[name] = EdgeType(ids if cited else Ids.numbered(len(column_classes), name), matrix).without_unused()
    return StarNetwork(ids, built, _labels(ids, planted), name="generated")


def generate_paper_star(name: str, scale: float = 1.0, seed: int = 0) -> StarNetwork:
    """A generated network with `scale` times the nodes and edges of the paper's dblp, imdb or yelp."""
    if name not in PAPER_SIZES:
        raise InputError(f"The paper's networks are {', '.join(PAPER_SIZES)}, not {name!r}.")
    centers, classes, types = PAPER_SIZES[name]
    scaled = {key: (int(nodes * scale), int(edges * scale), signal) for key, (nodes, edges, signal) in types.items()}
    return generate_star(int(centers * scale), classes=classes, seed=seed, types=scaled)


def generate_attributed(
    nodes: int = 2000, *, edges: int | None = None, features: int = 500, classes: int = 4, seed: int = 0
) -> AttributedNetwork:
    """Return a network of `nodes` in `classes` planted classes, with about `edges` edges (4 a node), drawn from `seed`.

    Each node has 20 of the binary `features`.

    >>> network = ge.generate_attributed(100, classes=3)
    """
    rng = np.random.default_rng(seed)
    ids, planted = Ids.numbered(nodes, "n"), _plant(rng, nodes, classes)
    directed = _draw_edges(rng, planted, planted, 4 * nodes if edges is None else edges, 0.6)
    upper = sparse.triu(directed + directed.T, k=1, format="csr")
    adjacency = sparse.csr_array(upper + upper.T).sign()
    values = _draw_edges(rng, planted, _plant(rng, features, classes), 20 * nodes, 0.25).sign()
    return AttributedNetwork(
        ids, adjacency, values, Ids.numbered(features, "f"), _labels(ids, planted), name="generated"
    )


def generate_graph(
    nodes: int = 4000, *, edges: int | None = None, features: int = 0, classes: int = 4, seed: int = 0
) -> Graph:
    """Return about `nodes` authors, papers, venues and tags, with about `edges` edges (10 a node), drawn from `seed`.

    Authors are labelled with one of `classes`, which shows along author-paper-venue. Tags and "follows" are noise, and
    the first hop says little. `features` gives authors that many dense columns, which hint at the class.

    >>> graph = ge.generate_graph(600, classes=3)
    """
    rng = np.random.default_rng(seed)
    edges = 10 * nodes if edges is None else edges
    if min(nodes, edges) < 1 or features < 0:
        raise InputError("`nodes` and `edges` must be at least 1, and `features` at least 0.")
    shares = {"author": 0.15, "paper": 0.75, "venue": 0.02, "tag": 0.08}
    planted = {name: _plant(rng, max(int(share * nodes), classes), classes) for name, share in shares.items()}
    authors, papers = planted["author"], planted["paper"]

    def draw(source: str, target: str, count: float, signal: float) -> sparse.csr_array:
        return _draw_edges(rng, planted[source], planted[target], int(count), signal).sign()

    once = min(len(papers), edges / 4)
    matrices = {"author": draw("paper", "author", 1.05 * once, 0.9), "venue": draw("paper", "venue", 1.5 * once, 0.8)}
    spare = edges - sum(matrix.nnz for matrix in matrices.values())
    matrices["tag"] = draw("paper", "tag", 0.7 * spare, 0.0)
    relations = [Relation(plain_name("paper", name), "paper", name, matrix) for name, matrix in matrices.items()]
    follows = draw("author", "author", 0.3 * spare, 0.0)
    follows = sparse.csr_array(sparse.triu(follows, 1) + sparse.tril(follows, -1))
    relations.append(Relation("follows", "author", "author", follows, directed=True))
    ids = {name: Ids.numbered(len(each), name[0]) for name, each in planted.items()}
    columns = {}
    if features:
        values = rng.standard_normal((len(authors), features), np.float32)
        values += rng.standard_normal((classes, features), np.float32)[authors] * (0.7 / features**0.5)
        columns["author"] = Features(values, Ids.numbered(features, "f"))
    return Graph(ids, tuple(relations), columns, _labels(ids["author"], authors), target="author", name="generated")


def generate_interactions(
    users: int = 1000, *, items: int | None = None, pairs: int | None = None, tastes: int = 8, seed: int = 0
) -> Interactions:
    """Return a log of about `pairs` pairs of `users` and `items`, drawn from `seed`.

    Each user mostly has the items of one of the `tastes`, which the items' attribute "genre" names.

    >>> log = ge.generate_interactions(60, items=80)
    """
    rng, items = np.random.default_rng(seed), items or users // 2
    people, things = _plant(rng, users, tastes), _plant(rng, items, tastes)
    matrix = _draw_edges(rng, people, things, pairs or 20 * users, 0.8)
    genres = sparse.csr_array((np.ones(items), things, np.arange(items + 1)), (items, tastes))
    attributes = {"genre": EdgeType(Ids.numbered(tastes, "genre"), genres)}
    return Interactions(Ids.numbered(users, "u"), Ids.numbered(items, "i"), matrix, None, attributes, name="generated")


def _plant(rng: np.random.Generator, count: int, classes: int) -> np.ndarray:
    if not 1 <= classes <= count:
        raise InputError(f"Cannot plant {classes} classes among {count} nodes.")
    return rng.permutation(np.arange(count, dtype=np.int32) % classes)


def _labels(ids: Ids, planted: np.ndarray) -> Labels:
    return Labels.from_pairs(ids, Ids.numbered(planted.max() + 1, "class")[planted])


def _draw_edges(
    rng: np.random.Generator, row_classes: np.ndarray, column_classes: np.ndarray, edges: int, signal: float
) -> sparse.csr_array:
    """(rows, columns) float32 counts with nearly `edges` entries: log-normal row degrees, power-law column degrees."""
    shape = len(row_classes), len(column_classes)
    edges = min(edges, max(shape[0] * shape[1] // 4, 1))
    members = np.argsort(column_classes, kind="stable").astype(np.int32)
    sizes = np.bincount(column_classes)
    starts = np.cumsum(sizes) - sizes
    activity = rng.lognormal(sigma=0.6, size=shape[0])
    matrix = sparse.csr_array(shape, dtype=np.float32)
    for batch in range(edges // _BATCH + 1 + _TOP_UPS):
        count = min(edges - matrix.nnz, _BATCH)
        floor = int(batch == 0 and count >= shape[0])  # every row gets an edge, where there are enough
        degrees = floor + rng.multinomial(count - floor * shape[0], activity / activity.sum())
        rows = np.repeat(np.arange(shape[0], dtype=np.int32), degrees)
        group = np.where(rng.random(count) < signal, row_classes[rows], rng.integers(len(sizes), size=count))
        columns = members[starts[group] + (sizes[group] * rng.random(count) ** 2).astype(np.int32)]
        matrix += sparse.csr_array((np.ones(count, np.float32), (rows, columns)), shape)
        if matrix.nnz >= 0.999 * edges:
            break
    return matrix
