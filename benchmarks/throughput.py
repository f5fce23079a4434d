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


def parse(
    arguments: Sequence[str] | None, sections: Sequence[str], size: str, output: str, about: str = ""
) -> argparse.Namespace:
    parser = argparse.ArgumentParser(epilog=about, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--size", choices=list(REPEATS), default=size, help="tiny only shows that everything runs")
    parser.add_argument("--only", choices=sections, action="append", help="run this section; may be repeated")
    parser.add_argument("-o", "--output", type=Path, default=Path(output), help="the results CSV")
    options = parser.parse_args(arguments)
    options.only = options.only or sections
    return options


def publish(path: Path, section: str, size: str, rows: list[Row]) -> pd.DataFrame:
    """Record and print one section, and regenerate the tables and the plot beside the CSV."""
    results = record(path, section, size, rows)
    path.with_suffix(".md").write_text(markdown(results), encoding="utf-8")
    plot(results[results["size"] == size], path.with_suffix(".png"))
    print(markdown(results[(results["section"] == section) & (results["size"] == size)]), flush=True)
    return results


def _measures(module: str) -> str:
    """The first line of its docstring."""
    source = Path(__file__).parent.joinpath(*module.split(".")).with_suffix(".py").read_text(encoding="utf-8")
    return source.split("\n")[0].strip('"')


def main(arguments: Sequence[str] | None = None) -> None:
    about = "\n".join(f"{section}: {_measures(module)}" for section, module in SECTIONS.items())
    options = parse(arguments, [*SECTIONS], "quick", "runs/throughput.csv", about)
    for section in options.only:
        print(f"Running {section} ...", file=sys.stderr, flush=True)
        try:
            rows = list(import_module(f"benchmarks.{SECTIONS[section]}").run(options.size))
        except ModuleNotFoundError as error:
            if str(error.name).startswith(("benchmarks", "gpu_embed")):
                raise
            rows = [Row(section, str(error.name), note="skipped: not installed")]
        publish(options.output, section, options.size, rows)


if __name__ == "__main__":
    main()
