"""Sort a folder's files into inputs and what is passed over, and find DRIVE's expert labels."""

import os
import re
from collections.abc import Callable
from pathlib import Path

from napari_vesselunc.io.images.photograph import is_image

LEDGER = ".vesselunc-run"
"""The file that marks a result folder."""
HIDDEN, AMONG_RESULTS = "it is hidden", "it is in a folder of results"

_LABEL_FOLDER = re.compile(r"masks?|(1st|2nd)_manual|manual\d?|av|vessels|labels?", re.IGNORECASE)
_LABEL_FILE = re.compile(r".*_(mask|manual\d|(1st|2nd)HO|AVmanual)", re.IGNORECASE)


def not_a_photograph(path: Path) -> str:
    return "" if is_image(path) else "it is not an image"


def files_in(
    folder: Path, objection: Callable[[Path], str] = not_a_photograph
) -> tuple[list[Path], dict[Path, str]]:
    """List a folder's wanted files, in subfolders too, and why each other one is passed over.

    `objection` gives the reason against a file, or an empty string. Both results are sorted.
    """
    found, passed, linked = [], {}, list[Path]()
    pending, seen = [folder], set()
    while pending or linked:
        here = (pending or linked).pop()  # a folder's own path comes before any link to it
        if (real := os.path.realpath(here)) in seen:
            passed[here] = "it is a link to a folder that is already included"
            continue
        seen.add(real)
        try:
            paths = sorted(here.iterdir())
        except OSError as error:
            if here == folder:
                raise
            passed[here] = f"the folder cannot be read: {error.strerror}".lower()
            continue
        names = {path.name for path in paths}
        holds_results = LEDGER in names or {"graph.json", "report.html"} <= names
        for path in paths:
            if path.name.startswith("."):
                reason = HIDDEN
            elif os.path.isdir(path):  # noqa: PTH112, as Path's raises where this is false
                (linked if path.is_symlink() else pending).append(path)
                continue
            elif holds_results and here != folder:
                reason = AMONG_RESULTS
            elif any(map(_LABEL_FOLDER.fullmatch, here.relative_to(folder).parts)):
                reason = "its folder is named like one of labels; give that folder itself to run it"
            elif _LABEL_FILE.fullmatch(path.stem):
                reason = "it is named like a mask or a label; give the file itself to run it"
            else:
                reason = objection(path)
            if reason:
                passed[path] = reason
            else:
                found.append(path)
    return sorted(found), dict(sorted(passed.items()))


def expert_tracing(photograph: Path) -> Path | None:
    """DRIVE keeps the tracing of `images/21_training.tif` in `1st_manual/21_manual1.gif`."""
    path = photograph.parent.parent / "1st_manual" / f"{photograph.name.split('_')[0]}_manual1.gif"
    return path if path.is_file() else None
