"""Damage small files at random: every reader must end in a result or an InputError.

Run: python -m benchmarks.stress.fuzz [CASES]. The tests do the same with a few cases.
"""

import logging
import random
import sys
import warnings
from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import gpu_embed as ge
from gpu_embed.readers.options import LAYOUTS
from gpu_embed.readers.suggest.describe import describe
from tests.readers.samples import FILES, WRITERS, random_edges

PIECES = [
    *(sign.encode() for sign in "\n\r\t ,;|\"'#%:*-.0\\{}[]<>=\xa0\x00²٣é"),
    *(
        word.encode()
        for word in [
            "\n\n",
            "::",
            "nan",
            "1e999",
            "-1",
            "0,5",
            "sep=;",
            "source",
            "weight",
            "type",
            "Undirected",
            "*Arcs",
        ]
    ),
    *(b"9" * 25, b"1700000000", b"2020-01-01", b"% bip\n", b"\xff"),
]
OTHERS = {
    "ids.csv": "id,label,tags,size,day\na,x,p|q,1.5,2020-01-02\nb,y,q,2,2021-03-04\n",
    "graph.mtx": "%%MatrixMarket matrix coordinate real general\n3 3 2\n1 2 1.5\n2 3 2\n",
    "tuples.txt": "('a', 'b', 2)\n('b', 'c', 1)\n",
    "r.csv": '"","V1","V2","V3"\n"1","a","is","b"\n"2","b","is","c"\n',
    "ticks.txt": "".join(f"{row * 500} {row + 1} {row + 2} {1999 + row}\n" for row in range(10)),
    "dicts.txt": "1 2 {'weight': 3}\n2 3 {}\n",
}
READERS = {
    "graph": ge.read_graph,
    "star": ge.read_star,
    "codes": ge.read_attributed,
    "interactions": ge.read_interactions,
    "labels": ge.read_labels,
    "features": partial(ge.read_attributed, None),
    "table": partial(ge.read_star, id="id", label="label", list="tags", number="size", date="day"),
    "info": lambda path, **options: describe([str(path)], **options),
}
OPTIONS = [
    *({"layout": layout} for layout in LAYOUTS),
    *({"header": "yes"}, {"header": "no"}, {"comments": "no"}, {"separator": "::"}, {"columns": "source,-,target"}),
]


def damaged(data: bytes, draw: random.Random) -> bytes:
    for _ in range(draw.randint(1, 4)):
        start = draw.randint(0, len(data))
        end = start + draw.choice([0, 0, 1, 1, 3, 10, 60])
        piece = draw.choice([b"", data[start:end] * 2, *draw.sample(PIECES, 4)])
        data = (
            data[:start] + piece + data[end:] if draw.random() < 0.9 else data.replace(data[start:end] or b",", piece)
        )
    return data


def outcomes(cases: int, folder: Path, seed: int = 0) -> Iterator[str]:
    """For each case `read`, `refused`, or what went wrong and how to repeat it."""
    draw, edges = random.Random(seed), random_edges(1).head(6)
    with warnings.catch_warnings(action="ignore"):
        samples = [(name, text.encode()) for name, text in (FILES | OTHERS).items()]
        samples += [(name, save(edges)) for name, (save, *_) in WRITERS.items()]
        for _ in range(cases):
            (name, data), reader = draw.choice(samples), draw.choice([*READERS])
            if reader == "table":
                name, data = "ids.csv", OTHERS["ids.csv"].encode()
            options = draw.choice(OPTIONS) if draw.random() < 0.3 else {}
            (path := folder / name).write_bytes(data := damaged(data, draw))
            try:
                READERS[reader](path, **options)
                yield "read"
            except ge.InputError:
                yield "refused"
            except Exception as error:
                yield f"{error!r:.150} from {reader} with {options} on {name}: {data!r:.400}"


def main(cases: int = 10_000, seed: int = 1) -> bool:
    logging.getLogger("gpu_embed").setLevel(logging.ERROR)
    with TemporaryDirectory() as folder:
        counts = Counter(outcomes(cases, Path(folder), seed))
    for outcome, count in counts.most_common():
        print(f"{count:7,} {outcome}")
    return counts.keys() <= {"read", "refused"}


if __name__ == "__main__":
    sys.exit(not main(*map(int, sys.argv[1:])))
