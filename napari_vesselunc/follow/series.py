"""The visits of one eye: aligned, lent each other's evidence, and compared with the first."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from napari_vesselunc.api import Review
from napari_vesselunc.errors import InputError
from napari_vesselunc.follow.alignment import IN_PLACE, ITSELF, Alignment
from napari_vesselunc.follow.changes import Change, changes, withheld
from napari_vesselunc.follow.comparison import USABLE, Comparison
from napari_vesselunc.follow.findings import Finding, findings
from napari_vesselunc.follow.lending import carry_edit, is_reviewed
from napari_vesselunc.follow.matching import Placed, objection
from napari_vesselunc.follow.tracing import runs
from napari_vesselunc.graph.polylines import Polylines
from napari_vesselunc.review.snapshot import Snapshot


@dataclass(frozen=True, eq=False)
class Visit:
    """One photograph of a series, against the first."""

    input: str
    sitting: str  # photographs of one sitting share it; often their date
    snapshot: Snapshot | None  # None if it could not be opened
    alignment: Alignment
    changes: list[Change] = field(default_factory=list)  # none for the first
    findings: list[Finding] = field(default_factory=list)
    calibres: tuple[Polylines, NDArray] | None = None  # compared vessels, and their log ratios

    @property
    def same_eye(self) -> bool:
        return self.alignment.warp is not None

    @property
    def review(self) -> Review | None:
        """A new hold on it, with the evidence that it was lent."""
        return Review(self.snapshot) if self.snapshot else None


def sitting_names(given: Sequence[str] | None, count: int) -> list[str]:
    """Name the sitting of each of `count` visits. By default, each has its own."""
    if count < 2:
        raise InputError("following an eye needs two or more photographs")
    names = [str(name).strip() for name in given or (f"Visit {k + 1}" for k in range(count))]
    if len(names) != count or not all(names):
        raise InputError(f"give a sitting for each of the {count} photographs")
    return names


def lend(snapshots: Sequence[Snapshot], alignments: Sequence[Alignment]) -> list[Snapshot]:
    """Give each unreviewed visit the evidence of the others. Reviewed ones stay as they are.

    They take turns, and each follows those before it, so that a vessel has one kind in all.
    """
    lent, first = list(snapshots), snapshots[0].candidates
    placed = {
        k: Placed.of(snapshot, warp, first)
        for k, snapshot in enumerate(snapshots)
        if (warp := alignments[k].warp) and not objection(snapshot)
    }
    settled = [visit for visit in placed.values() if is_reviewed(visit.snapshot)]
    for k, visit in placed.items() if len(placed) > 1 else ():
        if visit not in settled:
            others = [other for other in placed.values() if other is not visit]
            lent[k] = visit.snapshot.after(carry_edit(visit, others, settled))
            placed[k] = Placed.of(lent[k], visit.warp, first)
            settled.append(placed[k])
    return lent


def compare(
    inputs: Sequence[str],
    sittings: Sequence[str],
    snapshots: Sequence[Snapshot | None],
    alignments: Sequence[Alignment],
) -> list[Visit]:
    """Measure the change of each later visit against the first. All are by visit."""
    first = snapshots[0]
    assert first
    visits = [Visit(inputs[0], sittings[0], first, ITSELF)]
    for name, sitting, later, alignment in list(
        zip(inputs, sittings, snapshots, alignments, strict=True)
    )[1:]:
        reason = alignment.reason or objection(first, True) or (later and objection(later, True))
        if reason or not (later and alignment.warp):
            visits.append(Visit(name, sitting, later, alignment, withheld(reason or "")))
            continue
        comparison = Comparison.of(
            Placed.of(first, IN_PLACE, first.candidates),
            Placed.of(later, alignment.warp, first.candidates),
        )
        found = changes(comparison), findings(comparison), _calibres(comparison)
        visits.append(Visit(name, sitting, later, alignment, *found))
    return visits


def _calibres(comparison: Comparison) -> tuple[Polylines, NDArray]:
    twins = comparison.forward
    chain, paths = twins.chains.of_edge[: len(twins.own)], twins.own.paths
    shown = (chain >= 0) & np.isfinite(comparison.scatter)
    shown[shown] = comparison.by_vessel()[1][chain[shown]] < USABLE
    # An edge may run on where the later photograph does not show it.
    is_paired = (twins.partner >= 0) | twins.own.is_link[paths.owner]
    lines, edges = runs(paths, shown[paths.owner] & is_paired)
    return lines, comparison.steadied().log_ratio[chain[edges]]
