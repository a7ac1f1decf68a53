"""Work that a provider takes on and reports on later: finding its id, polling, and reading the report."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal
from urllib.parse import quote

from agnes_mcp.domain import Connection, Dialogue, HttpReply, Request, Task
from agnes_mcp.errors import Fault, Outcome
from agnes_mcp.frozen import Frozen
from agnes_mcp.providers.bodies import is_page
from agnes_mcp.providers.faults import fault_in
from agnes_mcp.providers.replies import Found, documents_of, images_in
from agnes_mcp.providers.services import service_of
from agnes_mcp.providers.wire_format import get
from agnes_mcp.redaction import redact, seal_link, unseal_link

_ROUTES = ("/images/tasks", "/tasks")
_STATE_FIELDS = ("task_status", "taskStatus", "state", "status")
_DONE = re.compile(r"succe|complete|finish|done|ready|^ok$", re.IGNORECASE)
_FAILED = re.compile(r"fail|error|cancel|expired|reject|moderated|time.?out|失败", re.IGNORECASE)
_UNDER_WAY = re.compile(
    r"ing\b|queue|progress|submit|start|wait|schedul|^(init|new|active|accepted)$|^(not|un|in).?(ready|finish|complete)"
    r"|中$|排队",
    re.IGNORECASE,
)
State = Literal["done", "failed", "under way", "unclear"]


class Report(Frozen):
    """What one poll has shown."""

    task: Task
    found: Sequence[Found] = ()
    fault: Fault | None = None  # it says that it has ended, and has no picture; `task.has_failed` says in which way
    is_alive: bool = False  # it is in the provider's queue, so it is waited for however long that takes
    is_withdrawn: bool = False


def task_in(reply: HttpReply, parsed: list[Any], connection: Connection, *, has_a_picture: bool) -> Task | None:
    """Return the task that a reply announces, if any. While a task is under way, its picture is only a preview."""
    if reply.status >= 300 or not (holders := _holders(parsed)):
        return None
    state, (top, *inner) = _state(holders)[0], holders
    if state == "failed" or (has_a_picture and state != "under way"):
        return None
    if top.get("error") or re.fullmatch(r"[45]\d\d", str(top.get("code"))):
        return None
    is_a_plain_reply = any(field in holder for holder in inner for field in ("url", "b64_json"))
    if is_a_plain_reply and state != "under way" and "status" not in top:
        return None  # Agnes puts a task id on every reply, so this is an ordinary one that came empty
    for holder in holders:
        if name := _id_in(holder):
            # Those that wrap the id mostly report under /tasks, and the others under /images/tasks.
            routes = service_of(connection.endpoint).task_routes or (_ROUTES if holder is top else _ROUTES[::-1])
            return Task(seal_link(name[:200], connection.key), routes)
    return None


def _id_in(holder: dict[str, Any]) -> str | None:
    has_a_state = any(field in holder for field in _STATE_FIELDS)
    names = (*map(holder.get, ("task_id", "taskId", "job_id")), holder.get("id") if has_a_state else None)
    return next((str(name) for name in names if name and isinstance(name, str | int)), None)


def follow(task: Task, request: Request, connection: Connection, now: float) -> Dialogue[Report]:
    """Poll a task once. Relays' words differ, so a picture is the result unless the task is under way or has failed."""
    path = f"{task.routes[0]}/{quote(unseal_link(task.id, connection.key), safe='')}"
    reply = yield get(connection, path, service_of(connection.endpoint).task_headers)
    if reply.status >= 300 or is_page(reply.body):
        # A route that is not a relay's own may be refused in any way, or be answered by its dashboard.
        is_missing = (reply.status < 500 and reply.status not in (408, 429)) or reply.status == 501
        return Report(replace(task, routes=task.routes[1:]) if is_missing else task)

    parsed = documents_of(reply)
    state, word = _state(_holders(parsed))
    if state in ("done", "unclear") and (found := images_in(reply, connection, parsed)):
        return Report(task, found)
    if state == "unclear" and not word:
        return Report(task)
    known = replace(task, routes=task.routes[:1], state=redact(word, connection.key)[:40])
    if state in ("under way", "unclear"):
        return Report(known)
    fault = fault_in(reply, connection, request, now=now)
    is_about_the_poll = fault.outcome is Outcome.BUSY and _state(_holders(parsed)[1:])[0] != "failed"
    if is_about_the_poll:
        return Report(task)
    # Whatever it says now, the provider did take the work on.
    fault.outcome, fault.wrong = Outcome.ACCEPTED, None
    return Report(replace(known, has_failed=state == "failed"), fault=fault)


def _state(holders: list[dict[str, Any]]) -> tuple[State, str]:
    """Return a task's state and the provider's word. The innermost counts, as outer ones may be about the poll."""
    for holder in reversed(holders):
        word = next((word for field in _STATE_FIELDS if isinstance(word := holder.get(field), str) and word), "")
        is_forgotten = holder is not holders[0] and holder.get("task_status") == "UNKNOWN"  # DashScope's "expired"
        if is_forgotten or _FAILED.search(word):
            return "failed", word
        if _UNDER_WAY.search(word):
            return "under way", word
        if _DONE.search(word):
            return "done", word
        if _is_partly_done(holder.get("progress")):
            return "under way", word
        if word:
            return "unclear", word
    return "unclear", ""


def _is_partly_done(progress: object) -> bool:
    """Return whether the progress is a percentage below 100. A bare 1 is not, since it may mean all of it."""
    number = re.fullmatch(r"\d{1,3}(\.\d{1,20})?", str(progress).removesuffix("%"))
    return number is not None and float(number[0]) < 100 and progress != 1


def _holders(parsed: list[Any]) -> list[dict[str, Any]]:
    """Return the reply's last document and the objects in it that may describe a task, from the outside in."""
    holders = [document for document in parsed[-1:] if isinstance(document, dict)]
    for document in holders[:1]:
        data = document.get("data")
        inner = (data[0] if isinstance(data, list) and data else data, *map(document.get, ("output", "task", "result")))
        holders += [holder for holder in inner if isinstance(holder, dict)]
    return holders
