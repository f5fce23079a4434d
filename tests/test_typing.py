"""What `help()`, an editor and mypy see of the public names."""

import inspect
import os
import pydoc
import re
import shutil
import subprocess
import sys
from dataclasses import fields
from pathlib import Path
from typing import Any, get_args, get_type_hints

import pytest

import gpu_embed as ge
from gpu_embed.models.base import KINDS
from gpu_embed.options import Texts

ROOT = Path(__file__).parents[1]
# Each comment is what mypy must say of its line.
SCRIPT = """\
import gpu_embed as ge

network = ge.read_star("films.csv", id="film", list=["cast"], text="plot")
model = ge.Curriculum(dim=8, without="merge", reward=lambda vectors: 1.0).fit(network)
ge.Curriculum(without=["merge", "whiten"], replay=model, time_limit=5)
ge.compare(network, seeds=2, dim=8)
ge.evaluate_links(ge.SpectralCodes(for_="links"), "cora", repeats=2)
reveal_type(model)  # "gpu_embed.models.curriculum.Curriculum"
reveal_type(model.embedding)  # "gpu_embed.vectors.embedding.Embedding"
reveal_type(model.options.dim)  # int"
reveal_type(ge.LQANR().fit("cora").transform("new.tsv"))  # "gpu_embed.vectors.codes.Codes"
ge.Curriculum(dimm=3)  # Unexpected keyword argument "dimm"
ge.Curriculum(dim="3")  # Argument "dim"
ge.LQANR(for_="links")  # Unexpected keyword argument "for_"
ge.read_star("films.csv", lst="cast")  # Unexpected keyword argument "lst"
ge.compare(network, seeds="2")  # Argument "seeds"
ge.evaluate(model, repeat=2)  # Unexpected keyword argument "repeat"
ge.nonsense  # has no attribute "nonsense"
"""


def test_mypy_checks_a_users_script_against_the_installed_wheel(tmp_path):
    pytest.importorskip("mypy")
    source = tmp_path / "source"
    shutil.copytree(ROOT / "gpu_embed", source / "gpu_embed", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "requirements.txt", "README.md"):
        shutil.copy(ROOT / name, source)
    # The environment holds the wheel alone, so mypy spends no time on torch and cannot find the checkout.
    plain = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "MYPYPATH")}
    python = tmp_path / "venv" / ("Scripts" if os.name == "nt" else "bin") / "python"

    def run(*arguments, check=True):
        command = [sys.executable, *map(str, arguments)]
        return subprocess.run(command, cwd=tmp_path, env=plain, check=check, stdout=subprocess.PIPE, text=True).stdout

    run("-m", "pip", "wheel", "--no-deps", "--no-build-isolation", "--no-index", source)
    run("-m", "venv", "--without-pip", "venv")
    run("-m", "pip", "--python", python, "install", "--no-deps", "--no-index", "--no-compile", *tmp_path.glob("*.whl"))
    (tmp_path / "script.py").write_text(SCRIPT)
    output = run("-m", "mypy", "--python-executable", python, "--cache-dir", os.devnull, "script.py", check=False)
    said = {}
    for number, message in re.findall(r"^script\.py:(\d+): (.*)", output, re.MULTILINE):
        said.setdefault(int(number), message)
    expected = {number: line.split("# ")[1] for number, line in enumerate(SCRIPT.splitlines(), 1) if "#" in line}
    assert said.keys() == expected.keys(), output
    assert all(expected[number] in said[number] for number in said), output


def test_every_public_name_is_there_and_importing_loads_none():
    assert {"load", "MetaPaths"} < {getattr(ge, name).__name__ for name in ge.__all__} == set(ge.__all__)
    code = "import gpu_embed.cli.main, sys; assert not {'torch', 'pandas'} & sys.modules.keys()"
    subprocess.run([sys.executable, "-c", code], cwd=ROOT, check=True)


@pytest.mark.parametrize("kind", [kind for kind in KINDS.values() if kind.__name__ in ge.__all__])
def test_help_shows_each_option_and_a_misspelt_one_is_named(kind):
    parameters, page = inspect.signature(kind).parameters, pydoc.render_doc(kind)
    for each in fields(kind.options_type):
        assert (parameters[each.name].default, parameters[each.name].annotation) == (each.default, each.type)
        assert each.metadata["help"] in page
    for caught in (TypeError, ge.InputError):
        with pytest.raises(caught, match="Did you mean 'dim'"):
            kind(dimm=3)


@pytest.mark.parametrize("name", [name for name in ge.__all__ if inspect.isfunction(getattr(ge, name))])
def test_a_functions_keywords_are_typed_as_its_options_are_declared(name):
    function = getattr(ge, name)
    code, shown = inspect.unwrap(function).__code__, inspect.signature(function).parameters
    assert all(each.kind != each.VAR_KEYWORD for each in shown.values()), "decorate it with `with_keywords`"
    if not code.co_flags & inspect.CO_VARKEYWORDS:
        return
    count = code.co_argcount + code.co_kwonlyargcount
    typed = get_type_hints(get_args(function.__annotations__[code.co_varnames[count]])[0])
    declared = {name: each.annotation for name, each in shown.items() if name not in code.co_varnames[:count]}
    accepted = {tuple[str, ...]: Texts, tuple[Any, ...]: Any}  # a repeatable option takes one value too
    assert typed == {name: accepted.get(kind, kind) for name, kind in declared.items()}


@pytest.mark.parametrize("name", ["evaluate", "evaluate_links"])
def test_a_functions_misspelt_keyword_is_an_input_error(name):
    for caught in (TypeError, ge.InputError):
        with pytest.raises(caught, match="Did you mean 'repeats'"):
            getattr(ge, name)(None, None, repeat=2)
