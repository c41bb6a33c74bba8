"""The sample photograph: CC0, by Mikael Häggström, as shipped with scikit-image."""

from importlib.resources import files
from pathlib import Path

from numpy.typing import NDArray

from napari_vesselunc.io.photograph import read_photograph

SAMPLE = Path(str(files("skimage") / "data" / "retina.jpg"))
SAMPLE_NAME = "Sample retina"


def sample_pixels() -> NDArray:
    return read_photograph(SAMPLE).pixels
