"""Saved readings. Each belongs to one photograph in one place, and to one grader."""

from napari_vesselunc.io.store.finding import Saved, belongs_to, left_behind, read_all, readings_of
from napari_vesselunc.io.store.places import (
    EARLIER,
    TRIAL,
    data_folder,
    fingerprint,
    has_version_1_copies,
    located,
    photograph_name,
    reading_files,
)
from napari_vesselunc.io.store.saver import Saver

__all__ = [
    "EARLIER",
    "TRIAL",
    "Saved",
    "Saver",
    "belongs_to",
    "data_folder",
    "fingerprint",
    "has_version_1_copies",
    "left_behind",
    "located",
    "photograph_name",
    "read_all",
    "reading_files",
    "readings_of",
]
