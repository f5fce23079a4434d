import numpy as np
import pandas as pd
import pytest

import gpu_embed as ge
from benchmarks.harness.writers import write_labels, write_star
from gpu_embed.data.generate import PAPER_SIZES, generate_paper_star


@pytest.mark.parametrize("generate", [ge.generate_star, ge.generate_attributed])
def test_the_seed_decides(generate):
    assert generate(200, seed=1).digest() == generate(200, seed=1).digest() != generate(200, seed=2).digest()


def test_classes_are_planted_in_all_types_but_the_noise():
    network = ge.generate_star()
    members = network.labels.matrix.astype(float)
    for name, edges in network.types.items():
        linked = edges.matrix.sign()
        by_class, degrees = (members.T @ linked).toarray(), linked.sum(axis=0)
        agreement = (by_class * (by_class - 1)).sum() / (degrees * (degrees - 1)).sum()
        assert agreement == pytest.approx(0.25, abs=0.02) if name == "noise" else agreement > 0.29
        assert degrees.max() > 5 * np.median(degrees)


def test_the_papers_sizes():
    centers, _, types = PAPER_SIZES["dblp"]
    network = generate_paper_star("dblp", 0.05)
    assert len(network.ids) == int(0.05 * centers)
    for name, (_, edges, _) in types.items():
        assert network.types[name].matrix.nnz == pytest.approx(0.05 * edges, rel=0.002)


def test_an_attributed_network_is_undirected_and_assortative():
    network = ge.generate_attributed(1000, edges=5000)
    rows, columns = network.adjacency.nonzero()
    classes = network.labels.matrix.indices
    assert (network.adjacency != network.adjacency.T).nnz == 0
    assert (rows != columns).all()
    assert network.edge_count == pytest.approx(5000, rel=0.02)
    assert np.mean(classes[rows] == classes[columns]) > 0.6


def test_written_networks_are_read_back(tmp_path):
    awkward = pd.DataFrame({"center": ["#a", 'b "c"'], "attribute": ["x\ty", "x\nz"], "weight": [0.1, 1e-30]})
    for network in ge.read_star(awkward), ge.generate_star(100):
        write_star(network, tmp_path / "edges.tsv.gz")
        assert ge.read_star(tmp_path / "edges.tsv.gz").digest() == network.digest()
    write_labels(network.labels, tmp_path / "labels.tsv")
    assert ge.read_labels(tmp_path / "labels.tsv").digest() == network.labels.digest()
