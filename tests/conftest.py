import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import settings

from napari_vesselunc import reconstruct
from napari_vesselunc.api import Review
from napari_vesselunc.cohort import job, run
from napari_vesselunc.opening import open_input
from napari_vesselunc.settings import Settings

SAMPLES = Path(__file__).parents[1] / "sample_data"

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _away_from_the_users_reviews(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("VESSELUNC_HOME", str(tmp_path_factory.mktemp("home")))
        yield


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("VESSELUNC_HOME", str(folder))
    return folder


@pytest.fixture(scope="session")
def solved_phantom():
    return reconstruct(SAMPLES / "phantom.png", samples=512)


@pytest.fixture(scope="session")
def solved_sample():
    return reconstruct(SAMPLES / "retina.jpg", samples=1024)


def editable(solved):
    return Review(solved.snapshot)


def change_document(review, **changes):
    review.snapshot = replace(
        review.snapshot, document=replace(review.snapshot.document, **changes)
    )


@pytest.fixture
def phantom_review(solved_phantom):
    return editable(solved_phantom)


@pytest.fixture
def sample_review(solved_sample):
    return editable(solved_sample)


@pytest.fixture
def window(qtbot):
    from driver import Driver

    from napari_vesselunc.gui.launch import open_window

    viewers = []

    def opened(*paths, **settings):
        driver = Driver(open_window(list(paths), Settings(**{"samples": 512} | settings)))
        viewers.append(driver.viewer)
        driver.viewer.window.resize(1500, 950)
        driver.wait(lambda: driver.shown or driver.message)
        driver.settle()
        return driver

    yield opened
    for viewer in viewers:
        viewer.close()


@pytest.fixture
def photograph(tmp_path):
    return shutil.copy(SAMPLES / "phantom.png", tmp_path / "phantom.png")


@pytest.fixture
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def computed(monkeypatch):
    """Runs a cohort's jobs in this process, and lists the inputs that are worked on."""
    names = []

    def counted(source, settings, **options):
        names.append(source.name)
        return open_input(source, settings, **options)

    monkeypatch.setattr(job, "open_input", counted)
    monkeypatch.setattr(run, "on_processes", lambda jobs, _: ((j, job.run_job(j)) for j in jobs))
    return names
