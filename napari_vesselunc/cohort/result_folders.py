"""Give each input a result folder of its own, the same one in every run."""

import hashlib
import os
import unicodedata
from collections import Counter
from collections.abc import Iterator
from itertools import chain, count
from pathlib import Path

from filelock import FileLock

from napari_vesselunc.cohort.ledger import Ledger, read_ledger
from napari_vesselunc.cohort.sources import objection
from napari_vesselunc.cohort.table import COHORT_FILES, TABLE_LOCK
from napari_vesselunc.io.exports.results import GRAPH, RESULT_FILES
from napari_vesselunc.io.files import digest
from napari_vesselunc.io.folders import files_in


def folded(name: str) -> str:
    """The same for names that Windows, macOS or a reader would not tell apart."""
    return unicodedata.normalize("NFKC", name).casefold().rstrip(". ")


def claim_folders(sources: list[Path], output: Path, also_read: list[Path]) -> list[Path]:
    """Creates the folders, each with a ledger that keeps later runs of other inputs out."""
    output.mkdir(parents=True, exist_ok=True)
    output, stems = output.resolve(), Counter(folded(source.stem) for source in sources)
    needed = (Path(os.path.realpath(path)) for path in (*sources, *also_read))
    barred = {path.parent for path in needed if folded(path.name) in RESULT_FILES}
    barred |= (ours := {output / name for name in COHORT_FILES})
    with FileLock(output / TABLE_LOCK):
        existing = {folded(path.name): path for path in [*output.iterdir(), *ours]}

        def claim(source: Path) -> Path:
            stem = folded(source.stem)
            for folder in map(existing.get, (folded(next(_tagged_names(source))), stem)):
                ledger = folder and folder not in barred and read_ledger(folder)
                if folder and ledger and ledger.source == str(source):
                    return folder
            plain = [source.stem] if stem and stems[stem] == 1 else []
            for name in chain(plain, _tagged_names(source)):
                folder = existing.setdefault(folded(name), output / name)
                if folder.name == name and folder not in barred and _take(folder, source):
                    barred.add(folder)
                    return folder
            raise AssertionError("the names never run out")

        return [claim(source) for source in sources]


def _tagged_names(source: Path) -> Iterator[str]:
    tag = hashlib.sha256(os.fsencode(source)).hexdigest()[:8]
    for attempt in count():
        yield f"{source.stem[:60]}-{tag}{'+' * attempt}"


def _take(folder: Path, source: Path) -> bool:
    """Unless it holds inputs, or the results of another input. An input may have moved."""
    if ledger := read_ledger(folder):
        has_results = (folder / GRAPH).exists()
        is_other = has_results and ledger.read.get(ledger.source) != digest(source)
        if ledger.source != str(source) and (is_other or os.path.lexists(ledger.source)):
            return False
    elif os.path.lexists(folder) and (
        not folder.is_dir()
        or any(path.name not in RESULT_FILES for path in files_in(folder, objection)[0])
    ):
        return False
    folder.mkdir(exist_ok=True)
    Ledger(str(source), written=ledger.written if ledger else {}).save(folder)
    return True
