"""A list with its lock, and what the lock says of each row as its files are now."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from agnes_mcp.domain import Asked, Locked
from agnes_mcp.errors import Refusal
from agnes_mcp.files import folders
from agnes_mcp.files.access import Access
from agnes_mcp.messages import Message, lines, msg, verbatim
from agnes_mcp.service.making.decide import Recalled, recall
from agnes_mcp.service.making.lists import lock, reading
from agnes_mcp.service.making.lists.order import Order
from agnes_mcp.service.making.lists.places import Places
from agnes_mcp.service.making.lists.rows import Problems, Row, is_many, rows_of

_NAMED = 5


class BadRows(Refusal):
    """Rows that have the same problem are named together."""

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


@dataclass(frozen=True)
class Stale:
    path: str  # as the lock calls it
    why: Message


class PictureList:
    def __init__(self, file: Path, options: Mapping[str, Any], encoding: str | None) -> None:
        written = reading.read(file, encoding)
        self.note, self.places, self.lock_path = written.note, Places(file), lock.path_for(file)
        self.rows, problems = rows_of(written, file, options, self.places)
        self.order = Order(self.rows)
        self.waves, circles = self.order.waves()
        self.problems = problems | circles
        self.locked = lock.read(self.lock_path)
        self.places.read_ahead(self.places.named(name) for each in self.locked.values() for name in each.files)

    def files_of(self, row: Row) -> list[str]:
        """As far as they are known without a plan."""
        locked = self.locked.get(row.key)
        return [self.places.named(name) for name in locked.files] if locked else [row.out]

    def sources_in(self, path: str) -> list[str]:
        """The pictures in a folder or behind a pattern."""
        results = {file for row in self.order.writing_among_their_sources(path) for file in self.files_of(row)}
        found = folders.pictures_in(path, Access(Path(self.places.folder), None)) or ()
        return [each for each in map(str, found) if each not in results]

    def asked_by(self, row: Row) -> Asked:
        """An input that is gone, as one that was never committed, is taken to be as it was."""
        locked = self.locked.get(row.key)
        before, inputs = locked.asked.inputs if locked else {}, dict[str, str]()
        for text, given in row.inputs.items():
            paths = [] if row.is_export and is_many(given) else [given]
            with suppress(Refusal):  # it has no picture, which a plan will say
                paths = paths or self.sources_in(given)
            for path in (path for path in paths if path != row.out):
                is_elsewhere = not self.places.is_own(path) and (os.path.isabs(text) or text.startswith("~"))
                name = os.path.basename(path) if is_elsewhere else self.places.name_of(path)
                if digest := self.places.digest(path) or before.get(name):
                    inputs[name] = digest
        return Asked(row.asked, inputs)

    def recall(self, row: Row, locked: Locked | None) -> Recalled:
        unlocked = [self.places.name_of(row.out)] if row.has_one_file else []
        names = list(locked.files) if locked else unlocked
        return recall(self.asked_by(row), locked, {name: self.places.digest(self.places.named(name)) for name in names})

    def stale(self) -> list[Stale]:
        """By the lock alone, so that every machine says the same."""
        if self.problems:
            raise BadRows(self.problems)
        found: dict[Row, Stale] = {}
        for row in (row for wave in self.waves for row in wave):
            recalled = self.recall(row, self.locked.get(row.key))
            if recalled.is_stale or row.key not in self.locked:
                found[row] = Stale(row.key, why_stale(recalled))
            elif makers := [maker.key for maker in self.order.needed_by(row) if maker in found]:
                found[row] = Stale(row.key, follows(makers))
        return list(found.values())

    def remarks(self) -> list[Message]:
        """On what is no fault."""
        keys = {row.key for row in self.rows}
        placeholders = [key for key, locked in self.locked.items() if key in keys and locked.asked.is_placeholder]
        removed = [name for locked in self.of_removed_rows().values() for name in locked.files]
        remarks = [msg("lists.removed", paths=few(removed))] if removed else []
        return [*remarks, msg("lists.placeholders", paths=few(placeholders))] if placeholders else remarks

    def of_removed_rows(self) -> dict[str, Locked]:
        """Those of their files that are still there, and that no other row has taken over."""
        keys = {row.key for row in self.rows}
        taken = {name for key in keys & self.locked.keys() for name in self.locked[key].files}
        left = {}
        for key in self.locked.keys() - keys:
            locked = self.locked[key]
            names = [name for name in locked.files if name not in taken and self.places.digest(self.places.named(name))]
            if names:
                left[key] = replace(locked, files={name: locked.files[name] for name in names})
        return dict(sorted(left.items()))


def why_stale(recalled: Recalled) -> Message:
    changed = [*(name.lstrip("-") for name in recalled.arguments), *recalled.inputs]
    if changed and recalled.action == "leave":
        return msg("lists.both_changed", names=few(changed))
    if changed:
        return msg("lists.changed", names=few(changed))
    if recalled.missing:
        return msg("lists.missing", paths=few(recalled.missing)) if recalled.is_known else msg("lists.new")
    if recalled.by_hand:
        return msg("lists.overwritten")
    return msg("lists.not_locked")


def follows(keys: Sequence[str]) -> Message:
    return msg("lists.follows", paths=few(keys))


def few(names: Sequence[str]) -> list[Message]:
    more = [msg("lists.more", count=len(names) - _NAMED)] if len(names) > _NAMED else []
    return [*map(verbatim, names[:_NAMED]), *more]
