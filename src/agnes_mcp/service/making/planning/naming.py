"""Where a new image's file goes, and the name by which a later call finds it again."""

from dataclasses import replace
from pathlib import Path

from agnes_mcp import sizes
from agnes_mcp.assets.destinations import name_of_file, spelled_as
from agnes_mcp.domain import Asset, Resize
from agnes_mcp.files.paths import name_for, on_any_disk, portable, slug
from agnes_mcp.service.library.sources import Source
from agnes_mcp.service.making.planning.parts import Part


def name_without_a_file(project: Path | None) -> str:
    return on_any_disk((project or Path()) / "*")


def with_its_place(asset: Asset, part: Part, edited: Source | None, subject: str | None, project: Path | None) -> Asset:
    if not part.out:
        return replace(asset, name=name_without_a_file(project))
    exact = sizes.exact_of((asset.last_step(Resize) or Resize()).size)
    width, stem = exact.width if exact else None, _stem(part, subject, private=asset.private)
    out = part.out.filled(name=edited.unique_stem if edited else None, subject=stem, width=width)
    destination = plain = out.destination(stem)
    if part.source:  # its name must not depend on how many other sources there are, nor on their names
        own = part.source.stem
        plain = part.out.for_sources(2).filled(name=own, subject=own, width=width).destination(own)
    destination = spelled_as(destination, asset.encoding.format, asset.made_from)
    return replace(asset, destination=destination, name=name_of_file(plain))


def _stem(part: Part, subject: str | None, *, private: bool) -> str:
    if part.source:
        return part.source.unique_stem
    if subject:
        return name_for(subject)
    if part.stem:
        return portable(part.stem)
    return slug("" if private else part.subject or part.call.prompt)
