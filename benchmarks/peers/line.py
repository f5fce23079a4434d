"""gensim and PyTorch Geometric at LINE's job: each linked pair, against noise nodes."""

from itertools import chain, islice, repeat
from pathlib import Path

import numpy as np
import torch
from scipy import sparse

from benchmarks.harness.line_runs import RATE, micro_f1
from benchmarks.harness.timing import Contender
from gpu_embed.data.networks import StarNetwork
from gpu_embed.kernels.line.walks import Walker

_WALK_LENGTH = 40
_PYG_WALKS = {"cpu": 128, "cuda": 4096}  # in a batch


def gensim(network: StarNetwork, dim: int, negatives: int, samples: int, folder: Path) -> Contender:
    """Skip-gram in its fastest mode, from a file, with a window of one and no subsampling: a pair is an edge."""
    from gensim.models import Word2Vec

    matrix = sparse.hstack([edges.matrix / edges.matrix.sum() for edges in network.types.values()], format="csr")
    walker, generator = Walker(matrix, torch.device("cpu")), torch.Generator().manual_seed(0)
    pairs_per_walk, corpus = 2 * (_WALK_LENGTH - 1), str(folder / "walks.txt")
    count = -(-samples // pairs_per_walk)
    rates = {"alpha": RATE, "min_alpha": RATE}
    model = Word2Vec(vector_size=dim, window=1, negative=negatives, sg=1, sample=0, min_count=1, **rates)
    model.workers = torch.get_num_threads()
    visits = 1 + walker.strengths / walker.strengths.sum() * 1e9  # every node is known, and noise follows the walks
    model.build_vocab_from_freq({str(node): int(often) for node, often in enumerate(visits)})

    def write_walks() -> None:
        np.savetxt(corpus, walker.walk(count, _WALK_LENGTH, generator).numpy(), fmt="%d")

    def train() -> None:
        model.train(corpus_file=corpus, total_words=count * _WALK_LENGTH, epochs=1)

    def score(_: None) -> float:
        return micro_f1(network, model.wv[[str(node) for node in range(len(network.ids))]])

    return Contender("gensim", train, count * pairs_per_walk, score, prepare=write_walks)


def metapath2vec(network: StarNetwork, dim: int, negatives: int, samples: int, device: str) -> Contender:
    """With a context of two nodes, sparse gradients and SparseAdam, as PyG's own example trains it."""
    from torch_geometric.nn import MetaPath2Vec

    arcs, sizes = {}, {"center": len(network.ids)}
    for name, edges in network.types.items():
        ends = torch.from_numpy(np.stack(edges.matrix.nonzero())).long()
        arcs["center", "to", name], arcs[name, "to", "center"], sizes[name] = ends, ends.flip(0), len(edges.ids)
    model = MetaPath2Vec(arcs, dim, list(arcs), _WALK_LENGTH, 2, 1, negatives, sizes, sparse=True).to(device)
    optimizer = torch.optim.SparseAdam(list(model.parameters()), lr=0.01)
    walks = min(_PYG_WALKS[device], len(network.ids), -(-samples // _WALK_LENGTH))
    endless = chain.from_iterable(repeat(model.loader(batch_size=walks, shuffle=True, drop_last=True)))
    batches = max(1, samples // (walks * _WALK_LENGTH))

    def train() -> None:
        for linked, noise in islice(endless, batches):
            optimizer.zero_grad()
            model.loss(linked.to(device), noise.to(device)).backward()
            optimizer.step()

    def score(_: None) -> float:
        return micro_f1(network, model("center").detach().cpu().numpy())

    return Contender(f"PyG MetaPath2Vec ({device})", train, batches * walks * _WALK_LENGTH, score, device=device)
