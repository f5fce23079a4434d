import pytest
import torch

from gpu_embed.curriculum.line.node2vec import node2vec
from gpu_embed.data.generate import generate_star
from gpu_embed.errors import InputError
from gpu_embed.kernels.backend import choose_backend
from gpu_embed.tasks.classes import classify

NETWORK = generate_star(400, types={"signal": (100, 3000, 0.9), "noise": (100, 3000, 0.0)})


def embed(weights, backend="numba", samples=300_000, network=NETWORK, **settings):
    return node2vec(network, choose_backend("cpu", backend), weights=weights, dim=16, samples=samples, **settings)


def score(vectors, network=NETWORK):
    return classify(vectors.numpy(), network.ids, *network.labels.split(0.5, 0)).micro


@pytest.mark.parametrize("backend", ["numba", "torch"])
def test_the_weights_decide_which_type_is_learnt(backend):
    assert score(embed({"signal": 1, "noise": 0.05}, backend)) > 90
    assert score(embed({"signal": 0, "noise": 1}, backend)) < 40


def test_a_network_of_several_blocks_is_learnt():
    network = generate_star(4000, types={"signal": (1000, 30_000, 0.9)})
    assert score(embed({"signal": 1}, samples=3_000_000, network=network), network) > 90


def test_the_seed_decides_the_bytes():
    first, again, other = (embed({"signal": 1}, samples=5000, seed=seed) for seed in (1, 1, 2))
    assert first.shape == (400, 16)
    assert torch.equal(first, again)
    assert not torch.equal(first, other)


@pytest.mark.parametrize(
    ("weights", "settings", "message"),
    [
        ({"signl": 1}, {}, "Did you mean 'signal'"),
        ({"signal": -1}, {}, "zero or more"),
        ({"signal": 0}, {}, "at least one edge type"),
        ({"signal": 1}, {"q": 0}, "must be positive"),
    ],
)
def test_bad_settings_are_named(weights, settings, message):
    with pytest.raises(InputError, match=message):
        embed(weights, **settings)
