"""An export's files: where each goes, writing it, and adding it to its image's record."""

import base64
import functools
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

from agnes_mcp import assets, imaging
from agnes_mcp.assets import Out, Rendering, Written
from agnes_mcp.config.settings import Settings
from agnes_mcp.domain import Destination, Failure, Job
from agnes_mcp.errors import Newer, Refusal
from agnes_mcp.files import disk
from agnes_mcp.messages import Message, msg
from agnes_mcp.runner import liveness
from agnes_mcp.service.arguments import Export
from agnes_mcp.service.context import Service
from agnes_mcp.service.library import records
from agnes_mcp.service.library.records import FileRecord, ImageRecord
from agnes_mcp.service.library.resolve_sources import SourceResolver
from agnes_mcp.service.library.sources import Source
from agnes_mcp.service.making import answers, earlier
from agnes_mcp.service.making.answers import Answer
from agnes_mcp.service.making.export import matting
from agnes_mcp.service.making.export.reshaping import Reshaping
from agnes_mcp.store import Tables, lifecycle

Tell = Callable[[Message], None]
Made = tuple[ImageRecord, bytes | None]  # with its preview
MAX_FILES = 200
_PIXELS_AT_ONCE = 64_000_000  # each takes about 10 bytes while it is worked on
Work = list[tuple[Source, list[Destination | None]]]  # each source, with where each of its sizes goes


def export(service: Service, call: Export, tell: Tell = lambda progress: None) -> Answer:
    service.recover()
    exporting, work, notes = _planned(service, call, tell, with_previews=service.caller.is_model)
    with service.decoding:
        made = exporting.one(*work[0]) if len(work) == 1 else list(exporting.many(work, tell))
    images, previews = [record for record, _ in made], [preview for _, preview in made]
    images[0] = replace(images[0], notes=(*notes, *images[0].notes))
    return answers.of_exports(service, images, previews)


@dataclass(frozen=True, kw_only=True)
class Outline:
    count: int  # of all the files
    files: Sequence[FileRecord]  # those of the first source
    picture: str  # the largest of those, as a small data URI
    notes: tuple[Message, ...] = ()


def outline(service: Service, call: Export) -> Outline:
    """What an export would write, or why it would be refused. Nothing is written."""
    exporting, work, notes = _planned(service, call, lambda progress: None, with_previews=False)
    source, destinations = work[0]
    with service.decoding:
        renderings, doubt = exporting.reshaping.renderings(source)
        largest = max(renderings, key=lambda each: each.info.pixels)
        small = imaging.preview(imaging.decode(largest.data).picture)
    files = []
    for rendering, wanted in zip(renderings, destinations, strict=True):
        (width, height), file_format = rendering.info.pixels, rendering.info.format
        destination = exporting.destination(source, rendering, wanted)
        names = disk.names_like(destination.path(file_format))
        path = next(name for name in names if destination.overwrite or not os.path.lexists(name))
        files.append(FileRecord(path=path, width=width, height=height, format=file_format, bytes=len(rendering.data)))
    return Outline(
        count=len(work) * len(files),
        files=files,
        picture=f"data:image/jpeg;base64,{base64.b64encode(small).decode()}",
        notes=tuple(filter(None, (*notes, doubt, *largest.notes))),
    )


def _planned(
    service: Service, call: Export, tell: Tell, *, with_previews: bool
) -> tuple["_Exporting", Work, list[Message]]:
    settings = service.settings()
    out = assets.parse_out(call.out, call.format, call.overwrite, service.access(settings)) if call.out else None
    reshaping = Reshaping(
        call,
        format=(out and out.format) or (None if call.format == "ico" else call.format),
        is_icon=call.format == "ico" or bool(out and out.is_icon),
        preview=settings.values.preview and with_previews,
        matting_model=functools.cache(lambda: matting.model(settings.values.proxy, tell)),
        copies=service.home.references,
    )
    reshaping.check()
    sizes = [None] if reshaping.is_icon else reshaping.sizes
    marks = earlier.Exports(service, call, out) if out else None
    found, skipped = SourceResolver(service, settings).many(
        "image", call.image, MAX_FILES // len(sizes), marks.among if marks else None
    )
    if newer := next((source.job for source in found if source.job and source.job.read_only), None):
        raise Newer("history.newer", what=newer.id)

    wanted = iter(_destinations(out, reshaping, found, sizes) if out else ())
    work = [(source, [next(wanted, None) for _ in sizes]) for source in found]
    return (
        _Exporting(service, settings, reshaping, marks),
        work,
        list(filter(None, (out.note if out else None, skipped))),
    )


def _destinations(
    out: Out, reshaping: Reshaping, found: Sequence[Source], sizes: Sequence[str | None]
) -> list[Destination]:
    """All are checked before the slow part, and before any is written."""
    out = out.for_sources(len(found))
    if len(sizes) > 1:
        out = out.telling_apart("width")
    wanted = []
    for source in found:
        for size in sizes:
            pixels = reshaping.pixels(source, size)
            width = pixels.width if pixels else size[:-1] if size and size.endswith("w") else None
            stem = source.stem if len(sizes) == 1 or "width" in out.slots else f"{source.stem}-{width or size}"
            wanted.append(out.filled(name=source.stem, subject=source.stem, width=width).destination(stem))
    destinations = assets.unique_names(wanted)
    for destination in destinations if not out.is_folder else ():
        assets.check_free(destination, out.format)
    return destinations


@dataclass(frozen=True)
class _Exporting:
    service: Service
    settings: Settings
    reshaping: Reshaping
    marks: earlier.Exports | None

    def many(self, work: Work, tell: Tell) -> Iterator[Made]:
        """One that fails stops no other."""

        def attempt(source: Source, destinations: list[Destination | None]) -> list[Made]:
            try:
                return self.one(source, destinations)
            except Refusal as refusal:
                error = Failure("bad_request", refusal.message, may_be_billed=False)
                return [(ImageRecord(status="failed", subject=source.stem, error=error), None)]

        largest = max(1, *(source.glance().area for source, _ in work))
        with ThreadPoolExecutor(max(1, min(os.cpu_count() or 1, _PIXELS_AT_ONCE // largest))) as pool:
            # A cut-out uses every core by itself, and tells of its model's download from this thread.
            in_turn = map if self.reshaping.transparent else pool.map
            for count, made in enumerate(in_turn(attempt, *zip(*work, strict=True)), 1):
                tell(msg("progress.finished", count=count, total=len(work)))
                yield from made

    def one(self, source: Source, destinations: Sequence[Destination | None]) -> list[Made]:
        renderings, doubt = self.reshaping.renderings(source)
        return [
            (self._written(source, rendering, destination, doubt), rendering.preview)
            for rendering, destination in zip(renderings, destinations, strict=True)
        ]

    def destination(self, source: Source, rendering: Rendering, wanted: Destination | None) -> Destination:
        destination = wanted or assets.beside(source.stem, self.settings.output_dir, rendering)
        assets.check_free(destination, rendering.info.format)
        return destination

    def _written(
        self, source: Source, rendering: Rendering, wanted: Destination | None, doubt: Message | None
    ) -> ImageRecord:
        service, output_dir = self.service, self.settings.output_dir
        destination = self.destination(source, rendering, wanted)
        with ExitStack() as stack:
            tag = stack.enter_context(liveness.staging_in(service.home, destination.folder))
            stack.callback((staged := assets.stage(rendering, destination, tag)).discard)
            with service.database.writing() as tables:  # if the history cannot follow a replaced file, it stays
                written = staged.place(output_dir, overwrite=destination.overwrite and not doubt)
                if wanted:
                    tables.jobs.claim(written.output.path, None)
                job = _recorded(tables, source.job, written)
                if self.marks and source.origin:
                    self.marks.note(Path(source.origin), written.output.path, rendering.data)
        service.changes.publish(*([job.id] if job else []))

        notes = tuple(filter(None, (doubt, *written.notes)))
        record = records.of_export(job, source.stem, written.output, self.settings.project.folder, notes)
        if job and service.caller.reach == "over a network":
            record = replace(record, resource=f"agnes://history/{job.id}/exports/{record.export}")
        return record


def _recorded(tables: Tables, job: Job | None, written: Written) -> Job | None:
    # The record keeps pointing at the file in the project, rather than at the copy that was moved away.
    takes_over = bool(job and job.main_output and job.main_output.path == written.output.path)
    tables.jobs.note_new_file(written.output.path, written.replaced)
    job = job and tables.jobs.get(job.id)
    return job and tables.jobs.save(lifecycle.with_output(job, replace(written.output, main=takes_over)))
