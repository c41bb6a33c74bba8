"""`graph.json` as GraphML. Written directly, which takes a fraction of networkx's time."""

import json
import re
from html import escape
from typing import Any

from pydantic_core import to_json

_TYPES = ((bool, "boolean"), (int, "long"), (float, "double"), (object, "string"))
_NOT_XML = re.compile("[\x00-\x1f\ud800-\udfff\ufffe\uffff]")


def graphml(graph: dict[str, Any]) -> bytes:
    """Lists of numbers, which GraphML lacks, become JSON text."""
    keys: dict[str, str] = {}

    def data(owner: str, values: dict[str, Any]) -> str:
        parts = []
        for name, value in values.items():
            if value is None or name in ("id", "source", "target"):
                continue
            if (key := f"{owner}_{name}") not in keys:
                kind = next(word for python, word in _TYPES if isinstance(value, python))
                keys[key] = f'<key id="{key}" for="{owner}" attr.name="{name}" attr.type="{kind}"/>'
            text = _text(value) if isinstance(value, str) else to_json(value).decode()
            parts.append(f'<data key="{key}">{text}</data>')
        return "".join(parts)

    ids = {node["id"]: _text(str(node["id"])) for node in graph["nodes"]}
    if len(set(ids.values())) < len(ids):  # such as 1 and "1"
        ids = {name: _text(json.dumps(name)) for name in ids}
    body = [
        data("graph", graph["graph"]),
        *(f'<node id="{ids[node["id"]]}">{data("node", node)}</node>' for node in graph["nodes"]),
        *(
            f'<edge source="{ids[edge["source"]]}" target="{ids[edge["target"]]}">'
            f"{data('edge', edge)}</edge>"
            for edge in graph["edges"]
        ),
    ]
    lines = [
        '<?xml version="1.0" encoding="UTF-8"?>',
        '<graphml xmlns="http://graphml.graphdrawing.org/xmlns">',
        *keys.values(),
        '<graph edgedefault="directed">',
        *body,
        "</graph></graphml>\n",
    ]
    return "\n".join(lines).encode()


def _text(text: str) -> str:
    return escape(text if text.isprintable() else _NOT_XML.sub("\ufffd", text))
