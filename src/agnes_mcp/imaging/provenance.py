"""The metadata by which a file says that a model made it. No other metadata is ever carried over."""

import html
import json
import re

from PIL import ExifTags, Image

from agnes_mcp.frozen import Frozen
from agnes_mcp.imaging import chunks

_IPTC = "http://cv.iptc.org/newscodes/digitalsourcetype/"
_SOURCE_TYPE = re.compile(r"digitalsourcetype/(\w*[aA]lgorithmicMedia)")
_AIGC_IN_XMP = re.compile(r":AIGC(?:(?:\s[^<>]*)?>([^<]*)<|=\"([^\"]*)\"|='([^']*)')")
_ORIGINAL = re.compile(r'OriginalDocumentID="([0-9a-f]{32})"')
_LONGEST = 4000
_LABEL_KEYS = {b"XML:com.adobe.xmp", b"AIGC", b"Raw profile type iptc"}
_RECIPE_KEYS = {"prompt", "workflow", "parameters"}  # in the PNGs of ComfyUI and of Stable Diffusion's web UI
_QUOTED_CHARACTERS = 30


class Provenance(Frozen):
    source_type: str = "trainedAlgorithmicMedia"  # IPTC's digital source type
    aigc: str = ""  # the provider's own label, under China's GB 45438
    original: str = ""  # the digest of the provider's file, so that the files of two purchases are never the same

    @property
    def xmp(self) -> bytes:
        namespace = 'xmlns:TC260="http://www.tc260.org.cn/ns/AIGC/1.0/"'
        aigc = f"<TC260:AIGC {namespace}>{html.escape(self.aigc, quote=False)}</TC260:AIGC>" if self.aigc else ""
        management = 'xmlns:xmpMM="http://ns.adobe.com/xap/1.0/mm/"'
        original = f'{management} xmpMM:OriginalDocumentID="{self.original}" ' if self.original else ""
        return (
            '<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?>'
            '<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
            '<rdf:Description rdf:about="" xmlns:Iptc4xmpExt="http://iptc.org/std/Iptc4xmpExt/2008-02-29/" '
            f'{original}Iptc4xmpExt:DigitalSourceType="{_IPTC}{self.source_type}">{aigc}</rdf:Description>'
            '</rdf:RDF></x:xmpmeta><?xpacket end="r"?>'
        ).encode()


def provenance_of(image: Image.Image) -> Provenance | None:
    xmp = image.info.get("xmp") or b""
    xmp = xmp.decode(errors="replace") if isinstance(xmp, bytes) else str(xmp)
    in_xmp = html.unescape("".join(found.groups(""))) if (found := _AIGC_IN_XMP.search(xmp)) else ""
    aigc = "".join(
        filter(str.isprintable, (in_xmp or str(image.info.get("AIGC", "")) or _aigc_in_exif(image))[:_LONGEST])
    )
    if source_type := _SOURCE_TYPE.search(xmp):
        return Provenance(source_type[1], aigc, found[1] if (found := _ORIGINAL.search(xmp)) else "")
    return Provenance(aigc=aigc) if aigc else None


def _aigc_in_exif(image: Image.Image) -> str:
    """Return the AIGC label that a JPEG has in its EXIF user comment as `{"AIGC": {…}}`, or an empty string."""
    try:
        comment = image.getexif().get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.UserComment]
        text = comment.decode() if isinstance(comment, bytes) else comment
        provenance = json.loads(text[text.index("{") :].rstrip("\0"))["AIGC"]
    except Exception:  # there is none, it is about something else, or the block is damaged
        return ""
    return provenance if isinstance(provenance, str) else json.dumps(provenance, ensure_ascii=False)


def with_provenance(data: bytes, file_format: str, provenance: Provenance | None) -> bytes:
    """Return a PNG or a JPEG with the provenance added, and its pixels as they are."""
    if not provenance:
        return data
    if file_format == "jpg":
        return chunks.with_segment(data, 0xE1, b"http://ns.adobe.com/xap/1.0/\0" + provenance.xmp)
    if provenance.aigc and b"AIGC\0" not in data[:100_000]:  # where readers of PNG look for it
        data = chunks.with_chunk(data, b"iTXt", b"AIGC\0\0\0\0\0" + provenance.aigc.encode())
    return chunks.with_chunk(data, b"iTXt", b"XML:com.adobe.xmp\0\0\0\0\0" + provenance.xmp)


def has_its_recipe(image: Image.Image) -> bool:
    """Return whether the file holds the prompt or the workflow that made it. A workflow may hold API keys."""
    return not _RECIPE_KEYS.isdisjoint(image.info) or b'"class_type"' in (image.info.get("exif") or b"")


def has_only_signed_labels(data: bytes, prompt: str) -> bool:
    """Return whether the file has a C2PA signature, which any change would break, and tells nothing but its origin."""
    if b"jumdc2pa" not in data:
        return False
    return _LABEL_KEYS.issuperset(chunks.text_keys(data)) and prompt[:_QUOTED_CHARACTERS].encode() not in data
