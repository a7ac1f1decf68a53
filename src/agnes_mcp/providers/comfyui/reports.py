"""Reading ComfyUI's queue and history."""

import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any
from urllib.parse import quote, urlencode

from agnes_mcp.domain import Connection, Dialogue, HttpReply, Receipt, Task
from agnes_mcp.errors import Fault, Outcome, Refusal
from agnes_mcp.frozen import Frozen
from agnes_mcp.messages import Message, msg
from agnes_mcp.providers.bodies import documents
from agnes_mcp.providers.comfyui.wire import CLIENT
from agnes_mcp.providers.faults import fault_in
from agnes_mcp.providers.replies import Found
from agnes_mcp.providers.tasks import Report
from agnes_mcp.providers.wire_format import get
from agnes_mcp.redaction import redact, seal_link

_RUNS_LOOKED_AT = 200
_STOPPING = "stopping"


def read(reply: HttpReply, connection: Connection, now: float) -> Task | Fault:
    """Read ComfyUI's answer to a workflow that was sent."""
    answer = _object_in(reply)
    if reply.status == 200 and isinstance(answer.get("prompt_id"), str):
        return Task(answer["prompt_id"][:200], ("/history",))
    if reply.status != 400 or "node_errors" not in answer:
        return fault_in(reply, connection, now=now)
    problems = [
        f"{_table(node).get('class_type')} {name}: {_table(error).get('message')}: {_table(error).get('details')}"
        for name, node in _table(answer["node_errors"]).items()
        for error in _listed(_table(node).get("errors"))
    ]
    error = answer.get("error")
    overall = (
        " ".join(str(error.get(part) or "") for part in ("message", "details")) if isinstance(error, dict) else error
    )
    words = redact("; ".join(problems) or str(overall), *connection.secrets)
    cause = msg("comfyui.refused", name=connection.endpoint.name, words=words.rstrip("."))
    return Fault("bad_request", cause, msg("comfyui.run_it_there"), Outcome.REFUSED)


def follow(task: Task, connection: Connection, *, is_unwanted: bool, is_paid: bool) -> Dialogue[Report]:
    """Poll a job, in the queue first. A job moves to the history in one step, so one that is in neither is gone."""
    queue = _object_in((yield get(connection, "/queue")))
    was_waiting = _place_in(queue, "queue_pending", task) is not None
    if is_unwanted and was_waiting:  # ComfyUI removes a job only if it has not begun
        yield replace(get(connection, "/queue"), method="POST", json={"delete": [task.id]})
        queue = _object_in((yield get(connection, "/queue")))
    if _place_in(queue, "queue_running", task) is not None:
        is_stopping = task.state == _STOPPING
        if is_unwanted and not is_paid:  # a paid picture may be billed already, so it is collected
            # An older ComfyUI lacks this route. Its /interrupt could stop the next job instead, which is not ours.
            cancel = get(connection, f"/api/jobs/{quote(task.id, safe='')}/cancel")
            is_stopping |= _object_in((yield replace(cancel, method="POST", json={}))).get("cancelled") is True
        return Report(replace(task, state=_STOPPING if is_stopping else "running"), is_alive=True)
    if (ahead := _place_in(queue, "queue_pending", task)) is not None:
        return Report(
            replace(task, state=f"pending, {ahead + len(_listed(queue.get('queue_running')))} ahead"), is_alive=True
        )

    reply = yield get(connection, f"/history/{quote(task.id, safe='')}")
    if entry := _table(_object_in(reply).get(task.id)):
        was_cancelled = task.state == _STOPPING or (is_unwanted and not is_paid)
        if was_cancelled and "execution_interrupted" in _events_in(entry):
            return Report(task, is_withdrawn=True)
        return _outcome(entry, task, connection)
    if reply.status != 200 or "queue_pending" not in queue:
        return Report(task)
    if is_unwanted and (was_waiting or not is_paid):
        return Report(task, is_withdrawn=True)
    return _failure(task, msg("comfyui.forgotten", name=connection.endpoint.name), msg("advice.again"))


def _place_in(queue: Mapping[str, Any], part: str, task: Task) -> int | None:
    jobs = [job for job in _listed(queue.get(part)) if isinstance(job, list) and len(job) > 1]
    in_turn = [job[1] for job in sorted(jobs, key=lambda job: job[0] if isinstance(job[0], int | float) else 0)]
    return in_turn.index(task.id) if task.id in in_turn else None


def _outcome(entry: Mapping[str, Any], task: Task, connection: Connection) -> Report:
    name, events = connection.endpoint.name, _events_in(entry)
    if error := events.get("execution_error"):
        said = f"{error.get('exception_type')}: {error.get('exception_message')}"
        words = redact(said, *connection.secrets).rstrip(".")
        is_memory = re.search(r"(?i)out of memory|OutOfMemory|allocat", words)
        cause = msg(
            "comfyui.failed",
            name=name,
            node=redact(f"{error.get('node_type')} {error.get('node_id')}", None),
            words=words,
        )
        return _failure(task, cause, msg("comfyui.less_memory") if is_memory else msg("comfyui.run_it_there"))
    if "execution_interrupted" in events:
        return _failure(task, msg("comfyui.interrupted", name=name), msg("advice.again"))

    # Our graphs end in their saver. A node that feeds another may list a picture too, but that is not the result.
    nodes = _table([*_listed(entry.get("prompt")), None, None, None][2]).values()
    values = [value for node in nodes for value in _table(_table(node).get("inputs")).values()]
    earlier = [value[0] for value in values if isinstance(value, list) and value]
    if not (results := [files for node, files in _pictures_in(entry).items() if node not in earlier]):
        return _failure(task, msg("comfyui.no_picture", name=name), msg("comfyui.use_save_image"))
    return Report(task, [_found(file, connection) for file in results[-1]])


def _pictures_in(entry: Mapping[str, Any]) -> dict[str, list[Mapping[str, Any]]]:
    """Return the files that the history lists, by the node that made them."""
    listed = {node: _listed(_table(each).get("images")) for node, each in _table(entry.get("outputs")).items()}
    files = {node: [file for file in images if "filename" in _table(file)] for node, images in listed.items()}
    return {node: each for node, each in files.items() if each}


def _events_in(entry: Mapping[str, Any]) -> dict[str, Mapping[str, Any]]:
    messages = _listed(_table(entry.get("status")).get("messages"))
    return {str(each[0]): _table(each[1]) for each in messages if isinstance(each, list) and len(each) == 2}


def _found(file: Mapping[str, Any], connection: Connection) -> Found:
    query = urlencode({name: file.get(name, "") for name in ("filename", "subfolder", "type")})
    link = seal_link(get(connection, f"/view?{query}").url, connection.key)
    return Found(None, Receipt(layout="a file in the history", link=link))


def _failure(task: Task, cause: Message, advice: Message) -> Report:
    return Report(replace(task, has_failed=True), fault=Fault("bad_reply", cause, advice, Outcome.ACCEPTED))


class Run(Frozen):
    """A workflow that a person has run in ComfyUI."""

    graph: Mapping[str, Any]
    has_failed: bool
    may_have_saved: Collection[str]  # the nodes that list a picture, or were cached and so may list nothing


def last_run(connection: Connection) -> Dialogue[Run]:
    """Return the latest run that is not ours. Refuses while one is under way, since no earlier one is meant."""
    queue = _object_in((yield get(connection, "/queue")))
    if any(map(_persons_graph, (*_listed(queue.get("queue_running")), *_listed(queue.get("queue_pending"))))):
        raise Refusal("comfyui.still_running")
    reply = yield get(connection, f"/history?max_items={_RUNS_LOOKED_AT}")
    if reply.status != 200 or not isinstance(next(documents(reply.body), None), dict):
        raise Refusal(
            "comfyui.not_comfyui", address=connection.endpoint.base_url.partition("?")[0], status=reply.status
        )
    for entry in map(_table, reversed([*_object_in(reply).values()])):
        if graph := _persons_graph(entry.get("prompt")):
            has_failed = _table(entry.get("status")).get("status_str") == "error"
            cached = _listed(_events_in(entry).get("execution_cached", {}).get("nodes"))
            return Run(graph, has_failed, (*_pictures_in(entry), *cached))
    raise Refusal("comfyui.nothing_run")


def _persons_graph(job: object) -> Mapping[str, Any]:
    """Return a job's graph, or an empty one if we sent it. A job is a number, an id, a graph and its sender's data."""
    graph, extra = map(_table, [*_listed(job), None, None, None, None][2:4])
    return {} if extra.get("client_id") == CLIENT else graph


def _object_in(reply: HttpReply) -> Mapping[str, Any]:
    return _table(next(documents(reply.body), None))


def _table(value: object) -> Mapping[str, Any]:
    return value if isinstance(value, dict) else {}


def _listed(value: object) -> list[Any]:
    return value if isinstance(value, list) else []
