"""Pool the photographs of each sitting into one measurement, and one change."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from napari_vesselunc.follow.changes import KEYS, Change
from napari_vesselunc.follow.series import Visit
from napari_vesselunc.measure import Key, Measurement
from napari_vesselunc.measure.keys import QUANTITIES
from napari_vesselunc.review.measuring import measure


@dataclass(frozen=True, eq=False)
class Sitting:
    name: str
    visits: list[Visit]  # those that show the first photograph's eye
    changes: list[Change]  # against the first sitting, by KEYS; none for that one

    def measurements(self, first: Visit) -> list[Measurement]:
        """Average each of KEYS over the photographs, in the unit and at the scale of `first`."""
        assert first.snapshot
        size, rows = first.snapshot.document.micrometres, []
        for visit in self.visits:
            assert visit.snapshot and visit.alignment.warp
            factor = (
                visit.alignment.warp.zoom * (size or 1) / (visit.snapshot.document.micrometres or 1)
            )
            found = {m.key[:3]: m for m in measure(visit.snapshot)}
            rows.append([(found[key[:3]], factor ** QUANTITIES[key.name].power) for key in KEYS])
        units = {m.key[:3]: m.key for m in measure(first.snapshot)}
        return [
            _mean(units[key[:3]], column)
            for key, column in zip(KEYS, zip(*rows, strict=True), strict=False)
        ]


def sittings(visits: Sequence[Visit]) -> list[Sitting]:
    """Group the visits, in the order in which their sittings first come."""
    named: dict[str, list[Visit]] = {}
    copies = set()
    for visit in visits:
        assert visit.snapshot or not visit.same_eye
        # A copy of a photograph is no second look.
        mark = visit.sitting, visit.snapshot and visit.snapshot.document.subject.fingerprint
        if visit.same_eye and mark not in copies:
            named.setdefault(visit.sitting, []).append(visit)
            copies.add(mark)
    (name, base), *later = named.items()
    return [Sitting(name, base, [])] + [
        Sitting(name, own, [_pooled(k, base[1:], own) for k in range(len(KEYS))])
        for name, own in later
    ]


def _pooled(k: int, before: list[Visit], after: list[Visit]) -> Change:
    """Each change holds the noise of the first photograph, which the others of its sitting dilute.

    `before` leaves that photograph out.
    """

    def logs(visits: list[Visit]) -> np.ndarray:
        known = [c for visit in visits if (c := visit.changes[k]).change is not None]
        ratio, high = np.log1p([(c.change, c.high) for c in known]).reshape(-1, 2).T  # type: ignore[arg-type]
        return np.column_stack([ratio, (high - ratio) ** 2])

    ours, theirs = logs(before), logs(after)
    if not len(theirs):
        return after[0].changes[k]
    first = np.r_[ours, theirs][:, 1].min() / 2
    ours[:, 1], theirs[:, 1] = ours[:, 1] - first, theirs[:, 1] - first
    means, variance = [], 0.0
    for ratio, spread in np.r_[[(0, first)], ours].T, theirs.T:
        means.append(np.average(ratio, weights=1 / spread))
        variance += 1 / np.sum(1 / spread)
    return Change.of(KEYS[k], means[1] - means[0], np.sqrt(variance))


def _mean(key: Key, scaled: Sequence[tuple[Measurement, float]]) -> Measurement:
    """The interval is where the mean of as many other photographs would lie."""
    known = np.array(
        [np.array([m.value, m.low, m.high], float) * f for m, f in scaled if m.value is not None]
    )
    if not len(known):
        return Measurement(key, None, reason=scaled[0][0].reason)
    reach = known[:, 1:] - known[:, :1]
    if not np.isfinite(reach).all():
        return Measurement(key, float(known[:, 0].mean()))
    weights = 1 / (np.ptp(reach, axis=1) ** 2 + 1e-18)  # a poor photograph counts less
    value = float(np.average(known[:, 0], weights=weights))
    below, above = np.linalg.norm(reach * weights[:, None], axis=0) / weights.sum()
    return Measurement(key, value, value - below, value + above)
