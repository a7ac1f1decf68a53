"""Running the program that draws an SVG, and wording what it could not draw.

It is another process because resvg holds the GIL, cannot be stopped, and aborts when stack or memory ends. A style
sheet, too, can take any time to apply.
"""

import importlib.util
import json
import re
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

from agnes_mcp.domain import Pixels
from agnes_mcp.errors import BadImage, Refusal, quoted, reason
from agnes_mcp.frozen import Frozen
from agnes_mcp.imaging.decoding import Picture, decode
from agnes_mcp.messages import Message, msg

_SECONDS = 20
_MEMORY = 768 * 2**20
_MEMORY_PER_PIXEL = 24  # the canvas, and a few layers of its size
_MOST_NAMED = 6

_WARNING = re.compile(r"^(?:Warning|Error) \(in [^)]*\): (.*)", re.MULTILINE)
_MISSING_CHARACTER = re.compile(r"No fonts with a (.)/U\+")
# Another font has the character, or the thing is empty, so that a browser does not draw it either.
_HARMLESS = re.compile(
    r"Fallback from|zero-sized|has an invalid ('\w+' value|size|region)|less than 2 points|lacks the 'xlink:href'"
    r"|Invalid gradient child|Unknown filter primitive reference|no a valid 'clip-path' child"
)


class Drawing(Frozen):
    picture: Picture
    notes: tuple[Message, ...]  # on where it differs from what a browser shows


def draw(text: str, own_size: tuple[float, float], pixels: Pixels, *, is_plain: bool) -> Drawing:
    """Draw an SVG that has been checked, and whose root has been given these pixels. A plain one is not rewritten."""
    if not importlib.util.find_spec("resvg_py"):
        raise Refusal("svg.no_renderer")
    try:
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            out, report = Path(folder, "drawing.png"), Path(folder, "findings.json")
            arguments = (out,) if is_plain else (out, report, *own_size)
            warnings = _run(text, list(map(str, arguments)), _MEMORY + _MEMORY_PER_PIXEL * pixels.area)
            findings: dict[str, list[str]] = defaultdict(list, {} if is_plain else json.loads(report.read_bytes()))
            if findings["addresses"]:
                raise BadImage("svg.external", address=quoted(findings["addresses"][0]))
            png = out.read_bytes()
    except OSError as error:
        raise Refusal("svg.renderer_failed", reason=reason(error)) from None
    return Drawing(decode(png).picture.convert("RGBA"), _notes(findings, warnings))


def _notes(findings: dict[str, list[str]], warnings: set[str]) -> tuple[Message, ...]:
    characters = {found[1] for found in map(_MISSING_CHARACTER.match, warnings) if found}
    others = [text for text in warnings if not _HARMLESS.search(text) and not _MISSING_CHARACTER.match(text)]
    notes = (
        findings["features"] and msg("svg.left_out", names=_quote_first_few(findings["features"])),
        findings["layouts"] and msg("svg.simpler_layout", names=_quote_first_few(findings["layouts"])),
        findings["variables"] and msg("svg.no_variable", names=_quote_first_few(findings["variables"])),
        findings["fonts"] and msg("svg.no_font", names=_quote_first_few(findings["fonts"])),
        findings["animations"] and msg("svg.still"),
        characters and msg("svg.no_character", names=_quote_first_few(sorted(characters))),
        others and msg("svg.warnings", names=_quote_first_few(sorted(others))),
    )
    return tuple(note for note in notes if isinstance(note, Message))


def _quote_first_few(names: list[str]) -> list[str]:
    return [*map(quoted, names[:_MOST_NAMED]), *(["…"] if len(names) > _MOST_NAMED else [])]


def _run(text: str, arguments: list[str], most_memory: int) -> set[str]:
    """Run the program to its end, and return resvg's warnings."""
    command = [sys.executable, "-P", "-m", "agnes_mcp.svg_renderer", str(2 * _SECONDS), *arguments]
    no_window = getattr(subprocess, "CREATE_NO_WINDOW", 0)
    with tempfile.TemporaryFile() as source, tempfile.TemporaryFile() as log:
        source.write(text.encode())
        source.seek(0)
        process = subprocess.Popen(
            command, stdin=source, stdout=log, stderr=subprocess.DEVNULL, creationflags=no_window
        )
        try:
            _wait_for(process, most_memory)
        finally:
            process.kill()
            process.wait()
        if process.returncode:
            raise BadImage("svg.undrawable")
        log.seek(0)
        return set(_WARNING.findall(log.read().decode(errors="replace")))


def _wait_for(process: "subprocess.Popen[bytes]", most_memory: int) -> None:
    deadline = time.monotonic() + _SECONDS
    while process.poll() is None:
        if time.monotonic() > deadline or _memory_of(process.pid) > most_memory:
            raise BadImage("svg.too_complex")
        time.sleep(0.01)


def _memory_of(pid: int) -> int:
    """Return the bytes of memory that a process uses. Neither macOS nor Windows has a working `setrlimit` for it."""
    import psutil

    try:
        process = psutil.Process(pid)
        launched = process.children() if sys.platform == "win32" else []  # there a venv's python.exe is a launcher
        return sum(each.memory_info().rss for each in (process, *launched))
    except psutil.Error:
        return 0
