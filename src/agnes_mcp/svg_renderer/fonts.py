"""Choosing a font for a piece of text, from those that the SVG holds and those of this computer."""

import base64
import functools
import io
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from agnes_mcp.frozen import Frozen
from agnes_mcp.svg_renderer.cascade import Style
from agnes_mcp.svg_renderer.findings import Findings
from agnes_mcp.svg_renderer.tokens import Tokens, address, function_name, keyword, parse, split, text_of

# The first three of each have the same widths, so that any can stand in for another.
_SANS = ("arial", "helvetica", "liberation sans", "dejavu sans", "noto sans", "noto sans cjk sc", "wenquanyi micro hei")
_SERIF = ("times new roman", "times", "liberation serif", "dejavu serif", "noto serif")
_MONOSPACE = ("courier new", "courier", "liberation mono", "dejavu sans mono", "noto sans mono")
_STAND_INS = {
    **{name: group[:3] for group in (_SANS, _SERIF, _MONOSPACE) for name in group[:3]},
    **dict.fromkeys(("sans-serif", "sans", "ui-sans-serif", "ui-rounded"), _SANS),
    **dict.fromkeys(("serif", "ui-serif", "math"), _SERIF),
    **dict.fromkeys(("monospace", "ui-monospace"), ("consolas", "menlo", *_MONOSPACE)),
    **dict.fromkeys(("system-ui", "-apple-system"), ("segoe ui", "helvetica neue", *_SANS)),
    "cursive": ("comic sans ms", "apple chancery", *_SANS),
    "fantasy": ("impact", "papyrus", *_SANS),
}
_LOOKS_MONOSPACED = re.compile(r"mono|code|courier|consol|menlo|monaco|cascadia")
_LOOKS_SERIFED = re.compile(r"^(?!.*sans).*(serif|times|georgia|garamond|palatino|cambria|baskerville|song|simsun|宋)")
_FAMILY, _FULL_NAME, _POSTSCRIPT_NAME, _WIDER_FAMILY = 1, 4, 6, 16  # a font's names, by their numbers
_STRETCHES = (
    *("ultra-condensed", "extra-condensed", "condensed", "semi-condensed", "normal"),
    *("semi-expanded", "expanded", "extra-expanded", "ultra-expanded"),
)


class Face(Frozen):
    family: str  # as resvg knows it
    path: Path
    index: int
    weight: int
    is_italic: bool
    stretch: str = "normal"
    has_own_name: bool = False  # it was asked for by a name such as Arial-BoldMT, rather than by its family's
    characters: frozenset[int] | None = None  # known only of an embedded font, which often has just a few


class Fonts:
    def __init__(self, font_faces: Sequence[Mapping[str, Tokens]], folder: Path, findings: Findings) -> None:
        self.used: set[Path] = set()
        self._folder, self._findings = folder, findings
        self._rules: dict[str, list[Mapping[str, Tokens]]] = defaultdict(list)
        for rule in font_faces:
            self._rules[_name(rule.get("font-family", ())).lower()].append(rule)
        self._faces = functools.cache(self._find_faces)
        self._unpacked = 0

    def face(self, style: Style, text: str) -> Face | None:
        """Choose as a browser does, but prefer a like font to its serif if none of the families is here."""
        families = [name for name in map(_name, split(parse(style["font-family"]))) if name]
        needed = set(map(ord, "".join(text.split())))
        for family in (*families, None):
            faces = self._faces(family.lower()) if family else self._substitutes(families)
            if faces := [face for face in faces if face.characters is None or face.characters & needed or not needed]:
                face = min(faces, key=lambda face: _distance(face, style, needed))
                self.used.add(face.path)
                return face
        return None

    def attributes(self, style: Style, text: str) -> dict[str, str]:
        """Give the attributes by which resvg finds the chosen font."""
        face = self.face(style, text)
        if not face:
            return {}
        attributes = {"font-family": '"{}"'.format(face.family.replace('"', ""))}
        if face.has_own_name:
            weight, slant = min(max(round(face.weight, -2), 100), 900), "italic" if face.is_italic else "normal"
            attributes |= {"font-weight": str(weight), "font-style": slant, "font-stretch": face.stretch}
        return attributes

    def _substitutes(self, families: Sequence[str]) -> Sequence[Face]:
        first = families[0] if families else "sans-serif"
        self._findings.fonts.add(first)
        like = "monospace" if _LOOKS_MONOSPACED.search(first.lower()) else "sans-serif"
        like = "serif" if _LOOKS_SERIFED.search(first.lower()) else like
        return self._faces(like) or self._faces("sans-serif") or self._faces(min(_installed(), default=""))

    def _find_faces(self, family: str) -> Sequence[Face]:
        embedded = [face for rule in self._rules.get(family, ()) for face in self._embedded(rule)]
        return embedded or _installed_faces(family)

    def _embedded(self, rule: Mapping[str, Tokens]) -> Sequence[Face]:
        for source, *_ in filter(None, split(rule.get("src", ()))):
            if function_name(source) == "local" and (faces := _installed_faces(_name(source.arguments).lower())):
                return faces
            with suppress(Exception):  # fontTools has no one error for a damaged font
                return [self._unpack((address(source) or "").partition(",")[2], rule)]
        self._findings.fonts.add(_name(rule.get("font-family", ())))
        return []

    def _unpack(self, encoded: str, rule: Mapping[str, Tokens]) -> Face:
        """Save a font as resvg can read it, under a name that no other has."""
        from fontTools.ttLib import TTFont, newTable

        font = TTFont(io.BytesIO(base64.b64decode(encoded + "==")), recalcBBoxes=False)
        self._unpacked += 1
        family = f"Embedded{self._unpacked}"
        font.flavor, font["name"] = None, newTable("name")
        for name in (_FAMILY, _POSTSCRIPT_NAME):
            font["name"].setName(family, name, platformID=3, platEncID=1, langID=0x409)
        font.save(path := self._folder / f"{family}.ttf")
        weight = text_of(rule.get("font-weight", ())[:1]).replace("bold", "700")
        is_italic = bool({"italic", "oblique"} & set(map(keyword, rule.get("font-style", ()))))
        characters = frozenset(font.getBestCmap() or ())
        return Face(family, path, 0, int(weight) if weight.isdigit() else 400, is_italic, characters=characters)


def _name(tokens: Tokens) -> str:
    return " ".join(
        " ".join(token.value if token.type in ("string", "ident") else token.serialize() for token in tokens).split()
    )


def _distance(face: Face, style: Style, needed: set[int]) -> tuple[float, ...]:
    lacking = 0 if face.characters is None else len(needed - face.characters)
    weight = int(style["font-weight"])
    is_the_wrong_way = (face.weight > 500) != (weight > 500)
    has_other_slant = face.is_italic != (style["font-style"] != "normal")
    return lacking, face.stretch != style["font-stretch"], has_other_slant, is_the_wrong_way, abs(face.weight - weight)


def _installed_faces(family: str) -> list[Face]:
    from fontTools.ttLib import TTFont

    name = next((name for name in (family, *_STAND_INS.get(family, ())) if name in _installed()), "")
    faces = []
    for path, index in sorted(_installed().get(name, ())):
        with suppress(Exception), TTFont(path, fontNumber=index, lazy=True) as font:
            names, metrics = font["name"], font.get("OS/2")
            weight, width = (metrics.usWeightClass, metrics.usWidthClass) if metrics else (400, 5)
            known_as = names.getDebugName(_WIDER_FAMILY) or names.getDebugName(_FAMILY)
            is_italic, has_own_name = bool(font["head"].macStyle & 2), name != known_as.lower()
            faces.append(Face(known_as, path, index, weight, is_italic, _STRETCHES[width - 1], has_own_name))
    return faces


@functools.cache
def _installed() -> Mapping[str, set[tuple[Path, int]]]:
    """Index this computer's fonts by each of their names, in every language."""
    places = defaultdict(set)
    for path in _font_files():
        with suppress(Exception):  # one damaged font must not stop the others from being used
            for index, font in enumerate(_fonts_in(path)):
                for record in font["name"].names:
                    if record.nameID in (_FAMILY, _FULL_NAME, _POSTSCRIPT_NAME, _WIDER_FAMILY):
                        places[record.toUnicode("replace").lower()].add((path, index))
    return dict(places)


def _fonts_in(path: Path) -> Iterator[Any]:
    from fontTools.ttLib import TTCollection, TTFont

    with path.open("rb") as file:
        is_collection = file.read(4) == b"ttcf"
        file.seek(0)
        yield from TTCollection(file, lazy=True) if is_collection else [TTFont(file, lazy=True)]


def _font_files() -> Iterator[Path]:
    folders = (
        *("$WINDIR/Fonts", "$LOCALAPPDATA/Microsoft/Windows/Fonts", "$APPDATA/Microsoft/Windows/Fonts"),
        *("/System/Library/Fonts", "/Library/Fonts", "$HOME/Library/Fonts"),
        *Path("/System/Library/AssetsV2").glob("com_apple_MobileAsset_Font*"),
        *("/usr/share/fonts", "/usr/local/share/fonts", "$HOME/.local/share/fonts", "$HOME/.fonts"),
    )
    for folder in (Path(os.path.expandvars(str(each))) for each in folders):
        if folder.is_absolute():  # another system's is not
            yield from (path for path in folder.rglob("*") if path.suffix.lower() in (".ttf", ".otf", ".ttc", ".otc"))
