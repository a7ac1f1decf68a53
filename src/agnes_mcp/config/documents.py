"""The product's own JSON files. Each carries its format's version."""

from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from agnes_mcp.errors import Refusal
from agnes_mcp.files import atomic
from agnes_mcp.files.reading import read_text


class Document(BaseModel, extra="forbid"):
    version: int = 1


D = TypeVar("D", bound=Document)


def read(path: Path, model: type[D]) -> D:
    text = (read_text(path) or "").strip()
    try:
        document = model.model_validate_json(text or "{}")
    except ValidationError:
        document = None
    if document is None or document.version != model().version:
        raise Refusal(
            f"{path} is damaged, or from a newer agnes-mcp, and was left as it is. Repair it or move it away."
        )
    return document


def write(path: Path, document: Document) -> None:
    atomic.write(path, (document.model_dump_json(indent=2, exclude_none=True) + "\n").encode(), private=True)
