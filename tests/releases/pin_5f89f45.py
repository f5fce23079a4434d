"""The jobs pinned from release 5f89f45. Run with that release on the path, this file wrote their fixtures."""

import inspect
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd

import gpu_embed as ge
from tests.releases.ed06a06 import arguments, flags

FOLDER = Path(__file__).parents[1] / "fixtures" / "release-5f89f45"
SMALL = {"dim": 8, "device": "cpu"}
PLANNED = SMALL | {"steps": 3, "simulations": 5, "patience": 3, "penalty": 0}
# Between them, these plans take every kind of view.
PLANS = {
    "typed": [
        "carry all signals along author-paper-author",
        "smooth all signals along author-paper-author",
        "smooth all signals along author-paper-author",
        "LINE along author-paper-venue-paper-author",
        "add the neighbours' degrees",
        "keep the rows' lengths",
        "sharpen",
    ],
    "plain": ["carry features along node-node", "carry features along node-node", "smooth features along node-node"],
    "tables": ["bend the numbers", "carry numbers along every link", "double numbers", "whiten"],
    "pooled": ["carry all signals along every link"],
}
JOBS = *PLANS, "planned", "star", "log", "index"
EDITED = "tables", "star", "log", "index"  # saved once more, with their new rows added and their second row removed
STOPPED = "planned", "log"


def file(name):
    return FOLDER / "inputs" / name


def model(job, **more):
    if job in PLANS:
        return ge.MetaPaths(replay=PLANS[job], **SMALL | more)
    return {"planned": ge.MetaPaths, "star": ge.Curriculum, "log": ge.Recommender}[job](**PLANNED | more)


def data(job):
    if job in ("typed", "planned"):
        return ge.read_graph(
            file("typed.csv"), {"paper": file("papers.csv")}, labels=file("authors.csv"), target="author"
        )
    if job in ("plain", "pooled"):
        return ge.read_graph(file(f"{job}.csv"), file("words.csv") if job == "plain" else None)
    if job == "log":
        return ge.read_interactions(file("log.csv"), file("items.csv"), time="time", title="title", list="tags")
    if job == "index":
        return np.load(file("matrix.npy"))
    roles = {"label": "kind", "title": "name", "category": ["city"], "number": ["age"]}
    if job == "star":
        return ge.read_star(file("customers.csv"), id="customer", **roles)
    tables = {"c": (file("customers.csv"), "customer"), "o": file("orders.csv"), "p": (file("products.csv"), "product")}
    roles |= {"category": ["city", "o.channel", "p.brand"], "number": ["age", "o.amount"]}
    return ge.read_graph(tables, join={"o.customer": "c", "o.product": "p"}, target="c", **roles)


def new_rows(run, job):
    if job in ("typed", "planned"):
        return run.transform(file("new_typed.csv"), {"paper": file("new_papers.csv")})
    if job in ("plain", "pooled"):
        return run.transform(file(f"new_{job}.csv"), file("new_words.csv") if job == "plain" else None)
    if job == "tables":
        return run.transform({"c": file("new_customers.csv"), "o": file("new_orders.csv")})
    return run.transform(file({"star": "new_customers.csv", "log": "new_items.csv", "index": "new_matrix.npy"}[job]))


def answers(run, job):
    """What a run says, as arrays by name."""
    found = {"ids": np.array(run.embedding.ids.tolist()), "vectors": run.embedding.vectors}
    found["new"] = new_rows(run, job).vectors
    if job == "index":
        found["scores"], found["lists"] = run.embedding.search(data(job)[:5], k=3)
        return found
    near = run.recommend(k=3, explain=False) if job == "log" else run.similar(run.embedding.ids[:3], k=3)
    return found | {"lists": near["item" if job == "log" else "id"].to_numpy(str), "scores": near["score"].to_numpy()}


def _write_inputs():
    random = np.random.default_rng(0)

    def write(name, frame, new):
        """The rows that the mask `new` marks go into a file of their own."""
        frame[~new].to_csv(file(f"{name}.csv"), index=False)
        if new.any():
            frame[new].to_csv(file(f"new_{name}.csv"), index=False)

    def near(groups, count):
        """For each group, 0 or 1, a number below `count` that mostly has its parity."""
        return 2 * random.integers(count // 2, size=len(groups)) + (groups + (random.random(len(groups)) < 0.15)) % 2

    papers = np.r_[np.arange(80), random.integers(80, size=80), 80, 81, 3]
    authors = np.r_[np.arange(50), near(papers[50:160], 50), 50, 51, 51]
    parts = [("author", authors, "paper", papers), ("paper", np.arange(82), "venue", near(np.arange(82), 6))]
    edges = pd.concat(
        pd.DataFrame({"source": first, "source_type": one, "target": second, "target_type": other})
        for one, first, other, second in parts
    )
    write("typed", edges, edges.source >= np.where(edges.source_type == "author", 50, 80))
    columns = {f"x{place}": (random.normal(size=82) + np.arange(82) % 2).round(2) for place in range(3)}
    write("papers", pd.DataFrame({"node": range(82), **columns}), np.arange(82) >= 80)
    write("authors", pd.DataFrame({"node": range(40), "label": ["a", "b"] * 20}), np.zeros(40, bool))

    nodes = np.repeat(np.arange(52), 4)
    links = pd.DataFrame({"source": nodes, "target": near(nodes, 50)}).query("source != target")
    write("plain", links, links.source >= 50)
    write(
        "pooled",
        links.assign(relation=[f"r{each}" for each in random.integers(14, size=len(links))]),
        links.source >= 50,
    )
    words = pd.DataFrame({"node": nodes, "feature": [f"w{each}" for each in near(nodes, 40)], "value": 1})
    write("words", words.drop_duplicates(), words.drop_duplicates().node >= 50)

    people = np.arange(43)
    customers = pd.DataFrame({"customer": [f"c{each}" for each in people], "name": [f"Name {each}" for each in people]})
    customers["city"], customers["age"] = [f"city{each}" for each in near(people, 6)], 20 + near(people, 40)
    write("customers", customers.assign(kind=np.where(people % 5, np.where(people % 2, "x", "y"), "")), people >= 40)
    buyers = np.repeat(people, 3)
    orders = pd.DataFrame({"customer": [f"c{each}" for each in buyers], "product": near(buyers, 10)})
    write("orders", orders.assign(channel=random.choice(["web", "shop"], 129), amount=near(buyers, 90)), buyers >= 40)
    write("products", pd.DataFrame({"product": range(10), "brand": [*"abcabcabca"]}), np.zeros(10, bool))

    users = np.repeat(np.arange(40), 8)
    log = pd.DataFrame({"user": [f"u{each}" for each in users], "item": [f"i{each}" for each in near(users, 30)]})
    write("log", log.assign(weight=random.integers(1, 6, 320), time=random.permutation(320)), np.zeros(320, bool))
    items = pd.DataFrame({"item": [f"i{each}" for each in range(32)], "title": [f"Item {each}" for each in range(32)]})
    write("items", items.assign(tags=[f"t{each % 2}|s{each % 5}" for each in range(32)]), np.arange(32) >= 30)

    matrix = random.normal(size=(303, 8)).astype(np.float32)
    np.save(file("matrix.npy"), matrix[:300])
    np.save(file("new_matrix.npy"), matrix[300:])


def _write_runs():
    found = {}
    for job in JOBS:
        if job == "index":
            ge.compress(data(job), bytes=4, device="cpu", run=FOLDER / job)
        else:
            model(job).fit(data(job), run=FOLDER / job)
        if job in STOPPED:
            model(job, time_limit=0).fit(data(job), run=FOLDER / f"{job}-stopped")
        run = ge.load(FOLDER / job, device="cpu")
        found |= {f"{job}.{name}": each for name, each in answers(run, job).items()}
        if job in EDITED:
            run.add(new_rows(run, job))
            run.remove(run.embedding.ids[1])
            run.save(FOLDER / f"{job}-edited")
            found |= {f"{job}-edited.{name}": each for name, each in answers(run, job).items()}
    np.savez_compressed(FOLDER / "answers.npz", **found)
    for lock in FOLDER.glob("*/.gpu-embed.lock"):
        lock.unlink()


def _write_interface():
    names = {}
    for name in ge.__all__:
        public = getattr(ge, name)
        names[name] = None if inspect.isclass(public) and issubclass(public, Exception) else arguments(public)
        if inspect.isclass(public) and names[name] is not None:
            for member in (each for each in dir(public) if not each.startswith("_") and each != "options_type"):
                found = getattr(public, member)
                names[f"{name}.{member}"] = arguments(found) if callable(found) else None
    for part, content in ("names", names), ("flags", flags()):
        lines = [f" {json.dumps(name)}: {json.dumps(value)}" for name, value in content.items()]
        (FOLDER / f"{part}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    shutil.rmtree(FOLDER, ignore_errors=True)
    file("").mkdir(parents=True)
    _write_inputs()
    _write_runs()
    _write_interface()
