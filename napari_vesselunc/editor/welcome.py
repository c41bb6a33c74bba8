"""The first words about a review that has just opened."""

from collections.abc import Callable
from functools import partial

from napari_vesselunc.editor.view import Offer
from napari_vesselunc.io.store import Saved
from napari_vesselunc.measure.zones import gradable_shares
from napari_vesselunc.opening import Opened


def welcome(opened: Opened, take_over: Callable[[Saved], None]) -> tuple[str, Offer | None]:
    """Say what there is to know, and offer a reading of this grader's that is not in use."""
    snapshot, words = opened.snapshot, [opened.snapshot.notice]
    if (anatomy := snapshot.candidates.anatomy) and not anatomy.disc:
        words.append("No optic disc was found.")
    if (share := gradable_shares(snapshot.candidates)[0]) < 0.9:
        words.append(f"The hatched {1 - share:.0%} is too poor to grade.")
    offer = opened.offered and ("Use that reading", partial(take_over, opened.offered))
    return " ".join(filter(None, words)), offer or None
