"""The product's own JSON files. Each carries its format's version."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from agnes_mcp.errors import Newer, Refusal, is_from_a_newer_release
from agnes_mcp.files import disk


class Document(BaseModel, extra="forbid", defer_build=True):
    version: int = 1


D = TypeVar("D", bound=Document)


def read(path: Path, model: type[D]) -> D:
    text = (disk.read_text(path) or "").strip()
    try:
        document = model.model_validate_json(text or "{}")
        if document.version <= model().version:
            return document
    except ValidationError as invalid:
        if not is_from_a_newer_release(invalid):
            raise Refusal("settings.damaged", path=path) from None
    raise Newer("history.newer", what=path)


@contextmanager
def changing(path: Path, model: type[D], lock: Path) -> Iterator[D]:
    """Give the document to be changed under the lock, and save it if it was."""
    with disk.locked(lock):
        document = read(path, model)
        before = document.model_dump()
        yield document
        if document.model_dump() != before:
            disk.write(path, (document.model_dump_json(indent=2, exclude_none=True) + "\n").encode(), private=True)
