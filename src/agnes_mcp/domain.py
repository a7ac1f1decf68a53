"""The immutable values that pass between the layers. `Job` and `Batch` are also the stored format of the history."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple

from agnes_mcp.messages import Message

Format = Literal["png", "jpg", "webp", "avif"]
Phase = Literal["queued", "sent", "polling", "downloading", "processing", "done", "failed", "cancelled"]
Status = Literal["queued", "running", "done", "failed", "cancelled"]  # what callers see of the phase
Anchor = Literal["center", "top", "bottom", "left", "right"]
Route = Literal["images", "chat", "gemini"]
KeyColour = Literal["green", "magenta", "blue", "cyan"]  # a background's colour, to be cut away
Basis = Literal["original", "master", "itself"]  # what an output was made from, if that can be had again
Subscription = Literal["free", "enterprise", "token"]  # Agnes's plans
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

MAX_IN_FLIGHT = 8  # requests at once, for each provider
KEY_COLOURS: dict[KeyColour, tuple[int, int, int]] = {
    "green": (0, 255, 0),
    "magenta": (255, 0, 255),
    "blue": (0, 0, 255),
    "cyan": (0, 255, 255),
}
MEDIA_TYPES = {name: f"image/{name}" for name in ("png", "webp", "gif", "avif")} | {
    "jpg": "image/jpeg",
    "ico": "image/x-icon",
}


# Sizes and files


class Pixels(NamedTuple):
    width: int
    height: int

    def __str__(self) -> str:
        return f"{self.width}x{self.height}"

    @property
    def aspect(self) -> float:
        return self.width / self.height

    @property
    def area(self) -> int:
        return self.width * self.height

    @property
    def box(self) -> "Box":
        return Box(0, 0, self.width, self.height)


class Box(NamedTuple):
    """A part of a picture. It may reach beyond the picture's edges."""

    left: int
    top: int
    right: int
    bottom: int

    @property
    def size(self) -> Pixels:
        return Pixels(self.right - self.left, self.bottom - self.top)

    def moved(self, across: int, down: int) -> "Box":
        return Box(self.left + across, self.top + down, self.right + across, self.bottom + down)

    def within(self, other: "Box") -> "Box":
        """What the two share."""
        left, top = max(self.left, other.left), max(self.top, other.top)
        return Box(left, top, max(left, min(self.right, other.right)), max(top, min(self.bottom, other.bottom)))


@dataclass(frozen=True)
class ModelSize:
    """A size that a model takes: what is sent, and the pixels that should come back. Empty leaves it to the model."""

    size: str | None = None
    ratio: str | None = None
    pixels: Pixels | None = None
    wanted: str | None = field(default=None, compare=False)  # the call's own words, for explaining a refusal


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """What is done to a picture on its way into a file. With nothing set, nothing is."""

    pixels: Pixels | None = None
    crop: str | None = None
    anchor: Anchor = "center"
    format: Format | None = None
    max_bytes: int | None = None
    any_format: bool = False  # none was named, so a PNG may give way to `max_bytes`
    keeps_pixels: bool = False  # a size was asked for, though not in `pixels`, so none give way to `max_bytes`
    faithful: bool = False  # pixels that did not change are to stay the same, as far as the format allows


@dataclass(frozen=True)
class Destination:
    """Where an output goes. Without a suffix, the format supplies one."""

    folder: Path
    stem: str
    suffix: str | None = None
    overwrite: bool = False
    exact: bool = False  # the call named this very file, so a name like it would not do

    def path(self, file_format: str | None) -> Path:
        return self.folder / (self.stem + (self.suffix or f".{file_format or 'png'}"))


@dataclass(frozen=True)
class ImageFile:
    """A file that the product wrote, as measured."""

    path: Path
    pixels: Pixels
    format: str
    bytes: int
    digest: str | None = None  # tells whether the file is still as it was written; not known in older records


@dataclass(frozen=True)
class Output(ImageFile):
    """A file made from an original: the `main` one that its call asked for, or a later export."""

    main: bool = False
    basis: Basis = "original"
    crop: Box | None = None  # the part of its basis that it shows; not known for format 1


# Jobs


@dataclass(frozen=True)
class Reference:
    """An image that goes up with a request. `name` is its prepared copy in the data folder."""

    source: str
    name: str
    flat: str | None = None  # a copy without alpha, for a model that has none


@dataclass(frozen=True, kw_only=True)
class Request:
    """What a provider is asked for, in its own terms."""

    provider: str
    model: str
    prompt: str
    offer: ModelSize = ModelSize()
    quality: str | None = None
    background: str | None = None
    seed: int | None = None
    references: tuple[Reference, ...] = ()
    mask: Reference | None = None
    # What stands in for a transparent background or a mask, wherever the model or its route turns out to lack them.
    key: KeyColour = "green"
    marked: Reference | None = None  # the first reference, with the mask's outline drawn on it
    extending: bool = False

    @property
    def copies(self) -> list[str]:
        return _copies_of(*self.references, self.mask, self.marked)


@dataclass(frozen=True, kw_only=True)
class Patch:
    """How the provider's picture goes back into a source. The boxes are in the source's pixels."""

    source: Reference
    window: Box  # what the model is shown
    canvas: Box  # the result, which is larger than the source for an extension
    mask: Reference | None = None  # the area that may change, as it was painted
    box: Box | None = None  # or as a box


def _copies_of(*references: Reference | None) -> list[str]:
    return [name for each in references if each for name in (each.name, each.flat) if name]


@dataclass(frozen=True, kw_only=True)
class Delivery:
    """What happens to the provider's picture."""

    output_dir: Path
    recipe: Recipe = Recipe()
    destination: Destination | None = None
    preview: bool = False

    @property
    def claim(self) -> Path | None:
        """The file that only one call can have. Any other output takes a free name, and so contests nothing."""
        wanted = self.destination
        return wanted.path(self.recipe.format) if wanted and (wanted.exact or wanted.overwrite) else None


@dataclass(frozen=True)
class Failure:
    code: ErrorCode
    message: Message
    may_be_billed: bool


@dataclass(frozen=True)
class Attempt:
    started: float
    seconds: float | None = None
    error: str | None = None


@dataclass(frozen=True)
class Wait:
    """Why a queued image has not gone yet, and when it should."""

    reason: Literal["pacing", "slots", "busy", "retry"]
    until: float


@dataclass(frozen=True, kw_only=True)
class Retries:
    """Where an image stands with its retries."""

    not_before: float = 0
    failures: int = 0
    refusals: int = 0
    busy_since: float | None = None
    quote: str = ""  # the provider's latest answer
    wrong_ways: tuple[str, ...] = ()  # the protocols and parameters that it has refused, at no cost
    first_refusal: tuple[Message, Message] | None = None  # the cause and the advice, from the first of those


@dataclass(frozen=True)
class Pace:
    """A request's place under a rate limit, where 0 means none. A `shared` limit counts all tiers together."""

    per_minute: int = 0
    tier: str = ""
    shared: bool = False


@dataclass(frozen=True)
class Task:
    """Work that a provider has taken on, and the routes at which it may report on it."""

    id: str
    routes: tuple[str, ...]
    state: str = ""  # in the provider's word


@dataclass(frozen=True, kw_only=True)
class Receipt:
    """What the provider said besides the picture."""

    layout: str = ""  # where in the reply the picture was
    task: Task | None = None
    link: str | None = None
    revised_prompt: str | None = None
    usage: Mapping[str, Any] | None = None


@dataclass(frozen=True, kw_only=True)
class Assignment:
    """Which runner has an open job, and the connection that it is to use."""

    runner: str
    stamp: str | None = None
    pace: Pace = Pace()


@dataclass(frozen=True, kw_only=True)
class Job:
    """One picture from a provider, from before it is sent until it leaves the history. See `jobs.lifecycle`."""

    request: Request
    delivery: Delivery
    patch: Patch | None = None
    id: str = ""
    batch: str = ""
    project: Path | None = None
    created: float = 0
    updated: float = 0
    subject: str | None = None
    parents: tuple[str, ...] = ()
    private: bool = False
    starred: bool = False

    phase: Phase = "queued"
    assignment: Assignment | None = None
    round: int = 0  # rises whenever the job is taken up anew, so that each time is run and counted once
    adoptions: int = 0
    resumed: bool = False  # its link or task has had a second chance
    unwanted: bool = False  # cancelled after it was sent: it may finish, but is not retried and gets no `out` file
    handed_over: bool = False  # a model has been given its outcome
    wait: Wait | None = None
    retries: Retries = Retries()

    key_source: Message | None = None
    attempts: tuple[Attempt, ...] = ()
    receipt: Receipt = Receipt()
    original: ImageFile | None = None
    outputs: tuple[Output, ...] = ()
    notes: tuple[Message, ...] = ()
    error: Failure | None = None
    read_only: bool = False  # set on reading, for a record with fields that only a newer release knows

    @property
    def status(self) -> Status:
        match self.phase:
            case "sent" | "polling" | "downloading" | "processing":
                return "running"
            case other:
                return other

    @property
    def open(self) -> bool:
        return self.status in ("queued", "running")

    @property
    def runner(self) -> str | None:
        return self.assignment.runner if self.assignment and self.open else None

    @property
    def resumable(self) -> bool:
        """Failed, but the provider has the picture or is making it."""
        return self.phase == "failed" and bool(self.receipt.link or self.receipt.task)

    @property
    def unbilled(self) -> bool:
        """Ended with no image and at no cost."""
        return self.phase == "cancelled" or (self.error is not None and not self.error.may_be_billed)

    @property
    def given(self) -> list[Reference]:
        """The pictures that its call gave, which a repeat must have the same of."""
        request = self.request
        return list(filter(None, (*request.references, request.mask, self.patch.source if self.patch else None)))

    @property
    def copies(self) -> list[str]:
        """The names of all that it keeps in the data folder."""
        return [*self.request.copies, *(_copies_of(self.patch.source, self.patch.mask) if self.patch else ())]

    @property
    def main_output(self) -> Output | None:
        return next((output for output in self.outputs if output.main), None)

    @property
    def incomplete(self) -> bool:
        """It has only the provider's picture, in place of the file, cut-out or stitch that was asked for."""
        return self.is_unmade or any(note.key == "outputs.failed" for note in self.notes)

    @property
    def is_unmade(self) -> bool:
        """Its picture did not lend itself to the cut-out or the stitch, so only another picture would help."""
        return any(note.key == "outputs.only_the_original" for note in self.notes)

    @property
    def file(self) -> ImageFile | None:
        """The file that the caller asked for."""
        return self.main_output or self.original

    @property
    def files(self) -> tuple[ImageFile, ...]:
        return (self.original, *self.outputs) if self.original else self.outputs


@dataclass(frozen=True, kw_only=True)
class Batch:
    """One call for images."""

    id: str = ""
    created: float = 0
    signature: str | None = None  # equal for a model's calls that ask for the same, but for their references' bytes
    origins: tuple[str, ...] = ()  # where each reference was read from: a real path, `last`, or "" for anything else
    waiters: tuple[str, ...] = ()  # the servers in which a call is waiting for it, once for each call
    answered: bool = False  # a caller has been told to come back for the rest, so that goes on with nobody waiting
    last_sent: float = 0
    billed_failures: int = 0  # in a row


# Talking to providers


@dataclass(frozen=True, kw_only=True)
class Endpoint:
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
    daily_limit: int = 0
    rpm: int | None = None
    auth_header: str = "Authorization"
    extra: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Connection:
    """All that it takes to call a provider. It holds the key, so it is never stored."""

    endpoint: Endpoint
    key: str | None = field(default=None, repr=False)
    key_source: Message | None = None
    proxy: str | None = field(default=None, repr=False)
    timeout: float
    retries: int

    @property
    def stamp(self) -> str:
        """Changes with the key or any setting, and is too short to give anything away."""
        return hashlib.sha256(repr((self, self.key, self.proxy)).encode()).hexdigest()[:8]


@dataclass(frozen=True)
class Upload:
    """A reference's copy on disk. It is read only as it is sent, so eight requests do not hold it eight times."""

    path: Path
    bare: bool = False  # in JSON, its base64 alone rather than a data URI

    @property
    def media_type(self) -> str:
        return MEDIA_TYPES[self.path.suffix[1:]]


@dataclass(frozen=True, kw_only=True)
class HttpRequest:
    method: str = "POST"
    url: str
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    json: Mapping[str, Any] | None = None  # an `Upload` anywhere in it stands for its data URI
    form: Mapping[str, str] | None = None
    files: tuple[tuple[str, Upload], ...] = ()


@dataclass(frozen=True, kw_only=True)
class HttpReply:
    status: int = 200
    headers: Mapping[str, str] = field(default_factory=dict)
    body: bytes = field(repr=False)
    url: str = ""
    seconds: float = 0
