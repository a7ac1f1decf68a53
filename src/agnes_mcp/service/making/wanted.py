"""The files that a call wants, as planned before the history is consulted."""

import os
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import field
from pathlib import Path
from typing import Literal

from agnes_mcp.assets.inputs import Prepared
from agnes_mcp.domain import Ask, Asset, Connection, Content, Endpoint, Generation
from agnes_mcp.frozen import Frozen
from agnes_mcp.messages import Message

Asking = Literal[
    "once",  # a person's single call, which asks for a new picture each time
    "repeat",  # a model's single call, which it makes again when it thinks that the first was lost
    "set",  # many files by name, which are the same however often they are asked for
    "redo",  # an image that is named, and is to be completed whatever its failure may have cost
    "export",
]


class Purchase(Frozen, kw_only=True):
    """All that buying a picture takes. Its generation is a draft, which is stored only if it is needed."""

    generation: Generation
    connections: Mapping[str, Connection]  # by provider, with its fallbacks
    copies: Sequence[Prepared] = ()  # of its references, to be kept for the runner
    can_follow: bool = False  # the model has room for one more reference

    @property
    def connection(self) -> Connection | None:
        return self.connections.get(self.generation.request.provider)

    @property
    def endpoint(self) -> Endpoint:
        return self.connections[self.generation.request.provider].endpoint

    @property
    def is_paid(self) -> bool:
        return self.connection is not None and self.connection.endpoint.charges_for(self.generation.request.model)


def by_provider(purchases: Iterable[Purchase | None]) -> list[list[Purchase]]:
    groups: dict[str, list[Purchase]] = {}
    for purchase in filter(None, purchases):
        groups.setdefault(purchase.generation.request.provider, []).append(purchase)
    return list(groups.values())


class Listing(Frozen, kw_only=True):
    """What a list and its lock know about one file, in addition to the history."""

    folder: str
    pins: Sequence[Asset] = ()  # the outputs that answer its ask by the lock, which this machine may never have seen
    original: str | None = None  # the digest of their original
    locked: Content | None = None  # the existing file's content, if the lock records that content
    is_in_the_project: bool = True
    twins: Collection[Path] = ()  # the files of other rows that ask the same, and so mean other pictures

    def may_replace(self, path: Path, content: Content, output: Asset | None) -> bool:
        """Return whether the list owns the file, whose record is `output`. A lock alone counts only in the project."""
        writers = {ask.list_folder for ask in output.asks if ask.list_folder is not None} if output else set()
        if self.folder in writers:
            return True
        if any(_is_inside(path, writer) for writer in writers):
            return False
        has_moved_here = bool(writers and output and output.place != path) and _is_inside(path, self.folder)
        has_no_known_writer = writers == {""} and _is_inside(path, self.folder)
        return has_moved_here or has_no_known_writer or (content == self.locked and self.is_in_the_project)


def _is_inside(path: Path, folder: str) -> bool:
    return bool(folder) and str(path).startswith(os.path.join(folder, ""))  # noqa: PTH118 (it adds the separator)


class Wanted(Frozen, kw_only=True):
    """One file of a call. Its asset is a draft, whose last ask is the call's own."""

    asset: Asset
    asking: Asking
    picture: Hashable = field(default_factory=object)  # equal for files that one purchase serves
    size: str | None = None  # the pixels or the tier that its picture has to have
    shape: str = ""  # the nearest standard ratio
    may_follow: bool = False  # it is in a series or a sheet, so it may take its style from an earlier picture
    former_asks: tuple[Ask, ...] = ()  # the asks that a record from before format 5 would have for this file
    listing: Listing | None = None
    purchase: Purchase | None = None
    # Preparing a purchase takes a key, and seconds for a photo, so it waits until one is needed. It gives the same file
    # with its purchase, or None if its photo turns out to be damaged.
    prepare: Callable[["Wanted"], "Wanted | None"] | None = None

    @property
    def ask(self) -> Ask:
        return self.asset.asks[-1] if self.asset.asks else Ask(picture="")


class Plan(Frozen, kw_only=True):
    wanted: Sequence[Wanted]
    numbered_files: Sequence[Path] = ()  # existing files whose names fit the call's numbered pattern
    copies: Sequence[Prepared] = ()  # of logos, fonts and the pictures under layers, to be kept in the data folder
    companions: Mapping[Path, str] = field(default_factory=dict)  # text files, to be written where they are missing
    is_a_dry_run: bool = False
    notes: Callable[[], tuple[Message, ...]] = tuple  # about the call as a whole, which preparing may add to
