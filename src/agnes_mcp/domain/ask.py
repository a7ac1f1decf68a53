"""What a caller said about a file, reduced to hashes so that a later call that says the same is recognised."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import replace

from agnes_mcp.frozen import Frozen

_MOST_INHERITED = 16


class Ask(Frozen, kw_only=True):
    """Hashes of what a caller said, without paths or defaults. Changing what is hashed needs a migration."""

    picture: str  # all that decides the picture except the provider and the model; blank for an export
    provider: str | None = None  # if one was named
    model: str | None = None  # likewise
    look: str = ""  # the border, the colour behind the subject and pixel art; for an export, its sources
    size: str = ""  # the pixels, the limit on bytes, the dpi and the fps
    of_itself: str | None = None  # `picture`, with the file itself in the place of the one that it was edited from
    is_of_a_set: bool = False
    list_folder: str | None = None  # the folder of the list that asked, or "" if that folder is unknown
    is_inherited: bool = False  # the file was chosen in the place of the one that was made for this ask

    @property
    def is_migrated(self) -> bool:
        """Return whether a migration derived this ask from a request, because the caller's words were not stored."""
        return not self.look

    def has_the_steps_of(self, other: "Ask") -> bool:
        return (self.look, self.size) == (other.look, other.size)


def hashed(*values: object) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:24]


def inherited(asks: Sequence[Ask]) -> tuple[Ask, ...]:
    """Return `asks` as a replacement file inherits them. Past the limit the oldest stay, since they are a set's."""
    passed_on = dict.fromkeys(replace(ask, is_inherited=True) for ask in asks if ask.picture)
    return tuple(passed_on)[:_MOST_INHERITED]
