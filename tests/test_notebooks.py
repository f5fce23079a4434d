"""The notebooks run, their stored outputs are those of a run, and their first cell finds the project."""

import importlib.util
import re
import subprocess
import sys
from types import SimpleNamespace

import nbformat
import pytest

import gpu_embed as ge
from notebooks.refresh import FOLDER, refreshed

INSTALL = (FOLDER / "install.py").read_text(encoding="utf-8").strip()
WHEEL = "gpu_embed-0.1.0-py3-none-any.whl"
CLONE = ["gpu_embed/pyproject.toml", "gpu_embed/gpu_embed/__init__.py", "gpu_embed/notebooks/films.ipynb"]
each_notebook = pytest.mark.parametrize("path", sorted(FOLDER.glob("*.ipynb")), ids=lambda path: path.stem)


def code_cells(notebook):
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def kinds_of_output(notebook):
    return [[sorted(output.get("data", ["text"])) for output in cell.outputs] for cell in code_cells(notebook)]


@each_notebook
def test_a_notebook_is_small_and_uses_public_names_only(path):
    first, *cells = code_cells(nbformat.read(path, as_version=4))
    assert first.source == INSTALL
    assert path.stat().st_size < 150_000
    code = "\n".join(cell.source for cell in cells)
    assert set(re.findall(r"\bge\.(\w+)", code)) <= set(ge.__all__)
    assert not re.search(r"\._[a-z]|from gpu_embed|import gpu_embed\.", code)


@each_notebook
def test_a_run_gives_the_kinds_of_output_that_are_stored(path, request):
    if path.stem != "throughput":
        request.getfixturevalue("real_data")
    notebook = nbformat.read(path, as_version=4)
    stored = kinds_of_output(notebook)
    assert any(stored)
    assert kinds_of_output(refreshed(notebook)) == stored, "run notebooks/refresh.py"


@pytest.fixture
def first_cell(tmp_path, monkeypatch):
    """Runs it among `files`, where the project is not installed. Returns what pip was told to install."""

    def run(*files, inside=".", status=0):
        installed = []

        def pip(command, **_):
            installed.append(command[-1])
            return SimpleNamespace(returncode=status, stderr="pip's reason")

        for file in files:
            (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / file).touch()
        with monkeypatch.context() as patch:
            patch.chdir(tmp_path / inside)
            patch.setattr(subprocess, "run", pip)
            patch.setattr(
                importlib.util, "find_spec", lambda name: importlib.machinery.PathFinder.find_spec(name, [""])
            )
            exec(INSTALL, {})
        return installed

    return run


@pytest.mark.parametrize(
    ("files", "inside", "source"),
    [
        (CLONE, ".", "gpu_embed"),
        (CLONE, "gpu_embed/notebooks", "gpu_embed"),
        ([WHEEL, "other/pyproject.toml"], ".", WHEEL),
        ([f"dist/{WHEEL}"], ".", f"dist/{WHEEL}"),
    ],
)
def test_the_first_cell_installs_what_is_there(first_cell, tmp_path, files, inside, source):
    assert first_cell(*files, inside=inside) == [str(tmp_path / source)]


def test_the_first_cell_asks_where_nothing_is_there(first_cell, tmp_path, monkeypatch):
    monkeypatch.setattr("builtins.input", lambda _: " ../clone ")
    assert first_cell() == ["../clone"]
    uploads = [{}, {WHEEL: b""}]
    monkeypatch.setitem(sys.modules, "google.colab", SimpleNamespace(files=SimpleNamespace(upload=uploads.pop)))
    assert first_cell() == [str(tmp_path / WHEEL)]
    with pytest.raises(RuntimeError, match="No clone or wheel"):
        first_cell()


def test_the_first_cell_shows_why_pip_failed(first_cell):
    with pytest.raises(RuntimeError, match="pip's reason"):
        first_cell(WHEEL, status=1)
