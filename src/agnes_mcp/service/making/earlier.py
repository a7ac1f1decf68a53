"""Telling what an earlier call wrote among its sources, which is no source when the call is run again.

A name cannot tell: shot-2.jpg beside shot.jpg, or logo.jpg beside logo.png, may well be a picture of its own.
"""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from agnes_mcp.assets import MAX_FILE_BYTES, Out
from agnes_mcp.errors import Refusal
from agnes_mcp.files import disk
from agnes_mcp.service.arguments import Export, Generate
from agnes_mcp.service.context import Service


def edits(service: Service, call: Generate, out: Out, listed: Sequence[Path]) -> set[Path]:
    """Those that lie where `out` writes, and were made from another of them. In a mere folder, by the same words."""
    if not (suspects := list(filter(out.could_write, listed))):
        return set()
    words = call.prompt if out.is_folder else ""
    with service.database.reading() as tables:
        jobs_at = {path: tables.jobs.pointing_at(path) for path in listed}
    # A reference is remembered by its id if it has one, and otherwise by its path.
    named = {str(path): path for path in listed} | {job.id: path for path in listed for job in jobs_at[path]}
    return {
        path
        for path in suspects
        for request in (job.request for job in jobs_at[path])
        if request.references and named.get(request.references[0].source, path) != path and words in request.prompt
    }


@dataclass(frozen=True)
class Exports:
    """An export of the user's own file is in no record, so it is marked in a list. That holds only hashes."""

    service: Service
    call: Export
    out: Out

    def note(self, source: Path, result: Path, data: bytes) -> None:
        """For use in a write transaction, since on Windows two appends at once can overwrite each other."""
        with suppress(OSError), self.service.home.exported.open("a", encoding="ascii") as marks:
            marks.write(f"{_mark(result, data)} {self._source_mark(source)}\n")

    def among(self, listed: Sequence[Path]) -> set[Path]:
        """Those that this same export made from another of them, and that have not been changed since."""
        if not (suspects := list(filter(self.out.could_write, listed))):
            return set()
        sources, found = {self._source_mark(path): path for path in listed}, set()
        source_of = {}
        with suppress(Refusal):
            lines = disk.read_bytes(self.service.home.exported, MAX_FILE_BYTES).decode(errors="replace").splitlines()
            pairs = (line.partition(" ") for line in lines)
            source_of = {result: sources[source] for result, _, source in pairs if source in sources}
        for path in suspects if source_of else ():
            with suppress(Refusal):
                if source_of.get(_mark(path, disk.read_bytes(path, MAX_FILE_BYTES)), path) != path:
                    found.add(path)
        return found

    def _source_mark(self, source: Path) -> str:
        """Exports to the same names are the same. Into a mere folder, they must also do the same."""
        work = self.call.model_dump_json(exclude={"image", "out", "overwrite"}) if self.out.is_folder else ""
        return _mark(source, os.fsencode(self.out.path) + work.encode())


def _mark(path: Path, data: bytes) -> str:
    return disk.digest(os.fsencode(os.path.normcase(path)) + disk.digest(data).encode())
