"""The choices that the CLI, the window and the Python API share. Light to import."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from napari_vesselunc.errors import InputError

MODELS = ("retina", "paper")
SAMPLERS = ("gibbs", "perturb", "exact", "none")
MAP_GAP, SAMPLE_GAP = 1e-4, 5e-3
ADJUDICATOR = " (adjudicator)"
"""Ends the name under which a person adjudicates, so that a reading of their own stays apart."""
WEIGHTS = Path(__file__).parent / "weights"


def core_count() -> int:
    return os.process_cpu_count() or 1


@dataclass(frozen=True)
class Settings:
    model: str | None = None  # retina for a photograph; a graph or a review keeps its own
    sampler: str = "gibbs"
    samples: int | None = None  # until converged
    gap: float | None = None  # MAP_GAP and SAMPLE_GAP
    seed: int = 0
    workers: int | None = None  # all cores
    micrometres: float | None = None  # per pixel
    costs: Path | None = None  # a file from `vesselunc learn`
    vessels: Path | None = None  # another tool's vessel map
    grader: str | None = None  # whose readings; by default the login's to edit, else the final ones
    weights: Path = WEIGHTS

    @property
    def adjudicates(self) -> bool:
        return (self.grader or "").endswith(ADJUDICATOR)

    def __post_init__(self) -> None:
        for rule, holds in {
            f"the model must be {' or '.join(MODELS)}": self.model in (None, *MODELS),
            f"the sampler must be one of {', '.join(SAMPLERS)}": self.sampler in SAMPLERS,
            "samples must be at least 1": self.samples is None or self.samples >= 1,
            "the gap must be from 0 to 1": self.gap is None or 0 <= self.gap <= 1,
            "the seed must not be negative": self.seed >= 0,
            "workers must be at least 1": self.workers is None or self.workers >= 1,
            "the pixel size must be between 0.1 and 200 micrometres": self.micrometres is None
            or 0.1 <= self.micrometres <= 200,
        }.items():
            if not holds:
                raise InputError(rule)


def parse_micrometres(text: str) -> float:
    """Read a pixel size as typed. None is a thousand wide, so a comma is a decimal mark."""
    if not (
        match := re.fullmatch(r"(\d*[.,]?\d+(?:e[+-]?\d+)?)\s*(?:[uμ]m)?", text.strip().casefold())
    ):
        raise InputError(f"{text!r} is not a size in micrometres; correct it or leave it empty")
    size = float(match[1].replace(",", "."))
    Settings(micrometres=size)  # checks the range
    return size
