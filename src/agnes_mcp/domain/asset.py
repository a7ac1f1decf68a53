"""Assets: the files that are built, with their sources and encodings."""

from dataclasses import replace
from pathlib import Path
from typing import Literal, Self, TypeVar

from agnes_mcp.domain.ask import Ask
from agnes_mcp.domain.file import Destination, FileFormat, ImageFile
from agnes_mcp.domain.layer import Layer
from agnes_mcp.domain.request import Request, copies_of
from agnes_mcp.domain.steps import Layers, Pad, Paper, Resize, Step, Stitch
from agnes_mcp.frozen import Frozen
from agnes_mcp.messages import Message

AssetState = Literal["waiting", "building", "written", "failed", "cancelled"]
Combination = Literal["animation", "atlas", "column"]
S = TypeVar("S", bound=Step)


class Original(Frozen, kw_only=True):
    """A generation's picture as a source. `steps` are those that led from it to the file that the caller named."""

    kind: Literal["original"] = "original"
    generation: str
    steps: tuple[Step, ...] = ()


class SourceFile(Frozen, kw_only=True):
    kind: Literal["file"] = "file"
    path: Path
    generated: bool = False  # a model is known to have made it, whatever the file says
    temporary: bool = False  # a download or an upload, which is deleted once it has been read
    steps: tuple[Step, ...] = ()  # that made the named file, if `path` is the picture under its layers
    title: str = ""  # the named file's title


AssetSource = Original | SourceFile


class Encoding(Frozen, kw_only=True):
    format: FileFormat | None = None  # None keeps that of the provider's picture
    max_bytes: int | None = None
    any_format: bool = False  # no format was named, so `max_bytes` or transparency may change it
    keeps_pixels: bool = False  # a size was asked for, so the picture is not shrunk to meet `max_bytes`
    faithful: bool = False  # pixels that did not change are to stay the same, as far as the format allows
    icon_sizes: tuple[str, ...] = ()
    combine: Combination | None = None
    fps: float | None = None
    dpi: int | None = None


class GivenFile(Frozen):
    """A file that a call gave as a source or a reference, with its digest at that time."""

    path: Path
    digest: str | None = None  # older records may have none


class Member(Frozen):
    """A picture's position in a sheet or a series whose files have no names. A new take or an edit inherits it."""

    set: str  # the id of the batch that began it
    index: int = 0


class Pack(Frozen):
    """What a sticker pack's export said, with which a refresh makes the stickers that its folder has gained."""

    arguments: str  # as JSON, without the paths and the layers
    layers: tuple[Layer, ...] | None = None  # with their slots unfilled


class Asset(Frozen, kw_only=True):
    """A file that a call wants. Once written, it is an output. Only `store.lifecycle` changes its state."""

    sources: tuple[AssetSource, ...] = ()
    steps: tuple[Step, ...] = ()
    first_steps: tuple[Step, ...] | None = None  # as they were planned, if a sheet or another provider needed others
    encoding: Encoding = Encoding()
    destination: Destination | None = None  # None leaves the name to the product, in `output_dir`
    output_dir: Path
    project: Path | None = None
    id: str = ""
    generation: str | None = None  # the id of the generation whose record lists this asset
    original_digest: str | None = None  # taken from a lock, if the picture was bought on another machine
    is_export: bool = False  # if false, it is built from the original for the call that asked for the picture
    is_a_cell: bool = False  # it shows only a part of its generation's picture
    request: Request | None = None  # for a sheet's cell: the request that would buy it alone
    subject: str = ""  # for an export: its source's name
    given: tuple[GivenFile, ...] = ()
    folder: GivenFile | None = None  # the folder of a deck's or a pack's pictures, with a hash of their names
    pack: Pack | None = None
    asks: tuple[Ask, ...] = ()  # the asks that this file answers, oldest first
    member: Member | None = None
    starred: bool = False  # only for a cell; any other picture has its generation's star
    is_a_choice: bool = False  # it also answers whatever its place answered before
    chosen: float = 0  # when a set bought its picture, or the picture replaced another; a rebuild keeps this
    pinned: float | None = None  # when it became the pin of its path
    atlas_data: str | None = None  # the digest of the JSON file that was written beside it
    batch: str = ""
    created: float = 0
    private: bool = False
    preview: bool = False

    state: AssetState = "waiting"
    builder: str | None = None  # the process that builds it, from when its sources are ready until it has ended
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
        """Return the path that the file is meant to have, or None if the product is to name it."""
        return self.destination.path(self.encoding.format) if self.destination else None

    @property
    def claim(self) -> Path | None:
        """Return the path that only one call may write, or None if the asset can take any free name."""
        if self.destination and (self.destination.exact or self.destination.overwrite):
            return self.path
        return None

    @property
    def all_steps(self) -> tuple[Step, ...]:
        """Return the steps of the asset's sources, followed by its own steps."""
        inherited = [step for source in self.sources for step in source.steps]
        return (*inherited, *self.steps)

    @property
    def copies(self) -> list[str]:
        """Return the names of the copies that the asset keeps in the data folder."""
        stitch = self.last_step(Stitch)
        of_its_request = self.request.copies if self.request else []
        of_its_layers = [name for step in self.all_steps if isinstance(step, Layers) for name in step.copies]
        return of_its_request + of_its_layers + (copies_of(stitch.source, stitch.mask) if stitch else [])

    @property
    def has_layers(self) -> bool:
        """Return whether the asset is a single picture with layers. In a joined file, each picture has its own."""
        return len(self.sources) <= 1 and bool((step := self.last_step(Layers)) and step.layers)

    @property
    def logos(self) -> list[GivenFile]:
        """Return the picture files that the layers use, each with its digest, which is the name of its copy."""
        step = self.last_step(Layers) if self.has_layers else None
        return [
            GivenFile((self.project or Path()) / layer.image_path, Path(layer.image).stem)
            for layer in (step.layers if step else ())
            if layer.image and layer.image_path
        ]

    @property
    def sizing(self) -> Resize | Pad:
        """Return the last step that sets the size, or an empty `Resize` if there is none."""
        return next((step for step in reversed(self.all_steps) if isinstance(step, Resize | Pad)), Resize())

    @property
    def paper(self) -> Paper | None:
        """Return the paper that the file was made for, provided that the file has that paper's pixels."""
        paper = self.last_step(Paper)
        return paper if paper and self.file and self.file.pixels == paper.pixels else None

    @property
    def made_from(self) -> Path | None:
        return self.given[0].path if self.given else None

    @property
    def place(self) -> Path | None:
        """Return the path that the asset was written to, or will be. Its file may have been replaced since."""
        if not self.destination:
            return None
        return self.destination.path(self.file.format if self.file else self.encoding.format)

    @property
    def set_name(self) -> str | None:
        """Return the name of the asset's set. The named files of all the sets in one folder count as one set."""
        if self.destination and any(ask.is_of_a_set for ask in self.asks):
            return str(self.destination.folder)
        return self.member.set if self.member else None

    @property
    def is_a_bought_cell(self) -> bool:
        return self.is_a_cell and self.request is not None

    def at(self, path: Path, project: Path | None) -> Self:
        """Return this asset as it would be if its file were at `path`, which may be in another project."""
        given = tuple(replace(each, path=self.moved(each.path, project) or each.path) for each in self.given)
        destination = Destination(path.parent, path.stem, path.suffix, exact=True)
        file = replace(self.file, path=path) if self.file else None
        folder = self.folder and replace(self.folder, path=self.moved(self.folder.path, project) or self.folder.path)
        return replace(self, destination=destination, file=file, project=project, given=given, folder=folder)

    def moved(self, path: Path, project: Path | None) -> Path | None:
        """Return where a path in the asset's project would be in `project`, or None if the path lies outside."""
        if not (project and self.project and path.is_relative_to(self.project)):
            return None
        return project / path.relative_to(self.project)

    def last_step(self, kind: type[S]) -> S | None:
        return next((step for step in reversed(self.all_steps) if isinstance(step, kind)), None)
