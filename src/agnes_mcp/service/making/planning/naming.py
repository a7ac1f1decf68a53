"""Where a new image's file goes, and the name by which a later call finds it again."""

from dataclasses import replace
from pathlib import Path

from agnes_mcp import sizes
from agnes_mcp.assets.destinations import Out, index_of, name_of_file, spelled_as
from agnes_mcp.domain import Asset, Destination
from agnes_mcp.files.paths import name_for, on_any_disk, portable, slug
from agnes_mcp.service.library.sources import Source
from agnes_mcp.service.making.planning.parts import Part


def name_without_a_file(project: Path | None) -> str:
    return on_any_disk((project or Path()) / "*")


def with_its_place(
    asset: Asset, part: Part, edited: Source | None, subject: str | None, number: int, project: Path | None
) -> Asset:
    """`number` is its picture's, within its part."""
    if not part.out:
        return replace(asset, name=name_without_a_file(project))
    stem, out = _stem(part, subject, private=asset.private), part.out
    stem = f"{stem}-{portable(part.mark.rpartition('/')[2])}" if part.mark else stem
    suffix = _size_mark(asset) if len(part.call.sizes) > 1 and out.is_folder else ""
    if len(part.call.sizes) > 1:
        out = out.telling_apart("width")

    def place(out: Out, name: str | None, stem: str, index: str) -> Destination:
        return out.filled(name=name, subject=stem, width=_width_of(asset), index=index).destination(stem + suffix)

    name = edited.unique_stem if edited else None
    destination = place(out, name, stem, index_of(part.first_index + number, part.total))
    destination = replace(destination, is_numbered="index" in out.slots)
    # The name that it is found by must not depend on how many others there are, nor on their names or their order.
    own = part.source.stem if part.source else None
    plain = place(out.for_sources(2), own, own, "#") if own else place(out, name, stem, "#")
    destination = spelled_as(destination, asset.encoding.format, asset.made_from)
    return replace(asset, destination=destination, name=name_of_file(plain))


def name_in_any_size(asset: Asset) -> str:
    """Without what is added to it when its picture is asked for in several sizes."""
    return asset.name.removesuffix(on_any_disk(_size_mark(asset)))


def _size_mark(asset: Asset) -> str:
    return f"-{_width_of(asset) or asset.sizing.size}"


def _width_of(asset: Asset) -> int | None:
    exact = sizes.exact_of(asset.sizing.size)
    return exact.width if exact else None


def _stem(part: Part, subject: str | None, *, private: bool) -> str:
    if part.source:
        return part.source.unique_stem
    if subject:
        return name_for(subject)
    if part.stem:
        return portable(part.stem)
    return slug("" if private else part.subject or part.call.prompt)
