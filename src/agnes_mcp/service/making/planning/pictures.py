"""The pictures that go up with a request."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from agnes_mcp import imaging, sizes
from agnes_mcp.assets.inputs import Prepared, prepare
from agnes_mcp.domain import ID, Generation, Image, KeyColour, Reference, Stitch
from agnes_mcp.providers import Capabilities
from agnes_mcp.service.arguments import Generate
from agnes_mcp.service.context import Service
from agnes_mcp.service.library import sources
from agnes_mcp.service.library.resolve_sources import Input, SourceInfo, SourceResolver
from agnes_mcp.service.library.sources import Source
from agnes_mcp.service.making.planning import regions
from agnes_mcp.service.making.planning.regions import Region


@dataclass(frozen=True)
class Pictures:
    inputs: Sequence[Input]  # the call's references and then its preset's
    region: Region | None = None
    parents: tuple[str, ...] = ()
    sources: Sequence[Source] = ()
    as_before: Mapping[int, Input] = field(default_factory=dict)  # in the place of those sources
    key_colour: KeyColour | None = None  # that was chosen for them then


@dataclass(frozen=True)
class PictureFinder:
    service: Service
    resolver: SourceResolver
    call: Generate
    styles: Sequence[Reference]
    capabilities: Capabilities

    def locate(self) -> tuple[list[Source], Source | None]:
        """The call's references, and its mask if that is a picture."""
        mask = self.call.mask
        return self.resolver.references(self.call.images, None if not mask or regions.is_box(mask) else mask)

    def prepare(self) -> Pictures:
        return self._prepare(self.locate()[0], {})

    def prepare_like(self, pictures: Pictures) -> Pictures:
        """Afresh, from the same sources as for another model."""
        return self._prepare(pictures.sources, pictures.as_before)

    def adapted(self, pictures: Pictures) -> Pictures:
        """Those for another model, within this one's limits. A region keeps its window, so one stitch suits both."""
        limit, region = self.capabilities.reference_bytes, pictures.region
        with self.service.decoding:
            inputs = [_within(given, limit) for given in pictures.inputs]
        if region:
            tier = self.call.size if self.call.size in sizes.TIERS else None
            region = replace(region, model_size=regions.model_size_for(region.stitch.window, tier, self.capabilities))
        return replace(pictures, inputs=inputs, region=region)

    def prepare_as_before(self, image: Image, index: int) -> Pictures | None:
        """With one reference as it was before the edit that gave this image."""
        located, _ = self.locate()
        source = located[index]
        if not image.purchase or index >= len(image.purchase.request.references):
            return None
        if index or not self.call.patches:
            pictures = self._prepare(located, {index: self._earlier_input(source, image.purchase, index)})
            return replace(pictures, key_colour=image.purchase.request.key_colour)
        if not (stitch := image.asset.last_step(Stitch)):
            return None
        before = sources.of_bytes(stitch.source.source, source.stem, self.resolver.bytes_of(stitch.source))
        return self._prepare([before, *located[1:]], {})

    def _earlier_input(self, source: Source, edit: Generation, index: int) -> Input:
        reference = (edit.first_request or edit.request).references[index]
        data = self.resolver.bytes_of(reference)
        copy, has_alpha, is_cut_out = imaging.identify(data), False, False
        if copy.may_have_alpha:
            with self.service.decoding:
                picture = imaging.decode(data).picture
            has_alpha, is_cut_out = imaging.has_transparency(picture), imaging.is_cut_out(picture)
        prepared = Prepared(data, copy.format, copy.pixels, has_alpha)
        pixels, was_generated = edit.source_pixels or source.info.pixels, bool(ID.fullmatch(reference.source))
        info = SourceInfo(pixels, source.info.format, is_cut_out, was_generated)
        return Input(Reference(reference.source, reference.name), prepared, info)

    def _prepare(self, located: Sequence[Source], as_before: Mapping[int, Input]) -> Pictures:
        """Of a picture that is edited in part, only a window is sent."""
        limit, region, ready = self.capabilities.reference_bytes, None, dict(as_before)
        if self.call.patches:
            with self.service.decoding:
                region = regions.plan(self.service, self.call, located[0], self.locate()[1], self.capabilities)
            ready[0] = region.window
        inputs = [ready.get(index) or self.resolver.ready(source, limit) for index, source in enumerate(located)]
        copies = (self.resolver.copy(style, limit) for style in self.styles)
        inputs += [replace(copy, reference=replace(copy.reference, role="style")) for copy in copies]
        parents = tuple(dict.fromkeys(source.image.id for source in located if source.image))
        return Pictures(inputs, region, parents, located, as_before)


def _within(given: Input, limit: int) -> Input:
    data = given.prepared.data
    if len(data) <= limit:
        return given
    prepared = prepare(data, imaging.decode(data), limit)
    return replace(given, reference=replace(given.reference, name=prepared.name), prepared=prepared)
