"""Fit the part of each interval that the samples cannot show, against the experts' labels."""

import argparse
import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from napari_vesselunc import settle
from napari_vesselunc.api import Review
from napari_vesselunc.measure import Measurer, intervals
from napari_vesselunc.measure.keys import all_keys
from napari_vesselunc.opening import open_input
from napari_vesselunc.settings import Settings
from training.datasets import Case, cases
from training.expert_trees import from_masks, labelled

KEYS = all_keys("px")
COLUMNS = [key.column for key in KEYS]
# A tighter proof or more samples would take most of the time, and hardly move a measurement.
QUICK = Settings(gap=1e-2, samples=400, workers=1)


@dataclass(frozen=True)
class Observation:
    """Of one photograph, by key."""

    value: np.ndarray
    reach: np.ndarray  # of the samples, below and above
    expert: np.ndarray

    def covered(self, shares: np.ndarray) -> np.ndarray:
        """1 or 0, and NaN where either value is lacking."""
        low, high = intervals.bounds(KEYS, self.value, self.reach, shares)
        inside = (low <= self.expert) & (self.expert <= high)
        return np.where(np.isnan(self.value + self.expert), np.nan, inside)

    def needed(self) -> np.ndarray:
        """The least shares, below and above, with which the interval holds the expert's value."""
        miss = np.maximum(np.outer([1, -1], self.value - self.expert), self.reach)
        size = intervals.magnitude(KEYS, self.value)
        return np.sqrt(miss**2 - self.reach**2) / np.where(size > 0, size, np.nan)


def automatic(case: Case) -> Review:
    """Unlike `reconstruct`, this never opens a saved review of the photograph."""
    return settle(Review(open_input(case.photograph, QUICK, afresh=True).snapshot))


def observe(case: Case, review: Review) -> Observation:
    measurer = Measurer(review.candidates)
    value = measurer.values(review.reconstruction.states[None])[0]
    reach = intervals.spread(value, measurer.values(intervals.thinned(review.marginals.samples)))
    candidates, states = from_masks(*labelled(case))
    return Observation(value, reach, Measurer(candidates).values(states[None])[0])


def fit(observations: list[Observation]) -> np.ndarray:
    """2 × keys. Kinds are pooled, since one alone gives too few values for a tail."""
    needed, shares = np.array([o.needed() for o in observations]), np.empty((2, len(KEYS)))
    for i, key in enumerate(KEYS):
        alike = [(k.name, k.zone) == (key.name, key.zone) for k in KEYS]
        shares[:, i] = np.nanquantile(needed[..., alike], 1 - intervals.TAIL, axis=(0, 2))
    # A bias that all these photographs share may be absent on another camera.
    return np.maximum(shares, shares[::-1] / 4)


def coverage(observations: list[Observation], shares: np.ndarray) -> float:
    return float(np.nanmean([o.covered(shares) for o in observations]))


def calibrate(training: list[Observation], validation: list[Observation]) -> tuple:
    """The network has seen the training images, so the others say how much wider to be."""
    shares, widening = fit(training), 1.0
    while coverage(validation, widening * shares) < 1 - 2 * intervals.TAIL and widening < 3:
        widening *= 1.02
    return widening * fit(training + validation), widening


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data, observed = parser.parse_args().data, []
    for split, stride in (("training", 5), ("validation", 1)):
        drive, hrf = ([c for c in cases(data, split) if c.source == s] for s in ("DRIVE", "HRF"))
        chosen = drive + hrf[::stride]  # HRF's large images are slow
        found = [observe(case, automatic(case)) for case in chosen]
        # Some of HRF's labels break the lower vessel at each crossing, and so give no trees.
        observed.append([o for o in found if o.expert[COLUMNS.index("crossings_all_whole")] >= 8])
    shares, widening = calibrate(*observed)
    table: dict[str, dict] = {key.name: {} for key in KEYS}
    for key, pair in zip(KEYS, shares.T.round(4).tolist(), strict=True):
        table[key.name][key.zone] = pair
    rows = ",\n".join(f'  "{name}": {json.dumps(zones)}' for name, zones in table.items())
    intervals.CALIBRATION.write_text(f"{{\n{rows}\n}}\n", encoding="utf-8")
    print(f"widened {widening:.2f} times")
    for split, observations in zip(("training", "validation"), observed, strict=True):
        print(f"{split}: {len(observations)} images, coverage {coverage(observations, shares):.3f}")


if __name__ == "__main__":
    main()
