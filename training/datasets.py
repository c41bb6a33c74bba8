"""Where the labelled photographs lie in a data folder, and how they are split."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Case:
    name: str
    source: str
    split: str  # training, validation or test
    photograph: Path
    vessels: Path
    av: Path | None = None
    junctions: Path | None = None


def cases(data: Path, *splits: str) -> list[Case]:
    """The validation images never train the network; the test images only report."""
    found = []
    for number in range(1, 41):
        part = "test" if number <= 20 else "training"
        name = f"{number:02}_{part}"
        found.append(
            Case(
                name,
                "DRIVE",
                "validation" if number > 20 and number % 5 == 0 else part,
                data / "DRIVE" / part / "images" / f"{name}.tif",
                data / "DRIVE" / part / "1st_manual" / f"{number:02}_manual1.gif",
                data / "RITE" / part / "av" / f"{name}.png",
                data / "DRIVE-junctions" / part / f"{name}_JunctionsPos.mat",
            )
        )
    for path in sorted((data / "HRF/images").iterdir()):
        split = "validation" if path.stem[:2] in ("05", "10") else "training"
        vessels = data / "HRF/vessels" / f"{path.stem}.png"
        av = data / "HRF/av" / f"{path.stem}_AVmanual.png"
        found.append(Case(path.stem, "HRF", split, path, vessels, av))
    for path in sorted((data / "CHASE_DB1").glob("*.jpg")):
        split = "validation" if path.stem[6:8] in ("05", "10") else "training"
        vessels = path.with_name(f"{path.stem}_1stHO.png")
        found.append(Case(path.stem, "CHASE_DB1", split, path, vessels))
    return [case for case in found if case.split in splits]
