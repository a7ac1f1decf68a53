"""The pictures in a folder, or behind a pattern such as `photos/*.jpg`."""

import itertools
import os
import re
from contextlib import suppress
from pathlib import Path

from agnes_mcp.errors import Refusal, quoted, reason
from agnes_mcp.files.access import Access

PICTURE = re.compile(r"\.(png|jpe?g|jfif|webp|gif|avif|hei[cf]|hif|tiff?|bmp|psd)", re.IGNORECASE)
_MAX_ENTRIES = 100_000


def pictures_in(text: str, access: Access) -> list[Path] | None:
    """Return the pictures of a folder or pattern in name order, without hidden ones, or None if the text is neither."""
    plain = re.fullmatch(r"([^*?]*[\\/])?([^\\/]*[*?].*)", text)
    if plain and not _exists(text, access):
        folder, pattern = access.for_reading(plain[1] or "."), plain[2].replace("\\", "/")
    elif os.path.isdir(folder := access.for_reading(text)):  # noqa: PTH112 (it never raises)
        pattern = "*"
    else:
        return None
    try:
        entries = list(itertools.islice(folder.glob(_for_pathlib(pattern)), _MAX_ENTRIES + 1))
    except (OSError, ValueError) as error:
        raise Refusal("files.unreadable", path=text, reason=reason(error)) from None
    if len(entries) > _MAX_ENTRIES:
        raise Refusal("files.vast", text=quoted(text), limit=f"{_MAX_ENTRIES:,}")
    found = [
        path
        for path in entries
        if (PICTURE.fullmatch(path.suffix) or pattern.lower().endswith(".svg"))
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
        and access.allows(Path(os.path.realpath(path.parent)))
        and not path.is_dir()
    ]
    if not found:
        raise Refusal("files.no_pictures", text=quoted(text))
    return sorted(found, key=as_people_sort)


def _exists(text: str, access: Access) -> bool:
    with suppress(Refusal):
        return os.path.lexists(access.for_reading(text))
    return False


def _for_pathlib(pattern: str) -> str:
    """Make a glob ignore case, as cameras write .JPG, and take brackets literally, as they are often in names."""
    pattern = re.sub(r"(?<![^/])\*\*/?$", "**/*", pattern)
    return re.sub(r"[A-Za-z\[]", lambda letter: f"[{letter[0].lower()}{letter[0].upper()}]", pattern)


def as_people_sort(path: Path | str) -> str:
    return re.sub(r"\d+", lambda number: number[0].zfill(20), str(path).casefold())
