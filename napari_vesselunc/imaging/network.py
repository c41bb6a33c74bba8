"""Run the network on a standard frame."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import scipy
from numpy.typing import NDArray

from napari_vesselunc.imaging.contrast import local_contrast
from napari_vesselunc.imaging.field import Frame
from napari_vesselunc.settings import WEIGHTS


@dataclass(frozen=True, eq=False)
class Maps:
    """The network's outputs in the frame. Those in 0..1 are zero outside the field of view."""

    frame: Frame
    vessel: NDArray[np.float32]
    centreline: NDArray[np.float32]
    artery: NDArray[np.float32]  # given a vessel; at a crossing both kinds are high
    vein: NDArray[np.float32]
    disc: NDArray[np.float32]
    fovea: NDArray[np.float32]
    fork: NDArray[np.float32]
    crossing: NDArray[np.float32]
    flow_row: NDArray[np.float32]  # the direction away from the root, shorter where unsure
    flow_col: NDArray[np.float32]


@cache
def _session(path: Path) -> Any:
    import onnxruntime  # slow to import, and saved reviews do without

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # cohorts run one image per core
    return onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])


def score_maps(frame: Frame, network: Path = WEIGHTS / "network.onnx") -> Maps:
    contrast = local_contrast(frame.pixels, frame.inside)
    output = _session(network).run(None, {"contrast": contrast[None]})[0][0]
    scores = output[:8]
    np.exp(np.negative(scores.clip(-20, 20, out=scores), out=scores), out=scores)
    np.divide(frame.inside, np.add(scores, 1, out=scores), out=scores)
    return Maps(frame, *output)


def at(image: NDArray, points: NDArray) -> NDArray[np.float64]:
    """Bilinear values at (row, column) points."""
    return scipy.ndimage.map_coordinates(
        image, np.moveaxis(points, -1, 0), float, order=1, mode="nearest"
    )
