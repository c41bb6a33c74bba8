from pathlib import Path

import pytest
from hypothesis import settings

from napari_vesselunc import reconstruct
from napari_vesselunc.review.review import Review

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
    review = Review(
        solved.base, solved.costs, solved.origin, solved.settings, (), solved.reconstruction.states
    )
    review.pixels, review.maps, review.marginals = solved.pixels, solved.maps, solved.marginals
    return review


@pytest.fixture
def phantom_review(solved_phantom):
    return editable(solved_phantom)


@pytest.fixture
def sample_review(solved_sample):
    return editable(solved_sample)
