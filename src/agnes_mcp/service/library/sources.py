"""Turning an id, a path or a URL that a caller gives into the picture that it means."""

import re
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote, urlsplit

from agnes_mcp import imaging
from agnes_mcp.assets import files, inputs, uploads
from agnes_mcp.assets import sources as asset_sources
from agnes_mcp.assets.draft import Draft
from agnes_mcp.assets.inputs import Prepared
from agnes_mcp.assets.steps import Resources
from agnes_mcp.config.settings import Settings
from agnes_mcp.domain import ID, Ask, AssetSource, GivenFile, Image, Layer, Layers, Paper, SourceFile
from agnes_mcp.errors import BadImage, NotFound, Refusal, quoted
from agnes_mcp.files import disk
from agnes_mcp.files.access import Access
from agnes_mcp.files.paths import name_for, portable
from agnes_mcp.frozen import Frozen
from agnes_mcp.imaging import Decoded, ImageInfo
from agnes_mcp.messages import msg
from agnes_mcp.runner import matting_model
from agnes_mcp.service.arguments import Upload
from agnes_mcp.service.context import Service
from agnes_mcp.service.library.lookup import image_named
from agnes_mcp.service.library.projects import Project

RESOURCE = re.compile(r"agnes://history/(\w+)(?:/image|/exports/([1-9][0-9]{0,5}))?")
_KEPT_COPY_NAME = re.compile(r"(mask|logo|font)_([0-9a-f]{10})")


class Source(Frozen, kw_only=True):
    """A picture that a caller named. A file is decoded only when needed, so that many are not in memory at once."""

    name: str
    stem: str  # what a file that is made from it is called
    mark: str = ""  # added to the stem if another source of the call has the same stem
    info: ImageInfo  # from its header
    content: AssetSource | bytes
    image: Image | None = None  # if it comes from a generation
    path: Path | None = None
    digest: str  # of its content
    asks: tuple[Ask, ...] = ()  # the asks that its file answers, if we wrote it
    paper: Paper | None = None  # the paper that we made it for
    argument: str = "images"
    index: int | None = None
    is_listed: bool = False  # it was found in a folder or a batch, and so may be left out

    @property
    def unique_stem(self) -> str:
        return portable(f"{self.stem}-{self.mark}") if self.mark else self.stem

    @property
    def as_given(self) -> tuple[GivenFile, ...]:
        return (GivenFile(self.path, self.digest),) if self.path else ()

    @property
    def layers(self) -> tuple[Layer, ...]:
        """Return the layers of the source's file, which `load` keeps apart from the picture."""
        steps = () if isinstance(self.content, bytes) else self.content.steps
        return next((step.layers for step in reversed(steps) if isinstance(step, Layers)), ())

    def as_a_file(self) -> bytes:
        if isinstance(self.content, bytes):
            return self.content
        assert self.path  # only a download or an upload has no path
        return files.read(self.path)

    def naming(self) -> AbstractContextManager[None]:
        return inputs.naming(self.argument, self.index, self.name)

    def label(self, prepared: Prepared) -> str:
        return self.image.id if self.image else inputs.label(self.name, prepared)

    def load(self, service: Service) -> Draft:
        """Decode the source in all the detail that is available."""
        if isinstance(self.content, bytes):
            return asset_sources.of_bytes(self.content)
        generation = self.image.generation if self.image else None
        return asset_sources.load(self.content, generation, resources_of(service))

    def is_readable(self, service: Service) -> bool:
        """Return whether the whole picture decodes. A header may be sound though the rest is cut short."""
        try:
            with service.decoding:
                self.load(service)
        except Refusal:
            return False
        return True

    def load_as_seen(self, service: Service) -> tuple[bytes | None, Decoded]:
        """Return the bytes of a file that holds the source's exact pixels, if one still does, and those pixels."""
        file = self.image.asset.file if self.image and not self.layers else None
        draft = asset_sources.of_bytes(files.read(file.path)) if file and files.is_present(file) else self.load(service)
        if draft.is_uncropped and draft.pixels == draft.crop.size:
            return draft.data, draft.whole
        info = ImageInfo(self.info.format, draft.pixels)
        return None, replace(draft.whole, picture=draft.resized_picture(), info=info, orientation=1)


def resources_of(service: Service) -> Resources:
    return Resources(
        service.home.references, matting_model.getter(service.home, lambda progress: None), matting_model.is_installed
    )


def locate(service: Service, settings: Settings, access: Access, name: str) -> Source:
    """Return the source that an id, a path, a URL or an upload names. Refuse what is plainly not a picture."""
    if resource := RESOURCE.fullmatch(name):
        return _source_from_id(service, name, resource[1], int(resource[2] or 0))
    if ID.fullmatch(name):
        return _source_from_id(service, name, name, 0)
    if inputs.is_data_uri(name):
        return of_bytes(name, "image", inputs.from_data_uri(name))
    if inputs.is_url(name):
        return of_bytes(name, Path(unquote(urlsplit(name).path)).stem, inputs.fetch(name, settings.values.proxy))
    if uploads.NAME.fullmatch(name):
        path = uploads.path_of(service.home.uploads, name)
        return of_bytes(name, uploads.own_name(path).stem, disk.read_bytes(path, inputs.MAX_BYTES))
    if copy := kept_copy(service, name):
        return of_bytes(name, name.partition("_")[0], disk.read_bytes(copy, inputs.MAX_BYTES))
    return _source_from_path(service, settings, name, access.for_reading(name))


def kept_copy(service: Service, name: str) -> Path | None:
    """Return the copy in the data folder that a name such as mask_0123456789 stands for, or None for any other name."""
    if not (kept := _KEPT_COPY_NAME.fullmatch(name)):
        return None
    if not (copy := next(service.home.references.glob(f"{kept[2]}*.*"), None)):
        raise NotFound("inputs.mask_gone") if kept[1] == "mask" else NotFound("inputs.upload_gone")
    return copy


def of_bytes(name: str, stem: str, data: bytes) -> Source:
    return Source(
        name=name, stem=portable(stem), info=imaging.upright_info(data), content=data, digest=disk.digest(data)
    )


def _source_from_id(service: Service, name: str, image_id: str, number: int) -> Source:
    """Return the source that an id names. Its files may be read wherever they are, since we put them there."""
    image = image_named(service, image_id)
    if image.status != "done":
        raise no_picture(image)
    if not number:
        return _source_from_image(service, name, stem_of(image), image)
    with service.database.reading() as tables:
        numbered = tables.files_showing(image)[number - 1 : number]
    if not numbered or not numbered[0].file:
        raise NotFound("history.no_file", id=image.id)
    return _source_from_image(service, name, numbered[0].file.path.stem, Image(numbered[0], image.generation))


def _source_from_path(service: Service, settings: Settings, name: str, path: Path) -> Source:
    """Return the source at a path. A generated file is recognised by its content; a changed one is the user's own."""
    with service.database.reading() as tables:
        made = [image for image in tables.images_at(path) if image.generation and image.status == "done"]
    if image := next((image for image in made if files.is_intact(image.file)), None):
        return _source_from_image(service, name, path.stem, image)
    data = disk.read_bytes(path, inputs.MAX_BYTES)
    digest = disk.digest(data)
    with service.database.reading() as tables:
        is_known = bool(tables.assets.with_digest(digest, path))
        output = Project(tables, settings.project.folder, service.contents).output_at(path) if is_known else None
        pin = tables.assets.pin(path)
        if output and (output.generation or output.has_layers):
            return _source_from_image(service, name, path.stem, tables.image_of(output))
    info, content = imaging.upright_info(data), SourceFile(path=path)
    source = Source(name=name, stem=portable(path.stem), info=info, content=content, path=path, digest=digest)
    if output:
        return replace(source, asks=output.asks, paper=output.paper)
    return replace(source, paper=pin.paper) if pin else source  # a page that was retouched is still that page


def _source_from_image(service: Service, name: str, stem: str, image: Image) -> Source:
    content, file = asset_sources.source_of(image, service.home.references), image.file
    assert file  # or it would have no source
    data = files.read(file.path) if files.is_present(file) else None
    digest = disk.digest(data) if data else file.digest or image.id
    return Source(
        name=name,
        stem=portable(stem),
        info=imaging.upright_info(data) if data else ImageInfo(file.format, file.pixels),
        content=content,
        image=image if image.generation else None,
        path=file.path,
        digest=digest,
        asks=image.asset.asks if digest == file.digest else (),
        paper=image.asset.paper,
    )


def stem_of(image: Image) -> str:
    """Return the stem for files that are made from an image, preferring a name that a caller chose."""
    asset, generation = image.asset, image.generation
    if asset.is_export and asset.member and not asset.destination:
        return asset.subject
    if asset.file and (asset.destination or image.number or not generation):
        return asset.file.path.stem
    if asset.request and asset.subject:
        return name_for(asset.subject)
    if generation and generation.subject:
        return name_for(generation.subject)
    return generation.original.path.stem if generation and generation.original else image.id


def no_picture(image: Image) -> NotFound:
    wait = msg("advice.wait") if image.is_open else None
    return NotFound("call.no_picture", id=image.id, status=msg(f"progress.{image.status}"), wait=wait)


def keep_upload(service: Service, upload: Upload) -> str:
    """Store an uploaded picture, and return a name that can stand for it wherever an id can."""
    data = inputs.from_data_uri(upload.data)
    try:
        with service.decoding:
            file_format = imaging.decode(data, 0.125).info.format
    except BadImage as bad:
        raise Refusal("inputs.bad", which=quoted(upload.name), problem=bad.message) from None
    return uploads.keep(service.home.uploads, upload.name, data, file_format)


def keep_mask(service: Service, data_uri: str) -> str:
    """Store a painted mask, and return a name that is short enough for a chat. `clean` removes the stored copy."""
    with inputs.naming("mask", None, data_uri), service.decoding:
        painted = imaging.decode(inputs.from_data_uri(data_uri))
        pixels = imaging.pixels_of(painted.picture)
        copy = Prepared(
            imaging.masks.as_stored(imaging.masks.read_mask(painted, replace(painted, orientation=1))), "png", pixels
        )
    with inputs.staged_copies([copy], service.home.references) as keep:
        keep()
    return f"mask_{copy.name[:10]}"
