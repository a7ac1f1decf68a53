"""Drawing an SVG as a picture, without reading anything that the file points to."""

import binascii
import codecs
import io
import math
import re
from contextlib import suppress
from urllib.parse import unquote_to_bytes
from xml.parsers import expat
from xml.sax.xmlreader import AttributesImpl

from agnes_mcp.domain import Pixels
from agnes_mcp.errors import BadImage, quoted
from agnes_mcp.imaging.decoding import MAX_PIXELS, identify
from agnes_mcp.imaging.svg_process import Drawing, draw

MAX_BYTES = 10 * 2**20
_HEAD_BYTES = 2**16
_MOST_ELEMENTS = 200_000
_DEEPEST = 200
_MOST_DECLARED_ATTRIBUTES = 100

_DECLARED_ENCODING = re.compile(rb"""\s*<\?xml[^>]*encoding\s*=\s*["']([\w-]+)""")
_LENGTH = re.compile(r"(\+?[\d.]{1,40}(?:e[+-]?\d{1,3})?) ?([a-z]{0,2})", re.IGNORECASE)
_UNITS = {"": 1, "px": 1, "pt": 96 / 72, "pc": 16, "in": 96, "cm": 96 / 2.54, "mm": 96 / 25.4, "em": 16, "ex": 8}
_PLAIN_FRAGMENT = re.compile(r"#[^/\\]*")
_EMBEDDED_TYPES = {"png": "png", "jpg": "jpeg", "gif": "gif", "webp": "webp"}
_PLAIN_ELEMENT = re.compile(
    r"svg|g|defs|use|title|desc|path|rect|circle|ellipse|(poly)?line|polygon|clipPath|(linear|radial)Gradient|stop"
)
_NEVER_CSS = re.compile(
    r"d|points|id|class|role|href|preserveAspectRatio|(gradientT|t)ransform|(xml|xlink|aria|data).*"
)
_PLAIN_COLOUR = re.compile(r"#([0-9a-fA-F]{3}){1,2}|url\(#[\w-]+\)|none|currentColor|black|white")
_PLAIN_VALUE = re.compile(r"[\d., -]+(px|%)?|url\(#[\w-]+\)|none|round|butt|square|evenodd|nonzero|userSpaceOnUse")

Attributes = dict[str, str]


class _Found(Exception):
    """An exception that stops the parser at the document's first name."""


def is_svg(data: bytes) -> bool:
    """Return whether the file is an SVG, judging by its head alone."""

    def stop(name: str, *_: object) -> None:
        raise _Found(name)

    if data.startswith((b"\xff\xd8", b"\x89PNG")):  # as most are
        return False
    parser = expat.ParserCreate()
    parser.StartDoctypeDeclHandler = stop  # which comes before any entity is expanded
    parser.StartElementHandler = stop
    try:
        parser.Parse(_text_of(data[:_HEAD_BYTES]), False)
    except _Found as found:
        return _local_name(found.args[0]) == "svg"
    except expat.ExpatError:
        pass
    return False


def natural_size(data: bytes) -> Pixels:
    """Return the size that an SVG gives itself, at 96 pixels to the inch."""
    width, height = _size_of(_Copy(data).root)
    return Pixels(max(1, round(width)), max(1, round(height)))


def render(data: bytes, pixels: Pixels) -> Drawing:
    """Draw an SVG as RGBA. One of another shape keeps its own, between clear margins."""
    if pixels.area > MAX_PIXELS:
        raise BadImage("svg.too_many_pixels", pixels=pixels, limit=MAX_PIXELS // 1_000_000)
    copy = _Copy(data, pixels)
    return draw(copy.text.getvalue(), _size_of(copy.root), pixels, is_plain=copy.is_plain)


class _Copy:
    """The document written anew from checked parts, so that resvg's parser can find nothing that ours did not."""

    def __init__(self, data: bytes, pixels: Pixels | None = None) -> None:
        self.root: Attributes = {}
        self.is_plain = True  # it has only what resvg reads rightly with no help, as most icons do
        self.text = io.StringIO()
        from xml.sax.saxutils import XMLGenerator  # slow to import, and only a drawing needs it

        self._writer = XMLGenerator(self.text, short_empty_elements=True)
        self._pixels = pixels
        self._open: list[str] = []
        self._skipped_depth = 0
        self._elements = 0
        self._declared_attributes = 0
        self._embedded_pixels = 0
        self._room_for_an_entity = MAX_BYTES // max(1, data.count(b"&"))
        self._read(data)

    def _read(self, data: bytes) -> None:
        if len(data) > MAX_BYTES:
            raise BadImage("svg.too_many_bytes", limit=MAX_BYTES // 2**20)
        parser = expat.ParserCreate()
        parser.buffer_text = True
        parser.specified_attributes = True  # a DTD's defaults would multiply as entities do
        parser.EntityDeclHandler = self._on_entity
        parser.AttlistDeclHandler = self._on_declared_attribute
        parser.ProcessingInstructionHandler = self._on_instruction
        parser.StartElementHandler = self._on_start
        parser.EndElementHandler = self._on_end
        parser.CharacterDataHandler = self._on_text
        try:
            parser.Parse(_text_of(data), True)
        except expat.ExpatError as error:
            raise BadImage("svg.damaged", line=error.lineno) from None

    def _on_entity(
        self, _name: str, _kind: bool, value: str | None, _base: object, address: object, *_: object
    ) -> None:
        if value is None:
            raise BadImage("svg.external", address=quoted(address))
        # Illustrator's are short names for namespaces and styles. A bomb's nest, or are long and used often.
        if re.search(r"&(?!#|amp;|lt;|gt;|quot;|apos;)", value) or len(value) > self._room_for_an_entity:
            raise BadImage("svg.too_complex")

    def _on_declared_attribute(self, *_: object) -> None:
        self._declared_attributes += 1
        if self._declared_attributes > _MOST_DECLARED_ATTRIBUTES:  # expat goes through them all for each element
            raise BadImage("svg.too_complex")

    def _on_instruction(self, target: str, content: str) -> None:
        if target == "xml-stylesheet":
            raise BadImage("svg.external", address=quoted(content))

    def _on_start(self, name: str, attributes: Attributes) -> None:
        self._elements += 1
        if self._elements > _MOST_ELEMENTS or len(self._open) + self._skipped_depth > _DEEPEST:
            raise BadImage("svg.too_complex")
        if not self._open:
            attributes = self._as_root(name, attributes)
        if self._skipped_depth or _local_name(name) == "metadata":
            self._skipped_depth += 1
            return
        self.is_plain = self.is_plain and _is_plain(name, attributes)
        self._open.append(_local_name(name))
        self._writer.startElement(name, AttributesImpl(self._checked(_local_name(name), attributes)))

    def _on_end(self, name: str) -> None:
        if self._skipped_depth:
            self._skipped_depth -= 1
            return
        self._open.pop()
        self._writer.endElement(name)

    def _on_text(self, text: str) -> None:
        if not self._skipped_depth:
            self._writer.characters(text)

    def _as_root(self, name: str, attributes: Attributes) -> Attributes:
        if _local_name(name) != "svg":
            raise BadImage("picture.unknown")
        self.root = attributes
        if not self._pixels:
            return attributes
        # An icon copied out of a web page often names no namespace.
        return {"xmlns": "http://www.w3.org/2000/svg"} | attributes | _viewport(attributes, self._pixels)

    def _checked(self, element: str, attributes: Attributes) -> Attributes:
        kept = {}
        for name, value in attributes.items():
            if _local_name(name) != "href":
                kept[name] = value
            elif element == "a" or "foreignObject" in self._open:  # nothing is ever drawn from these addresses
                kept["href"] = "#"
            elif value.strip():
                target = self._checked_target(element, value.strip())
                kept["href"] = target if name == "href" else kept.get("href", target)
        return kept

    def _checked_target(self, element: str, target: str) -> str:
        if target[:5].lower() == "data:":
            return self._checked_data_uri(target) if element in ("image", "feImage") else "#"
        # To resvg, whatever a picture's address does not otherwise match is a path, even `#/../a.png`.
        if element == "image" or not target.startswith("#"):
            raise BadImage("svg.external", address=quoted(target))
        if element == "feImage" and not _PLAIN_FRAGMENT.fullmatch(target):
            raise BadImage("svg.external", address=quoted(target))
        return target

    def _checked_data_uri(self, uri: str) -> str:
        """Return a data URI under its true type. Refuse an SVG, since resvg would open it and follow its addresses."""
        header, _, payload = uri.partition(",")
        content = unquote_to_bytes(payload)
        try:
            if header.strip().lower().endswith("base64"):
                content = binascii.a2b_base64(content + b"==")
            info = identify(content)
            subtype = _EMBEDDED_TYPES[info.format]
        except (binascii.Error, BadImage, KeyError):
            raise BadImage("svg.embedded") from None
        self._embedded_pixels += info.pixels.area
        if self._embedded_pixels > MAX_PIXELS:
            raise BadImage("svg.too_complex")
        return f"data:image/{subtype};base64,{binascii.b2a_base64(content, newline=False).decode()}"


def _text_of(data: bytes) -> str:
    """Decode the file here rather than in expat, which knows no multi-byte encoding such as GBK."""
    encoding = "utf-8-sig"
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        encoding = "utf-16"
    elif b"\0" in data[:2]:
        encoding = "utf-16-be" if data[0] == 0 else "utf-16-le"
    elif declared := _DECLARED_ENCODING.match(data[:200]):
        with suppress(LookupError, ValueError):
            name = declared[1].decode()
            if declared[0].decode(name) == declared[0].decode("ascii"):  # files that say UTF-16 are often UTF-8
                return data.decode(name, "replace").encode(errors="replace").decode().lstrip()
    return data.decode(encoding, "replace").lstrip()


def _local_name(name: str) -> str:
    return name.rpartition(":")[2]


def _is_plain(element: str, attributes: Attributes) -> bool:
    return bool(_PLAIN_ELEMENT.fullmatch(element)) and all(
        (_PLAIN_COLOUR if name.endswith(("fill", "stroke", "color")) else _PLAIN_VALUE).fullmatch(value)
        for name, value in attributes.items()
        if not _NEVER_CSS.fullmatch(name)
    )


def _size_of(root: Attributes) -> tuple[float, float]:
    width, height = _length(root.get("width", "")), _length(root.get("height", ""))
    if width and height:
        return width, height
    box = _view_box(root)
    if not box:
        raise BadImage("svg.no_size")
    if width:
        return width, width * box[1] / box[0]
    if height:
        return height * box[0] / box[1], height
    return box


def _length(text: str) -> float | None:
    """Return a length in pixels, or None for a percentage or anything else that gives no size."""
    found = _LENGTH.fullmatch(text.strip())
    if not found:
        return None
    try:
        length = float(found[1]) * _UNITS[found[2].lower()]
    except (ValueError, KeyError):
        return None
    return length if 1e-9 < length < 1e12 else None


def _view_box(root: Attributes) -> tuple[float, float] | None:
    numbers = root.get("viewBox", "").replace(",", " ").split()
    if len(numbers) != 4:
        return None
    width, height = _length(numbers[2]), _length(numbers[3])
    return (width, height) if width and height else None


def _viewport(root: Attributes, pixels: Pixels) -> Attributes:
    viewport = {"width": str(pixels.width), "height": str(pixels.height)}
    box = _view_box(root)
    if not box:
        box = _size_of(root)
        viewport["viewBox"] = f"0 0 {box[0]} {box[1]}"
    scale = min(pixels.width / box[0], pixels.height / box[1])
    if math.dist(pixels, (box[0] * scale, box[1] * scale)) < 1.5:  # rounding should leave no half-clear edge
        viewport["preserveAspectRatio"] = "none"
    return viewport
