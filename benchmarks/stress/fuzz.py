"""Damage small files at random: every reader must end in a result or an InputError.

Run: python -m benchmarks.stress.fuzz [CASES]. The tests do the same with a few cases.
"""

import logging
import random
import sqlite3
import sys
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import gpu_embed as ge
from gpu_embed.readers.formats.features import read_vectors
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
    "wide.csv": "user_id,item 1,item 2,item 3\n1,0,2,\n2,1,0,5\n3,,1,1\n",
    "cells.csv": 'id,v\na,"[1.5, 2, -3e-2]"\nb,[0.25 1. 4.]\n',
    "words.vec": "2 4\na 0.5 -1 2 3\nb 1.5 0 1e-05 7\n",
}
TABLES = {
    "ids.csv": {"id": "id", "label": "label", "list": "tags", "number": "size", "date": "day"},
    "units.csv": {"id": "store+week", "number": ["power", "lap"], "category": "open"},
    "rows.csv": {"category": "city", "features": "v"},
}
OTHERS |= {
    "units.csv": "store,week,power,lap,open\na,1.0,74 bhp,1:02:03,TRUE\nb+,2,80.5 bhp,1h 5min,0\nb,1e+05,0,PT5M,\n",
    "rows.csv": 'city,v\nCafe\u0301,"[1.5, 2]"\nSão\xa0Paulo,"[0.5, 1]"\n',
}
SHOP = """
PRAGMA page_size = 512;
CREATE TABLE weeks (store, week, open BOOLEAN, PRIMARY KEY (store, week)) WITHOUT ROWID;
CREATE TABLE sales (id INTEGER PRIMARY KEY, s, w, note BLOB, FOREIGN KEY (s, w) REFERENCES weeks);
INSERT INTO weeks VALUES ('a', 1, 1), ('a', 2, 0);
INSERT INTO sales VALUES (1, 'a', 1, x'ff'), (2, 'a', 2.0, 'text'), (3, NULL, 2, 1.5);
"""
READERS = {
    "graph": ge.read_graph,
    "star": ge.read_star,
    "codes": ge.read_attributed,
    "interactions": ge.read_interactions,
    "labels": ge.read_labels,
    "features": partial(ge.read_attributed, None),
    "vectors": lambda path, **_: read_vectors(path),
    "table": lambda path, **options: ge.read_star(path, **TABLES[path.name], **options),
    "database": partial(ge.read_graph, target="sales", category="weeks.open"),
    "info": lambda path, **options: describe([str(path)], **options),
}
OPTIONS = [
    *({"layout": layout} for layout in LAYOUTS),
    *({"header": "yes"}, {"header": "no"}, {"comments": "no"}, {"separator": "::"}, {"columns": "source,-,target"}),
]


def binary_samples(folder: Path) -> dict[str, bytes]:
    with closing(sqlite3.connect(folder / "shop.db")) as connection:
        connection.executescript(SHOP)
    vectors = ge.Embedding(["a", "b", "c"], np.eye(3) / 2)
    for name in "own.npz", "own.parquet":
        vectors.export(folder / name)
    vectors.export(folder / "own.bin", "word2vec-binary")
    random_edges(1).head(6).to_feather(folder / "edges.arrow", compression="uncompressed")
    return {
        name: (folder / name).read_bytes() for name in ("shop.db", "own.npz", "own.parquet", "own.bin", "edges.arrow")
    }


def damaged(data: bytes, draw: random.Random) -> bytes:
    if b"\0" in data and draw.random() < 0.8:  # a shift would only ever break a binary file's offsets
        filled, flipped = np.flatnonzero(np.frombuffer(data, np.uint8)), bytearray(data)
        for _ in range(draw.randint(1, 3)):
            flipped[draw.choice(filled)] = draw.randrange(256)
        return bytes(flipped)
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
        samples += binary_samples(folder).items()
        for _ in range(cases):
            (name, data), reader = draw.choice(samples), draw.choice([*READERS])
            if reader in ("table", "database"):
                name = draw.choice([*TABLES]) if reader == "table" else "shop.db"
                data = dict(samples)[name]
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
