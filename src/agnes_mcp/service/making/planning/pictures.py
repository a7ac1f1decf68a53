"""The pictures that are sent with a request."""

from collections.abc import Sequence
from dataclasses import replace

from agnes_mcp import imaging, sizes
from agnes_mcp.assets.inputs import prepare
from agnes_mcp.domain import Reference
from agnes_mcp.frozen import Frozen
from agnes_mcp.providers import Capabilities
from agnes_mcp.service.arguments import Generate
from agnes_mcp.service.context import Service
from agnes_mcp.service.library.resolve_sources import Input, SourceResolver
from agnes_mcp.service.making.planning import regions
from agnes_mcp.service.making.planning.regions import Region


class Pictures(Frozen):
    inputs: Sequence[Input]  # the call's references and then its preset's
    region: Region | None = None
    parents: tuple[str, ...] = ()


class PictureFinder(Frozen):
    service: Service
    resolver: SourceResolver
    call: Generate
    styles: Sequence[Reference]
    capabilities: Capabilities

    def prepare(self) -> Pictures:
        """Return the pictures to send. If only a region of a picture is edited, only a window around it is sent."""
        sources, mask = self.resolver.references(self.call.images, regions.picture_in(self.call.mask))
        limit, region = self.capabilities.reference_bytes, None
        if self.call.patches:
            with self.service.decoding:
                region = regions.plan(self.service, self.call, sources[0], mask, self.capabilities)
        inputs = [region.window] if region else []
        inputs += [self.resolver.ready(source, limit) for source in sources[len(inputs) :]]
        copies = (self.resolver.copy(style, limit) for style in self.styles)
        inputs += [replace(copy, reference=replace(copy.reference, role="style")) for copy in copies]
        return Pictures(inputs, region, tuple(dict.fromkeys(source.image.id for source in sources if source.image)))

    def adapted(self, pictures: Pictures) -> Pictures:
        """Fit another model's pictures to this model's limits. A region keeps its window, so one stitch suits both."""
        limit, region = self.capabilities.reference_bytes, pictures.region
        with self.service.decoding:
            inputs = [_shrink_to_limit(given, limit) for given in pictures.inputs]
        if region:
            tier = self.call.size if self.call.size in sizes.TIERS else None
            region = replace(region, model_size=regions.model_size_for(region.stitch.window, tier, self.capabilities))
        return replace(pictures, inputs=inputs, region=region)


def _shrink_to_limit(given: Input, limit: int) -> Input:
    data = given.prepared.data
    if len(data) <= limit:
        return given
    prepared = prepare(data, imaging.decode(data), limit)
    return replace(given, reference=replace(given.reference, name=prepared.name), prepared=prepared)
