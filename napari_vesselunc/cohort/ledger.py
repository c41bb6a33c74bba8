"""What a result folder remembers: whose it is, what it was made from, and its row of the table."""

import json
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from napari_vesselunc.io.files import digest, write_atomically
from napari_vesselunc.io.folders import LEDGER

Digests = dict[str, str | None]


@dataclass
class Ledger:
    source: str
    recipe: str = ""  # the version and the settings; empty until there are results
    read: Digests = field(default_factory=dict)  # by path
    written: Digests | None = field(default_factory=dict)  # by name; None while being written
    row: dict[str, Any] = field(default_factory=lambda: {"status": "unfinished"})
    fingerprint: str | None = None  # of the pixels
    photograph: str | None = None  # the source, unless that is a review
    pair: dict[str, Any] | None = None  # of two graders' readings, for their agreement
    failure: str = ""  # of the last run, which left the earlier results as they were

    def save(self, folder: Path) -> None:
        write_atomically({folder / LEDGER: json.dumps(vars(self)).encode()})


def read_ledger(folder: Path) -> Ledger | None:
    with suppress(OSError, ValueError, TypeError):
        return Ledger(**json.loads((folder / LEDGER).read_bytes()))
    return None


def keep_if_changed(path: Path, written: str | None) -> None:
    """Move a file out of the way if someone else wrote or changed it."""
    if (found := digest(path)) not in (None, written):
        path.replace(path.with_stem(f"{path.stem}.kept-{found:.8}"))
