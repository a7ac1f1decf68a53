"""The product's own JSON files. Each carries its format's version."""

from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from agnes_mcp.errors import Newer, Refusal, is_from_a_newer_release
from agnes_mcp.files import disk
from agnes_mcp.files.disk import read_text


class Document(BaseModel, extra="forbid"):
    version: int = 1


D = TypeVar("D", bound=Document)


def read(path: Path, model: type[D]) -> D:
    text = (read_text(path) or "").strip()
    try:
        document = model.model_validate_json(text or "{}")
        if document.version <= model().version:
            return document
    except ValidationError as invalid:
        if not is_from_a_newer_release(invalid):
            raise Refusal("settings.damaged", path=path) from None
    raise Newer("history.newer", what=path)


def write(path: Path, document: Document) -> None:
    disk.write(path, (document.model_dump_json(indent=2, exclude_none=True) + "\n").encode(), private=True)
