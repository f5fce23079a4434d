import bz2
import csv
import gzip
import io
import lzma
import zipfile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gpu_embed as ge
from gpu_embed.errors import QualityWarning

HEADER = ["center", "attribute", "type", "weight"]
ROWS = [
    ["m1", "Zoë", "actor", "2.5"],
    ["m1", "war", "word", "1"],
    ["m2", "Zoë", "actor", "1"],
    ["m10", "null", "word", "3"],
]
EDGES = {(center, attribute, kind): float(weight) for center, attribute, kind, weight in ROWS}
FRAME = pd.DataFrame(ROWS, columns=HEADER)


def lines(separator, rows=(HEADER, *ROWS), end="\n"):
    return "".join(separator.join(row) + end for row in rows)


def r_table(separator):
    rows = ([f'"{number}"', *(f'"{cell}"' for cell in row[:3]), row[3]] for number, row in enumerate(ROWS, 1))
    return lines(separator, [[f'"{name}"' for name in HEADER], *rows])


SAVED = {
    "as is": lines,
    "no header": lambda sep: lines(sep, ROWS),
    "upper-case header": lambda sep: lines(sep, [[name.upper() for name in HEADER], *ROWS]),
    "other names": lambda sep: lines(sep, [["Source", "Target", "Relation", "Count"], *ROWS]),
    "own names": lambda sep: lines(sep, [["film", "thing", "type", "weight"], *ROWS]),
    "other column order": lambda sep: lines(sep, [row[::-1] for row in (HEADER, *ROWS)]),
    "other row order": lambda sep: lines(sep, [HEADER, *ROWS[::-1]]),
    "CRLF and BOM": lambda sep: "\ufeff" + lines(sep, end="\r\n"),
    "CR": lambda sep: lines(sep, end="\r"),
    "no last newline": lambda sep: lines(sep).rstrip(),
    "comments": lambda sep: f"# made, by; hand\n{lines(sep, [HEADER, ROWS[0]])}# a, b; c d\n{lines(sep, ROWS[1:])}#end",
    "comments, no header": lambda sep: f"% konect\n#a{sep}b\n{lines(sep, ROWS[:1])}# more\n{lines(sep, ROWS[1:])}",
    "empty rows": lambda sep: f"\n{lines(sep, [HEADER, ROWS[0]])}\n  \n{sep * 3}\n{sep}\n{lines(sep, ROWS[1:])}\n",
    "title": lambda sep: "Films, actors; and words\n\n" + lines(sep),
    "padded title": lambda sep: f"Films{sep * 3}\n{sep * 3}\n" + lines(sep),
    "count line": lambda sep: "4\n" + lines(sep, ROWS),
    "empty columns": lambda sep: lines(sep, end=sep * 2 + "\n") + sep * 5 + "\n",
    "separator after data rows": lambda sep: lines(sep, [HEADER]) + lines(sep, ROWS, sep + "\n"),
    "separator after one row": lambda sep: lines(sep, [HEADER, [*ROWS[0], ""], *ROWS[1:]]),
    "spaces around": lambda sep: lines(f" {sep}  ", end=" \n "),
    "hint line": lambda sep: f"sep={sep}\n" + lines(sep),
    "all quoted": lambda sep: FRAME.to_csv(sep=sep, index=False, quoting=csv.QUOTE_ALL),
    "quoted, with spaces": lambda sep: FRAME.to_csv(sep=sep, index=False, quoting=1).replace(sep, sep + " "),
    "pandas' index": lambda sep: FRAME.to_csv(sep=sep),
    "R": r_table,
    "two files joined": lambda sep: lines(sep, [HEADER, *ROWS[:2], HEADER, *ROWS[2:]]),
    "decimal comma": lambda sep: lines(sep).replace("2.5", '"2,5"' if sep == "," else "2,5"),
    "extra column": lambda sep: lines(sep, [[*HEADER, "label"], *([*row, "x"] for row in ROWS)]),
}


@pytest.mark.parametrize("separator", "\t,; ")
@pytest.mark.parametrize("way", SAVED)
def test_every_way_of_saving_gives_the_same_network(write, edges_of, way, separator):
    network = ge.read_star(write(SAVED[way](separator)))
    assert edges_of(network) == EDGES
    assert network.ids == ["m1", "m2", "m10"]
    assert network.digest() == ge.read_star(FRAME).digest()
    assert network.labels is None


def zipped(data):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("folder/edges.csv", data)
        archive.writestr("__MACOSX/._edges.csv", b"\0")
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("suffix", "pack"), [("gz", gzip.compress), ("bz2", bz2.compress), ("xz", lzma.compress), ("ZIP", zipped)]
)
def test_packed_files(write, edges_of, suffix, pack):
    packed = pack(lines(",").encode())
    assert edges_of(ge.read_star(write(packed, f"edges.{suffix}"))) == EDGES
    with pytest.raises(ge.InputError, match=r"Cannot read .*cut"):
        ge.read_star(write(packed[:-25], f"cut.{suffix}"))


@pytest.mark.parametrize(("encoding", "line"), [("cp1252", 2), ("utf-16", 1), ("utf-16-le", 2)])
def test_other_encodings_are_named_not_guessed(write, edges_of, encoding, line):
    path = write(lines("\t").encode(encoding))
    with pytest.raises(ge.InputError, match=rf"data.txt, line {line}: .*`encoding`"):
        ge.read_star(path)
    assert edges_of(ge.read_star(path, encoding=encoding)) == EDGES


@pytest.mark.parametrize("separator", "\t,; ")
@pytest.mark.parametrize(
    ("row", "message"),
    [
        (["m3", "war"], "line 8: expected 4 fields"),
        (["m3", "a", "b", "1", "more"], "line 8: expected 4 fields"),
        *((["m3", "war", "word", bad], "line 8, weight: expected") for bad in ("-1", "nan", "inf", "1e999", "many")),
    ],
)
def test_a_bad_line_is_named(write, separator, row, message):
    text = "# note\n" + lines(separator, [HEADER, *ROWS]) + "\n" + lines(separator, [row, *ROWS])
    with pytest.raises(ge.InputError, match=f"data.txt, {message}"):
        ge.read_star(write(text))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "holds no rows"),
        ("center,attribute\n", "gives no edges"),
        ("a\nb\n", "expected two columns"),
        ("a1\tx\na2\tx\t1\na3\tx\t1\n", "line 1: expected 3 fields"),
        ('source,target\na,"x\ny"\nb,"z\nc,x\n', "line 4: a field opens a quote"),
        ('source,target\na,"x\ny"\n,,\n,z\n', "line 5: expected a value for source"),
        ("Lee, Ann;f1\nRa, Bo;f2\n", "`separator`"),
        ('source,target,weight\na,b,"1,234"\n', "line 2, weight: .*`decimal`"),
        ("source;target;weight\na;b;1.234\n", "`decimal`"),
        ("movieId,title,genres\n1,Up,Comedy\n", "`id` and roles"),
        ("1 2 3 4 5\n", "`columns`"),
        ("1 2 3\n1 3\n1 4\n", "line 1: expected 2 fields"),
        ("source,target\na,b,1\nc,d,2\n", "line 2: expected 2 fields"),
    ],
)
def test_a_refusal_names_its_cause(write, text, message):
    with pytest.raises(ge.InputError, match=message):
        ge.read_star(write(text))


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("Lee, Ann;f1\n", {"separator": ";"}, {("Lee, Ann", "f1", "attribute"): 1}),
        ("source;target;weight\na;b;1.234\n", {"decimal": ","}, {("a", "b", "attribute"): 1234}),
        ("film,actor\nUp,Ed\n", {"header": "yes"}, {("Up", "Ed", "attribute"): 1}),
        ("from to\n", {"header": "no"}, {("from", "to", "attribute"): 1}),
        ("7 1 4 99\n", {"columns": "attribute,center,weight,-"}, {("1", "7", "attribute"): 4}),
        ("1 7 0\n", {"columns": "center,attribute,type"}, {("1", "7", "0"): 1}),
        ("1 7 {'weight': 3, 'a': 2}\n2 7 {}\n", {}, {("1", "7", "attribute"): 3, ("2", "7", "attribute"): 1}),
        ("1::7::5\n", {"separator": "::"}, {("1", "7", "attribute"): 5}),
        ("NA x\n7 y\n", {}, {("NA", "x", "attribute"): 1, ("7", "y", "attribute"): 1}),
        ("n1 class\nn2 y\n", {}, {("n1", "class", "attribute"): 1, ("n2", "y", "attribute"): 1}),
        ('source,target\n# note\na,"x\n# y"\n', {}, {("a", "x\n# y", "attribute"): 1}),
        ("1 7 actor\n", {}, {("1", "7", "actor"): 1}),
        ("1 7 2 actor\n", {}, {("1", "7", "actor"): 2}),
        ("1\t7\t0\t2\n", {}, {("1", "7", "0"): 2}),
        ("a b 0,5\nc d 1,5\n", {}, {("a", "b", "attribute"): 0.5, ("c", "d", "attribute"): 1.5}),
        ("a \t b\n  c\t\td\ne f\n", {}, dict.fromkeys([(*pair, "attribute") for pair in ("ab", "cd", "ef")], 1)),
        ("paper,author\n1,7\n", {}, {("1", "7", "attribute"): 1}),
        ("0,1\n1,7\n", {}, {("0", "1", "attribute"): 1, ("1", "7", "attribute"): 1}),
        ("userId,movieId,rating,timestamp\n1,7,4.5,99\n", {}, {("1", "7", "attribute"): 4.5}),
        ("source,target\n#tag,x\n# note, too\na,x\n", {}, {("#tag", "x", "attribute"): 1, ("a", "x", "attribute"): 1}),
        ('"a" "b"\n"1" "x \\"y\\"" "z  z"\n', {}, {('x "y"', "z  z", "attribute"): 1}),
    ],
)
def test_layouts_and_the_options_that_settle_them(write, edges_of, text, options, expected):
    assert edges_of(ge.read_star(write(text), **options)) == expected


def test_a_doubtful_first_row_draws_a_notice(write, caplog):
    assert ge.read_star(write("film,actor\nUp,Ed\n")).ids == ["Up", "film"]
    assert "`header='yes'`" in caplog.text


@pytest.mark.parametrize(
    "names", [['"open', 'close"', "x", "y"], ['"Weird Al" Y', '12" mix', "x", "y"], ['"Heroes"', "Heroes", "x", "y"]]
)
def test_quotes_in_a_tab_separated_file_are_part_of_the_ids(write, edges_of, names):
    path = write(lines("\t", [HEADER, *(["m", name, "word", "1"] for name in names)]))
    assert edges_of(ge.read_star(path)) == {("m", name, "word"): 1 for name in names}


def test_ids_stay_distinct_and_as_typed(write):
    ids = ["007", "7", "NA", "null", "None", str(2**53), str(2**53 + 1), str(10**12), "電影", "x" * 5000, "1.00", "1"]
    network = ge.read_star(write(lines(",", [[name, name] for name in ids])))
    assert sorted(network.ids) == sorted(network.types["attribute"].ids) == sorted(ids)
    assert network.types["attribute"].matrix.shape == (len(ids), len(ids))


def test_an_id_is_scoped_by_its_type(write):
    network = ge.read_star(write("1 1 actor\n1 1 keyword\n"))
    assert [network.ids, *(edges.ids for edges in network.types.values())] == [["1"]] * 3


def test_weights_add_up_and_zeros_are_counted(write, edges_of, caplog):
    network = ge.read_star(write("m a 1\n" * 9 + "m b 1\nm c 1e-30\nm d 1e30\nn e 0\n"))
    assert list(edges_of(network).values()) == [9, 1, 1e-30, 1e30]
    assert network.ids == ["m", "n"]
    assert network.types["attribute"].ids == ["a", "b", "c", "d"]
    assert "dropped 1 edges of weight 0" in caplog.text


def test_a_file_for_each_type(write, edges_of):
    authors, words = write("1 7\n", "pa.txt"), write("2 7 3\n", "words.txt")
    expected = {("1", "7", "attribute"): 1, ("2", "7", "words"): 3}
    assert edges_of(ge.read_star({"attribute": authors, "words": words})) == expected
    assert edges_of(ge.read_star(authors, edges=[words])) == expected
    assert list(ge.read_star(authors, edges=f"term={words}").types) == ["attribute", "term"]


@pytest.mark.parametrize(
    ("text", "message"), [("1 7 word\n2 7 Word\n", "two edge types"), ("1,7,2\nTotal,,2\n", "row of totals")]
)
def test_likely_slips_draw_a_warning(write, text, message):
    with pytest.warns(QualityWarning, match=message):
        ge.read_star(write(text))


def test_extreme_weights_train_to_finite_vectors(write):
    rows = (f"m{row} a{(row + step) % 7} 1e{30 * step}\n" for row in range(20) for step in (-1, 0, 1))
    model = ge.Curriculum(dim=8, policy="random", steps=4, step_samples=2000).fit(write("".join(rows)))
    assert np.isfinite(model.embedding.vectors).all()


NAMES = st.text("ab1 ,;\t\"'\\\né電", min_size=1, max_size=6).filter(lambda name: name == name.strip())


@given(st.lists(st.tuples(NAMES, NAMES), min_size=1, max_size=8, unique=True), st.sampled_from("\t,;"), st.booleans())
def test_whatever_pandas_writes_is_read_back(tmp_path_factory, pairs, separator, quote_all):
    frame, path = pd.DataFrame(pairs, columns=HEADER[:2]), tmp_path_factory.getbasetemp() / "written.csv"
    frame.to_csv(path, sep=separator, index=False, quoting=int(quote_all))
    network = ge.read_star(path)
    assert network.digest() == ge.read_star(frame).digest()
    assert np.sum(network.types["attribute"].matrix.data) == len(pairs)
