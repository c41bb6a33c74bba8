"""`graph.json` as GraphML."""

import json
import re
from io import BytesIO
from typing import Any

import networkx as nx
from pydantic_core import to_json

_NOT_XML = re.compile("[\x00-\x1f\ud800-\udfff\ufffe\uffff]")


def graphml(data: dict[str, Any]) -> bytes:
    ids = {node["id"]: _value(str(node["id"])) for node in data["nodes"]}
    if len(set(ids.values())) < len(ids):  # such as 1 and "1"
        ids = {name: json.dumps(name) for name in ids}
    graph = (nx.MultiDiGraph if data["multigraph"] else nx.DiGraph)(**_attributes(data["graph"]))
    graph.add_nodes_from((ids[node["id"]], _attributes(node)) for node in data["nodes"])
    graph.add_edges_from(
        (ids[e["source"]], ids[e["target"]], _attributes(e)) for e in data["edges"]
    )
    nx.write_graphml_xml(graph, file := BytesIO(), prettyprint=False)
    return file.getvalue()


def _attributes(record: dict[str, Any]) -> dict[str, Any]:
    return {
        name: _value(value)
        for name, value in record.items()
        if value is not None and name not in ("id", "source", "target")
    }


def _value(value: Any) -> Any:
    """Lists and objects, which GraphML lacks, become JSON text."""
    if isinstance(value, str):
        return _NOT_XML.sub("\ufffd", value)
    return to_json(value).decode() if isinstance(value, list | tuple | dict) else value
