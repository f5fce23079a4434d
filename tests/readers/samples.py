"""Small made-up files in the layouts that other graph tools write, and random graphs written in each format."""

import io

import networkx as nx
import numpy as np
import pandas as pd

FILES = {
    "gephi.csv": (
        "Source,Target,Type,Id,Label,Weight\nmill,ford,Undirected,0,,3\n"
        "ford,keep,Undirected,1,,5\nkeep,mill,Undirected,2,,1\nkeep,moor,Undirected,3,,2\n"
    ),
    "hashtags.tsv": "#rain\t#umbrella\n#rain\tweather\nweather\t#sun\n#sun\t#beach\nweather\tnews\n",
    "lists.txt": "0 0 1 2 3\n1 1 4\n2 0 2 4 5 6\n3 3\n4 5 6 1\n",
    "matrix.csv": ",ana,ben,cy,dee\nana,0,2,0,1\nben,2,0,1,0\ncy,0,1,0,3\ndee,1,0,3,0\n",
    "messages.txt": "1 2 1082040961\n3 4 1082155839\n5 2 1082414391\n1 2 1082439619\n4 1 1082439756\n",
    "neo4j.csv": (
        ":START_ID(Person),role,:END_ID(Film),:TYPE\n1,lead,1,ACTED_IN\n"
        "2,,1,DIRECTED\n1,extra,2,ACTED_IN\n3,lead,2,ACTED_IN\n"
    ),
    "out.members": "% bip unweighted\n% 5 3 3\n1 1 \n1\t2\n2 1 \n3 2 \n3 3 \n",
    "proteins.sif": "YA1 pp YB2 YC3\nYB2 pp YC3\nYC3 pd YD4\nYD4 pp YA1\nYE5\n",
    "ratings.dat": (
        "1::10::5::978300760\n1::2::3::978302109\n2::10::4::978301968\n2::1::2::978300275\n3::2::5::978824291\n"
    ),
    "shop.inter": (
        "user_id:token\titem_id:token\trating:float\ttimestamp:float\n1\t1\t3\t881250949\n"
        "2\t1\t4\t891717742\n1\t2\t1\t878887116\n3\t3\t5\t880606923\n"
    ),
    "stray-quote.csv": (
        'sku,name,tags\nA1,"Deluxe pan,kitchen|steel\nA2,kettle,kitchen|steel\n'
        'A3,lamp,light|steel\nA4,tablet 7",light|glass\nA5,jug,kitchen|glass\n'
    ),
    "string.tsv": (
        "#node1\tnode2\tcoexpression\texperimental\tcombined_score\nAAA1\tBBB2\t0\t0.4\t0.912\n"
        "AAA1\tCCC3\t0.1\t0\t0.455\nBBB2\tDDD4\t0\t0\t0.701\n"
    ),
    "town.net": (
        '*Vertices 4\n1 "north gate" 0.1 0.2 0.5\n2 "market" 0.4 0.9 0.5\n3 "harbour" 0.7 0.3 0.5\n'
        '4 "island" 0.9 0.9 0.5\n*Edges\n1 2 2\n2 3 1\n'
    ),
    "train2id.txt": "5\n0 1 0\n1 2 0\n2 3 1\n3 0 1\n4 2 0\n",
    "triples.tsv": (
        "pump\tpart_of\tboiler\nvalve\tpart_of\tboiler\nboiler\tmade_by\tacme\n"
        "pump\tmade_by\tzenith\nvalve\tmade_by\tacme\nfan\tpart_of\tcooler\ncooler\tmade_by\tzenith\n"
    ),
    "type-first.txt": (
        "1 501 9001\n1 502 9002\n1 503 9001\n2 501 9002\n2 504 9003\n1 504 9004\n2 505 9004\n1 506 9003\n"
    ),
}


def random_edges(seed):
    """Rows as `Graph.edges` gives them. Ids are awkward, and no two types share one."""
    random = np.random.default_rng(seed)
    starts = ["n", "é ", "a,b", "x;", "電", "0", "O'"]
    nodes = [(f"{random.choice(starts)}{node}", str(random.choice(["gene", "drug", "site"]))) for node in range(12)]
    pairs = {tuple(sorted(random.choice(len(nodes), 2, replace=False))) for _ in range(random.integers(1, 30))}
    ends = (sorted([nodes[first], nodes[second]], key=lambda node: node[1]) for first, second in sorted(pairs))
    rows = [(*a, *b, str(random.choice(["binds", "part of"])), random.integers(1, 9) / 4) for a, b in ends]
    return pd.DataFrame(rows, columns=["source", "source_type", "target", "target_type", "relation", "weight"])


def _by_networkx(write):
    def save(edges):
        graph, buffer = nx.MultiDiGraph(), io.BytesIO()
        for source, source_type, target, target_type, relation, weight in edges.itertuples(index=False):
            graph.add_nodes_from([(source, {"type": source_type}), (target, {"type": target_type})])
            graph.add_edge(source, target, relation=relation, weight=weight)
        write(graph, buffer)
        return buffer.getvalue()

    return save


def _workbook(edges):
    edges.to_excel(buffer := io.BytesIO(), index=False)
    return buffer.getvalue()


def _columns(*names, **style):
    return lambda edges: edges[[*names]].to_csv(**{"index": False, "header": False, "sep": "\t"} | style).encode()


_ALL = "source", "source_type", "target", "target_type", "relation", "weight"
_NAMED = "source", "target", "relation", "weight"
_NEO4J = [":START_ID", ":END_ID", ":TYPE", "weight:float"]
# A file's name: how it is written, the columns that it keeps, and the layout that must be named.
WRITERS = {
    "typed.csv": (lambda edges: edges.to_csv().encode(), _ALL, "auto"),
    "typed.parquet": (lambda edges: edges.to_parquet(), _ALL, "auto"),
    "typed.jsonl": (lambda edges: edges.to_json(orient="records", lines=True).encode(), _ALL, "auto"),
    "typed.xlsx": (_workbook, _ALL, "auto"),
    "typed.graphml": (_by_networkx(nx.write_graphml), _ALL, "auto"),
    "typed.gexf": (_by_networkx(nx.write_gexf), _ALL, "auto"),
    "typed.gml": (_by_networkx(nx.write_gml), _ALL, "auto"),
    "typed.net": (_by_networkx(nx.write_pajek), ("source", "target", "weight"), "auto"),
    "neo4j.csv": (_columns(*_NAMED, header=_NEO4J, sep=","), _NAMED, "auto"),
    "triples.tsv": (_columns("source", "relation", "target", "weight"), _NAMED, "triples"),
    "first.tsv": (_columns("relation", "source", "target", "weight"), _NAMED, "type-first"),
    "last.tsv": (_columns(*_NAMED), _NAMED, "type-last"),
    "pairs.sif": (_columns("source", "relation", "target"), _NAMED[:3], "auto"),
}
