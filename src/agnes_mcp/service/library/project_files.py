"""A project's pictures as they are on disk now, each with what the history knows of it."""

import functools
import itertools
import os
import re
import time
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Literal

from agnes_mcp.assets import files, inputs
from agnes_mcp.config.settings import Settings
from agnes_mcp.domain import Asset
from agnes_mcp.domain.file import REPLACED_FOLDER
from agnes_mcp.errors import NotFound, Refusal, quoted
from agnes_mcp.files import folders
from agnes_mcp.files.access import Access
from agnes_mcp.frozen import Frozen
from agnes_mcp.messages import Message, msg
from agnes_mcp.runner import outputs
from agnes_mcp.service.arguments import Browse
from agnes_mcp.service.context import Service
from agnes_mcp.service.library.dependants import Dependants, Stale
from agnes_mcp.service.library.lookup import image_named
from agnes_mcp.service.library.projects import Project, has_left_recorded_path
from agnes_mcp.store import Tables
from agnes_mcp.store.rows import searchable, spelled

_DOCUMENTS = (".pdf", ".pptx")
_LISTED_NAME = re.compile(rf".+({folders.PICTURE.pattern}|\.(svg|ico|pdf|pptx))", re.IGNORECASE)
_SKIPPED_FOLDERS = ("node_modules", "__pycache__", "site-packages", "Pods")
_MOST_ENTRIES = 100_000


class ProjectFile(Frozen, kw_only=True):
    path: str  # from the project's folder, with / on every system
    version: str = ""  # changes whenever the file does
    bytes: int = 0
    id: str | None = None  # if we wrote it
    width: int = 0
    height: int = 0
    animated: bool = False
    mark: Literal["stale", "retouched", "missing"] | None = None
    is_coming: bool = False  # a new picture is being made for it


class ProjectListing(Frozen, kw_only=True):
    folder: Path
    files: Sequence[ProjectFile]
    has_more: bool = False
    notes: tuple[Message, ...] = ()


class Standing(Frozen, kw_only=True):
    """Whether a file is up to date with its sources, and which of the files made from it are stale."""

    retouched: bool = False
    changed_sources: tuple[Path, ...] = ()
    bought: bool = False  # a model drew it from those sources, so a refresh cannot build it again
    stale: tuple[Stale, ...] = ()


def browse(service: Service, call: Browse) -> ProjectListing:
    """List the project's pictures by folder and name. Files after the end of the page are not read."""
    settings = service.settings()
    root = _require_project_folder(settings)
    service.recover()
    on_disk, is_whole = _pictures_under(root, settings.output_dir / REPLACED_FOLDER)
    words = searchable(call.query).replace("\\", "/").split()
    with service.database.reading() as tables:
        survey = _Survey(service, tables, root, on_disk)
        names = [
            name
            for name in (*on_disk, *survey.missing_or_pending_paths())
            if all(word in searchable(name) for word in words)
        ]
        described = filter(None, map(survey.describe, sorted(names, key=_folder_sort_key)))
        wanted = (file for file in described if call.mark in (None, file.mark))
        found = list(itertools.islice(wanted, call.limit + 1))
    notes = () if is_whole else (msg("history.vast_project", count=f"{_MOST_ENTRIES:,}"),)
    return ProjectListing(folder=root, files=found[: call.limit], has_more=len(found) > call.limit, notes=notes)


def path_in_the_project(service: Service, name: str) -> Path:
    root = _require_project_folder(service.settings())
    if not _LISTED_NAME.fullmatch(name):
        raise NotFound("history.not_in_the_project", path=quoted(name))
    return Access(root, (root,)).for_writing(name)


def id_of(service: Service, name: str) -> str:
    """Return the id of a project's file. A moved file keeps its id, and a file that the user made is given one."""
    settings, path = service.settings(), path_in_the_project(service, name)
    service.contents(path)  # now, so that no transaction waits for the disk
    with service.database.writing() as tables:
        if found := _follow_moves(service, tables, _require_project_folder(settings), path):
            return found.id
        if ours := _pin_if_we_wrote_it(path, tables.assets.pin(path)) or next(iter(tables.assets.claiming(path)), None):
            return ours.id
        beside = Asset(output_dir=settings.output_dir, created=time.time(), private=not settings.values.history)
        with inputs.naming("image", None, name):
            own = outputs.found_file(path, beside).at(path, settings.project.folder)
        tables.move_file(path, None)
        return tables.pin(own, own.created).id


def _follow_moves(service: Service, tables: Tables, root: Path, path: Path) -> Asset | None:
    """Return the output whose content the file at `path` has, and record the new path if the file has moved.

    Another of our files may have taken the old path, as when two slides are swapped. That move is recorded too.
    """
    output = Project(tables, root, service.contents).output_at(path)
    stored = tables.assets.get(output.id) if output else None
    if not output or not stored or (stored.file and stored.file.path == path):
        return stored
    has_moved, now = has_left_recorded_path(stored, root, service.contents), time.time()
    tables.move_file(path, None)
    pinned = tables.pin(output if has_moved else replace(output, id="", created=now), now)
    if has_moved and stored.place and stored.place != path and stored.place.is_relative_to(root):
        _follow_moves(service, tables, root, stored.place)
    return pinned


def standing_of(service: Service, image_id: str) -> Standing:
    asset = image_named(service, image_id).asset
    if not (asset.file and asset.file.path == asset.place and files.is_present(asset.file)):
        return Standing()
    with service.database.reading() as tables:
        dependants = Dependants(tables, asset.project, service.contents)
        changed = dependants.changed_sources(asset)
        return Standing(
            retouched=bool(asset.sources) and dependants.is_retouched(asset),
            changed_sources=tuple(changed),
            bought=bool(changed) and not dependants.is_free_to_refresh(asset),
            stale=tuple(dependants.described(dependants.stale([asset.place]))),
        )


class _Survey:
    def __init__(self, service: Service, tables: Tables, root: Path, on_disk: Sequence[str]) -> None:
        self._tables, self._root, self._on_disk, self._contents = tables, root, on_disk, service.contents
        self._project = Project(tables, root, service.contents)
        self._dependants = Dependants(tables, root, service.contents)
        unfinished = [each for new in tables.generations.unfinished() for each in tables.assets.of_generation(new.id)]
        self._coming = {each.place for each in (*unfinished, *tables.assets.with_a_builder()) if each.is_open}

    def missing_or_pending_paths(self) -> list[str]:
        """Return the project's paths that we have written to, or are about to, and that have no file."""
        start = len(spelled(self._root)) + 1
        there = {spelled(name) for name in self._on_disk}
        places = [
            Path(each) for each in self._tables.assets.places_under(self._root) if _posix(each[start:]) not in there
        ]
        pins = [pin.place for pin in map(self._tables.assets.pin, places) if pin]
        return [
            place.relative_to(self._root).as_posix()
            for place in {*pins, *self._coming}
            if place and place.is_relative_to(self._root) and not os.path.lexists(place)
        ]

    def describe(self, name: str) -> ProjectFile | None:
        path = self._root / name
        file = ProjectFile(path=name, is_coming=path in self._coming)
        pin = _pin_if_we_wrote_it(path, self._tables.assets.pin(path))
        try:
            found = path.stat()
        except OSError:
            if file.is_coming:
                return file
            return replace(file, id=pin.id, mark="missing") if pin and not self._has_moved(pin) else None
        file = replace(file, version=f"{found.st_mtime_ns}-{found.st_size}", bytes=found.st_size)
        output = self._project.output_at(path) if found.st_size <= files.MAX_FILE_BYTES else None
        if output and output.file and output.sources:
            is_stale = bool(self._dependants.changed_sources(output))
            width, height = output.file.pixels
            animated = output.encoding.combine == "animation" and pin == output  # its id then leads to this very file
            file = replace(file, id=output.id, width=width, height=height, animated=animated)
            return replace(file, mark="stale" if is_stale else None)
        if pin:
            return replace(file, id=pin.id, mark="retouched")
        return None if path.suffix.lower() in _DOCUMENTS else file

    def _has_moved(self, pin: Asset) -> bool:
        assert pin.file
        return any(pin.file.holds(self._contents(path)) for path in self._by_length.get(pin.file.bytes, ()))

    @functools.cached_property
    def _by_length(self) -> dict[int, list[Path]]:
        found: dict[int, list[Path]] = {}
        for path in (self._root / name for name in self._on_disk):
            with suppress(OSError):
                found.setdefault(path.stat().st_size, []).append(path)
        return found


def _pin_if_we_wrote_it(path: Path, pin: Asset | None) -> Asset | None:
    """Return `pin` if we made its file and still record that file as being at `path`."""
    return pin if pin and pin.sources and pin.file and pin.file.path == path else None


def _require_project_folder(settings: Settings) -> Path:
    if not settings.project.folder:
        raise Refusal("history.no_project")
    return settings.project.folder


def _pictures_under(root: Path, left_out: Path) -> tuple[list[str], bool]:
    """Return the pictures' paths relative to `root`, and whether every folder was searched. No link is followed."""
    found, waiting, seen = [], deque([""]), 0
    while waiting and seen < _MOST_ENTRIES:
        folder = waiting.popleft()
        with suppress(OSError), os.scandir(root / folder) as entries:
            for entry in (entry for entry in entries if not entry.name.startswith(".")):
                seen += 1
                if entry.is_dir(follow_symlinks=False):
                    is_left_out = entry.name in _SKIPPED_FOLDERS or entry.path == str(left_out)
                    waiting += [] if is_left_out else [f"{folder}{entry.name}/"]
                elif _LISTED_NAME.fullmatch(entry.name) and entry.is_file(follow_symlinks=False):
                    found.append(folder + entry.name)
    return found, not waiting


def _posix(path: str) -> str:
    return path.replace(os.sep, "/")


def _folder_sort_key(name: str) -> tuple[list[str], str]:
    *parts, own = folders.as_people_sort(name).split("/")
    return parts, own
