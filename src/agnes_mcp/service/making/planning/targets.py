"""Turning a call for a target into the ordinary exports that it stands for."""

import json
import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from urllib.parse import quote

from agnes_mcp import sizes
from agnes_mcp.assets.destinations import Out
from agnes_mcp.domain import Asset, Icon, Insets, Layers, Pad, Resize, SafeArea, Step, Trim
from agnes_mcp.errors import Refusal
from agnes_mcp.files import disk
from agnes_mcp.frozen import Frozen
from agnes_mcp.messages import Message, msg, name_of
from agnes_mcp.service.arguments import Export
from agnes_mcp.service.library.sources import Source
from agnes_mcp.service.making.planning import finishing
from agnes_mcp.targets import TargetFile, all_targets

_DECIDED_BY_ALL = ("size", "sizes", "ratio", "format", "combine", "dpi", "bleed", "max_kb")
_DECIDED_BY_KIND = {"picture": (), "logo": ("fit", "anchor", "padding"), "set": ("fit", "anchor", "padding")}
_SERVED_FOLDERS = ("public", "static", "www", "wwwroot")


class TargetExport(Frozen):
    """One of a target's files, as the call that would make it."""

    row: TargetFile
    call: Export
    out: Out
    colour: tuple[int, int, int] | None
    is_a_cover: bool

    def finish(self, asset: Asset) -> Asset:
        """Return the export's asset with its destination, and with the steps that no argument can express."""
        steps = [replace(step, required=False) if isinstance(step, Trim) else step for step in asset.steps]
        layers = [steps.pop()] if isinstance(steps[-1], Layers) else []
        if self.row.icon is not None:
            steps, layers = self._as_an_icon(steps, layers), [Layers()]
        if self.row.covered and (shape := sizes.exact_of(self.call.size)):
            steps.append(SafeArea(shape=shape, covered=Insets(*self.row.covered)))
        return replace(asset, steps=(*steps, *layers), destination=self.out.destination(""))

    def _as_an_icon(self, steps: Sequence[Step], layers: Sequence[Step]) -> list[Step]:
        """Replace the sizing with an icon step. A logo's words go into the icon, but a sticker's caption does not."""
        icon = Icon(size=self.call.size or self.call.sizes[-1], colour=self.colour, **(self.row.icon or {}))
        sizing = max(index for index, step in enumerate(steps) if isinstance(step, Resize | Pad))
        return [*steps[:sizing], *([Layers()] if self.is_a_cover else layers), icon]


class TargetPlanner:
    def __init__(self, call: Export, out: Out | None, project: Path | None) -> None:
        self._target = target = all_targets()[call.target or ""]
        if not out or not out.is_folder or out.slots:
            raise Refusal("targets.needs_a_folder", target=target.name)
        for name in (*_DECIDED_BY_ALL, *_DECIDED_BY_KIND[target.takes]):
            if getattr(call, name) != Export.model_fields[name].default:
                raise Refusal("targets.decides", target=target.name, name=name_of(name))
        if any(row.out.startswith(f"{out.path.name}/") for row in target.files):  # such as AppIcon.appiconset itself
            out = out.parent
        self._call, self._out, self.rows = call, out, target.files
        self.is_a_pack = target.takes == "set"
        self.is_for_each = all("{name}" in row.out for row in target.files)
        name = json.dumps((project or out.access.base).name)
        self.companions = {
            out.inside(path).path: text.replace("{name}", name) for path, text in target.companions.items()
        }

    def check_sources(self, sources: Sequence[Source]) -> None:
        target = self._target
        if len(sources) > 1 and not self.is_a_pack and not self.is_for_each:
            raise Refusal("targets.takes_one", target=target.name, count=len(sources))
        takes_animations = all(row.animated for row in self.rows if row.is_numbered)
        if not takes_animations and (moving := next((each for each in sources if each.info.animated), None)):
            raise Refusal("targets.no_animations", target=target.name, name=moving.stem)

    def export_of(self, row: TargetFile, source: Source, index: str) -> TargetExport:
        row = row.for_an_animation() if source.info.animated else row
        out = self._out.inside(row.out).filled(index=index, name=source.unique_stem)
        if row.or_suffix and os.path.lexists(out.path.with_suffix(row.or_suffix)):
            out = self._out.inside(str(Path(row.out).with_suffix(row.or_suffix)))
        call = self._call.model_copy(update=dict(row.arguments))
        colour = finishing.colour_of(self._call, ("transparent",)) or finishing.colour_of(call, ("transparent",))
        # A logo or a sticker stays clear, and its colour is only for the icons that have to be opaque.
        background = call.background if colour and self._target.takes == "picture" else None
        is_cut_out = call.cutout or (self._call.background or "").lower() == "transparent"
        call = call.model_copy(update={"background": background, "cutout": is_cut_out})
        return TargetExport(row, call, out, colour, is_a_cover=self.is_a_pack)

    def numbered_files(self) -> list[Path]:
        rows = [each for row in self.rows if row.is_numbered for each in (row, row.for_an_animation())]
        return [path for row in rows for path in self._out.inside(row.out).numbered_files()]

    def notes(self, sources: Sequence[Source], count: int) -> list[Message]:
        target, notes = self._target, []
        if target.counts and count not in target.counts:
            notes.append(msg("targets.counts", target=target.name, count=count, counts=list(target.counts)))
        if target.count_range and not target.count_range[0] <= count <= target.count_range[1]:
            least, most = target.count_range
            notes.append(msg("targets.count_range", target=target.name, count=count, least=least, most=most))
        if self.is_a_pack and len({source.info.animated for source in sources}) > 1:
            notes.append(msg("targets.mixed", target=target.name))
        if written := [path for path in self.companions if not os.path.lexists(path)]:
            notes.append(msg("targets.companions", paths=[self._name_of(path) for path in written]))
        for path in (path for path in self.companions if path not in written):
            if unnamed := self._files_not_named_in(path):
                notes.append(msg("targets.companion_left", path=path, names=unnamed))
        return [*notes, msg("targets.tags", tags=target.tags.replace("{base}", self._base))] if target.tags else notes

    def _name_of(self, path: Path) -> str:
        return path.relative_to(self._out.path).as_posix() if path.is_relative_to(self._out.path) else str(path)

    def _files_not_named_in(self, companion: Path) -> list[str]:
        """Return the files that our version of the companion file would name, but the existing file does not."""
        names = dict.fromkeys(Path(row.out).name for row in self.rows)
        ours = self.companions[companion]
        named = [found[0] for name in names if (found := re.search(rf"{name}|@\w+/{Path(name).stem}\b", ours))]
        try:
            text = disk.read_text(companion) or ""
        except Refusal:
            return named
        return [name for name in named if name not in text]

    @property
    def _base(self) -> str:
        """Return the output folder's URL path on its site, guessed from the usual names of served folders."""
        path, project = self._out.path, self._out.access.base
        parts = path.relative_to(project).parts if path.is_relative_to(project) else ()
        served = max((index for index, part in enumerate(parts) if part in _SERVED_FOLDERS), default=len(parts))
        return "".join(f"/{quote(part)}" for part in parts[served + 1 :]) + "/"
