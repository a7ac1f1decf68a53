"""Finding the outputs that were made from a file, directly or through other outputs, and are now stale."""

import functools
import graphlib
import itertools
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from agnes_mcp.assets import files
from agnes_mcp.assets.files import Contents
from agnes_mcp.domain import Asset, GivenFile
from agnes_mcp.domain.ask import hashed
from agnes_mcp.errors import Refusal
from agnes_mcp.files import folders
from agnes_mcp.files.access import Access
from agnes_mcp.frozen import Frozen
from agnes_mcp.service.library.projects import Project
from agnes_mcp.store import Tables


class Stale(Frozen, kw_only=True):
    path: Path
    id: str
    bought: bool = False  # a model drew it, so a refresh cannot build it again
    retouched: bool = False


class Dependants:
    """A finder of stale outputs in one project. Use it within one transaction only."""

    def __init__(self, tables: Tables, project: Path | None, contents: Contents) -> None:
        self._tables, self._contents = tables, contents
        self._project = Project(tables, project, contents)
        self._as_given = functools.cache(as_given)  # all the stickers of a pack have one folder

    def stale(self, changed: Iterable[Path]) -> list[Asset]:
        """Return the stale outputs that derive from the `changed` files, each after the outputs it is made from."""
        found: dict[Path, Asset] = {}
        waiting, seen = list(changed), set[Path]()
        while waiting:
            if (path := waiting.pop(0)) in seen:
                continue
            seen.add(path)
            for output in self._outputs_made_from(path):
                assert output.place
                # A copy of the project may have later versions at the same path, which say nothing of this file.
                if output.place not in found or not self.is_retouched(output) or self.is_retouched(found[output.place]):
                    found[output.place] = output
                waiting.append(output.place)
        stale: dict[Path, Asset] = {}
        for path in _sort_sources_first(found):
            if any(given.path in stale for given in found[path].given) or self.has_a_changed_source(found[path]):
                stale[path] = found[path]
        return list(stale.values())

    def changed_sources(self, output: Asset, within: frozenset[Path] = frozenset()) -> list[Path]:
        """Return the files whose change made `output` stale, however indirectly. `within` guards against cycles."""
        changed = [given.path for given in (*output.given, *output.logos) if self._has_changed(given, output)]
        if folder := self._changed_folder(output):
            changed.append(folder)
        for path in {given.path for given in output.given} - {output.place, *changed, *within}:
            if (source := self._project.output_at(path)) and source.sources:
                changed += self.changed_sources(source, within | {path})
        return list(dict.fromkeys(changed))

    def has_a_changed_source(self, output: Asset) -> bool:
        return self.has_a_changed_logo(output) or self._has_a_changed_picture(output)

    def has_a_changed_logo(self, output: Asset) -> bool:
        return any(self._has_changed(logo, output) for logo in output.logos)

    def is_free_to_refresh(self, output: Asset) -> bool:
        """Return whether a refresh can update the output for free. In a generated picture, only a logo is free."""
        return output.is_export or (self.has_a_changed_logo(output) and not self._has_a_changed_picture(output))

    def _has_a_changed_picture(self, output: Asset) -> bool:
        return bool(self._changed_folder(output)) or any(self._has_changed(given, output) for given in output.given)

    def _changed_folder(self, output: Asset) -> Path | None:
        """Return the folder of a deck or a pack, if a picture has been added to it or dropped since."""
        if not (folder := output.folder):
            return None
        own_file = output.place if output.place and output.place.parent == folder.path else None
        return folder.path if folder != self._as_given(folder.path, own_file) else None

    def _has_changed(self, given: GivenFile, output: Asset) -> bool:
        content = self._contents(given.path)
        if not content or given.path == output.place:
            return False
        return content.digest != given.digest if given.digest else given.path.stat().st_mtime > output.created

    def described(self, outputs: Sequence[Asset]) -> list[Stale]:
        return [
            Stale(
                path=each.file.path,
                id=each.id,
                bought=not self.is_free_to_refresh(each),
                retouched=self.is_retouched(each),
            )
            for each in outputs
            if each.file
        ]

    def is_retouched(self, output: Asset) -> bool:
        return output.file is not None and not output.file.holds(self._contents(output.file.path))

    def _outputs_made_from(self, path: Path) -> list[Asset]:
        """Return this project's current outputs that were made directly from the file at `path`."""
        stored = [self._tables.assets.made_from(each, self._project.folder) for each in (path, path.parent)]
        outputs = map(self._project.localise_asset, itertools.chain(*stored))
        return [
            output
            for output in outputs
            if output.file and output.file.path == output.place != path and files.is_present(output.file)
            if self._project.owns(output) or output.project is None
            if path in [given.path for given in (*output.given, *output.logos)]
            or (output.folder and output.folder.path == path.parent)
        ]


def as_given(folder: Path, joined_into: Path | None) -> GivenFile:
    """Return a folder with a hash of its pictures' names, which changes when a page is added or dropped."""
    with suppress(Refusal):
        pictures = folders.pictures_in(str(folder), Access(folder, None)) or ()
        return GivenFile(path=folder, digest=hashed([path.name for path in pictures if path != joined_into]))
    return GivenFile(path=folder, digest=None)


def _sort_sources_first(outputs: dict[Path, Asset]) -> list[Path]:
    """Return the paths, each after its sources. If files were made from each other, sort them all by age."""
    sorter = graphlib.TopologicalSorter[Path]()
    for path, output in outputs.items():
        sorter.add(path, *(given.path for given in output.given if given.path in outputs and given.path != path))
    with suppress(graphlib.CycleError):
        return list(sorter.static_order())
    return sorted(outputs, key=lambda path: outputs[path].pinned or 0)
