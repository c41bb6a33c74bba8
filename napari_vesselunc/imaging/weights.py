"""Run the trained parts of a bundle of weights: two networks, and some small perceptrons."""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Classifiers = dict[str, NDArray]
"""Arrays by name: `link.centre`, `link.spread`, `link.weights0`, `link.bias0` and so on."""


def run_network(path: Path, threads: int = 1, /, **inputs: NDArray) -> list[NDArray[np.float32]]:
    """Give an ONNX network's outputs for one image. All arrays are (channels, rows, columns)."""
    batch = {name: array[None] for name, array in inputs.items()}
    return [output[0] for output in _session(path, threads).run(None, batch)]


@cache
def _session(path: Path, threads: int) -> Any:
    import onnxruntime  # slow to import, and saved reviews do without

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # idle means idle
    options.enable_mem_pattern = False  # each frame has a size of its own
    return onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])


@cache
def load_classifiers(path: Path) -> Classifiers:
    with np.load(path, allow_pickle=False) as archive:
        return dict(archive)


def standardised(features: NDArray, centre: NDArray, spread: NDArray) -> NDArray[np.float32]:
    """Bring (n, features) to one scale, and draw in their long tails."""
    return np.arcsinh(((features - centre) / spread).astype(np.float32))


def perceptron(arrays: Classifiers, name: str, features: NDArray) -> NDArray[np.float64]:
    """Map (n, features) to (n, outputs), by the mean of a few nets with two hidden layers."""
    values = standardised(features, arrays[f"{name}.centre"], arrays[f"{name}.spread"])
    for layer in range(3):
        values = np.maximum(values, 0) if layer else values
        values = values @ arrays[f"{name}.weights{layer}"] + arrays[f"{name}.bias{layer}"]
    return values.mean(axis=0, dtype=float)


def log_odds(classifiers: Classifiers, name: str, features: NDArray) -> NDArray[np.float64]:
    return perceptron(classifiers, name, features)[:, 0]
