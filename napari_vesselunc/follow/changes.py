"""The change in each measurement between two visits, with its 90% interval."""

import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from napari_vesselunc.follow.comparison import Comparison
from napari_vesselunc.follow.twins import Twins
from napari_vesselunc.measure import Key, Measurer
from napari_vesselunc.measure.equivalents import equivalent, site_widths, spans
from napari_vesselunc.measure.geometry import nearness
from napari_vesselunc.measure.keys import GROUPS, all_keys
from napari_vesselunc.measure.shapes import ARC, pooled
from napari_vesselunc.measure.zones import REGIONS, disc_radii, within

CALIBRATION = Path(__file__).with_name("calibration.json")
KEYS = [
    key._replace(unit="")
    for key in all_keys("px")
    if key.name in ("crae", "crve", "avr", "calibre") or key.name.startswith("tortuosity")
]
Z90 = 1.645
_TOO_LITTLE = "too little of the same vessels can be measured in both photographs"
_DOUBT = 3.0  # the relative variance at which a vessel counts half
_USUAL_ARC = 2000.0  # frame pixels


@dataclass(frozen=True)
class Change:
    """As shares of the first value."""

    key: Key  # without a unit
    change: float | None
    low: float | None = None
    high: float | None = None
    reason: str | None = None  # why there is none

    @classmethod
    def of(cls, key: Key, log_ratio: float, reach: float) -> Change:
        return cls(key, *np.expm1([log_ratio, log_ratio - reach, log_ratio + reach]).tolist())

    @property
    def is_clear(self) -> bool:
        """Whether its interval leaves out zero."""
        return self.low is not None and self.high is not None and self.low * self.high > 0


def withheld(reason: str) -> list[Change]:
    return [Change(key, None, reason=reason) for key in KEYS]


def changes(comparison: Comparison) -> list[Change]:
    """Give a change for each of KEYS. One is withheld wherever the measurement itself would be."""
    forward = comparison.forward
    reasons = {m.key[:3]: m.reason for m in Measurer(forward.own).measure(forward.states)}
    ratio, known, unit = estimates(comparison).T
    reach = np.hypot(Z90 * known, calibrated_shares() * unit)
    return [
        Change(key, None, reason=reason)
        if (reason := reasons[key[:3]] or (not np.isfinite(r + e) and _TOO_LITTLE))
        else Change.of(key, r, e)
        for key, r, e in zip(KEYS, ratio, reach, strict=True)
    ]


def estimates(comparison: Comparison) -> NDArray[np.float64]:
    """(KEYS, 3): the log ratio, its error from single vessels, and the unit of the calibrated rest.

    That rest is what all vessels of a photograph share: focus, exposure, and the moment's pulse.
    """
    found = {}
    with np.errstate(divide="ignore", invalid="ignore"):
        for region, zone in enumerate(REGIONS):
            for (name, kind), values in _widths(comparison, region).items():
                found[name, kind, zone] = *values, 1.0
            for group, kind in enumerate(GROUPS):
                # The borrowed course is a little rougher, so each visit's graph takes a turn.
                (ahead, arc), (back, _) = (
                    _tortuosity(twins, region, group)
                    for twins in (comparison.forward, comparison.backward)
                )
                for name in ahead:
                    ratio = (ahead[name] - back[name]) / 2
                    found[name, kind, zone] = ratio, 0.0, np.sqrt(1 + _USUAL_ARC / arc)
    return np.array([found[key[:3]] for key in KEYS]) * [1, comparison.scatter, comparison.scatter]


def _widths(comparison: Comparison, region: int) -> dict[tuple[str, str], tuple[float, float]]:
    """Weigh each vessel's ratio as its width weighs in the measurement, and less if it is noisy."""
    twins, points = comparison.forward, comparison.stretches.points
    geometry, chains = twins.geometry, twins.chains
    radii = disc_radii(twins.visit.points[points], twins.own.anatomy)

    def mean(weights: NDArray, counting: NDArray) -> tuple[float, float]:
        ratio, variance = comparison.by_vessel(counting)
        weights = weights / (_DOUBT + variance) * (variance < 1e3)
        weights = weights / weights.sum() if len(weights) else weights
        return (weights @ ratio, np.sqrt(weights**2 @ variance)) if len(weights) else (np.nan,) * 2

    widths, found = site_widths(geometry, chains, region), {}
    for group, kind in enumerate(GROUPS):
        weights = widths[:, 0] * ((chains.kind == group) | (kind == "all"))
        found["calibre", kind] = mean(weights, within(radii)[:, region])
    if region:
        ratio, own, shared = comparison.steadied(nearness(radii)[:, region])
        for group, name in enumerate(("crae", "crve")):
            shares = np.zeros(len(widths))
            equivalent(chains, widths, spans(geometry, chains), group, region, shares)
            shares *= np.nan_to_num(widths[:, 0]) ** 2
            shares /= shares.sum()
            error = np.sqrt(shares**2 @ own + (shares @ shared) ** 2)
            change = float(shares @ ratio) if shares.any() else np.nan
            found[name, GROUPS[group]] = change, float(error)
        arteries, veins = found["crae", "artery"], found["crve", "vein"]
        found["avr", "all"] = arteries[0] - veins[0], np.hypot(arteries[1], veins[1])
    return found


def _tortuosity(twins: Twins, region: int, group: int) -> tuple[dict[str, float], float]:
    """The log ratios by name, and the length that they rest on."""
    chosen = (twins.chains.kind == group) | (GROUPS[group] == "all")
    sums = twins.shapes[:, chosen, region].sum(axis=1)
    both = {name: v for name, v in pooled(sums).items() if name.startswith("tortuosity")}
    return {name: np.log(other / own) for name, (own, other) in both.items()}, sums[0, ARC]


@cache
def calibrated_shares() -> NDArray[np.float64]:
    table = json.loads(CALIBRATION.read_text(encoding="utf-8"))
    return np.array([table[key.name][key.zone] for key in KEYS])
