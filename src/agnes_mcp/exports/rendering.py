"""From a picture and a shape to the bytes of an export."""

from dataclasses import dataclass

from agnes_mcp import sizes
from agnes_mcp.domain import Format, ImageFile, Pixels, Shape
from agnes_mcp.errors import Refusal
from agnes_mcp.exports.destinations import writable_format
from agnes_mcp.imaging import geometry
from agnes_mcp.imaging.decode import Decoded, Facts, Picture, has_transparency, pixels_of, verify
from agnes_mcp.imaging.encode import encode, encode_within


def would_change(shape: Shape, facts: Facts | ImageFile) -> bool:
    """Whether giving an image this shape would make a different file."""
    return _target(shape, facts.pixels) != facts.pixels or shape.format not in (None, facts.format)


def _target(shape: Shape, pixels: Pixels) -> Pixels:
    return shape.exact or (sizes.cropped(pixels, shape.crop) if shape.crop else pixels)


@dataclass(frozen=True)
class Rendering:
    data: bytes
    facts: Facts
    picture: Picture
    notes: tuple[str, ...] = ()


def render(data: bytes | None, decoded: Decoded, shape: Shape) -> Rendering:
    """Given the file's `data`, and nothing to change, the result is those very bytes."""
    picture, source = decoded.picture, pixels_of(decoded.picture)
    untouched = not would_change(shape, decoded.facts) and decoded.orientation == 1
    if data and untouched and writable_format(decoded.facts.format) and len(data) <= (shape.max_bytes or len(data)):
        return Rendering(data, decoded.facts, picture)

    file_format, target = shape.format or writable_format(decoded.facts.format) or "png", _target(shape, source)
    if max(target) > sizes.MAX_EDGE:
        raise Refusal(f"An export of {target} is over the limit of {sizes.MAX_EDGE} pixels an edge. Give a size.")
    notes = []
    if target.width > source.width or target.height > source.height:
        notes.append(f"Scaled up from {source} to {target}, so it may look soft.")
    picture = geometry.cover(picture, target, shape.anchor)
    if file_format == "jpg" and has_transparency(picture):
        notes.append("JPEG has no transparency, so the picture was put on white.")
    if shape.max_bytes:
        picture, data, cost = _squeezed(picture, file_format, shape.max_bytes, may_shrink=not shape.exact)
        notes += [f"To stay under {shape.max_bytes // 1000} KB it was {cost}."] if cost else []
    else:
        data = encode(picture, file_format)
    return Rendering(data, verify(data), picture, tuple(notes))


def _squeezed(
    full: Picture, file_format: Format, max_bytes: int, *, may_shrink: bool
) -> tuple[Picture, bytes, str | None]:
    picture, factor = full, 1.0
    while True:
        data, cost = encode_within(picture, file_format, max_bytes)
        if len(data) <= max_bytes:
            costs = [f"scaled down to {pixels_of(picture)}" if factor < 1 else None, cost]
            return picture, data, " and ".join(filter(None, costs))
        if not may_shrink or max(picture.size) <= 16:
            raise Refusal(
                f"A {pixels_of(picture)} {file_format} of this image takes at least {len(data) // 1000 + 1} KB. "
                "Raise max_kb, or choose a smaller size or webp."
            )
        factor *= 0.7 * (max_bytes / len(data)) ** 0.5  # well past the mark, which leaves room for a decent quality
        picture = geometry.scaled(full, factor)
