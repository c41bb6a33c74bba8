"""Where the photographs and their labels lie in a data folder, and how they are split."""

import csv
import hashlib
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

DISC_RADII = {
    "DRIVE": 42,
    "HRF": 184,
    "CHASE_DB1": 92,
    "ORVS": 150,
    "ARIA": 45,
    "FIVES": 150,
    "IDRiD": 272,
    "Drishti-GS": 182,
    "Mexico": 72,
}
"""An average disc through each camera, in its pixels."""


@dataclass(frozen=True)
class Case:
    name: str
    source: str
    split: str  # training, held-out, validation or test
    photograph: Path
    vessels: Path | None = None
    av: Path | None = None
    junctions: Path | None = None
    disc_mask: Path | None = None
    disc: tuple[float, ...] | None = None  # row and column
    fovea: tuple[float, ...] | None = None

    @property
    def key(self) -> str:
        return f"{self.source}-{self.name}"

    def pixels(self) -> np.ndarray:
        return np.asarray(Image.open(self.photograph).convert("RGB"))


def cases(data: Path, *splits: str) -> list[Case]:
    """List the photographs of some splits.

    Held-out ones join the vessel network's training only after the costs were fitted on them.
    Validation ones choose settings and never train. Test ones only report.
    """
    found = [*_drive(data), *_other_vessels(data), *_landmarks(data), *_unlabelled(data)]
    return [case for case in found if case.split in splits]


def repeats(data: Path) -> dict[str, list[Case]]:
    """List the photographs of each eye that was shot more than once, without mere copies."""
    eyes: dict[str, dict[bytes, Case]] = {}
    for case in cases(data, "validation"):
        if case.source in ("RIDB", "Mexico"):
            eye = case.name.split("_")[1] if case.source == "RIDB" else case.name[:7]
            digest = hashlib.sha256(case.photograph.read_bytes()).digest()
            eyes.setdefault(f"{case.source}-{eye}", {}).setdefault(digest, case)
    return {eye: list(shots.values()) for eye, shots in eyes.items() if len(shots) > 1}


def _model_labelled(name: str) -> dict:
    with Path(__file__).with_name("model_labelled_landmarks.csv").open() as file:
        row = next((row for row in csv.reader(file) if row[0] == name), [""] * 6)
    points = {"disc": row[1:3], "fovea": row[4:6]}
    return {key: tuple(map(float, point)) for key, point in points.items() if all(point)}


def _drive(data: Path):
    for number in range(1, 41):
        part = "test" if number <= 20 else "training"
        name = f"{number:02}_{part}"
        yield Case(
            name,
            "DRIVE",
            "held-out" if number in (22, 25, 28, 30, 35, 37, 40) else part,
            data / "DRIVE" / part / "images" / f"{name}.tif",
            data / "DRIVE" / part / "1st_manual" / f"{number:02}_manual1.gif",
            data / "RITE" / part / "av" / f"{name}.png",
            data / "DRIVE-junctions" / part / f"{name}_JunctionsPos.mat",
            data / "DRIVE-disc" / f"{name}_gt.tif",
            **_model_labelled(name),
        )


def _other_vessels(data: Path):
    for path in sorted(data.glob("HRF/images/*")):
        held_out = path.stem in ("05_dr", "05_g", "10_dr", "10_g", "10_h")
        split = "held-out" if held_out else "training"
        vessels, av = f"HRF/vessels/{path.stem}.png", f"HRF/av/{path.stem}_AVmanual.png"
        marks = _model_labelled(path.stem)
        yield Case(path.stem, "HRF", split, path, data / vessels, data / av, **marks)
    for path in sorted(data.glob("CHASE_DB1/*.jpg")):
        vessels = path.with_name(f"{path.stem}_1stHO.png")
        yield Case(path.stem, "CHASE_DB1", "training", path, vessels, **_model_labelled(path.stem))
    for source in ("ORVS", "ARIA"):
        for path in sorted(data.glob(f"{source}/*/Original/Images/*")):
            for vessels in path.parents[1].glob(f"Labels/{path.stem}.*"):
                yield Case(path.stem, source, "training", path, vessels)
    for path in sorted(data.glob("FIVES/images/*")):
        if path.stem not in ("22_A", "23_A"):  # they share one mask
            yield Case(path.stem, "FIVES", "training", path, data / "FIVES/vessels" / path.name)
    for path in sorted(data.glob("LES-AV/images/*")):
        labels = [
            data / "LES-AV" / kind / path.name
            for kind in ("vessel-segmentations", "arteries-and-veins")
        ]
        yield Case(path.stem, "LES-AV", "validation", path, *labels)


def _landmarks(data: Path):
    def centres(of: str) -> dict[str, tuple[float, float]]:
        table = data / f"IDRiD/centres/groundtruths/IDRiD_{of}_Center_Training Set_Markups.csv"
        rows = csv.reader(table.read_text().splitlines()[1:]) if table.exists() else []
        return {name: (float(y), float(x)) for name, x, y, *_ in rows if name}

    def split(path: Path) -> str:
        return "test" if int(path.stem.split("_")[1]) % 4 == 0 else "training"

    discs, foveae = centres("OD"), centres("Fovea")
    for path in sorted(data.glob("IDRiD/centres/images/*")):
        name = path.stem
        yield Case(name, "IDRiD", split(path), path, disc=discs[name], fovea=foveae[name])
    for path in sorted(data.glob("IDRiD/disc-images/*")):
        mask = data / f"IDRiD/disc/{path.stem}_OD.tif"
        yield Case(path.stem, "IDRiD", split(path), path, disc_mask=mask)
    for path in sorted(data.glob("Drishti-GS/Images/ALL/*")):
        mask = data / f"Drishti-GS/GT/{path.stem}/SoftMap/{path.stem}_ODsegSoftmap.png"
        yield Case(path.stem, "Drishti-GS", split(path), path, disc_mask=mask)


def _unlabelled(data: Path):
    paths = sorted(data.glob("Mexico/*/*.jpg"), key=lambda path: path.name)
    shots = Counter(path.name[:7] for path in paths)
    for path in paths:
        split = "training" if shots[path.name[:7]] == 1 else "validation"
        yield Case(path.stem, "Mexico", split, path)
    for path in sorted(data.glob("RIDB/*")):
        yield Case(path.stem, "RIDB", "validation", path)
