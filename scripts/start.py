"""Set everything up from a bare Python, then open the sample or run the tests.

python scripts/start.py [ARGUMENTS of vesselunc]
python scripts/start.py test [ARGUMENTS of pytest]
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BOOTSTRAP = ROOT / ".venv-uv"
DEBIAN_PACKAGES = [
    *("xvfb", "xauth", "libgl1", "libegl1", "libgl1-mesa-dri", "libglib2.0-0", "libdbus-1-3"),
    *("libfontconfig1", "fonts-dejavu-core", "libxkbcommon-x11-0", "libxcb-cursor0"),
    *("libxcb-icccm4", "libxcb-keysyms1", "libxcb-shape0", "libxcb-xinerama0", "python3-venv"),
]


def run(*words):
    subprocess.run([str(word) for word in words], check=True)


def install_system_libraries():
    if not shutil.which("apt-get"):
        return
    query = ["dpkg-query", "-W", "-f", "${Status} ${Package} ${Provides}\n"]
    lines = subprocess.run(query, check=True, capture_output=True, text=True).stdout.splitlines()
    present = {word.strip(",") for line in lines if " installed " in line for word in line.split()}
    missing = [package for package in DEBIAN_PACKAGES if package not in present]
    if missing:
        as_root = ["sudo"] if os.geteuid() else []
        apt = [*as_root, "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]
        run(*apt, "update")
        run(*apt, "install", "-y", "--no-install-recommends", *missing)


def install_uv():
    programs = BOOTSTRAP / ("Scripts" if os.name == "nt" else "bin")
    if not shutil.which("uv", path=programs):
        run(sys.executable, "-m", "venv", BOOTSTRAP)
        run(programs / "python", "-m", "pip", "install", "--quiet", "uv")
    return programs / "uv"


def main(arguments):
    install_system_libraries()
    command = [str(install_uv()), "run", "--project", str(ROOT), "--locked", "--extra", "pyqt6"]
    if arguments[:1] != ["test"]:
        return subprocess.call([*command, "--no-dev", "vesselunc", *arguments])
    if shutil.which("xvfb-run"):
        command = ["xvfb-run", "--auto-servernum", "-s", "-screen 0 1600x1000x24", *command]
    return subprocess.call([*command, "pytest", *arguments[1:]], cwd=ROOT)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
