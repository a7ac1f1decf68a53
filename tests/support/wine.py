"""The tests on Windows's own Python, under Wine. It needs wine, mingw-w64's gcc, micromamba and uv.

    python -m tests.support.wine [pytest's arguments]

The first run fills `.wine` in the repository, or the folder that WINE_FOLDER names.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

REPOSITORY = Path(__file__).parents[2]
FOLDER = Path(os.environ.get("WINE_FOLDER") or REPOSITORY / ".wine")
PYTHON = FOLDER / "python"
ENVIRONMENT = os.environ | {
    "WINEPREFIX": str(FOLDER / "prefix"),
    "WINEDEBUG": "-all",
    # No downloads, desktop menu entries or debugger; and Microsoft's own C library, since NumPy needs more than Wine's.
    "WINEDLLOVERRIDES": "mscoree,mshtml,winemenubuilder.exe,winedbg.exe=;ucrtbase=n,b",
    "WINEPATH": f"Z:{PYTHON};Z:{PYTHON / 'Library/bin'}",
    "LC_ALL": "C.UTF-8",
}
# Wheels that are written in Rust ask for this function, which Wine 8 lacks.
RANDOM_BYTES = """
#include <windows.h>
#include <ntsecapi.h>
__declspec(dllexport) BOOL WINAPI ProcessPrng(PBYTE data, SIZE_T length) { return RtlGenRandom(data, (ULONG)length); }
"""


def run(*command, **options):
    subprocess.run(command, env=ENVIRONMENT, cwd=REPOSITORY, check=True, **options)


def python(*arguments):
    """Its streams are pipes, since Python under Wine cannot start with a Unix file or terminal as one."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    command = ["wine", PYTHON / "python.exe", "-u", *arguments]
    with subprocess.Popen(command, env=ENVIRONMENT, cwd=REPOSITORY, **pipes) as process:
        while chunk := process.stdout.read1():
            os.write(sys.stdout.fileno(), chunk)
    return process.returncode


def set_up():
    # Python 3.12 crashes under Wine 8.
    run("micromamba", "create", "-qy", "-p", PYTHON, "--platform", "win-64", "-c", "conda-forge", "python=3.11")
    target = ("--python-platform", "x86_64-pc-windows-msvc", "--python-version", "3.11")
    wanted = ("-r", "pyproject.toml", "--extra", "test", "pip", "hatchling", "editables")
    run("uv", "pip", "install", "-q", *target, "--target", PYTHON / "Lib/site-packages", *wanted)
    run("wineboot", "--init")
    font = subprocess.check_output(["fc-match", "--format=%{file}", "DejaVu Sans"], text=True)
    shutil.copy(font, FOLDER / "prefix/drive_c/windows/Fonts")  # where Windows has some, and Wine none
    library = FOLDER / "prefix/drive_c/windows/system32/bcryptprimitives.dll"
    run("x86_64-w64-mingw32-gcc", "-shared", "-o", library, "-x", "c", "-", input=RANDOM_BYTES.encode())
    if python("-m", "pip", "install", "-q", "--no-index", "--no-deps", "--no-build-isolation", "-e", "."):
        sys.exit("The package could not be installed under Wine.")


if __name__ == "__main__":
    if not (PYTHON / "Scripts/agnes-mcp.exe").exists():
        set_up()
    try:
        sys.exit(python("-m", "pytest", "-q", "-p", "no:cacheprovider", *sys.argv[1:]))
    finally:
        subprocess.run(["wineserver", "--kill"], env=ENVIRONMENT, check=False)
