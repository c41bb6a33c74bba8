"""What a result folder remembers: whose it is, what it was made from, and its row of the table."""

import hashlib
import json
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from napari_vesselunc.io.atomic import write_atomically
from napari_vesselunc.io.results import RESULT_FILES

LEDGER = ".vesselunc-run"

Digests = dict[str, str | None]


@dataclass
class Ledger:
    source: str
    recipe: str = ""  # the version and the settings; empty until there are results
    read: Digests = field(default_factory=dict)  # by path
    written: Digests | None = field(default_factory=dict)  # by name; None while being written
    row: dict[str, Any] = field(default_factory=lambda: {"status": "unfinished"})

    def save(self, folder: Path) -> None:
        write_atomically(folder / LEDGER, json.dumps(vars(self)).encode())


def read_ledger(folder: Path) -> Ledger | None:
    with suppress(OSError, ValueError, TypeError):
        return Ledger(**json.loads((folder / LEDGER).read_bytes()))
    return None


def digest(path: Path) -> str | None:
    """None for a file that is missing or cannot be read."""
    with suppress(OSError), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]
    return None


def clear_results(folder: Path) -> None:
    """Remove what a run wrote, and nothing else."""
    written = ledger.written if (ledger := read_ledger(folder)) else {}
    for path in (folder / name for name in RESULT_FILES):
        if written is not None:
            keep_if_changed(path, written.get(path.name))
        path.unlink(missing_ok=True)


def keep_if_changed(path: Path, written: str | None) -> None:
    """Move a file out of the way if someone else wrote or changed it."""
    if (found := digest(path)) not in (None, written):
        path.replace(path.with_stem(f"{path.stem}.kept-{found:.8}"))
