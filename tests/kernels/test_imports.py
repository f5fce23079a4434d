import ast
from graphlib import TopologicalSorter
from pathlib import Path

from gpu_embed import kernels

FOLDER = Path(kernels.__file__).parent


def named_in(path):
    """Whatever a file imports, inside functions and through strings too."""
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{each.name}" for each in node.names)
        elif isinstance(node, ast.Import):
            yield from (each.name for each in node.names)
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield node.value


def test_no_import_cycle():
    files = {
        ".".join(path.relative_to(FOLDER.parents[1]).with_suffix("").parts).removesuffix(".__init__"): path
        for path in FOLDER.rglob("*.py")
    }
    graph = {module: set() for module in files}
    for module, path in files.items():
        for name in named_in(path):
            # The module itself, and the packages on the way to it that the importer is not part of.
            if found := sorted(each for each in files if f"{name}.".startswith(f"{each}.")):
                graph[module] |= {found[-1], *(each for each in found if not f"{module}.".startswith(f"{each}."))}
    assert "gpu_embed.kernels.search.on_triton" in graph["gpu_embed.kernels.search"]
    TopologicalSorter(graph).prepare()  # raises with the cycle
