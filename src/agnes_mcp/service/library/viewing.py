"""The pictures behind a record or a preset, for a page to show or a person to save."""

import itertools
import tempfile
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import IO

from agnes_mcp import imaging
from agnes_mcp.assets import files, inputs, pipeline, uploads
from agnes_mcp.assets import sources as asset_sources
from agnes_mcp.assets.destinations import index_of, inherited_format
from agnes_mcp.config import presets
from agnes_mcp.domain import MEDIA_TYPES, Format, Image, ImageFile
from agnes_mcp.errors import NotFound, Refusal, reason
from agnes_mcp.files import disk, folders
from agnes_mcp.frozen import Frozen
from agnes_mcp.service.context import Service
from agnes_mcp.service.library.lookup import image_named, project_of
from agnes_mcp.service.library.project_files import path_in_the_project
from agnes_mcp.service.library.sources import RESOURCE, no_picture, resources_of, stem_of

_JPEG_END = b"\xff\xd9"
_BROWSER_FORMATS = ("png", "jpg", "webp")


class Served(Frozen):
    name: str
    format: str
    content: Path | bytes

    @property
    def media_type(self) -> str:
        return MEDIA_TYPES.get(self.format, "application/octet-stream")

    @property
    def length(self) -> int:
        return len(self.content) if isinstance(self.content, bytes) else self.content.stat().st_size

    def read(self, start: int, length: int) -> bytes:
        if isinstance(self.content, bytes):
            return self.content[start : start + length]
        try:
            with self.content.open("rb") as file:
                file.seek(start)
                return file.read(length)
        except OSError as error:
            raise Refusal("files.unreadable", path=self.content, reason=reason(error)) from None


def preview(service: Service, image_id: str) -> bytes:
    if uploads.NAME.fullmatch(image_id):
        with service.decoding:
            return imaging.preview(imaging.decode(_read_upload(service, image_id)[1], 0.25).picture)
    image = image_named(service, image_id)
    if not (small := preview_of(service, image)):
        raise _no_file_error(image)
    return small


def preview_of(service: Service, image: Image) -> bytes | None:
    """Return the image's cached preview, or make one if there is none or the file has been changed."""
    if image.status != "done":
        return None
    path, file = service.home.preview(image.asset.id or image.id), image.file
    is_changed = file is not None and files.is_present(file) and not _is_unchanged(service, image, file)
    with suppress(OSError):
        if not is_changed and (cached := path.read_bytes()).endswith(_JPEG_END):  # a power cut can leave it short
            return cached

    made, is_there = None, file is not None and files.is_present(file)
    with suppress(Refusal, OSError):
        data = files.read(file.path) if file and is_there else _rebuild(service, image)[0]
        with service.decoding:
            made = pipeline.preview_of(imaging.decode(data).picture)
        if made and not is_changed and not image.is_incomplete:
            disk.write_cache(path, made)
    return made


def _is_unchanged(service: Service, image: Image, file: ImageFile) -> bool:
    """Return whether the file is as written. Only named files are hashed: people edit those, and originals are big."""
    return file.holds(service.contents(file.path)) if image.asset.place else files.seems_intact(file)


def project_preview(service: Service, name: str) -> bytes:
    """Return a small picture of what a project's file holds now."""
    path = path_in_the_project(service, name)
    with service.database.reading() as tables:
        output = project_of(service, tables).output_at(path)
        image = tables.image_of(output) if output else None
    is_an_animation = image is not None and image.asset.encoding.combine == "animation"  # its preview shows every frame
    if image and not is_an_animation and (small := preview_of(service, image)):
        return small
    data = files.read(path)
    with service.decoding:
        scale = min(0.99, imaging.PREVIEW_EDGE / max(imaging.upright_info(data).pixels))
        return imaging.preview(imaging.decode(data, scale).picture)


def preset_preview(service: Service, name: str, number: str) -> bytes:
    """Return a preview of one of a preset's style references. `number` counts from 1."""
    copies = {str(n): image.name for n, image in enumerate(presets.load(service.home).preset(name).images, 1)}
    if number not in copies:
        raise NotFound("history.no_file", id=name)
    data = disk.read_bytes(service.home.references / copies[number], inputs.MAX_BYTES)
    with service.decoding:
        return imaging.preview(imaging.decode(data).picture)


def file_of(service: Service, image_id: str, which: str | None = None) -> ImageFile:
    """Return the image's own file or, by `which`, its `original` or an export by its number from 1."""
    image = image_named(service, image_id)
    file = image.file if image.status == "done" and which is None else None
    if image.generation and which == "original":
        file = image.generation.original
    elif image.generation and which:
        with service.database.reading() as tables:
            file = {str(n): asset.file for n, asset in enumerate(tables.files_showing(image), 1)}.get(which)
    if not file or not files.is_present(file):
        raise _no_file_error(image)
    return files.as_it_is_now(file)


def picture(service: Service, image_id: str, which: str | None = None) -> Served:
    """Serve the file that `file_of` finds, the `source` of an edit, or the image's file `restored` if it is gone."""
    if uploads.NAME.fullmatch(image_id):
        return _serve_in_browser_format(service, *_read_upload(service, image_id))
    if which not in ("source", "restored"):
        return _serve_file(file_of(service, image_id, which))
    image = image_named(service, image_id)
    return _serve_edit_source(service, image) if which == "source" else _serve_or_rebuild(service, image)


def archive(service: Service, ids: Sequence[str], *, numbered: bool = False) -> IO[bytes]:
    """Return a zip file of images, which is deleted once closed. `numbered` keeps their order in their names."""
    file, taken = tempfile.TemporaryFile(), set[str]()  # noqa: SIM115 (its reader closes it)
    entries = [(index, entry) for index, each in enumerate(ids) for entry in _files_to_pack(service, each)]
    names = [entry.name for _, entry in entries]
    is_numbered = numbered and names != sorted(names, key=folders.as_people_sort)
    try:
        with zipfile.ZipFile(file, "w") as zipped:
            for index, entry in entries:
                name = f"{index_of(index, len(ids))}-{entry.name}" if is_numbered else entry.name
                free = next(each for each in _candidate_names(Path(name)) if each.casefold() not in taken)
                taken.add(free.casefold())
                zipped.writestr(free, entry.read(0, entry.length))
    except BaseException:
        file.close()
        raise
    file.seek(0)
    return file


def _files_to_pack(service: Service, name: str) -> Iterator[Served]:
    """Yield an image's file and, for an atlas, the JSON file of frame positions without which it is useless."""
    export = RESOURCE.fullmatch(name)
    file = picture(service, export[1], export[2]) if export else picture(service, name, "restored")
    image = None if export or uploads.NAME.fullmatch(name) else image_named(service, name)
    is_an_unnamed_member = image and image.asset.member and not image.asset.destination and not image.asset.private
    yield replace(file, name=f"{stem_of(image)}.{file.format}") if image and is_an_unnamed_member else file
    if isinstance(file.content, Path) and files.is_atlas_data(beside := files.atlas_data_beside(file.content)):
        yield Served(beside.name, "json", beside)


def _candidate_names(name: Path) -> Iterator[str]:
    yield name.name
    yield from (f"{name.stem} ({number}){name.suffix}" for number in itertools.count(2))


def _read_upload(service: Service, name: str) -> tuple[Path, bytes]:
    path = uploads.path_of(service.home.uploads, name)
    return uploads.own_name(path), files.read(path)


def _serve_in_browser_format(service: Service, name: Path, data: bytes) -> Served:
    if name.suffix[1:] in _BROWSER_FORMATS:
        return Served(name.name, name.suffix[1:], data)
    with service.decoding:
        shown = imaging.decode(data).picture
        file_format: Format = "png" if imaging.has_transparency(shown) else "jpg"
        return Served(f"{name.stem}.{file_format}", file_format, imaging.encode(shown, file_format))


def _no_file_error(image: Image) -> NotFound:
    return NotFound("history.no_file", id=image.id) if image.status == "done" else no_picture(image)


def _serve_file(file: ImageFile) -> Served:
    return Served(file.path.name, file.format, file.path)


def _serve_edit_source(service: Service, image: Image) -> Served:
    """Serve the picture that was edited, from the kept copy, which outlasts that picture's own record and file."""
    source = image.before
    if not source or not (path := service.home.references / source.name).is_file():
        raise _no_file_error(image)
    return Served(path.name, path.suffix[1:], path)


def _serve_or_rebuild(service: Service, image: Image) -> Served:
    if image.status != "done" or not image.file:
        raise _no_file_error(image)
    if files.is_present(image.file):
        return _serve_file(image.file)
    data, file_format = _rebuild(service, image)
    return Served(f"{image.file.path.stem}.{file_format}", file_format, data)


def _rebuild(service: Service, image: Image) -> tuple[bytes, Format]:
    """Return the picture of a file that is gone, made again from its original, and its format."""
    source = asset_sources.source_of(image, service.home.references)
    assert image.file  # or it would have no source
    file_format = inherited_format(image.file.format)
    with service.decoding:
        draft = asset_sources.load(source, image.generation, resources_of(service))
        picture = draft.composed().flat() if draft.layers else draft.resized_picture()
        return imaging.encode(picture, file_format, provenance=draft.whole.provenance), file_format
