"""Every measurement of one image, on any choice among its candidates."""

from dataclasses import replace
from functools import cached_property
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from napari_vesselunc.graph.candidates import KINDS, Candidates
from napari_vesselunc.graph.edits import Site
from napari_vesselunc.graph.states import States
from napari_vesselunc.measure import intervals
from napari_vesselunc.measure.boxes import SIDES, Boxes, boxes, count_boxes, dimension
from napari_vesselunc.measure.chains import trace
from napari_vesselunc.measure.crossings import Meetings, count_crossings, meetings
from napari_vesselunc.measure.equivalents import equivalent, site_widths, spans
from napari_vesselunc.measure.geometry import Geometry, geometry
from napari_vesselunc.measure.keys import GROUPS, QUANTITIES, Measurement, all_keys
from napari_vesselunc.measure.quality import poorness
from napari_vesselunc.measure.reasons import lacking, ruled_out
from napari_vesselunc.measure.shapes import AREA, FORKS, LENGTH, SUMS, describe, pooled
from napari_vesselunc.measure.worksheet import Vessel, worksheet
from napari_vesselunc.measure.zones import (
    REGIONS,
    ZONES,
    gradable_shares,
    sees_both_arcades,
    visible_areas,
)

_CROSSINGS, _EQUIVALENT, _VESSELS, _ERROR, _BOXES = range(SUMS, SUMS + 5)
_DISC_ERROR = 0.02  # of its radius, from one photograph to the next


class Measurer:
    """Holds what depends on the candidates alone. `micrometres` is the size of a pixel."""

    def __init__(
        self,
        candidates: Candidates,
        micrometres: float | None = None,
        sites: dict[int, Site] | None = None,
    ) -> None:
        if micrometres is not None and not 0 < micrometres < np.inf:
            raise ValueError(f"the size of a pixel must be positive, not {micrometres}")
        self.candidates, self._sites, self._micrometres = candidates, sites or {}, micrometres
        self.keys = all_keys("px" if micrometres is None else "µm")
        self._suffix = "px" if micrometres is None else "um"
        scale, areas = candidates.scale, visible_areas(candidates)
        gradable, arcades = gradable_shares(candidates), sees_both_arcades(candidates)
        self._frame_pixel, self._areas = scale * (micrometres or 1), areas * gradable / scale**2
        self._ruled_out = [
            ruled_out(key, candidates.anatomy, areas, gradable, arcades) for key in self.keys
        ]
        self._geometry, self._boxes = geometry(candidates, self._sites), boxes(candidates)
        self._meetings = meetings(candidates, self._geometry)

    def values(self, samples: States) -> NDArray[np.float64]:
        """Samples × keys; NaN where a value cannot be had."""
        return self._values(samples)[0]

    def _values(self, samples: States) -> tuple[NDArray, NDArray]:
        """Also the standard errors that come from the widths."""
        samples, anatomy = self._checked(samples), self.candidates.anatomy
        totals = np.zeros((len(samples), len(GROUPS), len(REGIONS), _BOXES + len(SIDES)))
        for states, total in zip(samples, totals, strict=True):
            _add_up(self._geometry, self._meetings, self._boxes, states, total)
        totals[totals[..., LENGTH] == 0] = np.nan
        equivalents = totals[..., _EQUIVALENT]
        errors = totals[..., _ERROR]
        errors[:, 2] = np.hypot(errors[:, 0], errors[:, 1])
        with np.errstate(divide="ignore", invalid="ignore"):
            equivalents[:, 2] = equivalents[:, 0] / equivalents[:, 1]
            found = pooled(totals) | {
                **dict.fromkeys(("crae", "crve", "avr"), equivalents),
                "fractal_dimension": dimension(totals[..., _BOXES:]),
                "length_density": totals[..., LENGTH] / self._areas,
                "area_density": totals[..., AREA] / self._areas,
                "bifurcations": totals[..., FORKS],
                "crossings": totals[..., _CROSSINGS],
            }
        disc = 2 * anatomy.disc[2] / anatomy.scale if anatomy and anatomy.disc else np.nan
        found |= {f"{name}_in_discs": found[name] / disc for name in ("crae", "crve", "calibre")}
        found |= dict.fromkeys(("crae_vessels", "crve_vessels"), totals[..., _VESSELS].round(1))
        found = self._in_units(found)
        places = [(slice(None), GROUPS.index(k.kind), REGIONS.index(k.zone)) for k in self.keys]
        values = np.column_stack(
            [found[k.name][at] for k, at in zip(self.keys, places, strict=True)]
        )
        values = np.where([reason is None for reason in self._ruled_out], values, np.nan)
        is_equivalent = [bool(QUANTITIES[k.name].only) and k.unit != "vessels" for k in self.keys]
        shares = np.column_stack([errors[at] for at in places])
        return values, np.where(is_equivalent, shares * values, 0)

    def estimate(self, states: States, samples: States | None) -> tuple[NDArray, NDArray | None]:
        """Give one reconstruction's values, and with samples the (2, keys) reach of known errors.

        Those are the tracing's, the widths' and the disc's.
        """
        (value,), (from_widths,) = self._values(states[None])
        if samples is None or not len(samples):
            return value, None
        from_disc = np.nan_to_num(self._with_larger_disc.values(states[None])[0] - value)
        errors = intervals.TWO_PHOTOGRAPHS * np.hypot(from_widths, from_disc)
        return value, np.hypot(
            intervals.spread(value, self.values(intervals.thinned(samples))), errors
        )

    def measure(self, states: States, samples: States | None = None) -> list[Measurement]:
        """Give the values of one reconstruction, with intervals if there are samples."""
        value, reach = self.estimate(states, samples)
        ends = [[None, None]] * len(value)
        if reach is not None:
            calibration, factor = intervals.calibration_of(self.keys), poorness(self.candidates)
            ends = intervals.bounds(self.keys, value, reach, calibration, factor).T.tolist()
        known = {key[:3] for key in compress(self.keys, np.isfinite(value))}
        return [
            Measurement(key, float(number), *interval)
            if key[:3] in known
            else Measurement(key, None, reason=why or lacking(key, ("length", *key[1:3]) in known))
            for key, number, interval, why in zip(
                self.keys, value, ends, self._ruled_out, strict=True
            )
        ]

    def worksheet(self, states: States) -> list[Vessel]:
        return worksheet(
            self.candidates, self._geometry, self._sites, self._checked(states[None])[0]
        )

    @cached_property
    def _with_larger_disc(self) -> Measurer:
        if not (anatomy := self.candidates.anatomy) or not anatomy.disc:
            return self
        row, column, radius = anatomy.disc
        larger = replace(anatomy, disc=(row, column, radius * (1 + _DISC_ERROR)))
        return Measurer(replace(self.candidates, anatomy=larger), self._micrometres, self._sites)

    def segment_table(self, states: States) -> list[dict[str, int | float | str | None]]:
        """A row for each anatomical segment, parents first. None where a value cannot be had."""
        candidates, chains = self.candidates, trace(self._geometry, self._checked(states[None])[0])
        sums = describe(self._geometry, chains)
        found = self._in_units(pooled(sums))
        units = {1: f"_{self._suffix}", -1: f"_per_{self._suffix}", 0: ""}
        columns = {name + units[QUANTITIES[name].power]: found[name][:, 0] for name in found}
        columns["branching_angle_degrees"] = columns.pop("branching_angle")
        has_disc = candidates.anatomy and candidates.anatomy.disc
        for region, zone in enumerate(ZONES, 1):
            lengths = found["length"][:, region]
            columns[f"length_{zone}{units[1]}"] = lengths if has_disc else lengths * np.nan
        nodes = candidates.ends.ravel()
        starts = candidates.positions[nodes[chains.arcs[chains.first[:-1]]]].tolist()
        stops = candidates.positions[nodes[chains.arcs[chains.first[1:] - 1] ^ 1]].tolist()
        places = [f"{end}_{axis}_px" for end in ("start", "end") for axis in ("row", "col")]
        rows: list[dict] = []
        for chain, parent in enumerate(chains.parent.tolist()):
            rows.append(
                {
                    "segment": chain,
                    "parent": parent if parent >= 0 else None,
                    "generation": rows[parent]["generation"] + 1 if parent >= 0 else 0,
                    "kind": KINDS[chains.kind[chain]] if candidates.anatomy else None,
                    "ends_in": "bifurcation" if chains.daughter[chain] >= 0 else "tip",
                    **dict(zip(places, starts[chain] + stops[chain], strict=True)),
                    **{
                        k: None if np.isnan(v[chain]) else float(v[chain])
                        for k, v in columns.items()
                    },
                }
            )
        return rows

    def _in_units(self, found: dict[str, NDArray]) -> dict[str, NDArray]:
        return {name: v * self._frame_pixel ** QUANTITIES[name].power for name, v in found.items()}

    def _checked(self, samples: States) -> States:
        """The kernels check no bounds, and compile once for each type of array."""
        samples = np.array(samples, np.int8, order="C")
        if samples.shape[1:] != (len(self.candidates),):
            raise ValueError("the states belong to other candidates")
        return samples


def _add_up(
    geometry: Geometry, meetings: Meetings, boxes: Boxes, states: States, total: NDArray
) -> None:
    """Fill in the (groups, regions, fields) `total` of one reconstruction."""
    chains = trace(geometry, states)
    sums, span = describe(geometry, chains), spans(geometry, chains)
    for kind in range(2):
        sums[chains.kind == kind].sum(axis=0, out=total[kind, :, :SUMS])
    total[2] = total[0] + total[1]
    for region in range(1, len(REGIONS)):
        widths, shares = site_widths(geometry, chains, region), np.zeros(len(sums))
        for kind in range(2):
            found = equivalent(chains, widths, span, kind, region, shares)
            total[kind, region, _EQUIVALENT:_BOXES] = found
    count_crossings(meetings, chains, total[:, :, _CROSSINGS])
    count_boxes(boxes, chains, total[:, :, _BOXES:])
