"""Reading the error that a reply spells out, in whichever fields it uses."""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from agnes_mcp.providers import bodies

_CODE_FIELDS = ("code", "type", "status", "status_code")
_TEXT_FIELDS = (
    "message",
    "msg",
    "error",
    "errors",
    "detail",
    "inner_error",
    "innererror",
    "title",
    "reason",
    "param",
    "loc",
    "data",
)


@dataclass(frozen=True)
class Complaint:
    """The error that a reply spells out, if it does."""

    codes: str = ""
    words: str = ""
    task: str = ""


def complaint_in(body: bytes) -> Complaint:
    if bodies.is_page(body):
        title = re.search(rb"<title>([^<]{1,200})", body[:20_000], re.IGNORECASE)
        return Complaint(words=html.unescape(title[1].decode(errors="replace")) if title else "")
    documents = list(bodies.documents(body))
    if not documents:
        return Complaint(words="" if body.lstrip()[:1] in b"{[" else body[:2000].decode(errors="replace"))
    last = next(
        (found for found in reversed(documents) if isinstance(found, dict) and found.get("error")), documents[-1]
    )
    parts = list(_parts(last, "message", depth=5))
    codes = " ".join(text for field, text in parts if field in _CODE_FIELDS)
    words = " ".join(dict.fromkeys(text for field, text in parts if field not in _CODE_FIELDS))
    return Complaint(codes[:500], words[:40_000], _task(last))


def _parts(value: Any, field: str, depth: int) -> Iterator[tuple[str, str]]:
    if isinstance(value, str) or (isinstance(value, int) and field in _CODE_FIELDS and abs(value) < 10**9):
        yield from [(field, str(value)[:40_000])] if value else ()
    elif isinstance(value, list) and depth:
        for item in value[:5]:
            yield from _parts(item, field, depth - 1)
    elif isinstance(value, dict) and depth:
        for name in (*_CODE_FIELDS, *_TEXT_FIELDS):
            yield from _parts(value.get(name), name, depth - 1)


def _task(document: Any) -> str:
    if not isinstance(document, dict) or document.get("error") or document.get("status") in ("failed", "error"):
        return ""
    data = document.get("data")
    entry = data[0] if isinstance(data, list) and data else data
    if isinstance(entry, dict) and any(field in entry for field in ("url", "b64_json")) and "status" not in document:
        return ""  # Agnes puts a task id on every reply, so this is an ordinary one that came empty
    for holder in (document, entry):
        if isinstance(holder, dict):
            task = (
                holder.get("task_id")
                or holder.get("taskId")
                or holder.get("job_id")
                or ("status" in holder and holder.get("id"))
            )
            if task and isinstance(task, str | int):
                return str(task)
    return ""
