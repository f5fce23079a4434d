import pytest

import gpu_embed as ge
from gpu_embed.data.generate import generate_star
from gpu_embed.tasks.classes import classify

# Attribute nodes, edges, and the share of the edges that stay in their class.
# So few stay that no curriculum is near 100, and a bad one is far below a good one.
TYPES = {"author": (200, 1800, 0.6), "citation": (600, 3000, 0.45), "noise": (60, 6000, 0), "word": (200, 7200, 0.35)}


@pytest.fixture(scope="session")
def planted():
    return generate_star(600, seed=1, types=TYPES)


@pytest.fixture(scope="session")
def split(planted):
    return planted.labels.split(0.3, 0)


@pytest.fixture(scope="session")
def quick():
    def make(**options):
        return ge.Curriculum(**{"dim": 16, "steps": 4, "simulations": 6, "step_samples": 40_000} | options)

    return make


@pytest.fixture(scope="session")
def accuracy(split):
    return lambda model: classify(model.embedding.vectors, model.embedding.ids, *split).micro


@pytest.fixture(params=["all", "line"])
def actions(request):
    return request.param


def simulating(card, kind):
    """How many of the pretend card's events belong to the search, without what a run makes only once."""
    once = "curriculum/star/starts.py", "curriculum/graph/samples.py"
    return card.count(kind, "gpu_embed/planning/") - sum(card.count(kind, file) for file in once)
