"""Images going in: fetched from wherever the caller points, and made fit to send."""

import asyncio
import binascii
import functools
import math
import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import field
from pathlib import Path
from urllib.parse import unquote, unquote_to_bytes

from agnes_mcp.assets import uploads
from agnes_mcp.domain import Format, Pixels
from agnes_mcp.errors import BadImage, NetworkError, Refusal, quoted, reason
from agnes_mcp.files import disk
from agnes_mcp.frozen import Frozen
from agnes_mcp.imaging import Decoded, ImageInfo, Picture, encode, has_transparency, pixels_of, saved, scaled, stripped
from agnes_mcp.messages import Message, msg, name_of

MAX_BYTES = 50_000_000
COPY_NAME = re.compile(r"[0-9a-f]{32}\.\w{3,4}")
# Bare base64 starts as a PNG, JPEG, WebP or GIF does, or else is longer than any path without a dot would be.
_BARE_BASE64 = re.compile(r"(?:base64,)?(?:(?:iVBORw0KGgo|/9j/|UklGR|R0lGOD)[\w+/=\s]{30,}|[\w+/=\s]{500,})", re.ASCII)
_FETCH_SECONDS = 30
_QUALITY = 95
_UPLOAD_PREFIX = "upload:"


class Prepared(Frozen):
    data: bytes = field(repr=False)
    format: str
    pixels: Pixels
    has_alpha: bool = False
    shrunk: bool = False

    @functools.cached_property
    def name(self) -> str:
        """Return the file name of the stored copy, which is the digest of its content."""
        return f"{disk.digest(self.data)}.{self.format}"


@contextmanager
def naming(argument: str, index: int | None, source: str) -> Iterator[None]:
    """Make any refusal say which input it is about."""
    try:
        yield
    except Refusal as refusal:
        shown: Message | str = quoted(source)
        if is_data_uri(source):  # RFC 2397 lets a data URI carry a name
            named = re.match(r"[^,]*;name=([^;,]+)", source[:1000])
            shown = quoted(unquote(named[1])) if named else msg("inputs.data_uri")
        elif uploads.NAME.fullmatch(source):
            shown = msg("inputs.an_upload")
        where = msg(
            "inputs.which", argument=name_of(argument), index=None if index is None else f"[{index}]", source=shown
        )
        if isinstance(refusal, BadImage):
            raise Refusal("inputs.bad", which=where, problem=refusal.message) from None
        raise Refusal("inputs.refused", which=where, problem=refusal.message) from None


def label(source: str, prepared: Prepared) -> str:
    """Return the text by which a source is recorded, without a data URI's bytes or a URL's credentials."""
    if is_data_uri(source) or uploads.NAME.fullmatch(source):
        return _UPLOAD_PREFIX + prepared.name[:8]
    return re.sub(r"(?<=://)[^/]*@|[?#].*", "", source) if is_url(source) else source


def is_upload(label: str) -> bool:
    return label.startswith(_UPLOAD_PREFIX)


def fetch(source: str, proxy: str | None) -> bytes:
    """Return the bytes behind an http(s): or data: URI."""
    if is_data_uri(source):
        return from_data_uri(source)

    from agnes_mcp.net.client import Client  # slow to import, and few commands need it

    try:
        return asyncio.run(Client(proxy=proxy, seconds=_FETCH_SECONDS, max_bytes=MAX_BYTES).download(source))
    except NetworkError as error:
        raise Refusal("inputs.not_downloaded", reason=error.message) from None


def is_url(source: str) -> bool:
    return source[:8].lower().startswith(("http://", "https://"))


def is_data_uri(source: str) -> bool:
    """Return whether the source is a data URI. Bare base64 counts too, since models leave the header off."""
    return source[:5].lower() == "data:" or bool(_BARE_BASE64.fullmatch(source[:2000]))


def from_data_uri(uri: str) -> bytes:
    too_large = Refusal("inputs.too_large", limit=MAX_BYTES // 1000000)
    if len(uri) > MAX_BYTES * 1.4:  # base64 takes a third more, and line breaks a little
        raise too_large
    bare = uri[:5].lower() != "data:"
    header, _, payload = (f";base64,{uri.removeprefix('base64,')}" if bare else uri).partition(",")
    data = unquote_to_bytes(payload)
    if header.lower().endswith(";base64"):
        try:
            digits = data.translate(None, b" \t\r\n").rstrip(b"=")
            data = binascii.a2b_base64(digits + b"=" * (-len(digits) % 4), strict_mode=True)
        except binascii.Error:
            raise Refusal("inputs.base64") from None
    if len(data) > MAX_BYTES:
        raise too_large
    return data


def prepare(data: bytes | None, decoded: Decoded, max_bytes: int) -> Prepared:
    """Return the picture upright, in sRGB and without metadata, compressed or shrunk only as `max_bytes` demands.

    `data` is the file that the picture was decoded from, if there is one.
    """
    picture, has_alpha = decoded.picture, has_transparency(decoded.picture)
    for candidate, file_format in _full_size_encodings(data, decoded, max_bytes):
        if len(candidate) <= max_bytes:
            return Prepared(candidate, file_format, pixels_of(picture), has_alpha)
    while len(candidate) > max_bytes:
        picture = scaled(picture, 0.95 * math.sqrt(max_bytes / len(candidate)))
        candidate = encode(picture, file_format, _QUALITY)
    return Prepared(candidate, file_format, pixels_of(picture), has_alpha, shrunk=True)


def prepare_picture(picture: Picture, max_bytes: int) -> Prepared:
    return prepare(None, Decoded(picture, ImageInfo("png", pixels_of(picture)), 1, altered=True), max_bytes)


def _full_size_encodings(data: bytes | None, decoded: Decoded, max_bytes: int) -> Iterator[tuple[bytes, Format]]:
    """Yield encodings of the picture at its full size, the most faithful first."""
    picture, was_jpeg = decoded.picture, decoded.info.format == "jpg"
    is_a_photo = was_jpeg or decoded.info.format == "heic"
    untouched = stripped(data, decoded.info.format) if data and not decoded.altered else None
    if untouched:
        yield untouched, "jpg" if was_jpeg else "png"
    if not is_a_photo and (not untouched or len(untouched) < 1.3 * max_bytes):  # a PNG packed afresh gains little
        yield encode(picture, "png") if untouched else _quick_png(picture), "png"
    lossy: Format = "jpg" if not has_transparency(picture) else "webp" if max(picture.size) < 16384 else "png"
    yield encode(picture, lossy, _QUALITY), lossy
    yield encode(picture, lossy, 85), lossy


def prepare_lossless(data: bytes | None, decoded: Decoded) -> Prepared:
    """Return the picture with every pixel unchanged, for a copy that is stored but never sent."""
    if data and decoded.info.format in ("png", "jpg", "webp"):
        return Prepared(data, decoded.info.format, pixels_of(decoded.picture))
    return Prepared(_quick_png(decoded.picture), "png", pixels_of(decoded.picture))


def _quick_png(picture: Picture) -> bytes:
    return saved(picture, "PNG", compress_level=1)


@contextmanager
def staged_copies(pictures: Sequence[Prepared], folder: Path) -> Iterator[Callable[[], None]]:
    """Store copies of the pictures for the runner to send, so that their sources may change or go meanwhile.

    The copies are written on entry, but stay only if the yielded function is called. So a refused call leaves no copy
    of a photo, and nothing slow happens inside its transaction.
    """
    wanted = {folder / picture.name: picture.data for picture in pictures}

    def keep() -> None:
        for path, data in wanted.items():
            if path.exists():
                # Not written again, since Windows cannot replace a file that a runner is reading. The new date tells
                # `clean` that it is in use.
                os.utime(path)
            else:
                disk.replace(staged.get(path) or disk.stage(data, folder, mode=0o600), path)

    if wanted:
        disk.make_private_folder(folder.parent)
    try:
        with ExitStack() as stack:
            new = {path: data for path, data in wanted.items() if not path.exists()}
            staged = {path: stack.enter_context(disk.staging(data, folder, mode=0o600)) for path, data in new.items()}
            yield keep
    except OSError as error:
        raise Refusal("files.unwritten", path=folder, reason=reason(error)) from None


def is_copy(path: Path) -> bool:
    """Return whether `staged_copies` wrote this file. Only its copies are named after their own digest."""
    return bool(COPY_NAME.fullmatch(path.name)) and disk.digest(path.read_bytes()) == path.stem
