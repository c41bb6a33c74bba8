"""The manual's examples run, and its links and keys are real."""

import re
import shlex
import shutil
import subprocess
import sys

import pytest
from conftest import SAMPLES

from napari_vesselunc.cli import main, parser
from napari_vesselunc.gui.tools import TOOLS

ROOT = SAMPLES.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.S | re.M)


@pytest.fixture
def workplace(tmp_path, monkeypatch):
    shutil.copytree(SAMPLES, tmp_path / "sample_data")
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_the_api_page_runs(workplace):
    (command,), (program,) = (blocks(ROOT / "docs/api.md", kind) for kind in ("sh", "python"))
    assert main(shlex.split(command)[1:]) == 0
    exec(program, {})
    for name in ("phantom/graph.json", "retina/report.html", "retina.vesselunc"):
        assert (workplace / "results" / name).exists()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_parse_and_links_lead_somewhere(page):
    for line in "".join(blocks(page, "sh")).splitlines():
        if line.startswith("vesselunc "):
            assert parser().parse_args(shlex.split(line, comments=True)[1:]).command
    links = re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_every_tool_is_listed_under_its_key():
    page = (ROOT / "docs/keys.md").read_text("utf-8")
    assert all(f"| {tool.key} |" in page for tool in TOOLS.values())


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
def test_without_a_display_the_sample_is_written(workplace, monkeypatch):
    monkeypatch.delenv("DISPLAY", raising=False)
    monkeypatch.delenv("WAYLAND_DISPLAY", raising=False)
    assert main(["--samples", "64"]) == 0
    assert (workplace / "results/retina/overlay.png").exists()


def test_the_command_starts_without_heavy_imports():
    program = "import sys, napari_vesselunc.cli; print('numpy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "False"
