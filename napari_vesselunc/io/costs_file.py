"""The retina model's costs as a small versioned file."""

from pathlib import Path
from typing import Literal

from napari_vesselunc.errors import InputError
from napari_vesselunc.graph.retina import LATER_TERMS, Costs
from napari_vesselunc.io.files import write_atomically
from napari_vesselunc.io.records import NEWER, Record, checked, read_json, require_format
from napari_vesselunc.settings import WEIGHTS, Settings

_WHAT = "a learned model"


class _CostsFile(Record):
    format: Literal["vesselunc-costs"] = "vesselunc-costs"
    version: Literal[1] = 1
    costs: Costs


def read_costs(path: Path) -> Costs:
    data = read_json(path)
    require_format(data, "vesselunc-costs", 1, _WHAT)
    return usable(checked(_CostsFile, data, _WHAT).costs)


def starting_costs(settings: Settings) -> Costs:
    """Give the bundle's costs, or a learned model's with the bundle's for the terms it lacks."""
    shipped = read_costs(settings.weights / "costs.json")
    return shipped | read_costs(settings.costs) if settings.costs else shipped


def usable(costs: Costs) -> Costs:
    """Refuse costs with a term that this release does not know, or without one that all have."""
    known = read_json(WEIGHTS / "costs.json")["costs"].keys()
    if unknown := costs.keys() - known:
        raise InputError(f"the cost {min(unknown)!r} is misspelt, or {NEWER}")
    if missing := known - costs.keys() - LATER_TERMS:
        raise InputError(f"the model has no cost for: {', '.join(sorted(missing))}")
    return costs


def write_costs(path: Path, costs: Costs) -> None:
    record = _CostsFile(costs={name: round(cost, 4) for name, cost in costs.items()})
    write_atomically({path: record.model_dump_json(indent=1).encode() + b"\n"})
