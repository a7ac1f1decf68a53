"""The language that a person reads. It is found apart from the other settings, whose errors need it too."""

import locale
import tomllib
from contextlib import suppress

from agnes_mcp.config.home import Home, variable
from agnes_mcp.errors import Refusal
from agnes_mcp.files.disk import read_text
from agnes_mcp.messages import LANGUAGES, Language


def pinned() -> Language | None:
    """Return the `language` setting, or None if it is `auto`."""
    chosen = variable("AGNES_MCP_LANGUAGE")
    with suppress(Refusal):
        lines = [] if chosen else (read_text(Home.find().settings) or "").splitlines()
        for line in (line for line in lines if "language" in line):  # one at a time, since another may be broken
            with suppress(tomllib.TOMLDecodeError):
                chosen = chosen or tomllib.loads(line).get("language")
    return next((language for language in LANGUAGES if language == chosen), None)


def of_page(tag: str) -> Language:
    return pinned() or ("zh" if tag.lower().startswith(("zh", "chinese")) else "en")


def of_system() -> Language:
    named = variable("LC_ALL") or variable("LC_MESSAGES") or variable("LANG")
    return of_page(named or locale.setlocale(locale.LC_CTYPE))  # Windows sets no variable, and says "Chinese…"
