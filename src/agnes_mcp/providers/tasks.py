"""Work that a provider takes on and reports on later: finding its id, polling, and reading the report."""

import re
from dataclasses import replace
from typing import Any, Literal
from urllib.parse import quote

from agnes_mcp.domain import Connection, HttpReply, HttpRequest, Request, Task
from agnes_mcp.errors import Fault, Outcome
from agnes_mcp.providers.bodies import documents, is_page
from agnes_mcp.providers.faults import fault_in
from agnes_mcp.providers.replies import Found, images_in
from agnes_mcp.providers.services import service_of
from agnes_mcp.providers.wire_format import get
from agnes_mcp.redaction import redact, seal_link, unseal_link

_ROUTES = ("/images/tasks", "/tasks")
_DONE = ("succeed", "succeeded", "success", "completed")
_FAILED = ("failed", "failure", "error", "canceled", "cancelled", "expired")


def task_in(reply: HttpReply, connection: Connection) -> Task | None:
    """For a reply with no image in it."""
    if reply.status >= 300 or not (holders := _holders(reply)) or _state(holders)[0] == "failed":
        return None
    top, *inner = holders
    if top.get("error") or re.fullmatch(r"[45]\d\d", str(top.get("code"))):
        return None
    if "status" not in top and any(field in holder for holder in inner for field in ("url", "b64_json")):
        return None  # Agnes puts a task id on every reply, so this is an ordinary one that came empty
    for holder in holders:
        name = next(
            filter(None, map(holder.get, ("task_id", "taskId", "job_id"))), "status" in holder and holder.get("id")
        )
        if name and isinstance(name, str | int):
            # Those that wrap the id mostly report under /tasks, and the others under /images/tasks.
            routes = service_of(connection.endpoint).task_routes or (_ROUTES if holder is top else _ROUTES[::-1])
            return Task(seal_link(str(name)[:200], connection.key), routes)
    return None


def poll(task: Task, connection: Connection) -> HttpRequest:
    """At the first of the task's routes."""
    path = f"{task.routes[0]}/{quote(unseal_link(task.id, connection.key), safe='')}"
    return get(connection, path, service_of(connection.endpoint).task_headers)


def read_poll(
    reply: HttpReply, task: Task, request: Request, connection: Connection, now: float
) -> list[Found] | Task | Fault:
    """The task again, while it is unfinished or the answer says nothing about it."""
    state, word = _state(_holders(reply)) if reply.status < 300 else (None, "")
    if state in ("done", None) and reply.status < 300 and (found := images_in(reply, connection)):
        return found
    if state in ("done", "failed"):
        fault = fault_in(reply, connection, request, now=now)
        # Whatever it says now, the provider did take the work on.
        fault.outcome, fault.wrong = Outcome.ACCEPTED, None
        return fault
    if state == "pending":
        return replace(task, routes=task.routes[:1], state=redact(word, connection.key)[:40])
    # A route that is not a relay's own may be refused in any way, or be answered by its dashboard.
    missing = (400 <= reply.status < 500 and reply.status not in (408, 429)) or reply.status == 501
    if missing or (reply.status < 300 and is_page(reply.body)):
        return replace(task, routes=task.routes[1:])
    return task


def _state(holders: list[dict[str, Any]]) -> tuple[Literal["done", "failed", "pending"] | None, str]:
    """A word that is not known means pending. The innermost one counts, since the outer may be about the poll."""
    for holder in reversed(holders):
        if isinstance(word := holder.get("task_status") or holder.get("status"), str):
            forgotten = holder is not holders[0] and holder.get("task_status") == "UNKNOWN"  # DashScope's "expired"
            if forgotten or word.lower() in _FAILED:
                return "failed", word
            return "done" if word.lower() in _DONE else "pending", word
    return None, ""


def _holders(reply: HttpReply) -> list[dict[str, Any]]:
    """The reply's last document, and the objects in it that may describe a task."""
    if not isinstance(document := next(reversed(list(documents(reply.body))), None), dict):
        return []
    data = document.get("data")
    inner = (data[0] if isinstance(data, list) and data else data, document.get("output"))
    return [document, *(holder for holder in inner if isinstance(holder, dict))]
