"""A saved review: the candidates, the costs, the edit log and the reconstruction last shown."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, PositiveFloat, TypeAdapter
from pydantic_core import to_json

from napari_vesselunc.errors import InputError
from napari_vesselunc.graph.candidates import SEGMENT_END, SEGMENT_OR_LINK, Anatomy, Candidates
from napari_vesselunc.graph.edits import Draft, Edit
from napari_vesselunc.graph.model import States
from napari_vesselunc.graph.retina import Costs
from napari_vesselunc.io.costs_file import complete
from napari_vesselunc.io.node_link import from_node_link, node_link, streamed
from napari_vesselunc.io.records import Record, checked, read_json, require_format
from napari_vesselunc.review.history import History
from napari_vesselunc.review.review import Origin, Review
from napari_vesselunc.settings import Settings

SUFFIX, FORMAT, VERSION = ".vesselunc", "vesselunc-review", 1
_WHAT = "a saved review"
_LOG = TypeAdapter(tuple[Edit, ...])


class _Retina(Record):
    costs: Costs
    edges: dict[str, list[float]]
    nodes: dict[str, list[float]]
    disc: tuple[float, float, PositiveFloat] | None
    fovea: tuple[float, float] | None
    scale: PositiveFloat


class ReviewFile(Record):
    format: Literal["vesselunc-review"]
    version: Literal[1]
    photograph: Origin
    candidates: dict[str, Any]
    retina: _Retina | None
    log: tuple[Edit, ...]
    states: list[Annotated[int, Field(ge=0, le=4)]]

    def review(self, settings: Settings) -> Review:
        with _fitting_together():
            candidates, costs = self._base(), complete(self.retina.costs) if self.retina else None
            states = np.minimum(self.states, 2 * candidates.kinds).astype(np.int8)
            return Review(candidates, costs, self.photograph, settings, self.log, states)

    def draft(self) -> Draft:
        """The edits in force, without solving anything."""
        with _fitting_together():
            return History.of(self._base(), self.log).step.draft

    def _base(self) -> Candidates:
        candidates = from_node_link(self.candidates, _WHAT)[0]
        if not (retina := self.retina):
            return candidates
        edges = _table(retina.edges, SEGMENT_OR_LINK, len(candidates))
        nodes = _table(retina.nodes, SEGMENT_END, len(candidates.positions))
        return replace(
            candidates, anatomy=Anatomy(edges, nodes, retina.disc, retina.fovea, retina.scale)
        )


@contextmanager
def _fitting_together() -> Iterator[None]:
    try:
        yield
    except (IndexError, KeyError, ValueError):
        raise InputError("the review is damaged: its parts do not fit together") from None


def _table(columns: dict[str, list[float]], dtype: np.dtype, count: int) -> NDArray:
    table = np.zeros(count, dtype)
    for name in dtype.names or ():
        table[name] = columns[name]
    return table


def _columns(table: NDArray) -> dict[str, list[float]]:
    return {name: table[name].astype(float).tolist() for name in table.dtype.names or ()}


def read_review_file(path: Path) -> ReviewFile:
    return as_review_file(read_json(path))


def as_review_file(data: Any) -> ReviewFile:
    require_format(data, FORMAT, VERSION, _WHAT)
    return checked(ReviewFile, data, _WHAT)


class ReviewEncoder:
    """The large part of the file never changes, so it is encoded once."""

    def __init__(self, review: Review) -> None:
        anatomy, retina = review.base.anatomy, None
        if anatomy:
            retina = vars(anatomy) | {"costs": review.costs}
            retina |= {"edges": _columns(anatomy.edges), "nodes": _columns(anatomy.nodes)}
        header: dict[str, Any] = {"format": FORMAT, "version": VERSION}
        header["photograph"] = replace(review.origin, micrometres=review.micrometres)
        header |= {"candidates": streamed(node_link(review.base)), "retina": retina}
        self._fixed = to_json(header)

    def __call__(self, log: tuple[Edit, ...], states: States) -> bytes:
        parts = (
            self._fixed[:-1],
            _LOG.dump_json(log, exclude_defaults=True),
            to_json(states.tolist()),
        )
        return b'%b,\n"log":%b,\n"states":%b}\n' % parts
