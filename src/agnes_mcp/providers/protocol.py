"""What every wire protocol does: build a request, read the reply, and poll for a task."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import quote

from agnes_mcp.domain import Connection, HttpReply, HttpRequest, Pace, Request, Task, Upload
from agnes_mcp.errors import Fault, Outcome
from agnes_mcp.messages import Message, sentences
from agnes_mcp.net.addresses import route
from agnes_mcp.providers import faults, replies
from agnes_mcp.providers.replies import Found
from agnes_mcp.redaction import redact, unseal_link
from agnes_mcp.sizes import Grid, Menu

_IMAGE_MODEL = "image|dall|flux|diffusion|seedream|banana|kolors|cogview"


@dataclass(frozen=True, kw_only=True)
class Abilities:
    """What a family of models can do."""

    sizing: Menu | Grid
    references: int
    reference_bytes: int
    mask: bool = False
    backgrounds: bool = False
    qualities: tuple[str, ...] = ()
    seeds: range | None = None


@dataclass(frozen=True, kw_only=True)
class Protocol:
    build: Callable[[Request, Sequence[Upload], Upload | None, Connection], HttpRequest | HttpReply]
    families: Mapping[str, Abilities]  # by a pattern for the model's name; names are free text, so the last takes any
    own_pace: Callable[[Request, Connection], Pace] = lambda request, connection: Pace()
    model_prefix: str = ""  # a model named like this belongs to this protocol
    offline: bool = False
    rate_limit_pause: float | None = None  # how long to wait after a 429 that does not say
    key_advice: Message | None = None
    network_advice: Message | None = None
    download_advice: Message | None = None

    def abilities(self, model: str) -> Abilities:
        return next(able for pattern, able in self.families.items() if re.search(pattern, model))

    def pace(self, request: Request, connection: Connection) -> Pace:
        """The provider's own limit, unless the user set one."""
        own, rpm = self.own_pace(request, connection), connection.endpoint.rpm
        return own if rpm is None else replace(own, per_minute=rpm, shared=True)

    def read(
        self, reply: HttpReply, request: Request, connection: Connection, now: float
    ) -> list[Found] | Task | Fault:
        return (
            replies.images_in(reply, connection)
            or replies.task_in(reply, connection)
            or self.fault_in(reply, connection, request.prompt, now=now)
        )

    def fault_in(self, reply: HttpReply, connection: Connection, prompt: str = "", *, now: float) -> Fault:
        fault = faults.fault_in(reply, connection, prompt, now=now, rate_limit_pause=self.rate_limit_pause)
        fault.advice = sentences(fault.advice, self.key_advice if fault.code == "auth" else None)
        return fault

    def poll(self, task: Task, connection: Connection) -> HttpRequest:
        """At the first of the task's routes."""
        return get(connection, f"{task.routes[0]}/{quote(unseal_link(task.id, connection.key), safe='')}")

    def read_poll(
        self, reply: HttpReply, task: Task, request: Request, connection: Connection, now: float
    ) -> list[Found] | Task | Fault:
        """The task again, while it is unfinished or the answer says nothing about it."""
        state = replies.state_of_task(reply)
        if state in ("done", None) and reply.status < 300 and (found := replies.images_in(reply, connection)):
            return found
        if state in ("done", "failed"):
            fault = self.fault_in(reply, connection, request.prompt, now=now)
            fault.outcome = Outcome.REFUSED if fault.outcome is Outcome.REFUSED else Outcome.ACCEPTED
            return fault
        if reply.status in (404, 405) or replies.is_page(reply.body):  # a relay's dashboard answers any route
            return replace(task, routes=task.routes[1:])
        return task

    def list_models(self, connection: Connection) -> HttpRequest:
        return get(connection, "/models")

    def models_in(self, reply: HttpReply, connection: Connection) -> list[str] | None:
        """The image models in a `/models` reply, which mixes in chat models. None if it is no such list."""
        document = next(replies.documents(reply.body), None)
        listed = document.get("data") if isinstance(document, dict) else document
        if reply.status != 200 or not isinstance(listed, list):
            return None
        names = [str(entry.get("id", "") if isinstance(entry, dict) else entry) for entry in listed]
        pattern = re.compile(self.model_prefix or _IMAGE_MODEL, re.IGNORECASE)
        wanted = [name for name in names if name == connection.endpoint.model or pattern.search(name)]
        return [redact(name, connection.key) for name in wanted[:200]]


def credentials(connection: Connection) -> dict[str, str]:
    header, key = connection.endpoint.auth_header, connection.key
    if not key:
        return {}
    return {header: f"Bearer {key}" if header.lower() == "authorization" else key}


def get(connection: Connection, path: str) -> HttpRequest:
    return HttpRequest(method="GET", url=route(connection.endpoint.base_url, path), headers=credentials(connection))


def post(connection: Connection, path: str, body: Mapping[str, Any]) -> HttpRequest:
    return replace(get(connection, path), method="POST", json=body)


def given(**fields: Any) -> dict[str, Any]:
    """Only what was asked for: providers answer 400 to fields that they do not expect."""
    return {name: value for name, value in fields.items() if value is not None}
