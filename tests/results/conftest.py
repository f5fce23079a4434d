import pytest

from gpu_embed import loading
from gpu_embed.data.labels import Labels
from tests.results.toy import FILMS, Toy, star


@pytest.fixture(autouse=True)
def loadable_toy(monkeypatch):
    monkeypatch.setitem(loading._MODELS, "toy", (Toy.__module__, "Toy"))


@pytest.fixture
def films():
    return star(FILMS, labels=Labels.from_pairs(["alien", "aliens", "amelie"], ["scifi", "scifi", "comedy"]))


@pytest.fixture
def run(tmp_path):
    return tmp_path / "run"


@pytest.fixture
def saved(films, run):
    Toy().fit(films, run=run)
    return run
