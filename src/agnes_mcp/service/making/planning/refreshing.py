"""Planning a refresh, which rebuilds the files that were made from a changed file, each by its own steps."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from agnes_mcp.assets import files
from agnes_mcp.config.settings import Settings
from agnes_mcp.domain import Asset, CutOut, Fill, GivenFile, Layers, Original, Pad, Resize, Split, Step
from agnes_mcp.domain.ask import inherited
from agnes_mcp.errors import Refusal
from agnes_mcp.messages import Message, msg
from agnes_mcp.service.arguments import MAX_FILES, Export
from agnes_mcp.service.context import Service
from agnes_mcp.service.library.dependants import Dependants, Stale, as_given
from agnes_mcp.service.library.projects import Project
from agnes_mcp.service.library.records import layer_as_argument
from agnes_mcp.service.library.resolve_sources import SourceResolver
from agnes_mcp.service.library.sources import Source
from agnes_mcp.service.making.planning.exporting import (
    ExportPlan,
    bare_export,
    from_sources,
    from_the_frames_of,
    plan_export,
    without_earlier_joins,
)
from agnes_mcp.service.making.planning.layers import LayerPlanner
from agnes_mcp.service.making.wanted import Wanted

_MOST_SOURCES = 1000


class Refresh:
    def __init__(self, service: Service, settings: Settings, call: Export) -> None:
        self._service, self._settings = service, settings
        sources = SourceResolver(service, settings).many("image", call.image, _MOST_SOURCES, None)
        self._changed = [source.path for source in sources if source.path]
        self._tried: set[Path | None] = set()
        self._outputs: list[Asset] = []  # the stale ones, as the latest round found them
        self.stale: list[Stale] = []
        self.notes: list[Message] = []

    def next_round(self) -> ExportPlan | None:
        """Return the plan for the stale files whose own sources are up to date, or None if there are none left."""
        resolver, template = SourceResolver(self._service, self._settings), bare_export(self._service, self._settings)
        wanted, all_sources, layers = list[Wanted](), [], LayerPlanner(self._service, resolver)
        while not wanted and (due := self._take_due_outputs()):
            if due[0].pack and (plan := self._plan_pack(due[0])):
                return plan
            for output in (_with_its_new_logos(each, layers) for each in due if not each.pack):
                if sources := self._sources_of(output, resolver):
                    asset = layers.keep_picture_under_layers(
                        _redraft(self._service, output, template, sources), sources
                    )
                    wanted.append(Wanted(asset=asset, asking="export"))
                    all_sources.append(sources)
        return ExportPlan(wanted=wanted, sources=all_sources, copies=layers.copies) if wanted else None

    def _take_due_outputs(self) -> list[Asset]:
        with self._service.database.reading() as tables:
            dependants = Dependants(tables, self._settings.project.folder, self._service.contents)
            self._outputs = stale = dependants.stale(self._changed)
            self.stale = dependants.described(stale)
        free = [each for each in stale if dependants.is_free_to_refresh(each) and not dependants.is_retouched(each)]
        due: list[Asset] = []
        waiting: set[Path | None] = set()  # those that are due, or are made from one that is
        for output in (each for each in free if each.place not in self._tried):
            if any(given.path in waiting for given in output.given):
                waiting.add(output.place)
            elif dependants.has_a_changed_source(output):
                waiting.add(output.place)
                due.append(output)
        # A pack has a round to itself, since it is exported as a whole.
        due = [output for output in due if _folder_of_pack(output) == _folder_of_pack(due[0])][:MAX_FILES]
        self._tried.update(output.place for output in due)
        return due

    def _plan_pack(self, sticker: Asset) -> ExportPlan | None:
        """Return the plan for a pack of the stickers that its folder holds now, or add a note that says why not."""
        assert sticker.pack
        assert sticker.folder
        arguments = json.loads(sticker.pack.arguments) | {"image": [str(sticker.folder.path)], "overwrite": True}
        if sticker.pack.layers is not None:
            arguments["layers"] = [layer_as_argument(each, sticker.project) for each in sticker.pack.layers] or "none"
        try:
            call = Export.read(arguments | {"out": f"{_folder_of_pack(sticker)}/"})
            return self._sparing_retouches(plan_export(self._service, self._settings, call))
        except Refusal as refusal:
            self.notes.append(msg("outputs.not_refreshed", path=_folder_of_pack(sticker), why=refusal.message))
            return None

    def _sparing_retouches(self, plan: ExportPlan) -> ExportPlan | None:
        """Return a pack's plan without the files that a person has changed or put there.

        Refuse if such a file's number now means another sticker, since one would appear twice and another be lost.
        """
        with self._service.database.reading() as tables:
            project = Project(tables, self._settings.project.folder, self._service.contents)
            paths = [wanted.asset.path for wanted in plan.wanted]
            spared = [path for path in paths if path and path.exists() and not project.output_at(path)]
        showed = {output.place: output.given for output in self._outputs}
        for asset in (wanted.asset for wanted in plan.wanted if wanted.asset.pack and wanted.asset.path in spared):
            [new], old = asset.given, showed.get(asset.path, ())
            if not any(each.path == new.path or each.digest == new.digest for each in old):
                raise Refusal("outputs.pack_renumbered", path=asset.path)
        if not (kept := [index for index, path in enumerate(paths) if path not in spared]):
            return None
        return replace(
            plan,
            wanted=[plan.wanted[index] for index in kept],
            sources=[plan.sources[index] for index in kept],
            numbered_files=[path for path in plan.numbered_files if path not in spared],
        )

    def _sources_of(self, output: Asset, resolver: SourceResolver) -> list[Source]:
        """Return the output's current sources. If it cannot be rebuilt, add a note that says why and return none."""
        try:
            resolver.access.for_writing(str(output.place))
            if output.folder:
                pages = resolver.many("image", [str(output.folder.path)], MAX_FILES, None)
                return [page for page in without_earlier_joins(self._service, pages) if page.path != output.place]
            if gone := next((given.path for given in output.given if not given.path.exists()), None):
                raise Refusal("outputs.source_gone", source=gone)
            if len(output.given) != len(output.sources):
                raise Refusal("outputs.source_not_kept")
            return resolver.references([str(given.path) for given in output.given])[0]
        except Refusal as refusal:
            self.notes.append(msg("outputs.not_refreshed", path=output.place, why=refusal.message))
            return []


def _folder_of_pack(output: Asset) -> Path | None:
    return output.place.parent if output.pack and output.place else None


def _with_its_new_logos(output: Asset, planner: LayerPlanner) -> Asset:
    """Return the output changed so that building it again draws the current versions of its logos."""
    step = output.last_step(Layers)
    if not (step and output.logos and output.place):
        return output
    renewed = planner.reload_logos(step)
    if not output.is_export or output.made_from == output.place:
        itself = GivenFile(output.place)
        return replace(output, steps=(Resize(), renewed), given=(itself,), asks=inherited(output.asks))
    # Layers that are not its own step come from its source, which is refreshed before it.
    return replace(output, steps=tuple(renewed if each is step else each for each in output.steps))


def _redraft(service: Service, output: Asset, template: Asset, sources: Sequence[Source]) -> Asset:
    assert output.destination
    draft = replace(
        template,
        steps=_own_steps(output),
        encoding=output.encoding,
        subject=output.subject,
        folder=as_given(output.folder.path, output.place) if output.folder else None,
        destination=replace(output.destination, overwrite=True, exact=True),
        preview=template.preview or output.preview,
        is_a_choice=False,
    )
    is_transparent = any(isinstance(step, CutOut) for step in draft.steps)
    draft = from_sources(service, draft, sources, is_transparent=is_transparent)
    listed_by = next((ask.list_folder for ask in output.asks if not ask.picture), None)
    asks = (*(ask for ask in output.asks if ask.picture), replace(draft.asks[0], list_folder=listed_by))
    draft, image = replace(draft, asks=asks), sources[0].image
    if not (image and image.generation) or draft.steps == output.steps:
        return draft
    can_be_cut_anew = _has_generated_frames(image.asset) and files.seems_intact(image.generation.original)
    return from_the_frames_of(image.asset, draft) if can_be_cut_anew else draft


def _has_generated_frames(asset: Asset) -> bool:
    is_of_a_movement = any(isinstance(step, Split) and step.is_a_movement for step in asset.steps)
    return is_of_a_movement and bool(asset.sources) and isinstance(asset.sources[0], Original)


def _own_steps(output: Asset) -> tuple[Step, ...]:
    """Return the output's steps without those taken from a generated animation, which end in a sizing or a fill."""
    sizings = [index for index, step in enumerate(output.steps) if isinstance(step, Resize | Pad)]
    if len(sizings) < 2 or not _has_generated_frames(output):
        return output.steps
    own = output.steps[sizings[-2] + 1 :]
    return own[1:] if isinstance(own[0], Fill) else own
