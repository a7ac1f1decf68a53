"""A list's lock as pins: what the lock says of each wanted file, brought up to date from the history."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from agnes_mcp import sizes
from agnes_mcp.assets import files
from agnes_mcp.domain import OUTDATED, Ask, Asked, Asset, Content, ImageFile, Layer, Layers, Locked, Pixels
from agnes_mcp.errors import Refusal
from agnes_mcp.service.context import Service
from agnes_mcp.service.library.projects import Project, is_a_dummy
from agnes_mcp.service.making.lists.rows import Row, files_in_layers
from agnes_mcp.service.making.lists.status import PictureList, changed_arguments, changed_inputs
from agnes_mcp.service.making.wanted import Listing, Wanted
from agnes_mcp.store import Tables

_SHAPE_ARGS = {"size", "sizes", "ratio"}
_ENCODING_ARGS = {"max_kb", "dpi", "bleed", "fps", "layers"}
_LOOK_ARGS = {"padding", "pixel_art"}
_FREE = {*_SHAPE_ARGS, *_ENCODING_ARGS, *_LOOK_ARGS, "format"}  # changing these needs no new picture


class Pins:
    """A snapshot of the lock from before a run, since the run replaces the lock's tables one by one."""

    def __init__(self, service: Service, project: Path | None, listed: PictureList) -> None:
        self._service, self._project, self._listed, self._places = service, project, listed, listed.places
        self._written = listed.lock_path.stat().st_mtime if listed.lock_path.exists() else 0
        self._rows = {row.key: row for row in listed.rows}
        self.unlocked = {key for key in list(listed.locked) if self._update_from_history(key)}
        self._tables = dict(sorted(listed.locked.items(), key=lambda item: item[0] in self._rows))
        # A row's own table comes last, and so has the last word on a file that it has taken over.
        self._digests = {name: digest for table in self._tables.values() for name, digest in table.files.items()}
        self._keys_by_subject, self._twins = defaultdict[str, list[str]](list), defaultdict[object, list[Row]](list)
        for key, table in self._tables.items():
            self._keys_by_subject[_subject_of(table.asked.arguments)].append(key)
        for row in listed.rows:
            self._twins[_picture_key(row)].append(row)

    def _update_from_history(self, key: str) -> bool:
        """Update a lock table with the pictures that a redo or an edit has since put in its files' places.

        Return whether a run replaced one of the table's files, and was killed before it could say so in the lock.
        """
        locked, was_killed = self._listed.locked[key], False
        for name, digest in locked.files.items():
            path = self._places.named(name)
            if self._places.digest(path) in (None, digest):
                continue
            with self._service.database.reading() as tables:
                output = Project(tables, self._project, self._service.contents).output_at(Path(path))
                pin, generation = tables.assets.pin(Path(path)), tables.image_of(output).generation if output else None
            writers = {ask.list_folder for ask in output.asks} - {None} if output else set()
            if not output or not (output.id == pin.id if pin else writers or output.made_from == Path(path)):
                continue
            was_written_by_list = bool(writers) if not pin else not writers.isdisjoint({self._places.folder, ""})
            was_killed |= was_written_by_list and not output.is_a_choice
            if output.is_a_choice and "image" not in locked.asked.arguments:
                table, original = self._listed.locked[key], generation.original if generation else None
                self._listed.locked[key] = Locked(
                    replace(table.asked, is_placeholder=is_a_dummy(generation)),
                    {**table.files, name: self._places.digest(path) or digest},
                    original.digest if original else None,
                )
        return was_killed

    def table_for(self, row: Row, asked: Asked, *, takes_dummies: bool) -> str | None:
        """Return the key of the table that has the row's picture: its own, or that of a row which has changed."""
        keys = [key for key in self._keys_by_subject[_subject_of(row.asked)] if key == row.key or self._is_spare(key)]
        for key in sorted(keys, key=lambda key: key != row.key):
            table = self._tables[key]
            if _has_the_picture(table, asked, row) and (takes_dummies or not table.asked.is_placeholder):
                return key
        return None

    def _is_spare(self, key: str) -> bool:
        row = self._rows.get(key)
        return not row or not _has_the_picture(self._tables[key], self._listed.asked_by(row), row)

    def table(self, key: str | None) -> Locked | None:
        return self._tables.get(key or "")

    def listing(self, row: Row, wanted: Wanted, asked: Asked, table: Locked | None) -> Listing:
        path = str(wanted.asset.path)
        twins = [other for other in self._twins[_picture_key(row)] if other is not row and not row.is_export]
        return Listing(
            folder=self._places.folder,
            pins=list(self._pins(row, wanted, asked, table)) if table else (),
            original=table.picture if table else None,
            locked=self.content_if_locked(path),
            is_in_the_project=self._places.is_own(path),
            twins={Path(file) for other in twins for file in self._listed.files_of(other)},
        )

    def was_written_by_list(self, tables: Tables, path: Path) -> bool:
        """Return whether the file is as this list wrote it, and so is the list's to move."""
        content = self.content_if_locked(str(path))
        listing = Listing(folder=self._places.folder, locked=content, is_in_the_project=self._places.is_own(str(path)))
        outputs = tables.assets.with_digest(content.digest, path)[:1] if content else []
        return content is not None and listing.may_replace(path, content, next(iter(outputs), None))

    def content_if_locked(self, path: str) -> Content | None:
        """Return the file's content if the file and its atlas's JSON file, if any, match the lock, or else None."""
        beside = self._places.name_of(str(files.atlas_data_beside(Path(path))))
        is_edited = beside in self._digests and self._places.digest(self._places.named(beside)) not in (
            None,
            self._digests[beside],
        )
        is_as_locked = self._places.digest(path) == self._digests.get(self._places.name_of(path), "")
        return self._service.contents(Path(path)) if is_as_locked and not is_edited else None

    def _pins(self, row: Row, wanted: Wanted, asked: Asked, table: Locked) -> Iterator[Asset]:
        changed, own = set(changed_arguments(asked.arguments, table.asked.arguments)), wanted.ask
        for name, digest in table.files.items():
            path = Path(self._places.named(name))
            if name.endswith(".json") or digest == OUTDATED or (row.is_export and path != wanted.asset.path):
                continue
            if row.is_export and self._has_changed_sources(row, wanted, changed_inputs(asked, table.asked)):
                continue
            file = self._locked_file(path, digest)
            has_its_shape = file.pixels.area and sizes.nearest_ratio(file.pixels.aspect) == wanted.shape
            if not (changed.isdisjoint(_SHAPE_ARGS) or has_its_shape or "mask" in row.asked):
                continue
            is_for_its_size = changed.isdisjoint(_SHAPE_ARGS) and (path == wanted.asset.path or not row.value("sizes"))
            has_its_size = changed.isdisjoint(_ENCODING_ARGS) and (is_for_its_size or str(file.pixels) == wanted.size)
            ask = replace(
                own, size=own.size * has_its_size, look=own.look if changed.isdisjoint(_LOOK_ARGS) else "other"
            )
            pin = self._pin(wanted.asset, file, ask, is_an_atlas=any(each.endswith(".json") for each in table.files))
            if "layers" in table.asked.arguments:  # the lock says only that the file has layers, not which
                pin = replace(pin, steps=(Layers(layers=(Layer(),)),))
            yield replace(pin, subject=Path(min(table.files)).stem, original_digest=table.picture)

    def _has_changed_sources(self, row: Row, wanted: Wanted, changed: Sequence[str]) -> bool:
        """Return whether a changed input affects this export. A folder's unchanged pictures are not exported again."""
        read = {self._places.name_of(str(given.path)) for given in wanted.asset.given}
        read |= {
            self._places.name_of(row.inputs.get(each, each)) for each in files_in_layers(row.value("layers") or ())
        }
        goes_by_order = row.is_a_pack or "{index}" in f"{row.out}{row.value('layers')}"
        return bool(changed) and (not read.isdisjoint(changed) or len(wanted.asset.sources) > 1 or goes_by_order)

    def _locked_file(self, path: Path, digest: str) -> ImageFile:
        """Return the file as the lock has it. The lock has no pixels, so they are those of what is there now."""
        content = self.content_if_locked(str(path)) or Content(0, digest)
        with suppress(Refusal):
            if path.suffix.lower() not in (".pdf", ".pptx"):
                return replace(files.measured(path), bytes=content.bytes, digest=content.digest)
        return ImageFile(path, Pixels(0, 0), path.suffix[1:], content.bytes, content.digest)

    def _pin(self, wanted: Asset, file: ImageFile, ask: Ask, *, is_an_atlas: bool) -> Asset:
        encoding = replace(wanted.encoding, combine="atlas" if is_an_atlas else None)
        output = Asset(is_export=True, output_dir=wanted.output_dir, private=wanted.private, state="written", file=file)
        output = replace(output, asks=(ask,), pinned=self._written, encoding=encoding, given=wanted.given)
        return output.at(file.path, wanted.project)


def _has_the_picture(table: Locked, asked: Asked, row: Row) -> bool:
    changed = changed_arguments(asked.arguments, table.asked.arguments)
    return not changed if row.is_export else _FREE.issuperset(changed) and not changed_inputs(asked, table.asked)


def _subject_of(arguments: Mapping[str, str]) -> str:
    return arguments.get("prompt") or arguments.get("image", "")


def _picture_key(row: Row) -> object:
    arguments = sorted((name.lstrip("-"), value) for name, value in row.asked.items() if name.lstrip("-") not in _FREE)
    return tuple(arguments), tuple(row.inputs.values())
