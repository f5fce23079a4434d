"""Run the notebooks and store their outputs: `python notebooks/refresh.py [NAME...]`.

A notebook's first code cell becomes install.py, and the text above it `INSTALL`.
"""

import base64
import io
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import nbformat
from nbclient import NotebookClient
from nbformat import NotebookNode
from PIL import Image

FOLDER = Path(__file__).parent
INSTALL = """## Install

In Colab, choose a GPU under *Runtime > Change runtime type*; a CPU works too. This cell installs the project from a
clone or a wheel that is here, or else asks for one. In a clone, `pip wheel --no-deps .` builds the wheel."""
_COLOURS = 64  # of a stored picture, which then takes a third of the bytes


def refreshed(notebook: NotebookNode) -> NotebookNode:
    """The notebook after a run in an empty folder, without what differs by machine: notices, and the cells' times."""
    first = next(place for place, cell in enumerate(notebook.cells) if cell.cell_type == "code")
    notebook.cells[first - 1].source = INSTALL
    notebook.cells[first].source = (FOLDER / "install.py").read_text(encoding="utf-8").strip()
    with TemporaryDirectory() as place:
        settings = {"timeout": 600, "record_timing": False, "coalesce_streams": True}
        NotebookClient(notebook, resources={"metadata": {"path": place}}, **settings).execute()
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.outputs = [_small(output) for output in cell.outputs if output.get("name") != "stderr"]
    return notebook


def _small(output: NotebookNode) -> NotebookNode:
    if picture := output.get("data", {}).get("image/png"):
        image, stored = Image.open(io.BytesIO(base64.b64decode(picture))).convert("RGB"), io.BytesIO()
        image.quantize(_COLOURS, Image.Quantize.FASTOCTREE).save(stored, "png", optimize=True)
        output.data["image/png"] = base64.b64encode(stored.getvalue()).decode()
    return output


if __name__ == "__main__":
    for path in [FOLDER / f"{Path(name).stem}.ipynb" for name in sys.argv[1:]] or sorted(FOLDER.glob("*.ipynb")):
        nbformat.write(refreshed(nbformat.read(path, as_version=4)), path)
        print(f"{path.name}: {path.stat().st_size / 1000:.0f} kB")
