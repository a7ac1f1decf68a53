"""Finding, showing and starring past images."""

import math
import os
import re
import time
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime, timedelta
from pathlib import Path

from agnes_mcp.assets import uploads
from agnes_mcp.config.settings import Settings
from agnes_mcp.domain import Asset, Cell, Generation, Image
from agnes_mcp.errors import NotFound, Refusal, quoted
from agnes_mcp.frozen import Frozen
from agnes_mcp.messages import Message, msg, name_of
from agnes_mcp.service.arguments import Search
from agnes_mcp.service.context import Service
from agnes_mcp.service.library import lookup, records, spending
from agnes_mcp.service.library.projects import Project
from agnes_mcp.service.library.records import FullRecord, ImageRecord
from agnes_mcp.service.library.sets import Sets
from agnes_mcp.service.library.sources import no_picture
from agnes_mcp.service.library.spending import Breakdown, Spending
from agnes_mcp.store import Filter, Tables
from agnes_mcp.store.charges import Subtotal, local_day, local_month

_DAY = 86_400
_DAYS_AGO = {"today": 0, "yesterday": 1, "今天": 0, "昨天": 1}
_VERSIONS_SHOWN = 50
_AGE = re.compile(r"([0-9]{1,6}) ?(min|h|d|w)(?:utes?|ours?|ays?|eeks?|s)?(?: ago)?")
_UNITS = {"min": "minutes", "h": "hours", "d": "days", "w": "weeks"}
_YEAR_FIRST = re.compile(r"([0-9]{4})[-/.年]([0-9]{1,2})[-/.月]([0-9]{1,2})日?(.*)")


class Listing(Frozen, kw_only=True):
    spending: Spending | None = None  # first, where a reader who asked for the totals finds them
    images: Sequence[ImageRecord]
    cursor: str | None = None
    notes: tuple[Message, ...] = ()


def search(service: Service, call: Search, project: Path | None = None, *, with_groups: bool = False) -> Listing:
    """Return one page of the history. `project` is a project to list instead of the caller's own."""
    settings = service.settings()
    wanted = _build_filter(service, settings, call, project)
    service.recover()
    spent = spending.total(_subtotals(service, wanted)) if call.since and not call.cursor else None
    if not settings.values.history:
        return Listing(images=[], spending=spent, notes=(msg("history.off"),))
    with service.database.reading() as tables:
        page = tables.generations.page(wanted, call.limit, call.cursor)
        groups, here = Sets(tables), lookup.project_of(service, tables)
        shown = [tables.image_of(each) if isinstance(each, Asset) else tables.main_image(each) for each in page.records]
        shown = [each for image in shown for each in (_starred_images(tables, image) if call.starred else [image])]
        found = [(here.localise_image(image), groups.of(image) if with_groups else None) for image in shown]
    images = [replace(records.listed(image, here.folder, time.time()), group=group) for image, group in found]
    notes = (msg("history.left_out", count=page.damaged),) if page.damaged else ()
    return Listing(images=images, cursor=page.cursor, spending=spent, notes=notes)


def _starred_images(tables: Tables, image: Image) -> list[Image]:
    """Return the image itself or, if it is a sheet with only some cells starred, one file for each starred cell."""
    cells = {each.last_step(Cell): each for each in _cells_of(tables, image.generation)}.values()
    return [image] if all(cell.starred for cell in cells) else [tables.image_of(c) for c in cells if c.starred]


def _cells_of(tables: Tables, generation: Generation | None) -> list[Asset]:
    return [each for each in tables.assets.of_generation(generation.id) if each.is_a_bought_cell] if generation else []


def spent(service: Service, call: Search) -> Breakdown:
    """Return what was spent in the period that the call gives, which by default is this month."""
    wanted = _build_filter(service, service.settings(), call, None)
    service.recover()
    return spending.breakdown(_subtotals(service, wanted))


def spent_by_day(service: Service, month: str | None) -> spending.Month:
    """Return a month's spending, day by day. `month` is like 2027-01, and None means this month."""
    now = datetime.now()  # noqa: DTZ005 (dates are local)
    start, end = local_month(moment("since", f"{month}-01", now, end_of_day=False) if month else now.timestamp())
    service.recover()
    with service.database.reading() as tables:
        days = [local_day(noon) for noon in range(int(start) + _DAY // 2, int(end), _DAY)]  # a day may have 23 hours
        subtotals = {date.fromtimestamp(day[0]): tables.charges.subtotals(day) for day in days}  # noqa: DTZ012
    return spending.month(subtotals, [provider.endpoint for provider in service.settings().providers.values()])


def _subtotals(service: Service, wanted: Filter) -> list[Subtotal]:
    since = local_month(wanted.until - 1 if wanted.until else time.time())[0] if wanted.since is None else wanted.since
    with service.database.reading() as tables:
        return tables.charges.subtotals((since, wanted.until or math.inf), projects=wanted.projects)


def _build_filter(service: Service, settings: Settings, call: Search, project: Path | None) -> Filter:
    now = datetime.now()  # noqa: DTZ005 (dates are local)
    return Filter(
        query=call.query.replace(f"{settings.project.folder}{os.sep}", ""),  # files are found by their path in it
        since=moment("since", call.since, now, end_of_day=False) if call.since else None,
        until=moment("until", call.until, now, end_of_day=True) if call.until else None,
        status=call.status,
        starred=call.starred,
        projects=_folders_of(service, project or settings.project.folder) if call.project else (),
    )


def _folders_of(service: Service, project: Path | None) -> list[Path]:
    """Return the project's folder, and the folders from which it has been moved."""
    if not project:
        raise Refusal("history.no_project")
    gone = [folder for folder in projects(service) if not os.path.exists(folder)]  # noqa: PTH110 (it never raises)
    with service.database.reading() as tables:
        return [project, *filter(Project(tables, project, service.contents).came_from, gone)]


def show(service: Service, ids: Sequence[str]) -> list[FullRecord]:
    project = service.settings().project.folder
    service.recover()
    with service.database.reading() as tables:
        groups = Sets(tables)
        found = [_full_record(tables, groups, image, project) for image in lookup.images_named(service, tables, ids)]
    return [replace(record, held_up=service.trouble.current) if record.progress else record for record in found]


def _full_record(tables: Tables, groups: Sets, image: Image, project: Path | None) -> FullRecord:
    children = [child.id for child in tables.generations.linking_to(image.id) if image.id in child.parents]
    exports = tables.files_showing(image)
    versions = tables.assets.versions(image.asset.place, _VERSIONS_SHOWN) if image.asset.place else []
    record = records.full(image, children, exports, project, time.time())
    return replace(record, group=groups.of(image), versions=records.of_versions(versions, project))


def show_remaining(service: Service, ids: Sequence[str]) -> list[FullRecord]:
    """Return the records of the images and uploads that still exist, for a page that polls while some are deleted."""
    with service.database.reading() as tables:
        remaining = [name for name in ids if tables.generations.has(name) or tables.assets.get(name)]
    found = show(service, remaining)
    for name in filter(uploads.NAME.fullmatch, ids):
        with suppress(NotFound):
            found.append(records.of_upload(name, uploads.path_of(service.home.uploads, name)))
    return found


def projects(service: Service) -> list[Path]:
    with service.database.reading() as tables:
        return sorted({*tables.generations.projects(private=False), *tables.assets.projects()})


def known_project(service: Service, folder: str) -> Path:
    """Return `folder` if a host or a command has worked in it. Refuse any other, so that naming one cannot open it."""
    with service.database.reading() as tables:
        known = [service.settings().project.folder, *tables.generations.projects(private=True)]
    if Path(folder) not in known and Path(folder) not in projects(service):
        raise NotFound("history.unknown_project", folder=quoted(folder))
    return Path(folder)


def complete(service: Service, prefix: str) -> list[str]:
    """Return up to 50 image ids that start with `prefix`, the recent ones first."""
    if not service.settings().values.history:
        return []
    with service.database.reading() as tables:
        latest = tables.generations.page(Filter(), 50).records
        recent = [generation.id for generation in latest if generation.id.startswith(prefix)]
        return list(dict.fromkeys((*recent, *tables.generations.ids_starting(prefix, 50))))[:50]


def star(service: Service, ids: Sequence[str], *, starred: bool) -> int:
    with service.database.writing() as tables:
        generations = lookup.generations_named(service, tables, ids)
        named = [image.asset for image in lookup.images_named(service, tables, ids)]
        for generation in generations:
            if generation.is_open:
                raise no_picture(tables.main_image(generation))
            # A sheet is found by its star while any of its cells has one.
            meant = {asset.last_step(Cell) for asset in named if asset.generation == generation.id}
            cells = [
                tables.save_asset(replace(cell, starred=starred)) if meant & {None, cell.last_step(Cell)} else cell
                for cell in _cells_of(tables, generation)
            ]
            tables.save_generation(replace(generation, starred=starred or any(cell.starred for cell in cells)))
    service.changes.publish(*(generation.id for generation in generations))
    return len(generations)


def moment(name: str, text: str, now: datetime, *, end_of_day: bool) -> float:
    """Parse a date, a time or an age. A day means its start, or with `end_of_day` its end. `now` is naive and local."""
    plain = unicodedata.normalize("NFKC", text).strip().lower()
    whole_day = timedelta(days=end_of_day)
    try:
        if plain in _DAYS_AGO:
            midnight = now.replace(hour=0, minute=0, second=0, microsecond=0)
            return (midnight - timedelta(days=_DAYS_AGO[plain]) + whole_day).timestamp()
        if age := _AGE.fullmatch(plain):
            return now.timestamp() - timedelta(**{_UNITS[age[2]]: int(age[1])}).total_seconds()
        if day := _YEAR_FIRST.fullmatch(plain):
            found = datetime.fromisoformat(f"{day[1]}-{day[2]:0>2}-{day[3]:0>2}{day[4].upper()}")
            return (found if day[4] else found + whole_day).timestamp()
    except (ValueError, OverflowError, OSError):
        pass
    ambiguous = re.fullmatch(r"\d{1,2}[-/.]\d{1,2}([-/.]\d{2,4})?|\d+ ?m", plain)
    problem = msg("history.ambiguous") if ambiguous else msg("history.not_understood")
    raise Refusal("history.date", name=name_of(name), text=quoted(text), problem=problem)
