"""Time the library beside its peers: `python -m benchmarks.throughput --size tiny|quick|full [--only SECTION]`."""

import argparse
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

import pandas as pd

from benchmarks.harness.tables import markdown, plot
from benchmarks.harness.timing import REPEATS, Row, record

# Each module of speed/ and accuracy/ that has `run(size) -> Iterable[Row]`. None is imported until it is asked for.
SECTIONS = {
    path.stem: f"{folder}.{path.stem}"
    for folder in ("speed", "accuracy")
    for path in sorted((Path(__file__).parent / folder).glob("*.py"))
    if "\ndef run(" in path.read_text(encoding="utf-8")
}


def parser_of(sections: Sequence[str], size: str | None, output: str, about: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(epilog=about, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--size", choices=list(REPEATS), default=size, help="tiny only shows that everything runs")
    parser.add_argument("--only", choices=sections, action="append", help="run this section; may be repeated")
    parser.add_argument("-o", "--output", type=Path, default=Path(output), help="the results CSV")
    return parser


def publish(path: Path, section: str, size: str, rows: list[Row]) -> pd.DataFrame:
    """Record and print one section, and regenerate the tables beside the CSV."""
    results = record(path, section, size, rows)
    path.with_suffix(".md").write_text(markdown(results), encoding="utf-8")
    print(markdown(results[(results["section"] == section) & (results["size"] == size)]), flush=True)
    return results


def _measures(module: str) -> str:
    """The first line of its docstring."""
    source = Path(__file__).parent.joinpath(*module.split(".")).with_suffix(".py").read_text(encoding="utf-8")
    return source.split("\n")[0].strip('"')


def main(arguments: Sequence[str] | None = None) -> None:
    about = "\n".join(f"{section}: {_measures(module)}" for section, module in SECTIONS.items())
    options = parser_of([*SECTIONS], "quick", "runs/throughput.csv", about).parse_args(arguments)
    for section in options.only or SECTIONS:
        print(f"Running {section} ...", file=sys.stderr, flush=True)
        try:
            rows = list(import_module(f"benchmarks.{SECTIONS[section]}").run(options.size))
        except ModuleNotFoundError as error:
            if str(error.name).startswith(("benchmarks", "gpu_embed")):
                raise
            rows = [Row(section, str(error.name), note="skipped: not installed")]
        results = publish(options.output, section, options.size, rows)
        plot(results[results["size"] == options.size], options.output.with_suffix(".png"))


if __name__ == "__main__":
    main()
