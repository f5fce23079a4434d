from contextlib import contextmanager

import pytest

from gpu_embed.data.labels import Labels
from tests.results.toy import FILMS, Toy, star


@pytest.fixture
def films():
    return star(FILMS, labels=Labels.from_pairs(["alien", "aliens", "amelie"], ["scifi", "scifi", "comedy"]))


@pytest.fixture
def run(tmp_path):
    return tmp_path / "run"


@pytest.fixture
def file_size_limit():
    """A context in which writes fail part-way, as on a full disk."""
    resource = pytest.importorskip("resource")

    @contextmanager
    def limited(size):
        limits = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
        try:
            yield
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)

    return limited


@pytest.fixture
def saved(films, run):
    Toy().fit(films, run=run)
    return run
