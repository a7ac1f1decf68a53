"""Resolving the pictures that one call names: its references, and the contents of its folders, patterns and batches."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from agnes_mcp import imaging
from agnes_mcp.assets import inputs, uploads
from agnes_mcp.assets.destinations import Out
from agnes_mcp.assets.draft import notes_on_what_was_not_read
from agnes_mcp.assets.inputs import Prepared
from agnes_mcp.config.settings import Settings
from agnes_mcp.domain import ID, Image, Pixels, Reference
from agnes_mcp.errors import Refusal, quoted
from agnes_mcp.files import disk, folders
from agnes_mcp.files.access import Access
from agnes_mcp.frozen import Frozen
from agnes_mcp.messages import Message, msg, name_of
from agnes_mcp.service.context import Service
from agnes_mcp.service.library.lookup import currently_pinned_image, images_named, is_batch_id
from agnes_mcp.service.library.sources import RESOURCE, Source, locate, no_picture
from agnes_mcp.store import Tables

_MOST_SKIPPED_NAMES = 10


class SourceInfo(Frozen):
    """What an edit may inherit from its picture."""

    pixels: Pixels
    format: str
    is_cut_out: bool
    is_generated: bool
    detail: Pixels  # of the picture behind the file


class Input(Frozen):
    """A reference or a mask, ready to send."""

    reference: Reference
    prepared: Prepared
    info: SourceInfo | None = None
    notes: tuple[Message, ...] = ()  # on what its file holds and the picture lacks


class OwnResults(Frozen):
    """The rule by which a repeated call recognises its own earlier results among its sources.

    A name rarely tells: shot-2.jpg beside shot.jpg, or logo.jpg beside logo.png, may be a picture of its own. Only an
    `out` such as `{name}-white.jpg` marks its files, which are then known without a record, as in a clone.
    """

    out: Out
    is_its_work: Callable[[Image], bool]
    goes_by_marks: bool = False  # where taking a result for a source would cost money

    def among(self, tables: Tables, listed: Sequence[Path]) -> set[Path]:
        results = set()
        for path in filter(self.out.could_write, listed):
            made_here = [image for image in tables.images_at(path) if _is_made_from_another_source(image, path, listed)]
            if any(map(self.is_its_work, made_here)):
                results.add(path)
        return results | self._results_by_name(listed)

    def _results_by_name(self, listed: Sequence[Path]) -> set[Path]:
        named = self.out.path
        if not self.goes_by_marks or "{name}" not in named.stem or named.stem == "{name}":
            return set()
        return {named.with_name(named.name.replace("{name}", path.stem)) for path in listed} & set(listed)


def _is_made_from_another_source(image: Image, path: Path, listed: Sequence[Path]) -> bool:
    """Return whether the image was made from another listed picture, or a deleted neighbour with another name."""
    source = image.asset.made_from
    if not source or source == path:
        return False
    return source in listed or (source.parent == path.parent and source.stem != path.stem and not source.exists())


class SourceResolver:
    """A cache for one call, which fetches and prepares each picture once, however many images use it."""

    def __init__(self, service: Service, settings: Settings) -> None:
        self._service, self._settings = service, settings
        self.project = settings.project.folder
        self._located: dict[str, Source] = {}
        self._ready: dict[tuple[str, int], Input] = {}
        self._infos: dict[str, SourceInfo] = {}
        self._skipped: dict[str, Refusal] = {}

    @functools.cached_property
    def access(self) -> Access:
        return self._service.access(self._settings)

    def references(self, images: Sequence[str], mask: str | None = None) -> tuple[list[Source], Source | None]:
        """Locate the references and the mask. URLs come last, so that a quick refusal does not wait for a download."""
        named: list[tuple[str, int | None, str]] = [("images", index, source) for index, source in enumerate(images)]
        if mask:
            named.append(("mask", None, mask))
        for argument, index, name in sorted(named, key=lambda each: inputs.is_url(each[2])):
            self._locate(argument, index, name)
        return [self._located[name] for name in images], self._located[mask] if mask else None

    def layer(self, name: str) -> Source:
        return self._locate("layers", None, name)

    def many(
        self, argument: str, given: Sequence[str], limit: int, results: OwnResults | None, *, repeats: bool = False
    ) -> list[Source]:
        """Return the pictures that paths, folders, patterns and batches hold, in order.

        Each picture comes once. With `repeats`, a picture that is named directly comes as often as it is named.
        """
        names: list[tuple[str, bool]] = []  # the flag says that a name came from a folder, a pattern or a batch
        for text in given:
            with inputs.naming(argument, None, text):
                listed = self._expand(text, results)
            names += [(text, False)] if listed is None else [(name, True) for name in listed]
        if (total := len(names if repeats else dict(names))) > limit:
            raise Refusal("call.too_many_pictures", argument=name_of(argument), total=total, limit=limit)

        found: dict[object, Source] = {}
        order = []
        for name, is_listed in names:
            try:
                source = self._locate(argument, None, name)
            except Refusal as refusal:
                if not is_listed:
                    raise
                self.skip(name, refusal)
                continue
            if (key := source.path or name) not in found or (repeats and not is_listed):
                found.setdefault(key, replace(source, is_listed=is_listed))
                order.append(key)
        if not found:
            raise self.first_skipped if self._skipped else Refusal("files.no_pictures", text=quoted(given[0]))
        marked = dict(zip(found, _disambiguate_stems(list(found.values())), strict=True))
        self._located |= {source.name: source for source in marked.values()}
        return [marked[key] for key in order]

    def skip(self, name: str, why: Refusal) -> None:
        self._skipped[name] = why

    @property
    def first_skipped(self) -> Refusal:
        return next(iter(self._skipped.values()))

    @property
    def notes(self) -> tuple[Message, ...]:
        if not self._skipped:
            return ()
        names = [Path(name).name for name in self._skipped][:_MOST_SKIPPED_NAMES]
        return (msg("call.skipped", count=len(self._skipped), names=names, first=self.first_skipped.message),)

    def info_of(self, source: Source) -> SourceInfo:
        """Return what an edit may inherit. A picture is read only if its header leaves open whether it is a cut-out."""
        if source.name not in self._infos:
            pixels, is_cut_out = source.info.pixels, False
            if source.info.may_have_alpha:
                with source.naming(), self._service.decoding:
                    is_cut_out = imaging.is_cut_out(source.load(self._service).cropped_picture())
            self._infos[source.name] = SourceInfo(pixels, source.info.format, is_cut_out, bool(source.image), pixels)
        return self._infos[source.name]

    def ready(self, source: Source, limit: int) -> Input:
        """Prepare a source for sending. `limit` is the largest file that the provider takes, in bytes."""
        if (source.name, limit) not in self._ready:
            with source.naming(), self._service.decoding:
                self._ready[source.name, limit] = self._prepare(source, limit)
        return self._ready[source.name, limit]

    def copy(self, reference: Reference, limit: int) -> Input:
        """Prepare for sending a reference whose copy a preset or an earlier image keeps in the data folder."""
        if (reference.name, limit) not in self._ready:
            with inputs.naming("images", None, reference.source), self._service.decoding:
                data = self.bytes_of(reference)
                prepared = inputs.prepare(data, imaging.decode(data), limit)
            self._ready[reference.name, limit] = Input(Reference(reference.source, prepared.name), prepared)
        return self._ready[reference.name, limit]

    def bytes_of(self, reference: Reference) -> bytes:
        return disk.read_bytes(self._service.home.references / reference.name, inputs.MAX_BYTES)

    def _locate(self, argument: str, index: int | None, name: str) -> Source:
        if name not in self._located:
            with inputs.naming(argument, index, name):
                source = locate(self._service, self._settings, self.access, name)
            self._located[name] = replace(source, argument=argument, index=index)
        return self._located[name]

    def _expand(self, text: str, results: OwnResults | None) -> list[str] | None:
        """Return the names of the pictures in a folder, a pattern or a batch, or None if `text` names one picture."""
        if inputs.is_url(text) or inputs.is_data_uri(text) or RESOURCE.fullmatch(text) or uploads.NAME.fullmatch(text):
            return None
        if ID.fullmatch(text):
            return self._image_ids_in_batch(text) if is_batch_id(text) else None
        paths = folders.pictures_in(text, self.access)
        if paths is None:
            return None
        with self._service.database.reading() as tables:
            left_out = results.among(tables, paths) if results else set()
        return [str(path) for path in paths if path not in left_out]

    def _image_ids_in_batch(self, batch_id: str) -> list[str]:
        with self._service.database.reading() as tables:
            images = [
                currently_pinned_image(tables, image) for image in images_named(self._service, tables, [batch_id])
            ]
        if unfinished := next((image for image in images if image.is_open), None):
            raise no_picture(unfinished)
        return [image.id for image in images]

    def _prepare(self, source: Source, limit: int) -> Input:
        draft = source.load(self._service)
        detail = (
            draft.whole if draft.is_uncropped else replace(draft.whole, picture=draft.cropped_picture(), altered=True)
        )
        prepared = inputs.prepare(draft.data, detail, limit)
        is_cut_out = imaging.is_cut_out(detail.picture)
        info = SourceInfo(draft.pixels, source.info.format, is_cut_out, source.image is not None, prepared.pixels)
        notes = (*detail.notes, *notes_on_what_was_not_read(detail))
        return Input(Reference(source.label(prepared), prepared.name), prepared, info, notes)


def _disambiguate_stems(found: list[Source]) -> list[Source]:
    """Mark sources that share a stem, like a phone's IMG_1.HEIC and IMG_1.JPG, by extension or else by folder."""

    def marked(source: Source) -> Source:
        twins = [other.path for other in found if other.stem.casefold() == source.stem.casefold()]
        if len(twins) == 1 or not source.path or ID.fullmatch(source.name):
            return source
        suffixes = {twin.suffix.lower() if twin else "" for twin in twins}
        return replace(source, mark=source.path.suffix[1:] if len(suffixes) == len(twins) else source.path.parent.name)

    return list(map(marked, found))
