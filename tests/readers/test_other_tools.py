"""Files as other tools write them are read rightly, or refused with advice that works."""

import csv
import gzip
import re
import warnings
from functools import partial
from itertools import pairwise

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import gpu_embed as ge
from gpu_embed.errors import QualityWarning
from gpu_embed.readers.new_rows import read_like, read_new
from gpu_embed.vectors.text import write_table
from tests.readers.samples import FILES, WRITERS, random_edges


def told(graph):
    """Each edge as `source>target`, with its relation before it and its weight after it where it has them."""
    return " ".join(
        sorted(
            ("" if "-" in relation else f"{relation}:") + f"{source}>{target}" + ("" if weight == 1 else f"*{weight:g}")
            for source, _, target, _, relation, weight in graph.edges().itertuples(index=False)
        )
    )


def sizes(graph):
    return {kind: len(ids) for kind, ids in graph.nodes.items()}


def advice_in(error):
    """Each option that a message offers with a value."""
    found = re.findall(r"`(\w+)='([\w-]+)'`|`(columns)` ([\w,-]+\w)", str(error))
    return [dict([pair[:2] if pair[0] else pair[2:]]) for pair in found]


def read_or_follow(path, advice, read=ge.read_graph):
    """With `advice`, the file must be refused, and the refusal must offer it."""
    if not advice:
        return read(path)
    with pytest.raises(ge.InputError) as refusal:
        read(path)
    assert advice in advice_in(refusal.value)
    return read(path, **advice)


RIGHT = {
    "triples.tsv": (
        {"node": 7},
        "made_by:boiler>acme made_by:cooler>zenith made_by:pump>zenith made_by:valve>acme "
        "part_of:fan>cooler part_of:pump>boiler part_of:valve>boiler",
    ),
    "type-first.txt": (
        {"node": 10},
        "1:501>9001 1:502>9002 1:503>9001 1:504>9004 1:506>9003 2:501>9002 2:504>9003 2:505>9004",
    ),
    "train2id.txt": ({"node": 5}, "0:0>1 0:1>2 0:4>2 1:2>3 1:3>0"),
    "messages.txt": ({"node": 5}, "1>2*2 1>4 2>5 3>4"),
    "ratings.dat": ({"user": 3, "item": 3}, "1>10*5 1>2*3 2>1*2 2>10*4 3>2*5"),
    "shop.inter": ({"user": 3, "item": 3}, "1>1*3 1>2 2>1*4 3>3*5"),
    "out.members": ({"row": 3, "column": 3}, "1>1 1>2 2>1 3>2 3>3"),
    "neo4j.csv": ({"Person": 3, "Film": 2}, "ACTED_IN:1>1 ACTED_IN:1>2 ACTED_IN:3>2 DIRECTED:2>1"),
    "string.tsv": ({"node": 4}, "AAA1>BBB2*0.912 AAA1>CCC3*0.455 BBB2>DDD4*0.701"),
    "gephi.csv": ({"node": 4}, "ford>keep*5 ford>mill*3 keep>mill keep>moor*2"),
    "matrix.csv": ({"node": 4}, "ana>ben*2 ana>dee cy>ben cy>dee*3"),
    "hashtags.tsv": ({"node": 6}, "#rain>#umbrella #rain>weather #sun>#beach #sun>weather news>weather"),
    "lists.txt": ({"user": 5, "item": 7}, "0>0 0>1 0>2 0>3 1>1 1>4 2>0 2>2 2>4 2>5 2>6 3>3 4>1 4>5 4>6"),
    "proteins.sif": ({"node": 5}, "pd:YC3>YD4 pp:YA1>YB2 pp:YA1>YC3 pp:YB2>YC3 pp:YD4>YA1"),
    "town.net": ({"node": 4}, "market>harbour market>north gate*2"),
}
ADVICE = {"type-first.txt": {"layout": "type-first"}, "lists.txt": {"layout": "adjacency"}}
INDEXED = "".join(f"{row},{first},{second}\n" for row, (first, second) in enumerate(pairwise("abcdefg")))
TICKS = "".join(f"{row} {row + 1} {row * 500}\n" for row in range(10))
RESAVED = {
    "as is": lambda text: text.encode(),
    "Windows": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "blank lines": lambda text: ("\n" + text.replace("\n", "\n\n")).rstrip().encode(),
}


@pytest.mark.parametrize("way", RESAVED)
@pytest.mark.parametrize("name", RIGHT)
def test_files_of_other_tools(write, caplog, name, way):
    graph = read_or_follow(write(RESAVED[way](FILES[name]), name), ADVICE.get(name))
    assert (sizes(graph), told(graph), graph.features, graph.labels) == (*RIGHT[name], {}, None)
    assert f"{name}: read as " in caplog.messages[0] and "\n" not in caplog.messages[0]


@pytest.mark.parametrize(("separator", "quoting"), [(",", csv.QUOTE_MINIMAL), (";", csv.QUOTE_ALL)])
@pytest.mark.parametrize("name", [name for name in RIGHT if name != "town.net"])
def test_after_a_spreadsheet_has_saved_them(write, name, separator, quoting):
    rows = [re.split("::|," if "," in line else r"::|\s+", line.strip()) for line in FILES[name].splitlines()]
    path = write(pd.DataFrame(rows).to_csv(sep=separator, quoting=quoting, header=False, index=False), name)
    graph = read_or_follow(path, (ADVICE | {"ratings.dat": {"layout": "ratings"}}).get(name))
    assert (sizes(graph), told(graph)) == RIGHT[name]


@pytest.mark.parametrize("name", RIGHT)
def test_every_command_reads_them_alike(write, cli, name):
    path, advice, (nodes, edges) = write(FILES[name], name), ADVICE.get(name, {}), RIGHT[name]
    plain, star = ge.read_attributed(path, **advice), ge.read_star(path, **advice)
    assert (len(plain.ids), plain.edge_count) == (sum(nodes.values()), edges.count(">"))
    both_ways = name in ("gephi.csv", "matrix.csv", "town.net")
    assert star.edge_count == edges.count(">") * (1 + both_ways)
    assert not both_ways or (len(star.ids), list(star.types)) == (4, ["attribute"])
    pairs = ge.read_interactions(path, **advice).pairs()
    assert name == "matrix.csv" or len(pairs) == len(set(re.findall(r"[^ :]+>[^ *]+", edges)))
    shown = cli("info", path, *(word for flag, value in advice.items() for word in (f"--{flag}", value)))
    assert f"edges: {edges.count('>')}\n" in shown.out


def test_a_time_is_named(write, caplog):
    ge.read_graph(write(FILES["messages.txt"]))
    assert "source, target, time" in caplog.messages[0]


@pytest.mark.parametrize("separator", ",;")
def test_stray_quotes_that_swallow_rows(write, separator):
    with pytest.warns(QualityWarning, match="opens on line 2 and closes on line 5"):
        ge.read_star(write(FILES["stray-quote.csv"].replace(",", separator)), id="sku", list="tags")
    with warnings.catch_warnings(action="error"):
        ge.read_star(write('sku,name,tags\nA1,"a pan,\nof steel",x\nA2,jug,x\n'), id="sku", list="tags")


@pytest.mark.parametrize(
    ("text", "advice", "edges"),
    [
        ("buys u1 i1\nbuys u2 i2\nsees u1 i3\nsees u3 i4\n", {"layout": "type-first"}, "buys:u1>i1 buys:u2>i2 sees:"),
        ("knows al bo\nknows bo cy\nowes cy di\n", None, "knows:al>bo knows:bo>cy owes:cy>di"),
        ("al likes tea\nbo likes jam\n", None, "likes:al>tea likes:bo>jam"),
        ("0 cites 1\n1 cites 2\n2 cites 0\n", {"layout": "triples"}, "cites:0>1 cites:1>2 cites:2>0"),
        ("0 0 1\n1 0 2\n2 1 3\n3 1 0\n4 0 2\n5 1 4\n", {"layout": "triples"}, "0:0>1 0:1>2 0:4>2 1:2>3"),
        ("0 1 0\n1 2 0\n2 3 1\n3 0 1\n", {"layout": "type-last"}, "0:0>1 0:1>2 1:2>3 1:3>0"),
        ("<a> <is> <b> .\n<b> <is> <c> .\n", None, "<is>:<a>><b> <is>:<b>><c>"),
        ("al is bo 2\nbo is cy 3\n", None, "is:al>bo*2 is:bo>cy*3"),
        ("1 2 1700000000123\n2 3 1700000000456\n", None, "1>2 2>3"),
        ("1,2,2021-03-04 10:00\n2,3,2021-03-05 11:00\n", None, "1>2 2>3"),
        ("1700000000 1 2\n1700000020 2 3\n", None, "1>2 2>3"),
        ("1 2 1999\n2 3 2004\n3 4 2011\n", {"layout": "timed"}, "1>2 2>3 3>4"),
        ("1 1 5 881250949\n2 1 3 891717742\n", {"layout": "ratings"}, "1>1*5 2>1*3"),
        ("1 2 881250949 4\n2 1 891717742 3\n", {"columns": "user,item,time,weight"}, "1>2*4 2>1*3"),
        ("% asym posweighted\n2 1 3 900\n", None, "2>1*3"),
        ("3 3\n1 2 5\n2 3 4\n3 1 1\n", None, "1>2*5 1>3 2>3*4"),
        ("6 5\n1 2\n2 3\n3 4\n4 5\n1 6\n", None, "1>2 1>6 2>3 3>4 4>5"),
        ("subject,predicate,object\nal,owes,bo\n", None, "owes:al>bo"),
        ("head_id:token\trelation_id:token\ttail_id:token\nal\towes\tbo\n", None, "owes:al>bo"),
        ("~id,~from,~to,~label,weight:Double\ne1,al,bo,owes,2\n", None, "owes:al>bo*2"),
        ("protein1 protein2 fusion combined_score\np1 p2 0 490\n", None, "p1>p2*490"),
        ("# src dst timestamp\n1 2 77\n", None, "1>2"),
        ("film,actor,minutes\n1,7,90\n", None, "1>7"),
        ("id,user_id,item_id,play_count\n9,1,1,4\n", None, "1>1*4"),
        ("Source,Target,Type,Weight\nb,a,Directed,\nb,c,Undirected,\n", None, "b>a b>c c>b"),
        ("0 1 1 0\n1 0 0 0\n1 0 0 2\n0 0 2 0\n", None, "0>1 0>2 2>3*2"),
        (",7,8,9\n7,0,1,\n8,1,0,2\n9,0,2,0\n", None, "7>8 8>9*2"),
        ("who,tea,jam,ham,egg\nal,1,0,0,0\nbo,0,2,0,0\n", {"layout": "matrix"}, "al>tea bo>jam*2"),
        ("#rain,wet\n#sun,dry\nsnow,cold\n", {"comments": "no"}, "cold>snow dry>#sun"),
        ("1 2\n#2 3\n3 4\n", None, "1>2 3>4"),
        ("a: b c\nb: c\nc:\n", {"layout": "adjacency"}, "a>b a>c b>c"),
        ("a pp b c\nb pd c\nd\n", {"layout": "sif"}, "pd:b>c pp:a>b pp:a>c"),
        ("std::map,std::set\nstd::set,std::list\n", None, "std::map>std::set std::set>std::list"),
        ("%%MatrixMarket matrix coordinate pattern general\n3 3 2\n1 2\n2 3\n", None, "0>1 1>2"),
        ("*Vertices 3\n*Arcs\n2 1\n*Edgeslist\n3 1 2\n", None, "1>3 2>1 2>3 3>1 3>2"),
        (
            "graph [\n node [ id 1 ]\n node [ id 2 ]\n" + " edge [ source 1 target 2 value 2 ]\n" * 2 + "]",
            None,
            "1>2*4",
        ),
        ('{"source": 9007199254740993, "target": 1}\n{"target": 1, "source": 2}\n', None, "1>2 1>9007199254740993"),
        ("a b,c,{'weight': 2} \nc,d,{}\n", None, "c>a b*2 c>d"),
        ("a b {'relation': 'is', 'weight': 2}\nb c {'relation': 'is'}\n", None, "is:a>b*2 is:b>c"),
        ("('a', \"b's\")\n('a', 'c')\n", None, "a>b's a>c"),
        ("0,1\na,b\nb,c\nc,d\n", None, "a>b b>c c>d"),
        ("V1,V2,V3\nal,is,bo\nbo,is,cy\n", {"layout": "triples"}, "is:al>bo is:bo>cy"),
        ("h,r,t\n1,0,2\n2,0,3\n", None, "0:1>2 0:2>3"),
        ("a.name,type(r),b.name\nal,OWES,bo\n", None, "OWES:al>bo"),
        ("source\tinteraction\ttarget\na\tpp\tb\n", None, "pp:a>b"),
        ("user_id,user_name,item_id\n1,al,7\n", None, "1>7"),
        ("# Disease ID\tDisease Name\tGene ID\nC1\tflu\t1401\n", None, "C1>1401"),
        ("#ID\tInteractor A\tInteractor B\tScore\n9\t1\t2\t3\n", None, "1>2*3"),
        ("ACTIONID,USERID,TARGETID\n" + "".join(f"{row},1,2\n" for row in range(6)), None, "1>2*6"),
        ("# Directed graph: votes.txt\n# FromNodeId\tToNodeId\n2\t1\n", None, "2>1"),
        (INDEXED, {"columns": "-,source,target"}, "a>b b>c c>d"),
        ("".join(f"{900 + 20 * row} {row} {row + 1}\n" for row in range(7)), {"columns": "-,source,target"}, "0>1 1>2"),
        ("index,a,b\n0,5,6\n1,6,7\n", None, "5>6 6>7"),
        ("% made by x\n1 2\n% more\n2 3\n", None, "1>2 2>3"),
        ("*Vertices 4 2\n*Matrix\n1 0\n0 2\n", None, "1>3 2>4*2"),
        ('Creator "x" graph [ node [ id 1 ] node [ id 2 ]' + " edge [ source 1 target 2 ]" * 2 + " ]", None, "1>2*2"),
        (TICKS, {"layout": "timed"}, "0>1 1>2 2>3"),
        ("al is bo 1999\nbo is cy 2004\ncy is di 2011\n", {"columns": "source,relation,target,time"}, "is:al>bo is:"),
        ("1 1 0\n1 1 1\n0 1 1\n", None, "0>1 1>2"),
        ("a b c\na 0 1 0\nb 1 0 2\nc 0 2 0\n", None, "a>b b>c*2"),
        ("0,1,2,3\n0,1,0,0\n1,0,0,0\n0,0,0,2\n0,0,2,0\n", None, "0>1 2>3*2"),
        (",tea,jam\nal,1,0\nbo,0,2\n", {"layout": "matrix"}, "al>tea bo>jam*2"),
        ("1,2-diol pp b\nb pp c d\n", {"layout": "sif"}, "pp:1,2-diol>b pp:b>c pp:b>d"),
        ('graph [\n node [ id 0 name "a" ]\n node [ id 1 name "b" ]\n edge [ source 0 target 1 ]\n]', None, "a>b"),
        ("source,target\n\xa0a\xa0,b\u202f\nb,a\n", None, "a>b"),
    ],
)
def test_other_files_of_those_kinds(write, text, advice, edges):
    found = told(read_or_follow(write(text), advice))
    assert found.startswith(edges) if advice else found == edges


@pytest.mark.parametrize(
    "text",
    [
        FILES["type-first.txt"],
        "0 1 0\n1 2 0\n2 3 1\n3 0 1\n",
        "1 1 5 881250949\n2 1 3 891717742\n",
        "1 2 881250949 4\n2 1 891717742 3\n",
        "1 2 1999\n2 3 2004\n3 4 2011\n",
        "#rain,wet\n#sun,dry\nsnow,cold\n",
        "1 2 3 4 5 6\n2 3 4 5 6 7\n",
        "0 1 2\n1 2\n2 0 1 3\n",
        INDEXED,
        TICKS,
        "V1,V2,V3\nal,is,bo\nbo,is,cy\n",
        "1 2 1 1999\n2 3 2 2004\n3 4 1 2011\n",
    ],
)
def test_all_the_advice_in_a_refusal_works(write, text):
    with pytest.raises(ge.InputError) as refusal:
        ge.read_graph(path := write(text))
    assert advice_in(refusal.value)
    for advice in advice_in(refusal.value):
        assert ge.read_graph(path, **advice).edge_count
        assert ge.read_star(path, **advice).edge_count


@pytest.mark.parametrize("name", WRITERS)
def test_random_typed_graphs_are_read_back(write, name):
    save, kept, layout = WRITERS[name]
    for seed in range(6):
        edges = random_edges(seed)
        with warnings.catch_warnings(action="ignore"):  # NetworkX leaves some attributes out of Pajek files
            path = write(gzip.compress(save(edges)), f"{name}.gz") if seed % 2 and "parq" not in name else None
            path = path or write(save(edges), name)
        found = ge.read_graph(path, layout=layout, directed=True).edges()
        assert sorted(found[[*kept]].itertuples(index=False)) == sorted(edges[[*kept]].itertuples(index=False))


def test_a_graph_files_labels_are_classes_only_if_they_repeat(tmp_path):
    graph, path = nx.path_graph(4), tmp_path / "drawn.xml"
    nx.set_node_attributes(graph, {node: {"label": f"node {node}", "x": 0.5, "side": node % 2} for node in graph})
    nx.write_graphml(graph, path)
    assert (ge.read_graph(path).labels, ge.read_graph(path).features) == (None, {})
    for read in ge.read_graph, ge.read_attributed, ge.read_star:
        assert read(path, label="side").labels.classes == ["0", "1"]


def test_the_advice_for_a_further_file_works(write):
    table, more = write("id,tag\n0,x\n1,y\n", "table.csv"), write(text := "0 is 1\n1 is 2\n2 is 0\n", "more.txt")
    roles = {"id": "id", "category": "tag", "edges": str(more)}
    for read in ge.read_star, ge.read_attributed, ge.read_graph:
        assert read_or_follow(table, {"layout": "triples"}, partial(read, **roles)).edge_count >= 3
    with pytest.raises(ge.InputError, match="put the columns' names on its first line"):
        ge.read_graph(edges := write("a b\n"), edges=str(more))
    assert ge.read_graph(edges, edges=str(write(f"source relation target\n{text}", "more.txt"))).edge_count == 4


def test_networkxs_adjacency_lists(tmp_path):
    nx.write_adjlist(nx.path_graph(3), tmp_path / "g.adjlist")
    assert sizes(ge.read_graph(tmp_path / "g.adjlist", layout="adjacency")) == {"node": 3}


def test_a_logs_items_are_not_its_row_numbers(write):
    assert ge.read_interactions(write("ACTIONID,USERID,TARGETID\n0,1,7\n1,2,7\n")).items == ["7"]


@pytest.mark.parametrize("ids", [("n0", "n1"), ("61", "62")], ids=["igraph", "Cytoscape"])
def test_graphml_keeps_names_relations_and_default_weights(tmp_path, ids):
    graph = nx.DiGraph([(*ids, {"interaction": "pp"}), (*ids[::-1], {"interaction": "pd", "weight": 2})])
    graph.graph["edge_default"] = {"weight": 5}
    nx.set_node_attributes(graph, {ids[0]: {"name": "al", "SUID": 61}, ids[1]: {"name": "bo", "SUID": 62}})
    nx.write_graphml(graph, tmp_path / "g.graphml")
    assert told(ge.read_graph(tmp_path / "g.graphml")) == "pd:bo>al*2 pp:al>bo*5"


def test_snaps_undirected_graph_gives_each_node_a_row(write):
    assert ge.read_star(write("# Undirected graph: x\n1\t2\n1\t3\n")).ids == ["1", "2", "3"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("g.txt", "nodedef>name,label\n1,a\nedgedef>node1,node2\n1,1\n"),
        ("g.lgl", "# a\nb 2\n# b\nc 1\n"),
        ("g.tgf", "1 a\n2 b\n#\n1 2\n"),
        ("g.json", '{"directed": false, "multigraph": false, "graph": {}}'),
    ],
)
def test_other_graph_formats_are_not_taken_for_edge_lists(write, name, text):
    with pytest.raises(ge.InputError, match="Save the graph as GraphML"):
        ge.read_graph(write(text, name))


def test_signed_edges_are_read_without_their_signs(write):
    with pytest.raises(ge.InputError, match="write - for that column in `columns`"):
        ge.read_graph(path := write("% sym signed\n1 2 -1\n2 3 1\n"))
    assert told(ge.read_graph(path, columns="source,target,-")) == "1>2 2>3"


def test_a_file_shorter_than_it_says(write):
    with pytest.warns(QualityWarning, match="says that it has 5 edges, and holds 3"):
        ge.read_graph(write("".join(FILES["out.members"].splitlines(True)[:-2])))


@pytest.mark.parametrize("read", [ge.read_graph, ge.read_attributed, ge.read_star])
def test_labels_numbered_from_1_beside_matrix_market(write, read):
    path = write("%%MatrixMarket matrix coordinate pattern symmetric\n3 3 2\n2 1\n3 2\n")
    with pytest.warns(QualityWarning, match="numbered from 1"):
        assert read(path, labels={1: "a", 2: "b", 3: "a"}).ids == ["0", "1", "2"]


@pytest.mark.parametrize("name", ["ids.csv", "ids.tsv"])
def test_exported_ids_are_read_back(tmp_path, name):
    ids = ["=1+1", "'=1+1", "@al", "-x", "-1", "'-1", "'tis", "#tag", "+", "# a", "a,b"]
    write_table(pd.DataFrame({"id": ids, "label": ids[::-1]}), tmp_path / name)
    assert sorted(zip(*ge.read_labels(tmp_path / name).pairs(), strict=True)) == sorted(
        zip(ids, ids[::-1], strict=True)
    )
    ge.Embedding(ids, np.eye(len(ids))).export(tmp_path / name)
    assert sorted(ge.read_attributed(None, tmp_path / name).ids) == sorted(ids)


def test_tables_in_workbooks_and_json_lines(tmp_path):
    frame = pd.DataFrame({"id": ["007", "NA", "3"], "tags": ["a|b", "b", None], "size": [1.5, None, 3]})
    frame.to_excel(tmp_path / "t.xlsx", startrow=2, index=False)
    frame.to_json(tmp_path / "t.jsonl", orient="records", lines=True)
    sources = frame, tmp_path / "t.xlsx", tmp_path / "t.jsonl"
    assert len({ge.read_star(each, id="id", list="tags", number="size").digest() for each in sources}) == 1


def test_new_rows_are_read_as_the_guessed_old_ones_were(write):
    old, new = write(FILES["triples.tsv"]), write("rotor\tpart_of\tfan\n", "new.txt")
    assert told(read_new(new, ge.read_graph(old), "graph").graph) == "part_of:rotor>fan"
    assert list(read_like(new, ge.read_star(old).recipe).types) == ["part_of"]


def large(columns, rows=3000):
    """A file of numbers without a header, with a column for each letter."""
    random = np.random.default_rng(0)
    drawn = {
        "n": lambda: random.integers(0, 800, rows),  # nodes
        "f": lambda: random.integers(0, 20, rows),  # a few nodes
        "r": lambda: random.integers(1, 4, rows),  # relations, or ratings
        "z": lambda: random.integers(0, 12, rows),  # relations from 0
        "c": lambda: random.zipf(2, rows),  # counts
        "p": lambda: random.integers(1, 101, rows),  # percentages
        "x": lambda: random.random(rows),
    }
    return pd.DataFrame({place: drawn[letter]() for place, letter in enumerate(columns)}).to_csv(
        header=False, index=False
    )


@pytest.mark.parametrize("columns", ["nnr", "nnc", "nnp", "nnx", "fnc", "nfc", "fnp", "nfx", "nnzc"])
def test_large_lists_of_weights_need_no_flag(write, columns):
    path = write(large(columns))
    named = "source,target,type,weight" if len(columns) == 4 else "source,target,weight"
    assert ge.read_star(path).digest() == ge.read_star(path, columns=named).digest()


@pytest.mark.parametrize(("columns", "layout"), [("rnn", "type-first"), ("nzn", "triples"), ("nnz", "type-last")])
def test_large_lists_of_numbered_relations_are_not_taken_for_weights(write, columns, layout):
    assert len(read_or_follow(write(large(columns)), {"layout": layout}).relations) in (3, 12)


def test_neo4js_labels_are_the_types_of_its_nodes(tmp_path):
    graph = nx.DiGraph([("ann", "alien"), ("bob", "alien")])
    nx.set_node_attributes(graph, {"ann": ":Person", "bob": ":Person", "alien": ":Movie"}, "labels")
    nx.write_graphml(graph, tmp_path / "export.graphml")
    nodes = ge.read_graph(tmp_path / "export.graphml").nodes
    assert {kind: list(ids) for kind, ids in nodes.items()} == {"Person": ["ann", "bob"], "Movie": ["alien"]}
