import pytest

import gpu_embed as ge
from gpu_embed.data.generate import generate_attributed
from gpu_embed.tasks.classes import classify


@pytest.fixture(scope="session")
def network():
    return generate_attributed(400, features=120)


@pytest.fixture(params=["SpectralCodes", "LQANR"])
def make(request):
    """Either model, small and on the CPU."""
    return lambda **options: getattr(ge, request.param)(**{"dim": 24, "device": "cpu"} | options)


@pytest.fixture
def accuracy(network):
    return lambda codes: classify(codes.vectors, codes.ids, *network.labels.split(0.5), protocol="columns").micro
