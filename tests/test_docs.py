"""The manual's commands and snippets run, its links resolve, and its reference is complete."""

import gzip
import importlib.util
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import typer

from gpu_embed.cli.main import app
from gpu_embed.readers.catalogue import DATASETS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
COMMANDS = typer.main.get_command(app).commands
FENCE = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
# These install, test or time the project itself.
NOT_RUN = re.compile(r"(\w+=\S+ )*(\S*/)?((make|pip|git|cd|source|pytest|\.) |python3? -m (benchmarks|venv|pip)|make$)")
SHELL_SYNTAX = re.compile(r"[|<>;&$*`]")
SAVED_BY_THE_READER = {"Track.csv": "raw/chinook", "invoices.csv": "timed/retail"}
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def text_of(page):
    return page.read_text(encoding="utf-8")


def shell_lines(block):
    lines = (line.strip() for line in block.replace("\\\n", " ").splitlines())
    return [line for line in lines if line and not line.startswith("#") and not NOT_RUN.match(line)]


def run_shell(block, cli):
    """Plain commands of ours run in this process, which saves importing torch for each."""
    lines = shell_lines(block)
    for line in ["\n".join(lines)] if re.search(r"<<|^(for|export) ", block, re.MULTILINE) else lines:
        bare = re.sub(r"""'[^']*'|"[^"]*"| #.*""", "", line)
        if re.match(r"(\.venv/bin/)?gpu-embed ", line) and not SHELL_SYNTAX.search(bare):
            result = cli(*shlex.split(line, comments=True)[1:])
            assert result.status == 0, f"{line}\n{result.err}"
        else:
            path = {"PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])}
            subprocess.run(["bash", "-ec", line], env=os.environ | path, check=True)


def save_tables(source, folder):
    for table in source.glob("*.csv*"):
        unpack = gzip.decompress if table.suffix == ".gz" else bytes
        (folder / table.name.removesuffix(".gz")).write_bytes(unpack(table.read_bytes()))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", FENCE.sub("", text_of(page)), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def flags(command):
    return {name for each in command.params for name in (*each.opts, *each.secondary_opts) if name.startswith("--")}


@each_page
def test_the_blocks_run_in_order(page, cli, tmp_path, monkeypatch, request):
    blocks = [(language, code) for language, code in FENCE.findall(text_of(page)) if language in ("sh", "python")]
    if any(re.search(rf"\b({'|'.join(DATASETS)})\b", code) for _, code in blocks):
        monkeypatch.setenv("GPU_EMBED_DATA", str(request.getfixturevalue("real_data").resolve()))
    for file, folder in SAVED_BY_THE_READER.items():
        if any(file in code for _, code in blocks):
            save_tables(request.getfixturevalue("real_data") / folder, tmp_path)
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "docs"}
    for language, code in blocks:
        if language == "sh":
            run_shell(code, cli)
        else:
            exec(compile(code, page.name, "exec"), names)


@each_page
def test_links_and_benchmarks_exist(page):
    prose = re.sub(r"`[^`\n]*`", "", FENCE.sub("", text_of(page)))
    for file, anchor in re.findall(r"\]\((?!\w+:)([^)#\s]*)#?([^)\s]*)\)", prose):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"
    for module in re.findall(r"-m (benchmarks[.\w]*\w)", text_of(page)):
        assert importlib.util.find_spec(module), module


def test_no_block_escapes_the_tests_by_its_language():
    assert {language for page in PAGES for language, _ in FENCE.findall(text_of(page))} == {"sh", "python", "text"}


def test_the_manual_stays_short():
    assert sum(len(text_of(page).split()) for page in PAGES) <= 17_000


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in text_of(PAGES[0])] == []


@pytest.mark.parametrize("name", COMMANDS)
def test_a_commands_section_has_its_flags_or_links_to_them(name):
    sections = {part.split("\n")[0].lower(): part for part in text_of(ROOT / "docs/commands.md").split("\n## ")}
    linked = [sections[anchor.replace("-", " ")] for anchor in re.findall(r"\]\(#([\w-]+)\)", sections[name])]
    named = set(re.findall(r"--[a-z][a-z-]*", "\n".join([sections[name], *linked])))
    assert flags(COMMANDS[name]) - named - {"--json", "--output"} == set()


def test_the_list_of_commands_has_whole_summaries(cli):
    listed = " ".join(cli("--help").out.split())
    assert all(each.help.split("\n")[0] in listed for each in COMMANDS.values())


def test_the_command_reference_has_no_flag_that_is_gone():
    named = set(re.findall(r"`(--[a-z][a-z-]*)", text_of(ROOT / "docs/commands.md")))
    assert named - {"--help", "--version"} <= set().union(*map(flags, COMMANDS.values()))
