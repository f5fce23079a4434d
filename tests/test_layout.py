"""The rules of the layout that import-linter's contracts do not hold."""

import re
from collections import Counter
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "gpu_embed"


@pytest.fixture(scope="module")
def imports():
    """By module, with those inside functions and those for annotations."""
    graph = pytest.importorskip("grimp").build_graph("gpu_embed", cache_dir=None)
    return {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}


def test_no_modules_import_each_other_in_a_cycle(imports):
    order = list(TopologicalSorter(imports).static_order())  # raises an error that names the cycle
    assert order.index("gpu_embed.errors") < order.index("gpu_embed.cli.main")


def test_only_the_command_line_imports_the_front_door(imports):
    """It leads to every package, so it would get round the layers."""
    assert {module.split(".")[1] for module, used in imports.items() if "gpu_embed" in used} == {"cli"}


def test_only_the_command_line_spells_a_flag():
    files = [file for file in PACKAGE.rglob("*") if file.suffix in (".py", ".html") and file.parent.name != "cli"]
    code = {file: re.sub(r"(?s)<style>.*?</style>|# .*?\n", "", file.read_text(encoding="utf-8")) for file in files}
    spelled = {str(file): re.findall(r"(?<![\w(-])--[a-z][a-z-]+", text) for file, text in code.items()}
    assert {file: flags for file, flags in spelled.items() if flags} == {}


def test_no_folder_of_the_package_has_more_than_twenty_modules():
    counts = Counter(file.parent for file in PACKAGE.rglob("*.py"))
    assert {folder.name: count for folder, count in counts.items() if count > 20} == {}


def test_the_contributors_page_names_every_package():
    page = (PACKAGE.parent / "docs" / "contributing.md").read_text(encoding="utf-8")
    assert [file.parent.name for file in PACKAGE.glob("*/__init__.py") if f"`{file.parent.name}`" not in page] == []
