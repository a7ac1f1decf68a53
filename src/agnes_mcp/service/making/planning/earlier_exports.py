"""The files that an export has made already, if it is run again."""

import functools
from collections.abc import Sequence

from agnes_mcp.assets import files
from agnes_mcp.domain import Asset, Destination, SourceFile
from agnes_mcp.store import Tables


def with_those_that_are_there(tables: Tables, drafts: Sequence[Asset]) -> list[Asset]:
    """A stored asset takes the place of each draft whose file it has written."""
    made_from = functools.cache(tables.assets.made_from)

    def stored_or(draft: Asset) -> Asset:
        earlier = made_from(draft.made_from) if draft.made_from and _can_be_compared(draft) else []
        return next((each for each in earlier if _is_as_asked(each, draft) and _is_still_there(each)), draft)

    return list(map(stored_or, drafts))


def _can_be_compared(draft: Asset) -> bool:
    return all(source.digest for source in draft.sources if isinstance(source, SourceFile))


def _is_as_asked(earlier: Asset, draft: Asset) -> bool:
    is_alike = (earlier.sources, earlier.steps, earlier.encoding) == (draft.sources, draft.steps, draft.encoding)
    if not (is_alike and earlier.destination and draft.destination):
        return False
    return _has_its_name(earlier.destination, draft.destination)


def _has_its_name(given: Destination, wanted: Destination) -> bool:
    """Or the free name that it took in that one's place."""
    stems = [given.stem] if wanted.exact else [given.stem, given.taken_stem]
    return given.folder == wanted.folder and wanted.stem in stems and wanted.suffix in (None, given.suffix)


def _is_still_there(earlier: Asset) -> bool:
    file, destination = earlier.file, earlier.destination
    if not (file and destination and file.path == destination.path(file.format) and files.is_intact(file)):
        return False
    return earlier.encoding.combine != "atlas" or files.is_atlas_data(files.atlas_data_beside(file.path))
