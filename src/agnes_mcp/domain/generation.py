"""What is bought: one picture from a provider."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from agnes_mcp.domain.connection import MAX_IN_FLIGHT
from agnes_mcp.domain.file import ImageFile
from agnes_mcp.domain.geometry import Pixels
from agnes_mcp.domain.money import Cost
from agnes_mcp.domain.request import Request
from agnes_mcp.domain.steps import Step
from agnes_mcp.frozen import Frozen
from agnes_mcp.messages import Message

Phase = Literal["queued", "sent", "polling", "downloading", "done", "failed", "cancelled"]
Status = Literal["queued", "running", "done", "failed", "cancelled"]  # what callers see
ErrorCode = Literal[
    "auth",
    "quota",
    "policy",
    "bad_request",
    "model_not_found",
    "busy",
    "timeout",
    "network",
    "bad_reply",
    "download",
    "disk",
    "interrupted",
]


class Failure(Frozen):
    code: ErrorCode
    message: Message
    may_be_billed: bool


class Attempt(Frozen):
    started: float
    seconds: float | None = None
    error: str | None = None


class Wait(Frozen):
    """Why a queued image has not gone yet, and when it should."""

    reason: Literal["pacing", "slots", "busy", "retry", "cost", "leader"]
    until: float


class Retries(Frozen, kw_only=True):
    """The state of one generation's retries."""

    not_before: float = 0
    failures: int = 0
    refusals: int = 0
    busy_since: float | None = None
    quote: str = ""  # the provider's latest answer
    was_down: bool = False  # its last answer came from no image service at all
    refused: tuple[str, ...] = ()  # the wire formats and parameters that it has refused, at no cost
    first_refusal: tuple[Message, Message] | None = None  # the cause and the advice from the first such refusal


class Pace(Frozen):
    """The rate limit that applies to a request. 0 means no limit, and a `shared` limit counts all tiers together."""

    per_minute: int = 0
    tier: str = ""
    shared: bool = False
    at_once: int = MAX_IN_FLIGHT


class Task(Frozen):
    """Work that a provider has taken on, and the routes at which it may report on it."""

    id: str
    routes: tuple[str, ...]
    state: str = ""  # in the provider's own words
    has_failed: bool = False  # so there is nothing more to ask for


class Receipt(Frozen, kw_only=True):
    """What the provider said besides the picture."""

    layout: str = ""  # where in the reply the picture was
    task: Task | None = None
    link: str | None = None
    revised_prompt: str | None = None
    usage: Mapping[str, Any] | None = None
    cost: Cost | None = None  # as the provider reported it, or worked out from the tokens


class Assignment(Frozen, kw_only=True):
    """The runner that holds an open generation, and the stamp of the connection that it is to use."""

    runner: str
    stamp: str | None = None
    pace: Pace = Pace()


class Fallback(Frozen, kw_only=True):
    """The same picture, planned for another provider."""

    request: Request
    steps: tuple[Step, ...]
    notes: tuple[Message, ...] = ()


class Generation(Frozen, kw_only=True):
    """One picture from a provider, from the queue to the history. Only `store.lifecycle` changes its phase."""

    request: Request
    output_dir: Path
    id: str = ""
    main_asset: str = ""  # the file by which the history shows it
    batch: str = ""  # the call that first asked for it
    project: Path | None = None
    created: float = 0
    updated: float = 0
    subject: str | None = None
    parents: tuple[str, ...] = ()
    source_pixels: Pixels | None = None  # of the picture that it edits, as its caller saw that
    model_is_built_in: bool = True  # nobody chose the model, as far as is known
    redo_of: str | None = None  # the generation of which it is a new take
    follows: str | None = None  # the asset that must be finished first, because it is this picture's style reference
    may_fall_back: bool = False  # nobody named its provider or its model
    fallbacks: tuple[Fallback, ...] = ()
    passed_over: tuple[Message, ...] = ()  # why other fallbacks could not be planned
    first_request: Request | None = None  # the request as first planned, if a fallback has replaced it
    price: Cost | None = None  # the price in the settings at the time of the call
    private: bool = False
    starred: bool = False

    phase: Phase = "queued"
    assignment: Assignment | None = None
    round: int = 0  # rises at each restart of the generation, so that each round is run and counted once
    adoptions: int = 0
    resumed: bool = False  # its link or task has had a second chance
    resumed_by_a_redo: bool = False  # if so, the next redo buys a new picture
    unwanted: bool = False  # cancelled after it was sent: it may finish, but is not retried
    received: bool = True  # false while a model that asked for it has not been told the outcome
    wait: Wait | None = None
    retries: Retries = Retries()

    key_source: Message | None = None
    attempts: tuple[Attempt, ...] = ()
    receipt: Receipt = Receipt()
    original: ImageFile | None = None
    notes: tuple[Message, ...] = ()
    error: Failure | None = None

    @property
    def status(self) -> Status:
        match self.phase:
            case "sent" | "polling" | "downloading":
                return "running"
            case other:
                return other

    @property
    def is_open(self) -> bool:
        return self.status in ("queued", "running")

    @property
    def runner(self) -> str | None:
        return self.assignment.runner if self.assignment and self.is_open else None

    @property
    def is_resumable(self) -> bool:
        """Return whether the generation failed although the provider has the picture or is still making it."""
        task = self.receipt.task
        return self.phase == "failed" and bool(self.receipt.link or (task and not task.has_failed))

    @property
    def is_made(self) -> bool:
        """Return whether the provider has made, and so charged for, the picture. It may not have been fetched yet."""
        return self.phase == "done" or self.receipt.link is not None

    @property
    def cost(self) -> Cost | None:
        return self.receipt.cost or (self.price if self.is_made else None)

    @property
    def fallbacks_left(self) -> tuple[Fallback, ...]:
        providers = [fallback.request.provider for fallback in self.fallbacks]
        tried = providers.index(self.request.provider) + 1 if self.request.provider in providers else 0
        return self.fallbacks[tried:]

    @property
    def providers(self) -> list[str]:
        """Return the current provider, followed by the fallbacks that have not been tried."""
        return [self.request.provider, *(fallback.request.provider for fallback in self.fallbacks_left)]

    @property
    def copies(self) -> list[str]:
        """Return the names of the copies that the generation keeps in the data folder."""
        requests = (self.request, self.first_request, *(fallback.request for fallback in self.fallbacks))
        return [name for request in requests if request for name in request.copies]

    @property
    def may_be_billed(self) -> bool:
        """Return whether the generation failed in a way that may still be charged for."""
        return self.error is not None and self.error.may_be_billed
