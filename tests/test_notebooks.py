import re
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

import gpu_embed as ge

FOLDER = Path(__file__).parents[1] / "notebooks"
PICTURES = {"films": 2, "graph": 2, "recommend": 1, "codes": 3, "throughput": 0}


def read(name):
    return nbformat.read(FOLDER / f"{name}.ipynb", as_version=4)


def code_cells(notebook):
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def test_every_notebook_is_tested():
    assert {path.stem for path in FOLDER.glob("*.ipynb")} == set(PICTURES)


@pytest.mark.parametrize("name", PICTURES)
def test_a_notebook_is_stored_clean_and_uses_public_names_only(name):
    cells = code_cells(read(name))
    assert not any(cell.outputs or cell.execution_count for cell in cells)
    assert cells[0].source == code_cells(read("films"))[0].source
    assert re.search(rf'SOURCE = ".*gpu_embed-{ge.__version__}-py3-none-any\.whl"', cells[0].source)
    code = "\n".join(cell.source for cell in cells)
    assert set(re.findall(r"\bge\.(\w+)", code)) <= set(ge.__all__)
    assert not re.search(r"\._[a-z]|from gpu_embed|import gpu_embed\.", code)


@pytest.mark.parametrize("name", PICTURES)
def test_a_notebook_runs_and_shows_its_plots(name, tmp_path, request):
    if name != "throughput":
        request.getfixturevalue("real_data")
    notebook = NotebookClient(read(name), timeout=600, resources={"metadata": {"path": str(tmp_path)}}).execute()
    outputs = [output for cell in code_cells(notebook) for output in cell.outputs]
    assert sum("image/png" in output.get("data", {}) for output in outputs) == PICTURES[name]
    assert any("text/html" in output.get("data", {}) for output in outputs)
