"""One call's pictures: its references, and all that its folders, patterns and batches hold."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from agnes_mcp import imaging
from agnes_mcp.assets import inputs
from agnes_mcp.config.settings import Settings
from agnes_mcp.domain import Job, Reference
from agnes_mcp.errors import Refusal
from agnes_mcp.files import disk, folders
from agnes_mcp.files.paths import portable
from agnes_mcp.messages import Message, msg, name_of
from agnes_mcp.service.context import Service
from agnes_mcp.service.library.sources import ID, RESOURCE, Input, Source, SourceInfo, jobs_named, locate
from agnes_mcp.store import Tables

Results = Callable[[Sequence[Path]], set[Path]]  # of a folder's pictures, those that an earlier call wrote there


class SourceResolver:
    """Finds one call's pictures. Each is fetched and prepared once, however many images use it."""

    def __init__(self, service: Service, settings: Settings) -> None:
        self._service, self._settings = service, settings
        self._located: dict[str, Source] = {}
        self._ready: dict[tuple[str, int], Input] = {}

    def references(self, images: Sequence[str], mask: str | None = None) -> tuple[list[Source], Source | None]:
        """Preparing one can take seconds, so what can be refused at a glance is refused first, before any download."""
        named: list[tuple[str, int | None, str]] = [("images", index, source) for index, source in enumerate(images)]
        named += [("mask", None, mask)] if mask else []
        for argument, index, name in sorted(named, key=lambda each: inputs.is_url(each[2])):
            self._checked(argument, index, name)
        return [self._located[name] for name in images], self._located[mask] if mask else None

    def many(
        self, argument: str, given: Sequence[str], limit: int, results: Results | None
    ) -> tuple[list[Source], Message | None]:
        """What folders, patterns and batches hold, each picture once, and a note on what had to be left out."""
        names: dict[str, bool] = {}  # whether it was named itself, so that it may not be skipped
        for text in given:
            with inputs.naming(argument, None, text):
                listed = self._behind(text, results)
            names |= {text: True} if listed is None else dict.fromkeys(listed, False)
        if len(names) > limit:
            raise Refusal("call.too_many_pictures", argument=name_of(argument), total=len(names), limit=limit)

        found: dict[object, Source] = {}
        skipped: dict[str, Refusal] = {}
        for name, itself in names.items():
            try:
                source = self._checked(argument, None, name)
                found.setdefault((source.job.id, source.file) if source.job else source.origin or name, source)
            except Refusal as refusal:
                if itself:
                    raise
                skipped[Path(name).name] = refusal
        sources = _with_names_of_their_own(list(found.values()))
        self._located |= {source.name: source for source in sources}
        if not skipped:
            return sources, None
        first = next(iter(skipped.values()))
        if not found:
            raise first
        return sources, msg("call.skipped", count=len(skipped), names=[*skipped][:10], first=first.message)

    def _behind(self, text: str, results: Results | None) -> list[str] | None:
        if inputs.is_url(text) or inputs.is_data_uri(text) or RESOURCE.fullmatch(text):
            return None
        if ID.fullmatch(text):
            if not text.lower().startswith("bat_"):
                return None
            with self._service.database.reading() as tables:
                jobs = [_in_its_place(tables, job) for job in jobs_named(self._service, tables, [text])]
            if unfinished := next((job for job in jobs if job.open), None):
                status = msg(f"progress.{unfinished.status}")
                raise Refusal("call.no_picture", id=unfinished.id, status=status, wait=msg("advice.wait"))
            return [job.id for job in jobs]
        if (paths := folders.pictures_in(text, self._service.access(self._settings))) is None:
            return None
        left_out = results(paths) if results else set()
        return [str(path) for path in paths if path not in left_out]

    def _checked(self, argument: str, index: int | None, name: str) -> Source:
        if name not in self._located:
            with inputs.naming(argument, index, name):
                source = locate(self._service, self._settings, name)
                pixels = source.glance()
            self._located[name] = replace(source, argument=argument, index=index, glance=lambda: pixels)
        return self._located[name]

    def ready(self, source: Source, limit: int) -> Input:
        """`limit` is the provider's, in bytes."""
        if (source.name, limit) not in self._ready:
            with source.naming(), self._service.decoding:
                self._ready[source.name, limit] = _prepared(source, limit)
        return self._ready[source.name, limit]

    def copy(self, reference: Reference, limit: int) -> Input:
        """A reference that a preset or an earlier image keeps."""
        if (reference.name, limit) not in self._ready:
            with inputs.naming("images", None, reference.source), self._service.decoding:
                data = disk.read_bytes(self._service.home.references / reference.name, inputs.MAX_BYTES)
                prepared = inputs.prepare(data, imaging.decode(data), limit)
            self._ready[reference.name, limit] = Input(Reference(reference.source, prepared.name), prepared)
        return self._ready[reference.name, limit]


def _in_its_place(tables: Tables, job: Job) -> Job:
    """An image that was redone into its file has given way to the new one."""
    wanted, output = job.delivery.destination, job.main_output
    if not wanted or (output and output.path.parent == wanted.folder):
        return job
    newer = tables.jobs.claimant(wanted.path(output.format if output else job.delivery.recipe.format))
    return newer if newer and newer.main_output else job


def _with_names_of_their_own(found: list[Source]) -> list[Source]:
    """A phone leaves IMG_1.HEIC beside IMG_1.JPG. They are told apart by their extension, or else by their folder."""

    def named(source: Source) -> Source:
        twins = [Path(other.origin) for other in found if other.stem.casefold() == source.stem.casefold()]
        path = Path(source.origin)
        if len(twins) == 1 or not path.is_absolute():
            return source
        mark = path.suffix[1:] if len({twin.suffix.lower() for twin in twins}) == len(twins) else path.parent.name
        return replace(source, stem=portable(f"{source.stem}-{mark}"))

    return list(map(named, found))


def _prepared(source: Source, limit: int) -> Input:
    view = source.view(1)
    detail = view.whole if view.is_whole else replace(view.whole, picture=view.in_detail(), altered=True)
    prepared = inputs.prepare(view.data, detail, limit)
    seen = SourceInfo(view.pixels, view.format, imaging.is_cut_out(detail.picture), bool(source.job), detail.animated)
    return Input(Reference(source.label(prepared), prepared.name), prepared, source.job, source.origin, seen)
