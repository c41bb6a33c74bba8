"""The sample photograph: CC0, by Mikael Häggström, as shipped with scikit-image."""

from importlib.resources import files
from pathlib import Path

SAMPLE = Path(str(files("skimage") / "data" / "retina.jpg"))
