"""Pixel sizes and vessel maps find their photographs."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from cohorts import column, graphs, result, vesselunc
from conftest import SAMPLES
from PIL import Image

from napari_vesselunc import InputError
from napari_vesselunc.cohort.pixel_sizes import read_pixel_sizes

pytestmark = pytest.mark.usefixtures("in_a_scratch_folder")


def test_pixel_sizes_are_matched_by_the_end_of_the_path(computed, capsys):
    graphs("in/x/eye.json", "in/y/eye.json", "in/one.json", "in/unlisted.json")
    Path("sizes.csv").write_text("image,micrometres\nx/eye,2\ny\\eye.json,3\nONE,4\nother,5\n")
    assert vesselunc("in", "--pixel-sizes", "sizes.csv") == 0
    sizes = {Path(name).with_suffix(""): v for name, v in column("micrometres_per_pixel").items()}
    expected = {"x/eye": "2", "y/eye": "3", "one": "4", "unlisted": ""}
    assert sizes == {Path("in", name): size for name, size in expected.items()}
    assert "gives none" in column("notice")["in/unlisted.json"]
    for rows, cause in {"eye,2": "fits 2", "one,2\none,3": "twice", "other,2": "none of"}.items():
        Path("sizes.csv").write_text(f"image,micrometres\n{rows}\n")
        assert vesselunc("in", "--pixel-sizes", "sizes.csv") == 1
        assert cause in capsys.readouterr().err


@pytest.mark.parametrize(
    "text",
    [
        "image,micrometres\né 1.png,6.5\n",
        "\ufeffSite 3;;\r\n\r\nFile name;Age;Pixel size (µm)\r\né 1.png;61;6,5\r\nb.png;70;\r\n",
        "um_per_pixel\tphoto\n 6.5 µm \té 1.png\nNA\tb.png\n\n",
        'image, microns,\n"é 1.png", "6,5",\n',
    ],
)
def test_pixel_sizes_as_people_write_them(text):
    Path("sizes.csv").write_bytes(text.encode())
    assert read_pixel_sizes(Path("sizes.csv")) == [("é 1.png", 6.5)]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"image,size\na,6.5", "needs a header"),
        (b"image,um,microns\na,6.5,7", "line 1: .* mean the same"),
        (b"image,um\na,6,5", "line 2: .* more cells"),
        (b"image,um\na,6.5 mm", "line 2: '6.5 mm' is not"),
        (b"image,um\na,0.0065", "line 2: .* between"),
        (b"image,um\n\xe9,6.5", "UTF-8"),
    ],
)
def test_ambiguous_pixel_sizes_get_a_message(data, message):
    Path("sizes.csv").write_bytes(data)
    with pytest.raises(InputError, match=message):
        read_pixel_sizes(Path("sizes.csv"))


def test_vessel_maps_are_matched_by_stem(computed, capsys):
    Path("in/maps").mkdir(parents=True)
    for name in ("a.png", "b.png"):
        shutil.copy(SAMPLES / "phantom.png", Path("in", name))
    rows, columns = Image.open("in/a.png").size[::-1]
    line = np.zeros((rows, columns), np.uint8)
    line[rows // 2 - 2 : rows // 2 + 3, columns // 4 : -columns // 4] = 255
    Image.fromarray(line).save("in/maps/A.tif")
    assert vesselunc("in", "--vessels", "in/maps") == 1
    assert column("status") == {"in/a.png": "ok", "in/b.png": "failed"}
    assert np.allclose([node["row"] for node in result("a")["nodes"]], rows // 2, atol=3)
    assert vesselunc("in", "--vessels", "in/maps/A.tif") == 1
    unmatched, shared = capsys.readouterr().err.splitlines()
    assert "no vessel map" in unmatched and "must be a folder" in shared


def test_full_paths_from_another_machine_name_their_inputs(computed):
    graphs("p/a.json", "q/a.json", "r/a.json")
    rows = ["C:\\study\\p\\a.json,2", "/mnt/study/q/a,3", "C:\\study\\s\\a.json,4"]
    Path("sizes.csv").write_text("\n".join(["image,micrometres", *rows]))
    assert vesselunc("p", "q", "r", "--pixel-sizes", "sizes.csv") == 0
    assert column("micrometres_per_pixel") == {"p/a.json": "2", "q/a.json": "3", "r/a.json": ""}
