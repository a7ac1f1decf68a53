"""What is built: one file."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, TypeVar

from agnes_mcp.domain.file import Destination, FileFormat, ImageFile
from agnes_mcp.domain.lock import Asked
from agnes_mcp.domain.request import Request, copies_of
from agnes_mcp.domain.steps import Pad, Resize, Step, Stitch
from agnes_mcp.messages import Message

AssetState = Literal["waiting", "building", "written", "failed", "cancelled"]
Combination = Literal["animation", "atlas", "column"]
S = TypeVar("S", bound=Step)


@dataclass(frozen=True, kw_only=True)
class Original:
    """A generation's picture, after any steps that made the file which is meant."""

    kind: Literal["original"] = "original"
    generation: str
    steps: tuple[Step, ...] = ()


@dataclass(frozen=True, kw_only=True)
class SourceFile:
    kind: Literal["file"] = "file"
    path: Path
    generated: bool = False  # a model is known to have made it, whatever the file says
    digest: str | None = None  # of its content when it was named, where that was known
    temporary: bool = False  # a download or an upload, which is deleted once it has been read


AssetSource = Original | SourceFile


@dataclass(frozen=True, kw_only=True)
class Encoding:
    format: FileFormat | None = None  # None keeps that of the provider's picture
    max_bytes: int | None = None
    any_format: bool = False  # none was named, so it may give way to `max_bytes` or to transparency
    keeps_pixels: bool = False  # a size was asked for, so none give way to `max_bytes`
    faithful: bool = False  # pixels that did not change are to stay the same, as far as the format allows
    icon_sizes: tuple[str, ...] = ()
    combine: Combination | None = None
    fps: float | None = None
    dpi: int | None = None


@dataclass(frozen=True, kw_only=True)
class Corrected:
    """What a set asks for in a file that has since been edited in place."""

    request_key: str
    steps: tuple[Step, ...]


@dataclass(frozen=True, kw_only=True)
class Asset:
    """Only `store.lifecycle` changes its state."""

    sources: tuple[AssetSource, ...] = ()
    steps: tuple[Step, ...] = ()
    first_steps: tuple[Step, ...] | None = None  # as they were planned, if another provider has needed others
    encoding: Encoding = Encoding()
    destination: Destination | None = None  # None leaves the name to the product, in `output_dir`
    output_dir: Path
    id: str = ""
    generation: str | None = None  # the one whose record lists it
    is_export: bool = False  # otherwise it was asked for together with its generation
    has_own_id: bool = False  # it shows only a part of its generation's picture, so that one's id would not do
    request: Request | None = None  # of a sheet's cell: what would buy it alone, by which it is found again
    corrects: Corrected | None = None  # by which its set finds it again
    name: str = ""  # the file that was asked for, without its extension or anything added to tell it from others
    subject: str = ""  # of an export: its source's name
    made_from: Path | None = None  # the file that its caller gave
    moved_to: Path | None = None  # the folder that it was found in, as part of a copy; its other sizes have the same
    listed_as: Asked | None = None  # by the list that wrote it, and so may replace it
    batch: str = ""
    created: float = 0
    private: bool = False
    preview: bool = False

    state: AssetState = "waiting"
    builder: str | None = None  # the process that has it, from when its sources are ready until it has ended
    adoptions: int = 0
    progress: Message | None = None
    file: ImageFile | None = None  # a written asset has none if the original needed no change
    notes: tuple[Message, ...] = ()
    error: Message | None = None
    unfit: bool = False  # it failed because of the picture itself, so only another picture would help

    @property
    def is_open(self) -> bool:
        return self.state in ("waiting", "building")

    @property
    def path(self) -> Path | None:
        """Where it is meant to go."""
        return self.destination.path(self.encoding.format) if self.destination else None

    @property
    def claim(self) -> Path | None:
        """The file that only one call can have. Any other asset takes a free name, and so contests nothing."""
        if self.destination and (self.destination.exact or self.destination.overwrite):
            return self.path
        return None

    @property
    def all_steps(self) -> tuple[Step, ...]:
        """With those of its source."""
        inherited = [step for source in self.sources if isinstance(source, Original) for step in source.steps]
        return (*inherited, *self.steps)

    @property
    def copies(self) -> list[str]:
        """The names of all that it keeps in the data folder."""
        stitch = self.last_step(Stitch)
        of_its_request = self.request.copies if self.request else []
        return of_its_request + (copies_of(stitch.source, stitch.mask) if stitch else [])

    @property
    def sizing(self) -> Resize | Pad:
        """The step that gives it its size."""
        return next((step for step in reversed(self.all_steps) if isinstance(step, Resize | Pad)), Resize())

    @property
    def steps_asked_for(self) -> tuple[Step, ...] | None:
        """Where its own stand in for those that its call has planned."""
        return self.corrects.steps if self.corrects else self.first_steps

    @property
    def request_key(self) -> str | None:
        """That of a request which it answers, beside its generation's."""
        if self.corrects:
            return self.corrects.request_key
        return self.request.key if self.request else None

    def last_step(self, kind: type[S]) -> S | None:
        return next((step for step in reversed(self.all_steps) if isinstance(step, kind)), None)

    def has_steps_of(self, other: "Asset") -> bool:
        """Whether the two would make the same of one picture, but for the format."""
        same_encoding = replace(self.encoding, format=None) == replace(other.encoding, format=None)
        return self.steps in (other.steps, other.steps_asked_for) and same_encoding
