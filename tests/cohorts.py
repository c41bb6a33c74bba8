"""Small cohorts in the current folder, run through the command."""

import csv
import json
from pathlib import Path

from napari_vesselunc.cli import main


def graphs(*names, probability=0.7):
    for name in names:
        nodes = [{"id": k, "row": 10 * k, "col": 10 * (k % 2)} for k in range(4)]
        pairs = [(0, 1), (1, 2), (2, 3), (0, 2)]
        edges = [{"source": a, "target": b, "probability": probability} for a, b in pairs]
        graph = {"graph": {"shape": [40, 40]}, "nodes": nodes, "edges": edges}
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(json.dumps(graph))


def vesselunc(*words, output="out"):
    return main(["run", "--samples", "64", "-o", output, *words])


def table(output="out"):
    with Path(output, "cohort.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    return {Path(row["input"]).relative_to(Path.cwd()).as_posix(): row for row in rows}


def column(name, output="out"):
    return {source: row[name] for source, row in table(output).items()}


def result(stem, output="out"):
    graph = json.loads(Path(output, stem, "graph.json").read_bytes())
    del graph["graph"]["seconds"]
    return graph
