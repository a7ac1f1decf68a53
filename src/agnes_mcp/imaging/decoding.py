"""Decoding a file's bytes into a checked, upright sRGB picture."""

import functools
import io
import itertools
import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import field, replace
from typing import Any, TypeVar

from PIL import ExifTags, Image, ImageSequence, JpegImagePlugin, PngImagePlugin, TiffImagePlugin

from agnes_mcp.domain import Pixels
from agnes_mcp.errors import BadImage, OutOfMemory
from agnes_mcp.frozen import Frozen
from agnes_mcp.imaging import chunks, colours
from agnes_mcp.imaging.provenance import Provenance, has_its_recipe, provenance_of
from agnes_mcp.messages import Message, msg

Picture = Image.Image
T = TypeVar("T")

MAX_PIXELS = 120_000_000
MAX_FRAMES = 500
MAX_DPI = 2400
# Named one by one, because some of Pillow's other readers start outside programs.
_COMMON = ("PNG", "JPEG")
_OTHERS = ("WEBP", "GIF", "TIFF", "BMP", "AVIF", "JPEG2000", "PSD", "ICO", "PPM")
_MOVING = ("GIF", "PNG", "WEBP", "AVIF")
_TIFF_PREVIEW_OR_MASK = 0b101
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


class ImageInfo(Frozen):
    format: str
    pixels: Pixels
    animated: bool = field(default=False, compare=False, kw_only=True)
    pages: int = field(default=1, compare=False, kw_only=True)
    may_have_alpha: bool = field(default=True, compare=False, kw_only=True)
    has_its_recipe: bool = field(default=False, compare=False, kw_only=True)  # a prompt or a workflow
    flawed: bool = False  # its pixels are whole, but a strict program would refuse the file


class Decoded(Frozen):
    picture: Picture
    info: ImageInfo
    orientation: int
    altered: bool  # whether the picture now differs from the pixels in the file
    provenance: Provenance | None = None
    jpeg_coding: Mapping[str, Any] | None = None  # how a JPEG was compressed, as options for saving one
    animated: bool = False
    dpi: int | None = None
    notes: tuple[Message, ...] = ()  # on what the file holds and the picture lacks


def identify(data: bytes) -> ImageInfo:
    """Describe a file from its header alone, which is enough to refuse most of what is no picture or too large."""
    return _read_or_mend(_info, data)[0]


def verify(data: bytes) -> ImageInfo:
    """Check that the bytes are a whole image, as cheaply as the format allows."""
    info, flawed = _read_or_mend(_verify, data)
    return replace(info, flawed=flawed)


def upright_info(data: bytes) -> ImageInfo:
    """Describe a file from its header alone, with the size that `decode` would give it."""
    return _read_or_mend(_upright_info, data)[0]


def decode(data: bytes, scale: float = 1) -> Decoded:
    """Return the first frame, upright, in sRGB, as RGB or RGBA, with no metadata.

    A JPEG may come smaller, which is far quicker, but no smaller than `scale`.
    """
    decoded, flawed = _read_or_mend(functools.partial(_decode, data=data, scale=scale), data)
    return replace(decoded, info=replace(decoded.info, flawed=True), altered=True) if flawed else decoded


def _read_or_mend(read: Callable[[Picture], T], data: bytes) -> tuple[T, bool]:
    """Return what `read` makes of the file, and whether the file had to be mended first.

    A picture is accepted if all its pixels decode, since relays label theirs by hand and get the checksum wrong.
    """
    try:
        with _opened(data) as image:
            return read(image), False
    except _Damaged:
        if not (sound := chunks.mended(data)):
            raise
    with _opened(sound) as image:
        image.load()
    with _opened(sound) as image:
        return read(image), True


def _upright_info(image: Picture) -> ImageInfo:
    turned = "exif" in image.info and _orientation(image) >= 5
    info = replace(_info(image), animated=_is_animated(image), pages=len(_page_numbers(image)))
    return replace(info, pixels=Pixels(image.height, image.width)) if turned else info


def _verify(image: Picture) -> ImageInfo:
    info = _info(image)
    if info.format == "png":
        image.verify()  # every chunk's checksum, up to the end mark
    else:
        image.draft(None, (64, 64))
        image.load()
    return info


def _decode(image: Picture, data: bytes, scale: float) -> Decoded:
    if scale < 1:
        image.draft(None, (math.ceil(image.width * scale), math.ceil(image.height * scale)))
    pages = len(_page_numbers(image))
    decoded = _decode_current_page(image, data)
    return replace(decoded, info=replace(decoded.info, pages=pages))


def _decode_current_page(image: Picture, data: bytes) -> Decoded:
    turned_by_pillow = _orientation(image) if image.format == "TIFF" else 1  # as it loads, dropping the tag
    image.load()
    info, orientation, provenance = _info(image), _orientation(image), provenance_of(image)
    dpi = _dpi(image)
    picture = upright(colours.in_srgb(image, data), orientation)
    orientation = max(orientation, turned_by_pillow)
    is_altered = orientation != 1 or picture is not image
    if picture is image and image.format in _OTHERS:  # their readers keep state in `info`
        picture = image.copy()
    picture.info = {}
    return Decoded(
        picture,
        info,
        orientation,
        altered=is_altered,
        provenance=provenance,
        jpeg_coding=_jpeg_coding(image),
        dpi=dpi,
        animated=_is_animated(image),
    )


def pages_of(data: bytes) -> Iterator[Decoded]:
    """Yield each page of a TIFF, decoded as `decode` does the first."""
    with _opened(data) as image:
        numbers = _page_numbers(image)
        if len(numbers) > MAX_FRAMES:
            raise BadImage("picture.too_many_pages", limit=MAX_FRAMES)
        for number in numbers:
            image.seek(number)
            if image.width * image.height > MAX_PIXELS:
                raise BadImage(_TOO_MANY_PIXELS)
            yield _decode_current_page(image, data)


def _page_numbers(image: Picture) -> list[int]:
    """Return which of a file's pictures are pages, stopping just past the limit. Only a TIFF has more than one."""
    if not isinstance(image, TiffImagePlugin.TiffImageFile):
        return [0]
    numbers = [0]
    for number, page in enumerate(itertools.islice(ImageSequence.Iterator(image), 1, MAX_FRAMES + 1), 1):
        if not page.getexif().get(ExifTags.Base.NewSubfileType, 0) & _TIFF_PREVIEW_OR_MASK:
            numbers.append(number)
    image.seek(0)
    return numbers


def _is_animated(image: Picture) -> bool:
    return image.format in _MOVING and getattr(image, "is_animated", False)


def _dpi(image: Picture) -> int | None:
    """Return the picture's DPI, or None if it has no usable one or only what programs write when nobody set one."""
    try:
        dpi = round(float(image.info["dpi"][0]))
    except (KeyError, TypeError, ValueError, OverflowError, ZeroDivisionError):
        return None
    return dpi if 10 <= dpi <= MAX_DPI and dpi not in (72, 96) else None


def frames_of(data: bytes) -> tuple[list[tuple[Picture, float]], int]:
    """Return an animation's frames, each with its milliseconds, and how often it plays, where 0 is for ever."""
    with _opened(data) as image:
        count = getattr(image, "n_frames", 1)
        if count > MAX_FRAMES or count * image.width * image.height > MAX_PIXELS:
            raise BadImage("picture.too_many_frames", limit=MAX_FRAMES, megapixels=MAX_PIXELS // 1000000)
        frames, plays = [], _plays(image)
        first = 1 if image.info.get("default_image") else 0  # a PNG may have a still for viewers that cannot play it
        for frame in itertools.islice(ImageSequence.Iterator(image), first, None):
            picture = frame.convert("RGBA")
            picture.info, milliseconds = {}, frame.info.get("duration") or 0
            # As browsers play them.
            frames.append((picture, milliseconds if milliseconds > 10 else 100))
        return frames, plays


def _plays(image: Picture) -> int:
    loop: int | None = image.info.get("loop")
    if image.format != "GIF" or loop == 0:
        return loop or 0
    return 1 + (loop or 0)  # a GIF counts only its repeats


def _jpeg_coding(image: Picture) -> dict[str, Any] | None:
    if not isinstance(image, JpegImagePlugin.JpegImageFile) or image.mode not in ("RGB", "L"):
        return None
    return {"qtables": image.quantization, "subsampling": JpegImagePlugin.get_sampling(image)}


def upright(picture: Picture, orientation: int) -> Picture:
    """Turn a picture upright. Pillow's `exif_transpose` would rewrite the EXIF block, and fail on any odd tag."""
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
        file = io.BufferedReader(io.BytesIO(data))  # Pillow would copy a bare BytesIO whole, only to learn its length
        image = Image.open(file, formats=_COMMON + _OTHERS + (_register_heif() if data[4:8] == b"ftyp" else ()))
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


@functools.cache
def _register_heif() -> tuple[str, ...]:
    import pillow_heif  # only phones' photos need it

    pillow_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)
    return ("HEIF",)


def _diagnosis(data: bytes) -> Message:
    head = data[:1024]
    if head.startswith(b"%PDF") or (b"<svg" in head and b"<html" not in head.lower()):
        return msg("picture.drawing")
    if head.startswith((b"\x89PNG", b"\xff\xd8", b"RIFF", b"GIF8")) or head[4:11] in (b"ftyphei", b"ftypavi"):
        return msg("picture.damaged")
    return msg("picture.unknown")


def _info(image: Picture) -> ImageInfo:
    name = (image.format or "").lower()
    file_format = {"jpeg": "jpg", "mpo": "jpg", "heif": "heic"}.get(name, name)
    return ImageInfo(
        file_format, pixels_of(image), may_have_alpha=image.has_transparency_data, has_its_recipe=has_its_recipe(image)
    )


def _orientation(image: Picture) -> int:
    try:
        value = image.getexif().get(ExifTags.Base.Orientation)
    except Exception:  # a damaged EXIF block should not cost the picture
        return 1
    return value if isinstance(value, int) and 1 <= value <= 8 else 1
