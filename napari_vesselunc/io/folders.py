"""The photographs in a folder, and the expert labels that a DRIVE folder holds for them."""

import re
from collections.abc import Iterable
from pathlib import Path

from napari_vesselunc.io.photograph import PHOTOGRAPH_SUFFIXES

_LABEL_FOLDER = re.compile(r"masks?|(1st|2nd)_manual|manual\d?|av|vessels|labels?", re.IGNORECASE)
_LABEL_FILE = re.compile(r".*_(mask|manual\d|(1st|2nd)HO|AVmanual)", re.IGNORECASE)


def files_in(folder: Path, suffixes: tuple[str, ...] = PHOTOGRAPH_SUFFIXES) -> list[Path]:
    """In all subfolders too, sorted, without hidden files, masks, labels and earlier results."""
    found, pending = [], [folder]
    while pending:
        here = pending.pop()
        if here != folder and (here / "graph.json").exists():
            continue
        for path in here.iterdir():
            if path.name.startswith("."):
                continue
            if path.is_dir():
                if not _LABEL_FOLDER.fullmatch(path.name) and not path.is_symlink():
                    pending.append(path)
            elif path.suffix.lower() in suffixes and not _LABEL_FILE.fullmatch(path.stem):
                found.append(path)
    return sorted(found)


def photographs_in(paths: Iterable[Path]) -> list[Path]:
    """Files stand for themselves."""
    return [file for path in paths for file in (files_in(path) if path.is_dir() else [path])]


def expert_tracing(photograph: Path) -> Path | None:
    """DRIVE keeps the tracing of `images/21_training.tif` in `1st_manual/21_manual1.gif`."""
    path = photograph.parent.parent / "1st_manual" / f"{photograph.name.split('_')[0]}_manual1.gif"
    return path if path.is_file() else None
