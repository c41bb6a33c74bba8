import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import napari_vesselunc.compiled

HEAD = "from napari_vesselunc.compiled import kernel\n"


@pytest.fixture
def package(tmp_path):
    """The real decorator, with a kernel that calls one in another file."""
    (folder := tmp_path / "napari_vesselunc").mkdir()
    shutil.copy(napari_vesselunc.compiled.__file__, folder)
    (folder / "__init__.py").touch()
    outer = "from napari_vesselunc.inner import inner\n@kernel\ndef outer():\n    return inner()"
    (folder / "outer.py").write_text(HEAD + outer)
    return folder


def result(package, inner, **environment):
    (package / "inner.py").write_text(f"{HEAD}@kernel\ndef inner():\n    return {inner}")
    program = "from napari_vesselunc.outer import outer; print(outer())"
    env = os.environ | {"NUMBA_CACHE_DIR": ""} | environment
    return int(
        subprocess.check_output([sys.executable, "-Bc", program], cwd=package.parent, env=env)
    )


def test_a_kernel_sees_a_change_in_another_file(package):
    assert [result(package, 1), result(package, 2)] == [1, 2]
    assert list(Path(package).rglob("outer*.nbi"))


def test_kernels_work_where_no_cache_can_be_written(package):
    (blocked := package / "__pycache__").touch()
    assert result(package, 3, HOME=str(blocked), XDG_CACHE_HOME=str(blocked)) == 3
