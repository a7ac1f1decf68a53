"""Images going in: fetched from wherever the caller points, and made fit to send."""

import asyncio
import binascii
import hashlib
import math
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote_to_bytes

from agnes_mcp.domain import Format, Pixels, Upload
from agnes_mcp.errors import BadImage, NetworkError, Refusal, quoted
from agnes_mcp.files import atomic
from agnes_mcp.files.access import Access
from agnes_mcp.files.reading import read_bytes
from agnes_mcp.imaging import metadata
from agnes_mcp.imaging.decode import Decoded, decode, has_transparency, pixels_of
from agnes_mcp.imaging.encode import encode
from agnes_mcp.imaging.geometry import scaled
from agnes_mcp.imaging.masks import fitted_mask

MAX_BYTES = 50_000_000
COPY_NAME = re.compile(r"[0-9a-f]{32}\.(png|jpg|webp)")
# It starts as a PNG, JPEG, WebP or GIF does, or else is longer than any path without a dot would be.
_BARE_BASE64 = re.compile(r"(?:base64,)?(?:(?:iVBORw0KGgo|/9j/|UklGR|R0lGOD)[\w+/=\s]{30,}|[\w+/=\s]{500,})", re.ASCII)
_FETCH_SECONDS = 30
_QUALITY = 95


@dataclass(frozen=True)
class Prepared:
    upload: Upload
    pixels: Pixels
    orientation: int
    note: str | None = None


@contextmanager
def naming(argument: str, source: str) -> Iterator[None]:
    """Make any refusal say which input it is about."""
    shown = f"{argument} ({'a data: URI' if is_data_uri(source) else quoted(source)})"
    try:
        yield
    except BadImage as error:
        raise Refusal(f"{shown} {error}.") from None
    except Refusal as error:
        raise Refusal(f"{shown}: {error}") from None


def label(source: str, upload: Upload) -> str:
    """How a source is remembered: without a data URI's bytes, or the credentials that a URL may carry."""
    if is_data_uri(source):
        return f"upload:{upload.name[:8]}"
    return re.sub(r"(?<=://)[^/]*@|[?#].*", "", source) if _is_url(source) else source


def fetch(source: str, access: Access, proxy: str | None) -> bytes:
    """The bytes behind a path, or a file:, http(s): or data: URI."""
    if is_data_uri(source):
        return _from_data_uri(source)
    if not _is_url(source):
        return read_bytes(access.for_reading(source), MAX_BYTES)

    from agnes_mcp.net.client import Client  # httpx would cost every server memory, and few ever need it

    try:
        return asyncio.run(Client(proxy=proxy, seconds=_FETCH_SECONDS, max_bytes=MAX_BYTES).download(source))
    except NetworkError as error:
        raise Refusal(f"It was not downloaded: {error}. Save the image as a file and give its path.") from None


def is_path(source: str) -> bool:
    return not (_is_url(source) or is_data_uri(source))


def _is_url(source: str) -> bool:
    return source[:8].lower().startswith(("http://", "https://"))


def is_data_uri(source: str) -> bool:
    """Bare base64 counts as one, since models leave the header off."""
    return source[:5].lower() == "data:" or bool(_BARE_BASE64.fullmatch(source[:2000]))


def _from_data_uri(uri: str) -> bytes:
    too_large = Refusal(f"It is over the limit of {MAX_BYTES // 1_000_000} MB. Use a smaller image.")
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
            raise Refusal("Its base64 is not valid. Give the file's path, or a whole data: URI.") from None
    if len(data) > MAX_BYTES:
        raise too_large
    return data


def prepare(data: bytes, max_bytes: int) -> Prepared:
    """Upright, sRGB and free of metadata; re-encoded or shrunk only as far as `max_bytes` demands."""
    decoded = decode(data)
    picture = decoded.picture
    for candidate, file_format in _at_full_size(data, decoded, max_bytes):
        if len(candidate) <= max_bytes:
            return Prepared(_upload(candidate, file_format), pixels_of(picture), decoded.orientation)
    while len(candidate) > max_bytes:
        picture = scaled(picture, 0.95 * math.sqrt(max_bytes / len(candidate)))
        candidate = encode(picture, file_format, _QUALITY)
    note = f"was scaled down to {pixels_of(picture)} to fit the provider's limit of {max_bytes // 1_000_000} MB."
    return Prepared(_upload(candidate, file_format), pixels_of(picture), decoded.orientation, note)


def _at_full_size(data: bytes, decoded: Decoded, max_bytes: int) -> Iterator[tuple[bytes, Format]]:
    """Encodings of all the pixels, the most faithful first."""
    picture, was_jpeg = decoded.picture, decoded.facts.format == "jpg"
    untouched = None if decoded.altered else metadata.stripped(data, decoded.facts.format)
    if untouched:
        yield untouched, "jpg" if was_jpeg else "png"
    if not was_jpeg and (not untouched or len(untouched) < 1.3 * max_bytes):  # a PNG packed afresh gains little
        yield encode(picture, "png"), "png"
    lossy: Format = "jpg" if not has_transparency(picture) else "webp" if max(picture.size) < 16384 else "png"
    yield encode(picture, lossy, _QUALITY), lossy
    yield encode(picture, lossy, 85), lossy


def prepare_mask(data: bytes, first: Prepared, crop: Pixels | None = None) -> Upload:
    return _upload(fitted_mask(decode(data), first.pixels, first.orientation, crop), "png")


def _upload(data: bytes, file_format: str) -> Upload:
    return Upload(f"{_digest(data)}.{file_format}", data)


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


def keep(upload: Upload, folder: Path) -> None:
    """Store the copy that the runner will send, so that the source may change or go meanwhile."""
    atomic.make_private_folder(folder.parent)
    try:
        # Not written again, since Windows cannot replace a file that a runner is reading. The new date tells
        # `clean` that it is in use.
        os.utime(folder / upload.name)
    except OSError:
        atomic.write(folder / upload.name, upload.data, private=True)


def kept(name: str, folder: Path) -> Upload:
    return Upload(name, read_bytes(folder / name, MAX_BYTES))


def is_copy(path: Path) -> bool:
    """Whether this is a file that `keep` wrote: only those are named by their own content."""
    return bool(COPY_NAME.fullmatch(path.name)) and _digest(path.read_bytes()) == path.stem
