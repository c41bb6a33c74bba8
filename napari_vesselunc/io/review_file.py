"""A review document as a file, in format version 2. Version 1 is upgraded as it is read."""

from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import ConfigDict, Field, NonNegativeInt, PositiveFloat, PositiveInt
from pydantic_core import to_json

from napari_vesselunc.errors import InputError
from napari_vesselunc.graph.candidates import SEGMENT_END, SEGMENT_OR_LINK, Anatomy, Candidates
from napari_vesselunc.graph.edits import Edit
from napari_vesselunc.graph.polylines import Polylines
from napari_vesselunc.graph.retina import Costs
from napari_vesselunc.io.costs_file import usable
from napari_vesselunc.io.files import legible, short_hash
from napari_vesselunc.io.node_link import NodeId, from_node_link
from napari_vesselunc.io.records import Record, checked, read_json, require_format
from napari_vesselunc.review.document import Document, Provenance, Reading, Subject

SUFFIX, FORMAT, VERSION = ".vesselunc", "vesselunc-review", 2
_WHAT = "a saved review"
_FIRST_DEFAULT_COSTS = "3abb1ed2455914d2"  # of those that shipped with format version 1


class _Whole(Record):
    """An unknown key is refused, since saving again would lose it."""

    model_config = ConfigDict(extra="forbid")


class _Candidates(_Whole):
    shape: tuple[PositiveInt, PositiveInt]
    ids: tuple[NodeId, ...] | None
    positions: list[float]
    ends: list[NonNegativeInt]
    first: list[NonNegativeInt]
    points: list[float]
    probability: list[Annotated[float, Field(gt=0, lt=1)]]


class _Retina(_Whole):
    edges: dict[str, list[float]]
    nodes: dict[str, list[float]]
    disc: tuple[float, float, PositiveFloat] | None
    fovea: tuple[float, float] | None
    scale: PositiveFloat
    widths: list[float | None] | None = None
    confidence: tuple[float, float] | None = None
    gradable: list[list[float | None]] | None = None
    blur: PositiveFloat | None = None
    unusual: str = ""


class _Header(_Whole):
    format: Literal["vesselunc-review"]
    version: Literal[2]
    photograph: Subject
    reading: Reading
    made: Provenance
    costs: Costs | None
    log: tuple[Edit, ...]
    states: list[Annotated[int, Field(ge=0, le=4)]]


class _File(_Header):
    candidates: _Candidates
    retina: _Retina | None


def read_review(path: Path) -> Document:
    return as_document(read_json(path))


def as_document(data: Any) -> Document:
    """Check and convert the parsed JSON of a review file."""
    require_format(data, FORMAT, VERSION, _WHAT)
    try:
        file = checked(_File, _upgraded(data) if data.get("version") == 1 else data, _WHAT)
        costs = usable(file.costs or {}) if file.retina else None
        document = Document.of(file.photograph, file.made, _candidates(file), costs, file.log)
        edited = document.draft.candidates
        states = np.minimum(file.states, 2 * edited.kinds).astype(np.int8).reshape(len(edited))
    except AttributeError, IndexError, KeyError, TypeError, ValueError:
        raise InputError("the review is damaged: its parts do not fit together") from None
    return replace(document, states=states, reading=file.reading)


def encoded(document: Document) -> bytes:
    assert document.states is not None
    path = document.subject.path
    header = _Header.model_construct(
        format=FORMAT,
        version=VERSION,
        photograph=replace(document.subject, path=path and Path(legible(path))),
        reading=document.reading,
        made=replace(document.provenance, costs=legible(document.provenance.costs)),
        costs=document.costs,
        log=document.log,
        states=document.states.tolist(),
    )
    start = header.model_dump_json(exclude_defaults=True).encode()
    return b"%b,\n%b\n" % (start[:-1], _encoded_candidates(document.unedited)[1:])


@lru_cache(2)
def _encoded_candidates(candidates: Candidates) -> bytes:
    """The large part of the file, which no edit changes."""
    retina = None
    if anatomy := candidates.anatomy:
        retina = vars(anatomy) | {
            "edges": _columns(anatomy.edges),
            "nodes": _columns(anatomy.nodes),
        }
        retina["gradable"] = None if anatomy.gradable is None else anatomy.gradable.tolist()
    parts = {"candidates": _arrays(candidates), "retina": retina}
    return to_json(parts, inf_nan_mode="null", fallback=lambda array: array.ravel().tolist())


def _arrays(candidates: Candidates) -> dict[str, Any]:
    named = vars(candidates) | vars(candidates.paths)
    return {name: named[name] for name in _Candidates.model_fields}


def _candidates(file: _File) -> Candidates:
    stored, anatomy = file.candidates, None
    positions, points = (np.reshape(flat, (-1, 2)) for flat in (stored.positions, stored.points))
    ends, first = np.array(stored.ends, np.int64).reshape(-1, 2), np.array(stored.first, np.int64)
    # The kernels check no bounds.
    if ends.max(initial=-1) >= len(positions) or (first[0], first[-1]) != (0, len(points)):
        raise ValueError
    if (np.diff(first).reshape(len(ends)) < 2).any():
        raise ValueError
    if retina := file.retina:
        tables: dict[str, Any] = {
            "edges": _table(retina.edges, SEGMENT_OR_LINK, len(ends)),
            "nodes": _table(retina.nodes, SEGMENT_END, len(positions)),
            "widths": retina.widths and np.array(retina.widths, float).reshape(points.shape),
            "gradable": retina.gradable and np.array(retina.gradable, float),
        }
        anatomy = Anatomy(**vars(retina) | tables)
    probability = np.reshape(stored.probability, len(ends))
    paths = Polylines(points, first)
    return Candidates(stored.shape, positions, ends, paths, probability, anatomy, stored.ids)


def _table(columns: dict[str, list[float]], dtype: np.dtype, count: int) -> NDArray:
    """Evidence that a file does not have yet is zero."""
    table = np.zeros(count, dtype)
    for name, values in columns.items():
        table[name] = values
    return table


def _columns(table: NDArray) -> dict[str, NDArray]:
    return {name: table[name].astype(float) for name in table.dtype.names or ()}


def _upgraded(old: dict[str, Any]) -> dict[str, Any]:
    """Version 1 had node-link candidates, no grader, and no record of what made it."""
    arrays = _arrays(from_node_link(old["candidates"], _WHAT)[0])
    retina = old["retina"] and dict(old["retina"])
    costs = retina and retina.pop("costs")
    is_default = not costs or short_hash(sorted(costs.items())) == _FIRST_DEFAULT_COSTS
    return old | {
        "version": VERSION,
        "reading": {"id": short_hash((old["photograph"].get("fingerprint"), old["log"][:1]))},
        "made": Provenance("0.1.0", None, "default" if is_default else "learned", "not recorded"),
        "costs": costs,
        "candidates": {
            name: value.ravel().tolist() if isinstance(value, np.ndarray) else value
            for name, value in arrays.items()
        },
        "retina": retina,
    }
