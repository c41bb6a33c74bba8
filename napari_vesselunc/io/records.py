"""Read a JSON file into typed records, or say in one line what is wrong with it."""

import json
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError

from napari_vesselunc.errors import InputError

MAX_BYTES = 200 * 2**20
NEWER = "the file comes from a newer napari-vesselunc; please upgrade"


class Record(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False, defer_build=True)


def read_json(path: Path) -> Any:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"the file is larger than {MAX_BYTES >> 20} MB")
        return json.loads(path.read_bytes())
    except OSError as error:
        raise InputError(f"the file cannot be opened: {error.strerror}".lower()) from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"the file is not valid JSON: {error}") from None


def checked[R: Record](record: type[R], data: Any, what: str) -> R:
    try:
        return record.model_validate(data)
    except ValidationError as error:
        first = error.errors()[0]
        if first["type"] in ("extra_forbidden", "unexpected_keyword_argument"):
            raise InputError(NEWER) from None
        place = ".".join(map(str, first["loc"])) or "the top level"
        problem = "should be an object" if first["type"] == "model_type" else first["msg"].lower()
        raise InputError(f"not {what}: at {place}, {problem}") from None


def require_format(data: Any, name: str, newest: int, what: str) -> None:
    if not isinstance(data, dict) or data.get("format") != name:
        raise InputError(f"not {what}")
    if isinstance(data.get("version"), int) and data["version"] > newest:
        raise InputError(NEWER)
