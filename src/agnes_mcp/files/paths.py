"""Names and paths as text: those that people write, paste or drop, and those that the product chooses."""

import os
import re
import sys
import unicodedata
from collections.abc import Callable
from pathlib import Path
from urllib.parse import unquote, urlsplit

from agnes_mcp.errors import Refusal, quoted
from agnes_mcp.messages import msg

WSL_DRIVES = Path("/mnt")
_LONG_FORM = "\\\\?\\"
_MAX_NAME_BYTES = 240  # file systems stop at 255, and a suffix may be added
_MAX_PATH = 4096
_PLAIN_QUOTES = str.maketrans("‘’‚′“”„″", "''''\"\"\"\"")
WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|conin\$|conout\$|com[0-9¹²³]|lpt[0-9¹²³]) *(\..*)?", re.IGNORECASE)
_MAX_SLUG, _MAX_GIVEN = 40, 64
_MAX_STEM_BYTES = 180


def local_path(text: str, *, shares: bool) -> Path:
    """Return the path that a text or a file: URI names, taken as written. Nothing on disk is looked at."""
    spelled = _from_file_uri(text) if text.lower().startswith("file:") else text
    check_spelling(spelled, windows=sys.platform == "win32", shares=shares)
    try:
        return Path(spelled.replace("\\", "/")).expanduser()
    except RuntimeError:
        raise Refusal("files.unknown_home", text=quoted(text)) from None


def check_spelling(text: str, *, windows: bool, shares: bool) -> None:
    """Judge a path before the system sees it: on Windows, merely looking at a share sends the user's credentials."""
    parts = re.split(r"[\\/]", text)
    drive = re.match(r"[A-Za-z]:[\\/]", text)
    if len(text) > _MAX_PATH or any(len(part.encode(errors="replace")) > _MAX_NAME_BYTES for part in parts):
        problem = msg("files.too_long")
    elif not text.isprintable() and re.search(r"[\x00-\x1f\x7f\ud800-\udfff]", text):
        problem = msg("files.control")
    elif not nameable(text):
        problem = msg("files.locale")
    elif re.match(r"[\\/]\?\?[\\/]", text) or (re.match(r"[\\/]{2}", text) and not (shares and windows)):
        problem = msg("files.network")
    elif any(WINDOWS_DEVICE.fullmatch(part) for part in (parts if windows else parts[-1:])):
        problem = msg("files.device")
    elif re.match(r"[A-Za-z][A-Za-z0-9+.-]+://", text):
        problem = msg("files.address")
    elif windows and re.search(r'[<>:"|?*]', text[2:] if drive else text):
        problem = msg("files.forbidden")
    elif drive and not windows:
        problem = msg("files.windows")
    else:
        return
    raise Refusal("files.bad_path", text=quoted(text), problem=problem)


def nameable(text: str) -> bool:
    """Return whether a file's name can hold the text. On Linux, a locale that is not UTF-8 lacks some characters."""
    try:
        os.fsencode(text)
    except UnicodeEncodeError:
        return False
    return True


def _from_file_uri(uri: str) -> str:
    from urllib.request import url2pathname  # slow to import, and seldom needed

    try:
        parts = urlsplit(uri)
        if re.fullmatch("[A-Za-z]:", parts.netloc):  # file://C:/… is a common slip for file:///C:/…
            return url2pathname(f"/{parts.netloc}{parts.path}")
        if parts.netloc.lower() in ("", "localhost"):
            # VS Code and Cursor encode the colon of a drive, which Python then takes for part of a name.
            return url2pathname(re.sub(r"(?i)^(/[a-z])%3A", r"\1:", parts.path))
    except (ValueError, OSError):
        pass
    raise Refusal("files.not_local", uri=quoted(uri))


def readings(text: str) -> list[str]:
    """Return the text, then what it would be with each layer that chats and shells add taken off or left on."""
    found = [text]
    if len(text) <= _MAX_PATH:
        layers: tuple[Callable[[str], str], ...] = (_unquoted, _unmentioned, _unquoted, _unescaped, unquote, _twin)
        for take_off in layers:
            found = list(dict.fromkeys([*found, *map(take_off, found)]))
    return found


def _unquoted(text: str) -> str:
    # Explorer's Properties adds an invisible direction mark, and PowerShell puts `& ` before a dropped file.
    bare = text.strip("\u202a\u202c\u200e\ufeff").removeprefix("& ")
    enclosed = re.fullmatch(r"""["'`“‘「<](.+)["'`”’」>]""", bare)
    return enclosed[1].replace("'\\''", "'") if enclosed else bare


def _unmentioned(text: str) -> str:
    return text.removeprefix("@")


def _unescaped(text: str) -> str:
    return re.sub(r"""[\\`]([\s!"#$&'()*,;<=>?@\[\]^{|}~])""", r"\1", text)


def _twin(text: str) -> str:
    return wsl_twin(text, windows=sys.platform == "win32")


def wsl_twin(text: str, *, windows: bool) -> str:
    """Return the same file's name on this side of WSL, for a path that was copied on the other."""
    if windows:
        return re.sub(r"^/mnt/([a-z])/", r"\1:/", text)
    if (drive := re.match(r"(?:file:///)?([A-Za-z]):[\\/]", text)) and (WSL_DRIVES / drive[1].lower()).is_dir():
        return f"{WSL_DRIVES / drive[1].lower()}/{text[drive.end() :]}"
    return re.sub(r"(?i)^[\\/]{2}wsl(?:\$|\.localhost)[\\/][^\\/]+", "", text)


def as_typed(name: str) -> str:
    """Make look-alike names equal. macOS writes a narrow space before PM, and an accent apart from its letter."""
    return re.sub(r"\s", " ", unicodedata.normalize("NFC", name)).translate(_PLAIN_QUOTES)


def real_path(path: Path) -> Path:
    """Return the path with its links followed, as far as it exists."""
    found = os.path.realpath(path)
    if os.fspath(path).startswith(_LONG_FORM):
        return Path(found)
    # On Windows, Python leaves it in the long form if another thread makes one of its folders just then.
    if found.startswith(f"{_LONG_FORM}UNC\\"):
        return Path("\\" + found.removeprefix(f"{_LONG_FORM}UNC"))
    plain = found.removeprefix(_LONG_FORM)
    return Path(plain if plain[1:2] == ":" else found)


def on_any_disk(path: Path | str) -> str:
    """Return a key that is equal for paths that some disk would take for the same file."""
    return as_typed(str(path)).casefold()


def slug(text: str) -> str:
    """Return a file's name made of the first words of a prompt, in their own script."""
    words = _words(text[:400].lower(), also="", limit=_MAX_SLUG).lower()
    return portable("-".join(filter(nameable, words.split("-"))))


def name_for(subject: str) -> str:
    """Turn a subject into a file's name. Letter case and underscores stay, since code refers to the file by them."""
    name = portable(_words(subject[:400], also="_", limit=_MAX_GIVEN))
    if not nameable(name):
        raise Refusal("files.bad_path", text=quoted(name), problem=msg("files.locale"))
    return name


def _words(text: str, *, also: str, limit: int) -> str:
    # Marks stay, since Hindi and Thai are unreadable without them; an emoji's variation selector is one too.
    kept = "".join(
        c if (unicodedata.category(c)[0] in "LNM" and c != "\ufe0f") or c in also else " "
        for c in unicodedata.normalize("NFKC", text)
    )
    name = "-".join(kept.split())
    if len(name) > limit:
        whole_words = name[: limit + 1].rpartition("-")[0]
        name = whole_words if len(whole_words) >= limit // 2 else name[:limit]
    return name


def portable(stem: str) -> str:
    """Change whatever in a name would be no plain file's name on some system, or would read as a slot in `out`."""
    name = re.sub(r'[<>:"/\\|?*{}\x00-\x1f\x7f\ud800-\udfff]', "-", stem)
    name = name.encode()[:_MAX_STEM_BYTES].decode(errors="ignore").strip(". ")
    return re.sub(r"^[^.]*", r"\g<0>-image", name) if WINDOWS_DEVICE.fullmatch(name) else name or "image"
