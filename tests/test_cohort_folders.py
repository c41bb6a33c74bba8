"""Each input keeps a result folder of its own."""

from pathlib import Path

import pytest
from cohorts import column, graphs, vesselunc

pytestmark = pytest.mark.usefixtures("in_a_scratch_folder")


def test_shared_stems_get_stable_folders_of_their_own(computed):
    graphs("x/eye.json", "y/Eye.json", "z/eye.json", "x/only.json", "z/ONLY.json")
    assert vesselunc("x", "y") == 0
    first = column("folder")
    assert first["x/only.json"] == "only"
    for words in (["z"], ["y"], ["z", "y", "x", "x/../x/eye.json"]):
        assert vesselunc(*words) == 0
        assert column("folder").items() >= first.items()
    assert len({name.lower() for name in column("folder").values()}) == len(computed) == 5


def test_a_moved_or_mistyped_input_does_not_lose_the_plain_name(computed):
    graphs("x/eye.json")
    assert vesselunc("typo/eye.json") == 1
    assert vesselunc("x") == 0
    Path("x").rename("y")
    assert vesselunc("y") == 0
    assert column("folder") == {"y/eye.json": "eye"}
