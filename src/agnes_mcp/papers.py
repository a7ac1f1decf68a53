"""Paper sizes and bleed: reading them, and finding the page that they mean for a picture."""

import re
import unicodedata

from agnes_mcp.domain import Paper
from agnes_mcp.domain.steps import MILLIMETRES_PER_INCH
from agnes_mcp.errors import Refusal, quoted

USUAL_DPI = 300
_MOST_BLEED = 25  # millimetres
_UNITS = {"mm": 1, "毫米": 1, "cm": 10, "厘米": 10, **dict.fromkeys(("in", "inch", "英寸"), MILLIMETRES_PER_INCH)}
_NAMED = {
    "A0": (841, 1189),
    "A1": (594, 841),
    "A2": (420, 594),
    "A3": (297, 420),
    "A4": (210, 297),
    "A5": (148, 210),
    "A6": (105, 148),
    "B5": (176, 250),
    "letter": (215.9, 279.4),
    "legal": (215.9, 355.6),
    "tabloid": (279.4, 431.8),
}
_WAYS = {"": "", "portrait": "portrait", "竖": "portrait", "landscape": "landscape", "横": "landscape"}
_NUMBER, _UNIT = r"([0-9]{0,4}\.?[0-9]{1,4})", f"({'|'.join(_UNITS)})"


def parse_paper(text: str | None) -> str | None:
    """Return the usual spelling of a paper size, or None if the text names no paper size."""
    plain = _plain(text or "")
    if edges := re.fullmatch(rf"{_NUMBER}(?:{_UNIT})?[x×*]{_NUMBER}{_UNIT}", plain):
        width, height = float(edges[1]) * _UNITS[edges[2] or edges[4]], float(edges[3]) * _UNITS[edges[4]]
        return f"{width:g}x{height:g}mm"
    named = re.fullmatch(rf"({'|'.join(_NAMED)})[-_,]?({'|'.join(_WAYS)})[向版]?", plain, re.IGNORECASE)
    if not named:
        return None
    name = named[1] if named[1] in _NAMED else named[1].upper()
    return f"{name} {_WAYS[named[2]]}".strip()


def parse_bleed(text: str) -> str:
    """Return the usual spelling of a bleed. A bare number is millimetres."""
    found = re.fullmatch(f"{_NUMBER}{_UNIT}?", _plain(text))
    if not found or (millimetres := float(found[1]) * _UNITS[found[2] or "mm"]) > _MOST_BLEED:
        raise Refusal("size.bleed", text=quoted(text), limit=_MOST_BLEED)
    return f"{millimetres:g}mm"


def paper_for(size: str, bleed: str | None, dpi: int | None, aspect: float) -> Paper:
    """Return the page for a picture of this aspect. Only a paper that is merely named turns to match it."""
    name, _, way = size.partition(" ")
    width, height = _NAMED.get(name) or map(float, name.removesuffix("mm").split("x"))
    if name in _NAMED and (way == "landscape" or (not way and aspect > 1)):
        width, height = height, width
    return Paper(width=width, height=height, bleed=float((bleed or "0").removesuffix("mm")), dpi=dpi or USUAL_DPI)


def _plain(text: str) -> str:
    return "".join(unicodedata.normalize("NFKC", text[:100]).lower().split())
