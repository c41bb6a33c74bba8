"""How good a photograph is to measure, from its blur and the share of it that is gradable."""

from napari_vesselunc.graph.candidates import Candidates
from napari_vesselunc.measure.zones import gradable_shares

_SHARP = 1.0  # frame pixels of blur, which good photographs stay under


def poorness(candidates: Candidates) -> float:
    """Give how many times wider the intervals' calibrated term is than for a good photograph."""
    blur = (candidates.anatomy and candidates.anatomy.blur) or _SHARP
    return max(float(blur) / _SHARP, 1) * (1 + 3 * (1 - float(gradable_shares(candidates)[0])))  # type: ignore[arg-type]


def grade(candidates: Candidates) -> str | None:
    """Say good, fair or poor; None where nothing is known of the photograph."""
    if not candidates.anatomy or candidates.anatomy.blur is None:
        return None
    factor = poorness(candidates)
    return "good" if factor < 1.2 else "fair" if factor < 1.7 else "poor"
