"""The immutable values that pass between the layers. A `Job` is also the stored format of the history."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self

Format = Literal["png", "jpg", "webp"]
Status = Literal["queued", "running", "done", "failed", "cancelled"]
Anchor = Literal["center", "top", "bottom", "left", "right"]
Kind = Literal["agnes", "openai", "placeholder"]
AgnesPlan = Literal["free", "enterprise", "token"]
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
MEDIA_TYPES = {"png": "image/png", "jpg": "image/jpeg", "webp": "image/webp", "gif": "image/gif", "avif": "image/avif"}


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


@dataclass(frozen=True)
class ImageFile:
    """A file that the product wrote, as measured."""

    path: Path
    pixels: Pixels
    format: str
    bytes: int


@dataclass(frozen=True)
class Reference:
    """An image that goes up with a request. `name` is its prepared copy in the data folder."""

    source: str
    name: str


@dataclass(frozen=True)
class Upload:
    """Prepared image bytes, named by their content."""

    name: str
    data: bytes = field(repr=False)

    @property
    def media_type(self) -> str:
        return MEDIA_TYPES[self.name.rpartition(".")[2]]


@dataclass(frozen=True, kw_only=True)
class Request:
    """What a provider is asked for, in its own terms."""

    provider: str
    model: str
    prompt: str
    size: str | None = None
    ratio: str | None = None
    quality: str | None = None
    background: str | None = None
    seed: int | None = None
    references: tuple[Reference, ...] = ()
    mask: Reference | None = None

    @property
    def uploads(self) -> tuple[Reference, ...]:
        return (*self.references, self.mask) if self.mask else self.references


@dataclass(frozen=True, kw_only=True)
class Shape:
    """What is done to a picture on its way into a file. With nothing set, nothing is."""

    exact: Pixels | None = None
    crop: str | None = None
    anchor: Anchor = "center"
    format: Format | None = None
    max_bytes: int | None = None


@dataclass(frozen=True)
class Destination:
    """Where an export goes. Without a suffix, the format supplies one."""

    folder: Path
    stem: str
    suffix: str | None = None
    overwrite: bool = False


@dataclass(frozen=True, kw_only=True)
class Delivery:
    """What happens to the provider's picture."""

    output_dir: Path
    shape: Shape = Shape()
    destination: Destination | None = None
    expected: Pixels | None = None
    preview: bool = False


@dataclass(frozen=True)
class Failure:
    code: ErrorCode
    message: str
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


@dataclass(frozen=True, kw_only=True)
class Receipt:
    """What the provider said besides the picture."""

    shape: str = ""
    link: str | None = None
    revised_prompt: str | None = None
    usage: Mapping[str, Any] | None = None


@dataclass(frozen=True, kw_only=True)
class Job:
    """One image, from before it is sent until it leaves the history."""

    request: Request
    delivery: Delivery
    id: str = ""
    batch: str = ""
    created: float = 0
    updated: float = 0
    status: Status = "queued"
    project: Path | None = None
    subject: str | None = None
    parents: tuple[str, ...] = ()
    private: bool = False
    key_source: str | None = None
    runner: str | None = None
    # "provisional" while the call that asked has not answered, so that the image is dropped if the call is cut off;
    # "withdrawn" when it was cancelled in flight, so that it may finish but is not tried again.
    demand: Literal["provisional", "firm", "withdrawn"] = "provisional"
    # Identifies the call that asked, until the outcome has been handed over. A repeat of that call joins this job.
    fingerprint: str | None = None
    wait: Wait | None = None
    retries: Retries = Retries()
    attempts: tuple[Attempt, ...] = ()
    receipt: Receipt = Receipt()
    original: ImageFile | None = None
    export: ImageFile | None = None
    later_exports: tuple[ImageFile, ...] = ()
    notes: tuple[str, ...] = ()
    error: Failure | None = None

    @property
    def open(self) -> bool:
        return self.status in ("queued", "running")

    @property
    def unsent(self) -> bool:
        """Waiting for a request of its own, rather than for the download of an image already made."""
        return self.status == "queued" and not self.receipt.link

    @property
    def resumable(self) -> bool:
        return self.status == "failed" and bool(self.receipt.link)

    @property
    def unbilled(self) -> bool:
        """Ended with no image and at no cost."""
        return self.status == "cancelled" or (self.error is not None and not self.error.may_be_billed)

    @property
    def file(self) -> ImageFile | None:
        """The file that the caller asked for."""
        return self.export or self.original

    @property
    def exports(self) -> tuple[ImageFile, ...]:
        return (self.export, *self.later_exports) if self.export else self.later_exports

    @property
    def files(self) -> tuple[ImageFile, ...]:
        return (self.original, *self.exports) if self.original else self.exports

    def noting(self, *notes: str) -> Self:
        return replace(self, notes=tuple(dict.fromkeys((*self.notes, *notes))))

    def failed(self, failure: Failure) -> Self:
        return replace(self, status="failed", error=failure, wait=None)

    def withdrawn(self) -> Self:
        """Cancelled if that is still free, and otherwise left to finish."""
        if self.unsent:
            return replace(self, status="cancelled", wait=None)
        return replace(self, demand="withdrawn") if self.open else self

    def stopped(self) -> Self:
        """For an unsent job whose runner is going or gone."""
        return self.withdrawn().noting("It was never sent, because the process making it was stopped. It cost nothing.")

    def queued(self, runner: str) -> Self:
        return replace(self, status="queued", runner=runner, demand="provisional", error=None, retries=Retries())

    def with_file_moved(self, old: Path, new: Path | None) -> Self:
        """The file at `old` is now at `new`, or gone."""

        def follow(file: ImageFile | None) -> ImageFile | None:
            if file is None or file.path != old:
                return file
            return replace(file, path=new) if new else None

        later = tuple(filter(None, map(follow, self.later_exports)))
        return replace(self, original=follow(self.original), export=follow(self.export), later_exports=later)


@dataclass(frozen=True, kw_only=True)
class Endpoint:
    """A configured provider."""

    name: str
    kind: Kind = "openai"
    base_url: str = ""
    model: str = ""
    plan: AgnesPlan | None = None
    response: Literal["url", "base64"] = "url"
    edits: Literal["multipart", "json"] = "multipart"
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
    key_source: str | None = None
    proxy: str | None = field(default=None, repr=False)
    timeout: float
    retries: int


@dataclass(frozen=True)
class Order:
    """A line on the pipe from a server to its runner."""

    ids: tuple[str, ...]
    connection: Connection


@dataclass(frozen=True)
class Pace:
    """A request's place under a rate limit, where 0 means none. A `shared` limit counts all tiers together."""

    per_minute: int
    tier: str = ""
    shared: bool = False


@dataclass(frozen=True, kw_only=True)
class HttpRequest:
    method: str = "POST"
    url: str
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    json: Mapping[str, Any] | None = None
    form: Mapping[str, str] | None = None
    files: tuple[tuple[str, Upload], ...] = ()


@dataclass(frozen=True, kw_only=True)
class HttpReply:
    status: int = 200
    headers: Mapping[str, str] = field(default_factory=dict)
    body: bytes = field(repr=False)
    url: str = ""
    seconds: float = 0
