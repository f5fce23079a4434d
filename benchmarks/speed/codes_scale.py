"""Time and Micro-F1 of codes on generated networks, beside those of another copy of the package.

python -m benchmarks.speed.codes_scale --method spectral --against FOLDER
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path

from benchmarks.harness.timing import hardware

# It runs in each copy's own folder, so it uses only what the releases share.
_FIT = """
import sys, time
from benchmarks.harness.codes import MODELS, micro_f1, quietly, scale_network
method, copy, *sizes = sys.argv[1:]
with quietly():
    MODELS[method](device="cpu").fit(scale_network(300))
    for nodes in map(int, sizes):
        network, start = scale_network(nodes), time.perf_counter()
        codes = MODELS[method](device="cpu").fit(network).embedding
        seconds = time.perf_counter() - start
        print(f"| {copy} | {nodes:,} | {seconds:.1f} | {micro_f1(network, codes):.1f} |", flush=True)
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--method", choices=["spectral", "lqanr"], default="spectral")
    parser.add_argument("--nodes", nargs="+", default=["100000", "1000000"])
    parser.add_argument("--against", type=Path, help="An unpacked release, which fits the largest network too.")
    given = parser.parse_args()
    print(f"{given.method}; {hardware('cpu')}\n\n| copy | nodes | seconds | Micro-F1 |\n|---|---|---|---|", flush=True)
    copies = [("this", Path(__file__).parents[2], given.nodes), ("other", given.against, given.nodes[-1:])]
    for name, folder, sizes in copies[: 2 if given.against else 1]:
        command = [sys.executable, "-c", _FIT, given.method, name, *sizes]
        subprocess.run(command, cwd=folder, env=os.environ | {"PYTHONPATH": str(folder.resolve())}, check=True)


if __name__ == "__main__":
    main()
