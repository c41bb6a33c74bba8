"""Retinal vessel trees with uncertainty. The API loads on first use, for a fast CLI."""

from importlib import import_module
from typing import Any

_HOMES = {
    "reconstruct": "api",
    "settle": "api",
    "measurements": "api",
    "questions": "api",
    "table": "api",
    "write_results": "api",
    "save_review": "api",
    "follow_eye": "follow.api",
    "write_changes": "follow.api",
    "carry": "follow.api",
    "renew": "follow.api",
    "decide": "graph.edits",
    "InputError": "errors",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
