"""What a picture is to be, where its call leaves that open: as its preset says, as the picture that it edits is, or as
the defaults say."""

from dataclasses import dataclass
from pathlib import Path

from agnes_mcp import sizes
from agnes_mcp.assets.destinations import Out, inherited_format
from agnes_mcp.config.presets import Choices
from agnes_mcp.domain import Encoding, Format, ModelSize, Resize
from agnes_mcp.errors import Refusal
from agnes_mcp.messages import Message, msg
from agnes_mcp.providers import Capabilities
from agnes_mcp.service.arguments import Generate
from agnes_mcp.service.library.resolve_sources import Input, SourceInfo
from agnes_mcp.sizes import RequestedSize


@dataclass(frozen=True)
class Look:
    """The background and the format, which constrain each other, and a note on what had to give way."""

    background: str | None
    format: Format | None
    note: Message | None = None


def check_format(call: Generate, out: Out | None) -> None:
    if call.background == "transparent" and _named_format(call, out) == "jpg":
        raise Refusal("call.transparent_jpeg")


def _named_format(call: Generate, out: Out | None) -> Format | None:
    return (out.format if out else None) or call.format


@dataclass(frozen=True)
class ResolvedOptions:
    call: Generate
    preset: Choices
    defaults: Choices
    out: Out | None
    edited: Input | None = None
    edited_path: Path | None = None

    @property
    def _source(self) -> SourceInfo | None:
        return self.edited.info if self.edited else None

    @property
    def _kept(self) -> SourceInfo | None:
        """A picture whose size and format stay: one of ours, or the file that is being replaced."""
        source, out, path = self._source, self.out, self.edited_path
        if not source or source.is_generated:
            return source
        is_in_place = (
            out and path and out.path.with_suffix(out.path.suffix.lower()) == path.with_suffix(path.suffix.lower())
        )
        return source if is_in_place else None

    def quality(self) -> str | None:
        return self.call.quality or self.preset.quality or self.defaults.quality

    def size(self, capabilities: Capabilities) -> tuple[RequestedSize, ModelSize, Resize]:
        requested, source, sizing = self._requested_size(), self._source, capabilities.sizing
        is_sized = any((self.call.size, self.call.ratio, self.preset.size, self.preset.ratio))
        must_be_told = sizing is not None and sizing.default_tier is not None
        # A model that edits keeps the picture's shape by itself, and a size that is only a guess may be refused.
        if source and capabilities.guessed and not is_sized and not must_be_told:
            requested, sizing = RequestedSize(requested.size if sizes.exact_of(requested.size) else None), None
        model_size, resize = sizes.fit(requested, sizing, takes_auto=capabilities.takes_auto)
        if source and not (resize.size or requested.ratio or requested.size == "auto"):
            resize = sizes.resize_to(None, f"{source.pixels.width}:{source.pixels.height}")
        return requested, model_size, resize

    def _requested_size(self) -> RequestedSize:
        inherited, kept = [], self._kept
        if self.edited and kept and max(kept.pixels) <= sizes.MAX_EDGE:
            # The tier applies where the call sets another ratio, which rules the exact pixels out.
            inherited = [RequestedSize(str(kept.pixels)), RequestedSize(sizes.tier_of(self.edited.prepared.pixels))]
        elif self._source:
            inherited = [RequestedSize(hint=self._source.pixels.aspect)]
        asked, from_preset, saved = (
            RequestedSize(each.size, each.ratio) for each in (self.call, self.preset, self.defaults)
        )
        return sizes.merge([asked, from_preset, *inherited, saved])

    def look(self) -> Look:
        named, background = _named_format(self.call, self.out), self._background()
        file_format = named or self._unnamed_format()
        if background == "transparent" and file_format == "jpg" and not named:
            return Look(background, "png")
        if background == "transparent" and file_format == "jpg" and not self.call.patches:
            return Look("opaque", "jpg", msg("call.transparency_lost") if self._source else msg("call.jpeg_is_opaque"))
        if self._source and self.preset.background == "transparent" and background in (None, "auto"):
            return Look(background, file_format, msg("call.background_not_for_edits"))
        return Look(background, file_format)

    def _background(self) -> str | None:
        """A saved one is for new pictures. An edit is transparent if its source is."""
        if self.call.background not in (None, "auto"):
            return self.call.background
        if self._source:
            return "transparent" if self._source.is_cut_out else self.call.background
        return self.preset.background or self.defaults.background or self.call.background

    def _unnamed_format(self) -> Format | None:
        inherited = inherited_format(self._kept.format) if self._kept else None
        if self.call.patches:  # the source decides, since most of the result is the source
            return inherited or "png"
        return self.preset.format or inherited or self.defaults.format

    def encoding(self, file_format: Format | None, resize: Resize) -> Encoding:
        call = self.call
        if not call.max_kb:
            return Encoding(format=file_format, faithful=call.patches)
        return Encoding(
            format=file_format,
            faithful=call.patches,
            max_bytes=call.max_kb * 1000,
            any_format=_named_format(call, self.out) is None,
            keeps_pixels=bool(call.patches or call.size or self.preset.size or resize.size),
        )
