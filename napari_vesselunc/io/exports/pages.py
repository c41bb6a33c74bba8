"""HTML pages from templates, in which every value is escaped."""

from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, StrictUndefined, Template


def page(template: Path, **values: Any) -> bytes:
    return _template(template).render(**values).encode(errors="replace")


@cache
def _template(path: Path) -> Template:
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    return environment.from_string(path.read_text("utf-8"))
