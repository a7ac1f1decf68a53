"""What callers see: images, in batches."""

import re
from typing import Literal

from agnes_mcp.domain.asset import Asset, AssetState
from agnes_mcp.domain.file import ImageFile
from agnes_mcp.domain.generation import Generation, Status
from agnes_mcp.domain.request import Reference
from agnes_mcp.domain.steps import Split, Stitch
from agnes_mcp.frozen import Frozen
from agnes_mcp.messages import Message

ID = re.compile(r"(img|bat)_[a-z0-9]{6}|last", re.IGNORECASE)
_EXPORT_STATUS: dict[AssetState, Status] = {
    "waiting": "queued",
    "building": "running",
    "written": "done",
    "failed": "failed",
    "cancelled": "cancelled",
}


class Entry(Frozen):
    """One of a batch's images, and how the call got it."""

    asset: str
    reused: bool = False  # an earlier call bought it
    kept: bool = False  # its file was there already, so the notes on its making are not repeated
    shared: bool = False  # another of the batch's images comes from the same purchase, and has its cost and notes
    stays: Literal["retouched", "outdated", "in_the_way"] | None = (
        None  # why its file is not the one that was asked for
    )
    held: bool = False  # it was not sent again, since its failure may have been billed
    notes: tuple[Message, ...] = ()


class Batch(Frozen, kw_only=True):
    """One call for images."""

    id: str = ""
    created: float = 0
    entries: tuple[Entry, ...] = ()
    waiters: tuple[str, ...] = ()  # the calls that are waiting for it
    answered: bool = False  # a caller was told to come back for the rest, so work goes on with nobody waiting
    last_sent: float = 0
    billed_failures: int = 0  # how many in succession


class Image(Frozen):
    """An asset, with the generation that it comes from, if it comes from one."""

    asset: Asset
    generation: Generation | None = None
    entry: Entry | None = None  # if it was found by its batch
    number: int | None = None  # among its generation's files, unless it is the main one

    @property
    def purchase(self) -> Generation | None:
        """Return the generation that the image's call asked for. An export asks for none."""
        return None if self.asset.is_export else self.generation

    @property
    def id(self) -> str:
        """Return the asset's id. A bare original has no stored asset, so it takes its generation's id."""
        return self.asset.id or (self.generation.id if self.generation else "")

    @property
    def status(self) -> Status:
        if not self.purchase:
            return _EXPORT_STATUS[self.asset.state]
        if self.purchase.phase == "done" and self.asset.is_open:
            return "running"
        return self.purchase.status

    @property
    def is_open(self) -> bool:
        return self.status in ("queued", "running")

    @property
    def is_incomplete(self) -> bool:
        """Return whether the provider's picture arrived but the file that was asked for was not written."""
        return self.status == "done" and self.asset.state != "written"

    @property
    def batch(self) -> str:
        """Return the id of the batch on which the image's progress depends."""
        return self.purchase.batch if self.purchase else self.asset.batch

    @property
    def worker(self) -> str | None:
        """Return the runner or builder that is working on the image."""
        if self.purchase and self.purchase.is_open:
            return self.purchase.runner
        return self.asset.builder

    @property
    def before(self) -> Reference | None:
        """Return the picture that was edited. A style, or the reference of a sheet or an animation, does not count."""
        if stitch := self.asset.last_step(Stitch):
            return stitch.source
        if not self.generation or self.asset.last_step(Split):
            return None
        first = next(iter(self.generation.request.references), None)
        return first if first and first.role == "picture" else None

    @property
    def file(self) -> ImageFile | None:
        if self.asset.file or not self.purchase:
            return self.asset.file
        return self.purchase.original
