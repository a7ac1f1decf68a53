"""A call's references and mask, made ready to send, and what an edit inherits from the first."""

from dataclasses import dataclass

from agnes_mcp import references, sizes
from agnes_mcp.config.settings import Settings
from agnes_mcp.domain import Format, Job, Reference, Upload
from agnes_mcp.exports.destinations import writable_format
from agnes_mcp.providers.abilities import Abilities
from agnes_mcp.service import lookup
from agnes_mcp.service.context import Service
from agnes_mcp.sizes import Wish


@dataclass(frozen=True)
class Input:
    reference: Reference
    prepared: references.Prepared
    job: Job | None = None


def read_image(service: Service, settings: Settings, argument: str, source: str, able: Abilities) -> Input:
    with references.naming(argument, source):
        loaded = lookup.load(service, settings, source)
        prepared = references.prepare(loaded.data, able.reference_bytes)
    label = loaded.job.id if loaded.job else references.label(source, prepared.upload)
    return Input(Reference(label, prepared.upload.name), prepared, loaded.job)


def read_anchor(service: Service, anchor: Reference, able: Abilities) -> Input:
    with references.naming("The preset's image", anchor.source):
        prepared = references.prepare(references.kept(anchor.name, service.home.references).data, able.reference_bytes)
    return Input(Reference(anchor.source, prepared.upload.name), prepared)


def read_mask(service: Service, settings: Settings, source: str, first: Input) -> Upload:
    crop = first.job.export.pixels if first.job and first.job.export else None
    with references.naming("mask", source):
        return references.prepare_mask(lookup.load(service, settings, source).data, first.prepared, crop)


def inherited_size(first: Input | None) -> tuple[Wish, ...]:
    """What an edit inherits: a file's shape, or the very pixels of an earlier result."""
    if first and first.job and (file := first.job.file) and 0 < max(file.pixels) <= sizes.MAX_EDGE:
        # The tier applies where the call sets another ratio, which rules the exact pixels out.
        return Wish(str(file.pixels)), Wish(sizes.tier_of((first.job.original or file).pixels))
    return (Wish(hint=first.prepared.pixels.aspect),) if first else ()


def inherited_format(first: Input | None) -> Format | None:
    return writable_format(first.job.file.format) if first and first.job and first.job.file else None
