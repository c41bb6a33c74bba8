"""How good a photograph is to measure, from its blur and the share of it that is gradable."""

from napari_vesselunc.graph.candidates import Candidates
from napari_vesselunc.measure.zones import gradable_shares

GOOD, FAIR = 1.4, 2.5  # the poorness that each grade stays under
_SHARP = 1.0  # frame pixels of blur, which good photographs stay under


def poorness(candidates: Candidates) -> float:
    """Give how many times wider the intervals are than for a good photograph."""
    blur = (candidates.anatomy and candidates.anatomy.blur) or _SHARP
    return max(float(blur) / _SHARP, 1) ** 2 * (1 + 3 * (1 - float(gradable_shares(candidates)[0])))  # type: ignore[arg-type]


def grade(candidates: Candidates) -> str | None:
    """Say good, fair or poor; None where nothing is known of the photograph."""
    if not candidates.anatomy or candidates.anatomy.blur is None:
        return None
    factor = poorness(candidates)
    return "good" if factor < GOOD else "fair" if factor < FAIR else "poor"
