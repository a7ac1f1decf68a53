"""Settling the options that a call leaves open, from its preset, the picture that it edits, or the defaults."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Self

from agnes_mcp import sizes
from agnes_mcp.assets.destinations import Out, inherited_format
from agnes_mcp.config.presets import Choices
from agnes_mcp.domain import Combination, Encoding, FileFormat, ModelSize, Pixels, Resize
from agnes_mcp.errors import Refusal
from agnes_mcp.frozen import Frozen
from agnes_mcp.messages import Message, msg, name_of
from agnes_mcp.providers import Capabilities, prompts
from agnes_mcp.service.arguments import Generate
from agnes_mcp.service.library.resolve_sources import SourceInfo
from agnes_mcp.service.making.planning import finishing, limits, sheets
from agnes_mcp.service.making.planning.regions import Region
from agnes_mcp.sizes import RequestedSize


class Look(Frozen):
    """The background and the format, which constrain each other, and a note on what had to give way."""

    background: str | None
    format: FileFormat | None
    note: Message | None = None


def check_format(call: Generate, out: Out | None) -> None:
    if call.background == "transparent" and _named_format(call, out) == "jpg":
        raise Refusal("call.transparent_jpeg")
    if (call.sheet or call.frames) and call.fit == "extend":
        raise Refusal("call.one_way", ways=[name_of("sheet" if call.sheet else "frames"), name_of("fit")])
    finishing.check_padding(call)
    finishing.check_format_can_combine(_combination(call, _named_format(call, out)), _named_format(call, out))
    colour_of(call)


def colour_of(call: Generate) -> tuple[int, int, int] | None:
    """Return the colour to put the subject on, if any. Frames are always cut out, so opaque ones go on white."""
    if call.frames and call.background == "opaque":
        return 255, 255, 255
    return finishing.colour_of(call, ("auto", "opaque", "transparent"))


def background_said(call: Generate) -> str | None:
    """Return "transparent" or "opaque" if the call itself settles which background the model is asked for."""
    if call.frames or (call.fit == "subject" and call.background != "opaque") or colour_of(call):
        return "transparent"
    return None if call.background == "auto" else call.background


def _combination(call: Generate, file_format: FileFormat | None) -> Combination | None:
    if not call.frames:
        return None
    return "atlas" if file_format == "png" else "animation"


def _named_format(call: Generate, out: Out | None) -> FileFormat | None:
    return (out.format if out else None) or call.format


class ResolvedOptions(Frozen):
    call: Generate
    preset: Choices
    defaults: Choices
    out: Out | None
    edited: SourceInfo | None = None
    edited_path: Path | None = None

    @property
    def given_sizes(self) -> list[str | None]:
        """Return the size that the call gives for each file of a picture."""
        return [*dict.fromkeys(self.call.sizes)] or [self.call.size]

    @property
    def _inherited_from(self) -> SourceInfo | None:
        """Return the edited picture if the result takes its size and format: it was generated, or is being replaced."""
        source, out, path = self.edited, self.out, self.edited_path
        if not source or source.is_generated:
            return source
        is_in_place = (
            out and path and out.path.with_suffix(out.path.suffix.lower()) == path.with_suffix(path.suffix.lower())
        )
        return source if is_in_place else None

    def quality(self) -> str | None:
        return self.call.quality or self.preset.quality or self.defaults.quality

    def size_needed(self, size: str | None) -> str | None:
        """Return the pixels or the tier that a picture has to have for a file of this size."""
        if self.call.sheet or self.call.frames:
            return str(sheets.cell_pixels(size or self.preset.size, self.call.ratio))
        needed = self._at(size)._requested_size().size
        return None if needed == "auto" else needed

    def resizes(self) -> list[Resize]:
        """Return, for each of the call's sizes, the step that would give any model's picture that size."""
        call = self.call
        if call.sheet or call.frames:
            return self._resizes_of_figures()
        if call.patches:
            exact = [size if call.sizes or size not in (*sizes.TIERS, "auto") else None for size in self.given_sizes]
            return [Resize(size=size, ratio=call.ratio, anchor="center") for size in exact]
        resizes = [self._at(size)._resize_for(self._at(size)._requested_size(), None) for size in self.given_sizes]
        return self._at_the_given_sizes([resize for _, resize in resizes])

    def _at(self, size: str | None) -> Self:
        return replace(self, call=self.call.model_copy(update={"size": size})) if self.call.sizes else self

    def _at_the_given_sizes(self, resizes: Sequence[Resize]) -> list[Resize]:
        """Give each resize its entry in `sizes`, since a tier there also sets the size that the file is scaled to."""
        if not self.call.sizes:
            return list(resizes)
        return [replace(each, size=each.size or size) for each, size in zip(resizes, self.given_sizes, strict=True)]

    def sizing(
        self, capabilities: Capabilities, region: Region | None
    ) -> tuple[RequestedSize, ModelSize, list[Resize]]:
        """Return the requested size, the size to ask the model for, and the resize for each of the call's sizes."""
        call = self.call
        if call.sheet or call.frames:
            return RequestedSize(), self._model_size_for_figures(capabilities), self.resizes()
        if region:
            return RequestedSize(), region.model_size, self.resizes() if call.sizes else [region.resize]
        each = [self._at(size)._sizing_for_model(capabilities) for size in self.given_sizes]
        requested, model_size, _ = max(each, key=lambda sizing: (sizing[1].pixels or Pixels(0, 0)).area)
        return requested, model_size, self._at_the_given_sizes([resize for _, _, resize in each])

    def _resizes_of_figures(self) -> list[Resize]:
        given = [size or self.preset.size for size in self.given_sizes]
        ratio = self.call.ratio or (None if sizes.exact_of(given[0]) else self.preset.ratio)
        return [Resize(size=None if size == "auto" else size, ratio=ratio, anchor="center") for size in given]

    def _model_size_for_figures(self, capabilities: Capabilities) -> ModelSize:
        if not self.call.frames:
            return sheets.CELL
        cell = max((sheets.cell_pixels(each.size, each.ratio) for each in self.resizes()), key=lambda each: each.area)
        return sheets.model_size_for(prompts.rows_of_frames(self.call.frames), cell, capabilities)

    def _resize_for(
        self, requested: RequestedSize, sizing: sizes.Menu | sizes.Grid | None, *, takes_auto: bool = False
    ) -> tuple[ModelSize, Resize]:
        model_size, resize = sizes.fit(requested, sizing, takes_auto=takes_auto)
        if (source := self.edited) and not (resize.size or requested.ratio or requested.size == "auto"):
            resize = sizes.resize_to(None, f"{source.pixels.width}:{source.pixels.height}")
        return model_size, resize

    def _sizing_for_model(self, capabilities: Capabilities) -> tuple[RequestedSize, ModelSize, Resize]:
        requested, source, sizing = self._requested_size(), self.edited, capabilities.sizing
        is_sized = any((self.call.size, self.call.ratio, self.preset.size, self.preset.ratio))
        must_be_told = sizing is not None and sizing.default_tier is not None
        # A model that edits keeps the picture's shape by itself, and a size that is only a guess may be refused.
        if source and capabilities.guessed and not is_sized and not must_be_told:
            requested, sizing = RequestedSize(requested.size if sizes.exact_of(requested.size) else None), None
        model_size, resize = self._resize_for(requested, sizing, takes_auto=capabilities.takes_auto)
        exact = sizes.exact_of(requested.size)
        if source and exact and sizing and self._is_cropped_afterwards(source, exact, capabilities):
            model_size = sizes.covering_in_shape(exact, source.pixels.aspect, sizing)
        return requested, model_size, resize

    def _is_cropped_afterwards(self, source: SourceInfo, exact: Pixels, capabilities: Capabilities) -> bool:
        """Return whether to edit a photo in its own shape and crop it, since a squeezing model would extend it."""
        is_one_photo = len(self.call.images) == 1 and not source.is_cut_out
        is_another_shape = sizes.share_cropped(source.pixels, exact) > limits.SLIGHT_SQUEEZE
        return capabilities.squeezes_references and is_one_photo and is_another_shape

    def _requested_size(self) -> RequestedSize:
        inherited, kept = [], self._inherited_from
        if kept and max(kept.pixels) <= sizes.MAX_EDGE:
            # The tier applies where the call sets another ratio, which rules the exact pixels out.
            inherited = [RequestedSize(str(kept.pixels)), RequestedSize(sizes.tier_of(kept.detail))]
        elif self.edited:
            inherited = [RequestedSize(hint=self.edited.pixels.aspect)]
        asked, from_preset, saved = (
            RequestedSize(each.size, each.ratio) for each in (self.call, self.preset, self.defaults)
        )
        return sizes.merge([asked, from_preset, *inherited, saved])

    def look(self) -> Look:
        named, background = _named_format(self.call, self.out), self._background()
        file_format = named or self._default_format()
        if colour_of(self.call):
            return Look(background, file_format)
        if background == "transparent" and file_format == "jpg" and not named:
            return Look(background, "png")
        if background == "transparent" and file_format == "jpg" and not self.call.patches:
            return Look("opaque", "jpg", msg("call.transparency_lost") if self.edited else msg("call.jpeg_is_opaque"))
        if self.edited and self.preset.background == "transparent" and background in (None, "auto"):
            return Look(background, file_format, msg("call.background_not_for_edits"))
        return Look(background, file_format)

    def _background(self) -> str | None:
        """Return the background to ask for. A saved choice is only for new pictures; an edit follows its source."""
        if said := background_said(self.call):
            return said
        if self.edited:
            return "transparent" if self.edited.is_cut_out else self.call.background
        return self.preset.background or self.defaults.background or self.call.background

    def _default_format(self) -> FileFormat | None:
        if self.call.frames:
            return "gif"
        inherited = inherited_format(self._inherited_from.format) if self._inherited_from else None
        if self.call.patches:  # the source decides, since most of the result is the source
            return inherited or "png"
        return self.preset.format or inherited or self.defaults.format

    def encoding(self, file_format: FileFormat | None, resize: Resize) -> Encoding:
        call = self.call
        combine = _combination(call, file_format)
        plain = Encoding(format=file_format, faithful=call.patches, combine=combine, fps=call.fps, dpi=call.dpi)
        if not call.max_kb:
            return plain
        return replace(
            plain,
            max_bytes=call.max_kb * 1000,
            any_format=_named_format(call, self.out) is None,
            keeps_pixels=bool(call.patches or call.size or self.preset.size or resize.size),
        )
