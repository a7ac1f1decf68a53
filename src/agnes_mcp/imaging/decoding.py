"""From bytes to a checked, upright sRGB picture."""

import io
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from PIL import ExifTags, Image, JpegImagePlugin, PngImagePlugin

from agnes_mcp.domain import Pixels
from agnes_mcp.errors import BadImage, OutOfMemory
from agnes_mcp.imaging import chunks
from agnes_mcp.imaging.provenance import Label, label_of
from agnes_mcp.messages import Message, msg

Picture = Image.Image
T = TypeVar("T")

MAX_PIXELS = 120_000_000
# Named one by one, because some of Pillow's other readers start outside programs.
_COMMON = ("PNG", "JPEG")
_OTHERS = ("WEBP", "GIF", "TIFF", "BMP", "AVIF", "JPEG2000", "PSD", "ICO", "PPM")
_TOO_MANY_PIXELS = msg("picture.too_many_pixels", limit=MAX_PIXELS // 1000000)


_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


class _Damaged(BadImage):
    pass


@dataclass(frozen=True)
class Facts:
    format: str
    pixels: Pixels
    flawed: bool = False  # its pixels are whole, but a strict program would refuse the file


@dataclass(frozen=True)
class Decoded:
    picture: Picture
    facts: Facts
    orientation: int
    altered: bool  # whether the picture now differs from the pixels in the file
    label: Label | None = None
    jpeg_coding: Mapping[str, Any] | None = None  # how a JPEG was compressed, as options for saving one


def identify(data: bytes) -> Facts:
    """From the header alone, which is enough to refuse most of what is no picture or too large."""
    return _forgiving(_identify, data)[0]


def verify(data: bytes) -> Facts:
    """Check that the bytes are a whole image, as cheaply as the format allows."""
    facts, flawed = _forgiving(_verify, data)
    return replace(facts, flawed=flawed)


def decode(data: bytes) -> Decoded:
    """The first frame, upright, in sRGB, as RGB or RGBA, with no metadata."""
    decoded, flawed = _forgiving(_decode, data)
    return replace(decoded, facts=replace(decoded.facts, flawed=True), altered=True) if flawed else decoded


def _forgiving(read: Callable[[bytes], T], data: bytes) -> tuple[T, bool]:
    """A picture whose pixels all decode is a picture. Relays label theirs by hand, and get the checksum wrong."""
    try:
        return read(data), False
    except _Damaged:
        if not (sound := chunks.mended(data)):
            raise
    with _opened(sound) as image:
        image.load()
    return read(sound), True


def _identify(data: bytes) -> Facts:
    with _opened(data) as image:
        return _facts(image)


def _verify(data: bytes) -> Facts:
    with _opened(data) as image:
        facts = _facts(image)
        if facts.format == "png":
            image.verify()  # every chunk's checksum, up to the end mark
        else:
            image.draft(None, (64, 64))
            image.load()
        return facts


def _decode(data: bytes) -> Decoded:
    with _opened(data) as image:
        turned_by_pillow = _orientation(image) if image.format == "TIFF" else 1  # as it loads, dropping the tag
        image.load()
        facts, orientation, label = _facts(image), _orientation(image), label_of(image)
        picture = _in_srgb(upright(image, orientation))
        orientation = max(orientation, turned_by_pillow)
        picture.info = {}
        return Decoded(
            picture,
            facts,
            orientation,
            altered=orientation != 1 or picture is not image,
            label=label,
            jpeg_coding=_coding(image),
        )


def _coding(image: Picture) -> dict[str, Any] | None:
    if not isinstance(image, JpegImagePlugin.JpegImageFile) or image.mode != "RGB":
        return None
    return {"qtables": image.quantization, "subsampling": JpegImagePlugin.get_sampling(image)}


def upright(picture: Picture, orientation: int) -> Picture:
    """Not Pillow's `exif_transpose`, which writes the EXIF block anew and fails on any odd tag in it."""
    return picture.transpose(_TURNS[orientation]) if orientation in _TURNS else picture


def pixels_of(picture: Picture) -> Pixels:
    return Pixels(*picture.size)


def has_transparency(picture: Picture) -> bool:
    return picture.mode == "RGBA" and picture.getchannel("A").getextrema() != (255, 255)


@contextmanager
def _opened(data: bytes) -> Iterator[Picture]:
    Image.MAX_IMAGE_PIXELS = MAX_PIXELS  # Pillow would warn below our limit
    PngImagePlugin.MAX_TEXT_CHUNK = PngImagePlugin.MAX_TEXT_MEMORY  # Photoshop writes megabytes of XMP
    try:
        image = Image.open(io.BytesIO(data), formats=_COMMON + _OTHERS)
        if image.width * image.height > MAX_PIXELS:
            raise BadImage(_TOO_MANY_PIXELS)
        yield image
    except BadImage:
        raise
    except Image.DecompressionBombError:
        raise BadImage(_TOO_MANY_PIXELS) from None
    except MemoryError:
        raise OutOfMemory("picture.memory") from None
    except Exception:  # Pillow's readers raise nearly every kind of error on damaged input
        raise _Damaged(_diagnosis(data)) from None


def _diagnosis(data: bytes) -> Message:
    head = data[:1024]
    if head[4:8] == b"ftyp" and head[8:11] in (b"hei", b"hev", b"mif", b"msf"):
        return msg("picture.heic")
    if head.startswith(b"%PDF") or (b"<svg" in head and b"<html" not in head.lower()):
        return msg("picture.drawing")
    if head.startswith((b"\x89PNG", b"\xff\xd8", b"RIFF", b"GIF8")):
        return msg("picture.damaged")
    return msg("picture.unknown")


def _facts(image: Picture) -> Facts:
    name = (image.format or "").lower()
    return Facts("jpg" if name in ("jpeg", "mpo") else name, pixels_of(image))


def _orientation(image: Picture) -> int:
    try:
        value = image.getexif().get(ExifTags.Base.Orientation)
    except Exception:  # a damaged EXIF block should not cost the picture
        return 1
    return value if isinstance(value, int) and 1 <= value <= 8 else 1


def _in_srgb(image: Picture) -> Picture:
    profile = image.info.get("icc_profile")
    if image.mode.startswith("I") or image.mode == "F":
        image = _in_8_bits(image)
    mode = "RGBA" if image.has_transparency_data else "RGB"
    plain = image if image.mode == mode else image.convert(mode)
    if not profile:
        return plain

    from PIL import ImageCms  # most pictures have no profile, and this is slow to import

    with suppress(OSError, ImageCms.PyCMSError):  # viewers too ignore a damaged or mismatched profile
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        if (source.profile.profile_description or "").startswith("sRGB"):
            return plain
        space = {"CMYK": "CMYK", "GRAY": "L"}.get(source.profile.xcolor_space.strip(), "RGB")
        colours = (plain if space == "RGB" else image).convert(space)
        converted = ImageCms.profileToProfile(colours, source, ImageCms.createProfile("sRGB"), outputMode="RGB")
        assert converted is not None  # only the in-place form returns None
        if mode == "RGBA":
            converted.putalpha(plain.getchannel("A"))
        return converted
    return plain


def _in_8_bits(image: Picture) -> Picture:
    """Scanners save 16 bits of grey, which Pillow's own conversion clips to white."""
    scale = 255 if image.mode == "F" and image.getextrema()[1] <= 1 else 1 / 257  # type: ignore[operator]
    wide = image if image.mode == "F" else image.convert("I")
    return wide.point(lambda value: value * scale).convert("L")
