"""Reducing what a call says of one file to its ask."""

from collections.abc import Sequence

from agnes_mcp import sizes
from agnes_mcp.config.presets import Choices
from agnes_mcp.domain import Ask, Paper
from agnes_mcp.domain.ask import hashed
from agnes_mcp.frozen import Frozen
from agnes_mcp.providers import placeholder
from agnes_mcp.service.arguments import Generate
from agnes_mcp.service.library.sources import Source
from agnes_mcp.service.making.planning import options
from agnes_mcp.sizes import RequestedSize
from agnes_mcp.store.migrations import format_5_asks


class Said(Frozen, kw_only=True):
    """What a call and its preset say, with none of the user's defaults."""

    call: Generate
    preset: Choices
    sources: Sequence[Source]
    mask: Source | None
    makers: tuple[str | None, str | None]  # the provider and the model, where they were named
    paper: Paper | None = None

    def size_of(self, size: str | None) -> RequestedSize:
        call, preset = self.call, self.preset
        is_of_one_edge = size is not None and size[-1] in "wh" and not (call.ratio or preset.ratio or preset.size)
        edited = RequestedSize(hint=self._source_aspect) if is_of_one_edge else RequestedSize()
        return sizes.merge([RequestedSize(size, call.ratio), RequestedSize(preset.size, preset.ratio), edited])

    def shape_of(self, size: str | None) -> str:
        """Return the standard ratio that is nearest to a file of this size."""
        if self.paper:  # A4 lies just between 2:3 and 3:4, and neither a bleed nor A5 should make it another picture
            return sizes.nearest_ratio((self.paper.width / self.paper.height) ** 1.03)
        said = self.size_of(size)
        exact = sizes.exact_of(said.size)
        aspect = exact.aspect if exact else float(sizes.aspect_of(said.ratio)) if said.ratio else said.hint
        return sizes.nearest_ratio(aspect or self._source_aspect or 1)

    @property
    def _source_aspect(self) -> float | None:
        is_an_edit = self.sources and not (self.call.sheet or self.call.frames) and self.sources[0].info.pixels.area
        return self.sources[0].info.pixels.aspect if is_an_edit else None

    def ask(self, prompt: str, variant: int, size: str | None, own_result: int | None) -> Ask:
        """Return one file's ask. `own_result` indexes a source that this call may have made: in place, or `last`."""
        call, said = self.call, self.size_of(size)
        digests = [source.digest for source in self.sources]
        picture, of_itself = self._picture(prompt, variant, size, digests), None
        if own_result is not None:
            of_itself = self._picture(prompt, variant, size, [*digests[:own_result], "", *digests[own_result + 1 :]])
        provider, model = (None, None) if placeholder.MODEL in self.makers else self.makers
        return Ask(
            picture=picture,
            provider=provider.lower() if provider else None,
            model=model,
            look=hashed(call.fit, call.padding, options.colour_of(call), call.pixel_art),
            size=hashed(said.size, said.ratio, call.max_kb, call.dpi, call.fps),
            of_itself=of_itself,
        )

    def _picture(self, prompt: str, variant: int, size: str | None, digests: Sequence[str]) -> str:
        call, preset = self.call, self.preset
        background = options.background_said(call) or (None if self.sources else preset.background)
        return hashed(
            prompt,
            [*digests, *(style.name for style in preset.images)],
            self.mask.digest if self.mask else call.mask,
            [size, call.ratio] if call.fit == "extend" else None,  # which say how far it is extended
            call.quality or preset.quality,
            None if background == "auto" else background,
            call.seed,
            variant,
            None if call.mask else self.shape_of(size),
            call.frames,
            call.consistent,
        )


def earlier_picture(source: Source, ask: Ask, prompt: str, variant: int) -> str | None:
    """Return the picture hash of the source's ask if this same edit made the source, and otherwise None."""
    alike = ask.of_itself, format_5_asks.of_itself(prompt, variant)
    return next((each.picture for each in source.asks if each.of_itself in alike), None)
