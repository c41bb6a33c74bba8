"""`graph.json` as GraphML. networkx's writer takes five times as long."""

import json
import re
from collections.abc import Iterator
from html import escape
from typing import Any

from pydantic_core import to_json

_NOT_XML = re.compile("[\x00-\x1f\ud800-\udfff\ufffe\uffff]")
_TYPES = {bool: "boolean", int: "long", float: "double"}

Keys = dict[tuple[str, str, type], int]
"""A number for each scope, name and type of attribute."""


def graphml(data: dict[str, Any]) -> bytes:
    ids = {node["id"]: _text(str(node["id"])) for node in data["nodes"]}
    if len(set(ids.values())) < len(ids):  # such as 1 and "1"
        ids = {name: _text(json.dumps(name)) for name in ids}
    keys: Keys = {}
    body = [*_attributes("graph", data["graph"], keys)]
    for node in data["nodes"]:
        body += [f'<node id="{ids[node["id"]]}">', *_attributes("node", node, keys), "</node>"]
    for edge in data["edges"]:
        tag = f'<edge source="{ids[edge["source"]]}" target="{ids[edge["target"]]}">'
        body += [tag, *_attributes("edge", edge, keys), "</edge>"]
    head = [
        f'<key id="d{key}" for="{scope}" attr.name="{name}" '
        f'attr.type="{_TYPES.get(kind, "string")}"/>'
        for (scope, name, kind), key in keys.items()
    ]
    return (
        '<?xml version="1.0" encoding="utf-8"?>\n'
        f'<graphml xmlns="http://graphml.graphdrawing.org/xmlns">{"".join(head)}'
        f'<graph edgedefault="directed">{"".join(body)}</graph></graphml>'
    ).encode()


def _attributes(scope: str, record: dict[str, Any], keys: Keys) -> Iterator[str]:
    """Lists and objects, which GraphML lacks, become JSON text."""
    for name, value in record.items():
        if value is None or name in ("id", "source", "target"):
            continue
        kind = float if isinstance(value, float) else type(value)
        text = value if kind is str else to_json(value).decode()
        text = _text(text) if kind is str or '"' in text else text  # numbers need no escape
        yield f'<data key="d{keys.setdefault((scope, name, kind), len(keys))}">{text}</data>'


def _text(value: str) -> str:
    return escape(_NOT_XML.sub("\ufffd", value))
