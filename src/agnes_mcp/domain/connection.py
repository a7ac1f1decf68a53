"""What it takes to talk to a provider. None of it is stored."""

import hashlib
import json
from collections.abc import Generator, Mapping, Sequence
from dataclasses import asdict, field
from decimal import Decimal
from pathlib import Path
from typing import Any, Literal, TypeVar

from agnes_mcp.domain.file import MEDIA_TYPES
from agnes_mcp.domain.money import TokenPrice
from agnes_mcp.frozen import Frozen
from agnes_mcp.messages import Message

Route = Literal["images", "chat", "gemini"]
Subscription = Literal["free", "enterprise", "token"]  # Agnes's plans
MAX_IN_FLIGHT = 8  # requests at once, for each provider


class WorkflowFile(Frozen):
    """A workflow that the user has put together to serve as a model. The runner gets it with the connection."""

    text: str = field(default="", repr=False)
    problem: Message | None = None
    secrets: tuple[str, ...] = field(default=(), repr=False)  # the keys that its nodes hold
    uses_a_key: bool = False
    seniority: int = 0  # lower for one that was added earlier


class Endpoint(Frozen, kw_only=True):
    """A configured provider."""

    name: str
    kind: str = "openai"  # which of the known services it is
    base_url: str = ""
    model: str = ""
    subscription: Subscription | None = None
    response: Literal["url", "base64"] = "url"
    edits: Literal["multipart", "json"] = "multipart"
    route: Route | None = None
    sizes: tuple[str, ...] | None = None
    paid: bool = True
    is_free_for_now: bool = False  # the service says so, as a promotion; the user has not set `paid`
    paid_models: tuple[str, ...] = ()  # those that cost money although the provider itself is free
    daily_limit: int = 0
    rpm: int | None = None
    auth_header: str = "Authorization"
    extra: Mapping[str, Any] = field(default_factory=dict)
    headers: Mapping[str, str] = field(default_factory=dict)
    watermark: bool | None = None  # None until the user has chosen
    price: Decimal | Mapping[str, Decimal] | None = None  # per picture, perhaps by model
    token_price: TokenPrice | None = None
    currency: str = "USD"
    monthly_budget: Decimal | None = None
    workflows: Mapping[str, WorkflowFile] = field(default_factory=dict, repr=False)

    def charges_for(self, model: str) -> bool:
        return self.paid or model in self.paid_models

    def count_limited(self, models: Sequence[str]) -> int:
        """Return how many of `models` count towards the daily limit. If only some models are paid, only those count."""
        return sum(self.charges_for(model) or not self.paid_models for model in models)


class Connection(Frozen, kw_only=True):
    """All that it takes to call a provider. It holds the key, so it is never stored."""

    endpoint: Endpoint
    key: str | None = field(default=None, repr=False)
    key_source: Message | None = None
    proxy: str | None = field(default=None, repr=False)
    timeout: float
    retries: int

    @property
    def secrets(self) -> list[str]:
        """Return every key that a reply might quote: the provider's own, and those in its workflows."""
        in_workflows = [secret for file in self.endpoint.workflows.values() for secret in file.secrets]
        return [self.key, *in_workflows] if self.key else in_workflows

    @property
    def stamp(self) -> str:
        """Return a hash that changes with the key or any setting, and is too short to give the key away."""
        fields = asdict(self) | {"timeout": float(self.timeout)}  # as the runner reads them from its pipe
        return hashlib.sha256(json.dumps(fields, default=str).encode()).hexdigest()[:8]


class Upload(Frozen):
    """A reference's copy on disk. It is read only as it is sent, so eight requests do not hold it eight times."""

    path: Path
    bare: bool = False  # in JSON, its base64 alone rather than a data URI

    @property
    def media_type(self) -> str:
        return MEDIA_TYPES[self.path.suffix[1:]]


class HttpRequest(Frozen, kw_only=True):
    method: str = "POST"
    url: str
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    json: Mapping[str, Any] | None = None  # an `Upload` anywhere in it stands for its data URI
    form: Mapping[str, str] | None = None
    files: tuple[tuple[str, Upload], ...] = ()


class HttpReply(Frozen, kw_only=True):
    status: int = 200
    headers: Mapping[str, str] = field(default_factory=dict)
    body: bytes = field(repr=False)
    url: str = ""
    seconds: float = 0


Result = TypeVar("Result")
Dialogue = Generator[HttpRequest, HttpReply, Result]  # several exchanges, each of which depends on the last
