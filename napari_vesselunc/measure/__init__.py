"""Biomarkers of a reconstruction or of samples, with intervals. See docs/measurements.md."""

from napari_vesselunc.measure.keys import Key, Measurement
from napari_vesselunc.measure.measurer import Measurer
from napari_vesselunc.measure.zones import ZONES

__all__ = ["ZONES", "Key", "Measurement", "Measurer"]
