"""How every numba kernel here is compiled: cached on disk, and free of the interpreter lock."""

import hashlib
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

import numba
import platformdirs
from numba.extending import register_jitable

_CONFIG: Any = numba.config
_OPTIONS: Any = {"error_model": "numpy", "no_cfunc_wrapper": True}
_PACKAGE = Path(__file__).parent
_IMPORT = re.compile(r"^from napari_vesselunc\.([\w.]+) import (.*)", re.MULTILINE)


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function on first use. Where no cache can be written, each run compiles it."""
    folder, usual = _cache_folder(Path(function.__code__.co_filename)), _CONFIG.CACHE_DIR
    _CONFIG.CACHE_DIR = str(folder or usual)  # read once, while decorating
    try:
        return numba.njit(cache=bool(folder), nogil=True, **_OPTIONS)(function)
    finally:
        _CONFIG.CACHE_DIR = usual


def subroutine(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function that only kernels call, which spares it an entry from Python."""
    return register_jitable(**_OPTIONS)(function)


def inlined(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a small helper into its callers, where a call would count references to arrays."""
    return numba.njit(inline="always")(function)


@cache
def _cache_folder(source: Path) -> Path | None:
    """Named after all the code that a kernel can call, since numba watches only its own file."""
    files = {source}
    while fresh := {found for file in files for found in _imported_by(file)} - files:
        files |= fresh
    digest = hashlib.sha256(b"".join(file.read_bytes() for file in sorted(files))).hexdigest()
    own = (_PACKAGE / "__pycache__", platformdirs.user_cache_path("napari-vesselunc"))
    for root in filter(None, (_CONFIG.CACHE_DIR, *own)):
        with suppress(OSError):
            (folder := Path(root, "kernels", digest[:16])).mkdir(parents=True, exist_ok=True)
            TemporaryFile(dir=folder).close()
            return folder
    return None


@cache
def _imported_by(source: Path) -> list[Path]:
    modules = [
        _PACKAGE.joinpath(*module.split("."), name).with_suffix(".py")
        for module, names in _IMPORT.findall(source.read_text("utf-8"))
        for name in ("", *re.findall(r"\w+", names))
    ]
    return [module for module in modules if module.is_file()]
