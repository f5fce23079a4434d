"""Other libraries' vectors for a star network's centres. They see no labels, and get as many threads as we do."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import torch
from scipy import sparse
from sklearn.preprocessing import normalize

from gpu_embed.data.networks import StarNetwork
from gpu_embed.evaluation.compare.trial import Method, Result, Trial
from gpu_embed.kernels.backend import choose_backend

WALKS, WALK_LENGTH, WINDOW, NEGATIVES = 10, 40, 10, 5
_PYG_WALKS, _PYG_CONTEXT, _PYG_BATCH, _PYG_RATE = 5, 5, 128, 0.05


def cleora(trial: Trial, columns: str = "complex::reflexive::node", separator: str = " ") -> Result:
    """pycleora at its defaults (40 iterations, with whitening), with a line for each edge of every type."""
    import pycleora

    threads, centers = torch.get_num_threads(), len(trial.network.ids)
    ends = sparse.hstack([edges.matrix for edges in trial.network.types.values()]).nonzero()
    lines = (f"{center}{separator}{centers + attribute}" for center, attribute in np.transpose(ends).tolist())
    graph = pycleora.SparseMatrix.from_iterator(lines, columns, num_workers=threads)
    vectors = pycleora.embed(graph, trial.options.dim, seed=trial.options.seed, num_workers=threads)
    return Result(_of_centers(graph.entity_ids, vectors, centers))


def deepwalk(trial: Trial) -> Result:
    """gensim's skip-gram in its fastest mode, from a file, with one pass over the walks."""
    from gensim.models import Word2Vec

    options = {"vector_size": trial.options.dim, "seed": trial.options.seed, "workers": torch.get_num_threads()}
    with tempfile.TemporaryDirectory() as folder:
        corpus = Path(folder, "walks.txt")
        np.savetxt(corpus, _walks(trial.network, np.random.default_rng(trial.options.seed)), fmt="%d")
        model = Word2Vec(
            corpus_file=str(corpus), window=WINDOW, negative=NEGATIVES, sg=1, min_count=1, epochs=1, **options
        )
    return Result(_of_centers(model.wv.index_to_key, model.wv.vectors, len(trial.network.ids)))


def metapath2vec(trial: Trial) -> Result:
    """PyG's model on a metapath through every type in turn, with sparse gradients and SparseAdam."""
    from torch_geometric.nn import MetaPath2Vec

    network, dim = trial.network, trial.options.dim
    device = choose_backend(trial.options.device, trial.options.backend).device
    arcs, sizes = {}, {"center": len(network.ids)}
    for kind, edges in enumerate(network.types.values()):
        # A walk would end at a centre without an edge of this type, so such a centre gets an attribute of its own.
        lacking = sparse.eye_array(len(network.ids), format="csc")[:, np.diff(edges.matrix.indptr) == 0]
        matrix, name = sparse.hstack([edges.matrix, lacking]), f"type{kind}"
        ends = torch.from_numpy(np.stack(matrix.nonzero())).long()
        arcs["center", "to", name], arcs[name, "to", "center"], sizes[name] = ends, ends.flip(0), matrix.shape[1]
    with torch.random.fork_rng():
        torch.manual_seed(trial.options.seed)
        model = MetaPath2Vec(arcs, dim, list(arcs), WALK_LENGTH, _PYG_CONTEXT, 1, NEGATIVES, sizes, sparse=True)
        # From PyG's standard normal start, this many walks leave the vectors mostly noise.
        torch.nn.init.normal_(model.embedding.weight, std=0.01)
        optimizer = torch.optim.SparseAdam(list(model.to(device).parameters()), lr=_PYG_RATE)
        for _ in range(_PYG_WALKS):
            for linked, noise in model.loader(batch_size=_PYG_BATCH, shuffle=True):
                optimizer.zero_grad()
                model.loss(linked.to(device), noise.to(device)).backward()
                optimizer.step()
    return Result(model("center").detach().cpu().numpy())


def _walks(network: StarNetwork, rng: np.random.Generator) -> np.ndarray:
    """(walks, WALK_LENGTH) nodes, the centres numbered first. From a centre: a type at random, then an edge of it."""
    matrices = [edges.matrix for edges in network.types.values()]
    outward = sparse.hstack([normalize(matrix, "l1") for matrix in matrices])
    arcs = normalize(sparse.block_array([[None, outward], [sparse.hstack(matrices).T, None]], format="csr"), "l1")
    running, starts = np.concatenate([[0], arcs.data.cumsum()]), arcs.indptr
    nodes = [rng.permutation(np.repeat(np.flatnonzero(np.diff(starts)[: len(network.ids)]), WALKS))]
    for _ in range(WALK_LENGTH - 1):
        first, end = starts[nodes[-1]], starts[nodes[-1] + 1]
        taken = running.searchsorted(running[first] + rng.random(len(first)), side="right") - 1
        nodes.append(arcs.indices[taken.clip(first, end - 1)])
    return np.column_stack(nodes)


def _of_centers(numbers: list[str], vectors: np.ndarray, centers: int) -> np.ndarray:
    nodes, placed = np.array(numbers).astype(int), np.zeros((centers, vectors.shape[1]), np.float32)
    placed[nodes[nodes < centers]] = vectors[nodes < centers]
    return placed


# Each peer's module and method. Cleora's score depends on how it is told of the edges, so it runs both ways.
PEERS: dict[str, tuple[str, Method]] = {
    "cleora": ("pycleora", cleora),
    "cleora-bipartite": ("pycleora", partial(cleora, columns="center attribute", separator="\t")),
    "deepwalk": ("gensim", deepwalk),
    "metapath2vec": ("torch_geometric.nn", metapath2vec),
}
