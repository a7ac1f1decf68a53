"""What a picture is to be, where its call leaves that open: as its preset says, as the picture that it edits is, or as
the defaults say."""

import os
from dataclasses import dataclass
from typing import TypeVar

from agnes_mcp import sizes
from agnes_mcp.assets import Out, inherited_format
from agnes_mcp.config.presets import Choices
from agnes_mcp.domain import Format, ModelSize, Recipe
from agnes_mcp.errors import Refusal
from agnes_mcp.messages import Message, msg
from agnes_mcp.providers import Capabilities
from agnes_mcp.service.arguments import Generate
from agnes_mcp.service.library.sources import Input, SourceInfo
from agnes_mcp.sizes import RequestedSize

T = TypeVar("T")


@dataclass(frozen=True)
class ResolvedOptions:
    call: Generate
    preset: Choices
    defaults: Choices
    out: Out | None = None
    first: Input | None = None  # the picture that is edited

    @property
    def _kept(self) -> SourceInfo | None:
        """A picture that stays what it is: one of ours, or the file that is being replaced."""
        if not (self.first and self.first.seen):
            return None
        in_place = self.out and os.path.normcase(self.out.path) == os.path.normcase(self.first.origin)
        return self.first.seen if self.first.seen.ours or in_place else None

    def quality(self) -> str | None:
        return _first(self.call.quality, self.preset.quality, self.defaults.quality)

    def requested(self) -> RequestedSize:
        asked, from_preset, saved = (
            RequestedSize(each.size, each.ratio) for each in (self.call, self.preset, self.defaults)
        )
        inherited = []
        if self.first and (kept := self._kept) and max(kept.pixels) <= sizes.MAX_EDGE:
            # The tier applies where the call sets another ratio, which rules the exact pixels out.
            inherited = [RequestedSize(str(kept.pixels)), RequestedSize(sizes.tier_of(self.first.prepared.pixels))]
        elif self.first and self.first.seen:
            inherited = [RequestedSize(hint=self.first.seen.pixels.aspect)]
        return sizes.merge([asked, from_preset, *inherited, saved])

    def size(self, capabilities: Capabilities) -> tuple[RequestedSize, ModelSize, Recipe]:
        requested, seen = self.requested(), self.first and self.first.seen
        asked = any((self.call.size, self.call.ratio, self.preset.size, self.preset.ratio))
        # A model that edits keeps the picture's shape by itself, and a size that is only a guess may be refused.
        if (
            seen
            and capabilities.guessed
            and not asked
            and not (capabilities.sizing and capabilities.sizing.default_tier)
        ):
            requested = RequestedSize(requested.size if sizes.exact_of(requested.size) else None)
            offer, recipe = sizes.fit(requested, None)
        else:
            offer, recipe = sizes.fit(requested, capabilities.sizing, takes_auto=capabilities.takes_auto)
        if seen and not (recipe.pixels or requested.ratio or requested.size == "auto"):
            recipe = Recipe(crop=f"{seen.pixels.width}:{seen.pixels.height}")
        return requested, offer, recipe

    def look(self) -> tuple[str | None, Format | None, Message | None]:
        """The background and the format, which constrain each other, and a note on what had to give way."""
        call, kept, seen = self.call, self._kept, self.first and self.first.seen
        named = _first(self.out.format if self.out else None, call.format)
        inherited = inherited_format(kept.format) if kept else None
        file_format: Format | None
        if call.patches:  # the source decides, since most of the result is the source
            file_format, saved = named or inherited or "png", "transparent" if seen and seen.is_cut_out else None
        else:
            file_format = _first(named, self.preset.format, inherited, self.defaults.format)
            own = ("transparent" if kept.is_cut_out else None) if kept else self.defaults.background
            saved = self.preset.background or own
        background = saved if call.background in (None, "auto") and saved else call.background

        if background == "transparent" and file_format == "jpg":
            if not named:
                return background, "png", None
            if call.background == "transparent":
                raise Refusal("call.transparent_jpeg")
            if not call.patches:
                return (
                    "opaque",
                    named,
                    msg("call.transparency_lost") if seen and seen.is_cut_out else msg("call.jpeg_is_opaque"),
                )
        lost = seen and seen.is_cut_out and background != "transparent" and call.background != "opaque"
        return background, file_format, msg("call.transparency_lost") if lost else None


def _first(*values: T | None) -> T | None:
    return next((value for value in values if value is not None), None)
