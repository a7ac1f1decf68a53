"""Files that a set no longer has. If they stayed, a deck or a pack made from the set's folder would include them."""

import os
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from agnes_mcp.assets import files, placing
from agnes_mcp.config.settings import Settings
from agnes_mcp.domain.file import REPLACED_FOLDER
from agnes_mcp.errors import Refusal, reason
from agnes_mcp.files import disk
from agnes_mcp.messages import Message, msg
from agnes_mcp.service.context import Service
from agnes_mcp.service.library.projects import Project
from agnes_mcp.service.making.decide import Decision
from agnes_mcp.service.making.wanted import Plan
from agnes_mcp.store import Tables


def clear_away(
    service: Service, settings: Settings, tables: Tables, plan: Plan, decisions: Sequence[Decision]
) -> list[Message]:
    """Return notes naming the leftover files. With `overwrite`, move our numbered and renamed ones to `replaced/`."""
    named = [each for each in decisions if each.destination and not each.wanted.listing]  # a list uses its lock
    own, of_a_set = {each.path for each in named}, [each for each in named if each.wanted.asking == "set"]
    project = Project(tables, settings.project.folder, service.contents)
    numbered, renamed = _files_except(own, plan.numbered_files), _files_except(own, _renamed(project, of_a_set))
    dropped = _files_except(own, _files_of_same_batches(tables, of_a_set))
    asked = [each.wanted.asset.destination for each in named]
    moved = []
    if (numbered or renamed) and all(destination.overwrite for destination in asked if destination):
        access = service.access(settings)
        moved = [
            path for path in dict.fromkeys((*numbered, *renamed)) if _is_ours(project, path) and access.allows(path)
        ]
    notes = put_away(tables, moved, settings.output_dir)
    staying = [path for path in dict.fromkeys((*numbered, *renamed, *dropped)) if path not in moved]
    return [*notes, msg("outputs.left_over", paths=staying)] if staying else notes


def put_away(tables: Tables, paths: Sequence[Path], output_dir: Path) -> list[Message]:
    """Move files into the `replaced/` folder, and return notes on what was moved and what could not be."""
    folder, moved, problems = output_dir / REPLACED_FOLDER, [], []
    for path in paths:
        try:
            for each in [path, *filter(files.is_atlas_data, [files.atlas_data_beside(path)])]:
                kept = placing.keep_a_copy(each, folder)
                disk.remove(each)
                tables.move_file(each, kept)
            moved.append(path)
        except Refusal as refusal:
            problems.append(refusal.message)
        except OSError as error:
            problems.append(msg("files.undeleted", path=path, reason=reason(error)))
    return [msg("outputs.put_away", paths=moved, folder=folder), *problems] if moved else problems


def _renamed(project: Project, decisions: Sequence[Decision]) -> Iterable[Path]:
    """Yield the files in which a set once had a picture that it now has under another name in the same folder."""
    for decision in decisions:
        chosen, folder = decision.known, decision.path.parent
        if not chosen or decision.action not in ("keep", "build", "wait"):
            continue
        for known in decision.facts.known:
            is_a_sets = known.ask.is_of_a_set and known.ask.list_folder is None
            if is_a_sets and known.has_its_steps and known.picture == chosen.picture:
                asset = project.localise_asset(known.asset)
                if asset.file and asset.file.path == asset.place and asset.file.path.parent == folder:
                    yield asset.file.path


def _files_of_same_batches(tables: Tables, decisions: Sequence[Decision]) -> Iterable[Path]:
    """Yield the set files in this set's folders that were made by the same calls as the pictures that it reuses."""
    folders = {decision.path.parent for decision in decisions}
    for batch_id in {decision.known.asset.batch for decision in decisions if decision.known}:
        for entry in tables.batches.get(batch_id).entries:
            asset = tables.assets.get(entry.asset)
            if asset and asset.place and asset.place.parent in folders and any(ask.is_of_a_set for ask in asset.asks):
                yield asset.place


def _is_ours(project: Project, path: Path) -> bool:
    output = project.output_at(path)
    return output is not None and bool(output.asks)


def _files_except(own: Collection[Path], paths: Iterable[Path]) -> list[Path]:
    """Return the paths that exist and are not in `own`, even on a disk that ignores letter case."""
    there = [path for path in dict.fromkeys(paths) if path not in own and os.path.isfile(path)]  # noqa: PTH113
    existing = [path for path in own if there and os.path.isfile(path)]  # noqa: PTH113 (it never raises)
    return [path for path in there if not any(map(path.samefile, existing))]
