import os
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import settings

import gpu_embed as ge
from gpu_embed.cli.main import main
from gpu_embed.data.labels import Labels
from tests.toy import FILMS, Toy, star

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    folder = os.environ.get("GPU_EMBED_DATA")
    if not folder:
        pytest.skip("set GPU_EMBED_DATA to run the tests on real data")
    return Path(folder)


@pytest.fixture
def cli(capsys, caplog):
    """Runs the command line in this process. Notices count as standard error."""

    def run(*arguments):
        caplog.clear()
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        return SimpleNamespace(status=stop.value.code, out=out, err=err + caplog.text)

    return run


@pytest.fixture
def films():
    return star(FILMS, labels=Labels.from_pairs(["alien", "aliens", "amelie"], ["scifi", "scifi", "comedy"]))


@pytest.fixture(scope="session")
def graph_run(tmp_path_factory):
    """A small graph with a third of its labels for validation, and its saved run, planned with a holdout."""
    whole = ge.generate_graph(600, features=6, classes=3)
    validation, labels = whole.labels.split(1 / 3, seed=7)
    graph, folder = whole.labelled(labels, validation), tmp_path_factory.mktemp("graph") / "run"
    model = ge.MetaPaths(dim=12, steps=2, simulations=6, penalty=0, without="line")
    return SimpleNamespace(graph=graph, model=ge.fit_with_holdout(model, graph, run=folder), folder=folder)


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
