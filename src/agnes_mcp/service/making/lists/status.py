"""A list with its lock, and what the lock says of each row as its files are now."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from agnes_mcp.domain import NO_PICTURE, OUTDATED, Asked, Locked
from agnes_mcp.errors import Refusal
from agnes_mcp.files import folders
from agnes_mcp.files.access import Access
from agnes_mcp.files.paths import on_any_disk
from agnes_mcp.frozen import Frozen
from agnes_mcp.messages import Message, lines, msg, renaming, sentences, verbatim
from agnes_mcp.service.making.lists import lock, names, reading
from agnes_mcp.service.making.lists.order import Order
from agnes_mcp.service.making.lists.places import Places
from agnes_mcp.service.making.lists.prompt_names import PromptNames
from agnes_mcp.service.making.lists.rows import Problems, Row, is_many, rows_of

_MAX_NAMED = 5


class BadRows(Refusal):
    """A refusal that lists a list's bad rows. Rows that have the same problem are named together."""

    def __init__(self, problems: Problems) -> None:
        numbers: dict[str, list[int]] = {}
        for number, problem in sorted(problems.items()):
            numbers.setdefault(str(problem), []).append(number)
        each = [
            msg("lists.in_rows", numbers=[first, *others], problem=problems[first])
            if others
            else msg("lists.in_row", number=first, problem=problems[first])
            for first, *others in numbers.values()
        ]
        super().__init__(lines(*each))


class Stale(Frozen):
    path: str  # as the lock calls it
    why: Message


class Status(Frozen, kw_only=True):
    """How a row and its files differ from its table in the lock."""

    locked: Locked | None
    arguments: Sequence[str] = ()  # the arguments that have changed
    inputs: Sequence[str] = ()  # the inputs that have changed
    missing: Sequence[str] = ()
    by_hand: Sequence[str] = ()  # the files that have changed
    outdated: Sequence[str] = ()  # the changed files that stayed when the row's others were made again
    unusable: Sequence[str] = ()  # the files that are not pictures

    @property
    def is_stale(self) -> bool:
        return self.needs_making or bool(self.outdated or self.unusable)

    @property
    def needs_making(self) -> bool:
        return bool(self.arguments or self.inputs or self.missing) or not self.locked


def changed_inputs(now: Asked, before: Asked) -> list[str]:
    """Return the changed inputs. A rename counts only for an export, whose files may be named after their sources."""
    pictures, earlier = ([digest for _, digest in sorted(each.inputs.items())] for each in (now, before))
    if pictures == earlier and "image" not in now.arguments:
        return []
    return [name for name in {**before.inputs, **now.inputs} if now.inputs.get(name) != before.inputs.get(name)]


def changed_arguments(now: Mapping[str, str], before: Mapping[str, str]) -> list[str]:
    """Return the arguments that have changed. A dropped command option is no change, so `--check` needs none."""
    if now == before:
        return []
    asked, was_asked = ({name.lstrip("-"): value for name, value in each.items()} for each in (now, before))
    options = {name.lstrip("-") for name in before if name.startswith("--")}
    dropped = [name for name in was_asked if name not in asked and name not in options]
    return [name for name in asked if asked[name] != was_asked.get(name)] + dropped


class PictureList:
    def __init__(self, file: Path, options: Mapping[str, Any], encoding: str | None) -> None:
        written = reading.read(file, encoding)
        self.note, self.places, self.lock_path = written.note, Places(file), lock.path_for(file)
        self.rows, problems = rows_of(written, file, options, self.places)
        self.order = Order(self.rows)
        self.waves, circles = self.order.waves()
        self.problems = problems | circles
        self._written, self._options = written, options
        self._prompt_names = PromptNames((row.prompt_name for row in self.rows if row.prompt_name), self.places)
        self._in_the_lock = lock.read(self.lock_path)
        self.locked = self._prompt_names.revealed(self._in_the_lock)
        self.places.read_ahead(self.places.named(name) for each in self.locked.values() for name in each.files)
        self._follow_renamed_files()

    def save_lock(self) -> None:
        """Write the lock, unless it already says the same."""
        own = {row.key: self.locked[row.key] for row in self.rows if row.is_locked and row.key in self.locked}
        # A removed row keeps its whole table, so that it shows what is missing if the row comes back.
        rows = self._prompt_names.hidden(own | {key: self.locked[key] for key in self.removed_tables()})
        if rows != self._in_the_lock:
            lock.write(self.lock_path, rows)
            self._in_the_lock = rows

    def bad_rows(self, problems: Problems) -> BadRows:
        """Return a refusal that calls each value what the user did: by its column, its key or the command's option."""
        rows, worded = dict(self._written.rows), Problems()
        for number, problem in problems.items():
            values = rows[number]
            own = [] if isinstance(values, Message) else [name for name in values if values[name]]
            in_the_list = [name for name in names.ALL if name in own or self._options.get(name) is None]
            worded[number] = renaming(problem, {name: self._written.columns.get(name, name) for name in in_the_list})
        return BadRows(worded)

    def files_of(self, row: Row) -> list[str]:
        """Return the paths of the row's files, as far as they are known without a plan."""
        locked = self.locked.get(row.key)
        return [self.places.named(name) for name in locked.files] if locked else [row.out]

    def sources_in(self, path: str) -> list[str]:
        """Return the pictures in a folder or behind a pattern, less those of rows that were removed."""
        results = {file for row in self.order.writing_among_their_sources(path) for file in self.files_of(row)}
        results |= {self.places.named(name) for locked in self.removed_tables().values() for name in locked.files}
        found = folders.pictures_in(path, Access(Path(self.places.folder), None)) or ()
        return [each for each in map(str, found) if each not in results]

    def asked_by(self, row: Row) -> Asked:
        """Return what the row asks for now. A missing input, such as one never committed, counts as unchanged."""
        locked = self.locked.get(row.key)
        before, inputs = locked.asked.inputs if locked else {}, dict[str, str]()
        for text, given in row.inputs.items():
            paths = self._expand_input(row, given)
            found = {self.places.name_of_input(text, path): self.places.digest(path) for path in paths}
            here = {name: digest for name, digest in found.items() if digest and digest != NO_PICTURE}
            start = re.split(r"[*?]", self.places.name_of_input(text, given))[0]
            earlier = [name for name in before if name in found or (not here and name.startswith(start))]
            inputs |= {name: before[name] for name in earlier} | here
        return Asked(row.asked, inputs)

    def _expand_input(self, row: Row, given: str) -> list[str]:
        try:
            paths = self.sources_in(given) if row.is_export and is_many(given) else [given]
        except Refusal:  # the folder has no picture, which planning will report
            return []
        return [path for path in paths if path != row.out]

    def _follow_renamed_files(self) -> None:
        """Give a lock table to the row whose file it describes, if the file was moved along with the row's `out`."""
        keys = {row.key for row in self.rows}
        removed = {key: each for key, each in self.locked.items() if key not in keys and key in each.files}
        by_digest = {each.files[key]: each for key, each in removed.items()}
        for row in (row for row in self.rows if by_digest and row.key not in self.locked):
            if (digest := self.places.digest(row.out)) and (earlier := by_digest.get(digest)):
                self.locked[row.key] = replace(earlier, files={row.key: digest})

    def status(self, row: Row) -> Status:
        locked = self.locked.get(row.key)
        names = list(locked.files) if locked else [self.places.name_of(row.out)] * row.has_one_file
        digests = {name: self.places.digest(self.places.named(name)) for name in names}
        missing = [name for name, digest in digests.items() if digest is None]
        unusable = [name for name, digest in digests.items() if digest == NO_PICTURE]
        if not locked:
            return Status(locked=None, missing=missing, unusable=unusable)
        asked = self.asked_by(row)
        by_hand = [name for name, digest in digests.items() if digest not in (None, locked.files[name])]
        return Status(
            locked=locked,
            arguments=changed_arguments(asked.arguments, locked.asked.arguments),
            inputs=changed_inputs(asked, locked.asked),
            missing=missing,
            by_hand=by_hand,
            outdated=[name for name in by_hand if locked.files[name] == OUTDATED],
            unusable=unusable,
        )

    def stale(self) -> list[Stale]:
        """Return the stale rows, judged by the lock and not the history, so that every machine says the same."""
        if self.problems:
            raise self.bad_rows(self.problems)
        found: dict[Row, Stale] = {}
        for row in (row for wave in self.waves for row in wave):
            if (status := self.status(row)).is_stale:
                found[row] = Stale(row.key, why_stale(status))
            elif makers := [maker.key for maker in self.order.needed_by(row) if maker in found]:
                found[row] = Stale(row.key, follows(makers))
        return list(found.values())

    def placeholders(self) -> list[str]:
        return [row.key for row in self.rows if row.key in self.locked and self.locked[row.key].asked.is_placeholder]

    def remarks(self) -> list[Message]:
        """Return notes on what is not an error: the files of removed rows, and placeholders."""
        placeholders = self.placeholders()
        removed = [name for locked in self.removed_tables().values() for name in locked.files]
        remarks = [msg("lists.removed", paths=few(removed))] if removed else []
        return [*remarks, msg("lists.placeholders", paths=few(placeholders))] if placeholders else remarks

    def removed_tables(self) -> dict[str, Locked]:
        """Return the tables of removed rows, with only the files that still exist and that no row has taken over."""
        keys = {row.key for row in self.rows}
        if not (removed := self.locked.keys() - keys):
            return {}
        taken = {on_any_disk(path): path for row in self.rows for path in self.files_of(row)}

        def is_left(name: str) -> bool:
            path = self.places.named(name)
            alike = taken.get(on_any_disk(path), "")  # on some disks, this is the same file
            return bool(self.places.digest(path)) and not (os.path.exists(alike) and os.path.samefile(path, alike))

        left = {}
        for key in removed:
            locked = self.locked[key]
            if names := list(filter(is_left, locked.files)):
                left[key] = replace(locked, files={name: locked.files[name] for name in names})
        return dict(sorted(left.items()))


def why_stale(status: Status) -> Message:
    changed = [*(name.lstrip("-") for name in status.arguments), *status.inputs]
    if status.unusable:
        return msg("lists.unusable", paths=few(status.unusable))
    if changed or status.outdated:
        stays = status.by_hand if changed else status.outdated
        by_hand = msg("lists.by_hand", paths=few(stays)) if stays else None
        return sentences(msg("lists.changed", names=few(changed)) if changed else None, by_hand)
    if status.missing:
        return msg("lists.missing", paths=few(status.missing)) if status.locked else msg("lists.new")
    return msg("lists.not_locked")


def follows(keys: Sequence[str]) -> Message:
    return msg("lists.follows", paths=few(keys))


def few(names: Sequence[str]) -> list[Message]:
    more = [msg("lists.more", count=len(names) - _MAX_NAMED)] if len(names) > _MAX_NAMED else []
    return [*map(verbatim, names[:_MAX_NAMED]), *more]
