"""Write files so that a crash leaves the old one or the new one, and tell files apart."""

import hashlib
import os
from contextlib import suppress
from functools import cache
from pathlib import Path
from uuid import uuid4


def write_atomically(files: dict[Path, bytes], durable: bool = True) -> None:
    """Write all of the files, or none if the disk refuses. They appear in the order given."""
    partials = {path: path.with_name(f".{uuid4().hex}.partial") for path in files}
    try:
        for path, data in files.items():
            with partials[path].open("wb") as file:
                file.write(data)
                file.flush()
                if durable:
                    os.fsync(file.fileno())
        if len(files) > 1:  # the last one says that the set is complete
            [*files][-1].unlink(missing_ok=True)
        for path, partial in partials.items():
            partial.replace(path)
    finally:
        for partial in partials.values():
            with suppress(OSError):
                partial.unlink()


def digest(path: Path) -> str | None:
    """Hash a file's contents. None for a file that is missing or cannot be read."""
    with suppress(OSError), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]
    return None


@cache
def folder_digest(folder: Path) -> str:
    """Hash the files of a folder that does not change while the program runs."""
    return short_hash(" ".join(str(digest(path)) for path in sorted(folder.iterdir())))


def short_hash(text: object) -> str:
    return hashlib.sha256(os.fsencode(str(text))).hexdigest()[:16]


def legible(name: str | Path) -> str:
    """Make a file name fit to show and store, even if its bytes are not UTF-8."""
    return os.fsencode(name).decode(errors="replace")
