"""What is measured, what it is called, and in which unit."""

from dataclasses import dataclass
from typing import NamedTuple

from napari_vesselunc.graph.candidates import KINDS
from napari_vesselunc.measure.zones import REGIONS, ZONES

GROUPS = (*KINDS, "all")
PLURALS = {"artery": "arteries", "vein": "veins", "all": "vessels"}


class Quantity(NamedTuple):
    label: str
    power: int = 0  # of length
    unit: str = ""  # where the power is 0
    least: float = 0.0
    only: str | None = None  # the one group that it is given for, and then in the zones alone


QUANTITIES = {
    "crae": Quantity("Central retinal artery equivalent (CRAE)", 1, only="artery"),
    "crve": Quantity("Central retinal vein equivalent (CRVE)", 1, only="vein"),
    "avr": Quantity("Artery-to-vein ratio (AVR)", unit="ratio", only="all"),
    "crae_vessels": Quantity("Arteries in the CRAE", unit="vessels", only="artery"),
    "crve_vessels": Quantity("Veins in the CRVE", unit="vessels", only="vein"),
    "crae_in_discs": Quantity("CRAE, against the disc", unit="disc diameters", only="artery"),
    "crve_in_discs": Quantity("CRVE, against the disc", unit="disc diameters", only="vein"),
    "calibre": Quantity("Mean calibre", 1),
    "tortuosity_arc_chord": Quantity("Tortuosity (arc over chord)", unit="ratio", least=1.0),
    "tortuosity_curvature": Quantity("Tortuosity (mean curvature)", -1),
    "tortuosity_density": Quantity("Tortuosity (Grisan's density)", -1),
    "fractal_dimension": Quantity("Fractal dimension", unit="dimensionless"),
    "length": Quantity("Total length", 1),
    "length_density": Quantity("Length density", -1),
    "area_density": Quantity("Area density", unit="fraction"),
    "bifurcations": Quantity("Bifurcations", unit="count"),
    "crossings": Quantity("Crossings", unit="count"),
    "branching_angle": Quantity("Mean branching angle", unit="degrees"),
    "calibre_in_discs": Quantity("Mean calibre, against the disc", unit="disc diameters"),
}

FROM_WIDTHS = ("crae", "crve", "avr", "calibre", "area_density")
"""How the names of the measurements that rest on widths begin."""


class Key(NamedTuple):
    name: str
    kind: str  # artery, vein or all
    zone: str  # whole, B or C
    unit: str

    @property
    def column(self) -> str:
        kind = "" if QUANTITIES[self.name].only else f"_{self.kind}"
        return f"{self.name}{kind}_{self.zone}"

    @property
    def label(self) -> str:
        quantity = QUANTITIES[self.name]
        group = "" if quantity.only else f" of {PLURALS[self.kind]}"
        return f"{quantity.label}{group}, {self.place}"

    @property
    def place(self) -> str:
        return f"zone {self.zone}" if self.zone in ZONES else "whole image"


@dataclass(frozen=True)
class Measurement:
    key: Key
    value: float | None
    low: float | None = None  # of the 90% interval
    high: float | None = None
    reason: str | None = None  # why there is no value


def all_keys(length_unit: str) -> list[Key]:
    """The same names, in the same order, for every image."""
    units = {1: length_unit, -1: f"1/{length_unit}"}
    return [
        Key(name, kind, zone, units.get(quantity.power, quantity.unit))
        for name, quantity in QUANTITIES.items()
        for kind in ([quantity.only] if quantity.only else GROUPS)
        for zone in (ZONES if quantity.only else REGIONS)
    ]
