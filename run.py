#!/usr/bin/env python3
"""Run agnes-mcp from this checkout, with nothing installed but Python.

    python run.py COMMAND ...       the same as `agnes-mcp COMMAND ...`
    python run.py test [...]        the quick tests, or those that pytest's arguments choose: -m slow, tests/browser
    python run.py benchmark [...]   the figures of docs/performance.md, or of the sections that are named
    python run.py lint              ruff, mypy and the import rules; Biome and tsc, which need Node

The first use builds `.venv` beside this file.
"""

import hashlib
import os
import re
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
SCRIPTS = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin")
PIP = (SCRIPTS / "python", "-m", "pip", "--disable-pip-version-check")
MOST_WORKERS = 6
CHECKS = (
    ("ruff", "check", "."),
    ("ruff", "format", "--check", "."),
    ("mypy",),
    ("mypy", "--platform", "win32"),
    ("lint-imports",),
)


def succeeds(*command: str | Path) -> bool:
    """Standard output is kept clear, since it may be a host's connection or a pipe that expects a path."""
    return subprocess.call(command, cwd=ROOT, stdout=sys.stderr) == 0


def uv_install() -> list[str | Path]:
    """From the mirror that pip is set to use, if any."""
    settings = subprocess.run([*PIP, "config", "list"], capture_output=True, text=True, check=False).stdout
    mirrors = re.findall(r"^\S+\.index-url='(.+)'$", settings, re.MULTILINE)
    index = ["--default-index", mirrors[0]] if mirrors else []
    return [SCRIPTS / "uv", "pip", "install", "--quiet", "--python", SCRIPTS / "python", *index]


def install(extra: str) -> None:
    stamp = ENVIRONMENT / f"installed-{extra or 'base'}"
    wanted = hashlib.sha256((ROOT / "pyproject.toml").read_bytes() + os.fsencode(ROOT)).hexdigest()
    if stamp.exists() and stamp.read_text("ascii") == wanted:
        return
    print(f"Setting up {ENVIRONMENT}.", file=sys.stderr)
    if not any(SCRIPTS.glob("pip*")):
        venv.create(ENVIRONMENT, with_pip=True, symlinks=os.name != "nt")
    project = ["-e", f".[{extra}]" if extra else "."]
    # uv takes a fifth of pip's time. But pip has settings that uv knows nothing of, and so gets its turn too.
    is_installed = succeeds(*PIP, "install", "--quiet", "uv") and succeeds(*uv_install(), *project)
    if not is_installed and not succeeds(*PIP, "install", "--quiet", *project):
        sys.exit("The installation failed. Check pip's message above, and its network or mirror settings.")
    # Python 3.11 reads this file in the system's code page, which garbles a path such as C:\Users\张三.
    for link in list(ENVIRONMENT.glob("[Ll]ib/**/site-packages/*agnes_image_mcp.pth")):
        link.unlink()  # uv has made it a hard link to the copy in its cache
        link.write_text(os.path.relpath(ROOT / "src", link.parent), "ascii")
    stamp.write_text(wanted, "ascii")


def lint_javascript() -> int:
    if not (npm := shutil.which("npm")):
        sys.exit("The checks for the JavaScript need Node and npm on PATH.")
    install_tools = [npm, "install", "--no-package-lock", "--no-audit", "--no-fund", "--loglevel=error"]
    return subprocess.call(install_tools, cwd=ROOT) or subprocess.call([npm, "run", "--silent", "lint"], cwd=ROOT)


def main(arguments: list[str]) -> int:
    if arguments[:1] == ["test"]:
        install("test")
        workers = min(MOST_WORKERS, (os.cpu_count() or 1) + 1)  # one more than the cores, since tests also wait
        pytest = [SCRIPTS / "python", "-m", "pytest", "-q", f"--numprocesses={workers}", "--dist=worksteal"]
        return subprocess.call([*pytest, *(arguments[1:] or ["-m", "not slow"])], cwd=ROOT)
    if arguments[:1] == ["benchmark"]:
        install("test")
        return subprocess.call([SCRIPTS / "python", "-m", "benchmarks", *arguments[1:]], cwd=ROOT)
    if arguments == ["lint"]:
        install("lint")
        statuses = [subprocess.call([SCRIPTS / program, *rest], cwd=ROOT) for program, *rest in CHECKS]
        return max(*statuses, lint_javascript())
    install("")
    return subprocess.call([SCRIPTS / "agnes-mcp", *arguments])


if __name__ == "__main__":
    if sys.version_info < (3, 11):  # noqa: UP036 (this is where an older Python is told so)
        sys.exit(f"agnes-mcp needs Python 3.11 or later, and this is {sys.version.split()[0]}.")
    try:
        sys.exit(main(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)
