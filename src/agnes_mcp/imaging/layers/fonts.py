"""Choosing fonts for a text, from those of this computer and a user's own file."""

import functools
import hashlib
import io
import re
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

from agnes_mcp.errors import Refusal
from agnes_mcp.frozen import Frozen

if TYPE_CHECKING:
    import typst

# For each script, the sans-serif families of Windows, macOS and Linux.
_LATIN = ("Segoe UI", "Helvetica Neue", "Inter", "Noto Sans", "Liberation Sans", "Arial", "DejaVu Sans")
_CHINESE = (
    *("Microsoft YaHei", "PingFang SC", "Noto Sans CJK SC", "Source Han Sans SC", "Noto Sans SC"),
    *("Hiragino Sans GB", "Heiti SC", "WenQuanYi Micro Hei", "WenQuanYi Zen Hei"),
)
_FAMILIES = {
    "ja": ("Yu Gothic", "Meiryo", "Hiragino Sans", "Noto Sans CJK JP", "Noto Sans JP", *_CHINESE),
    "ko": ("Malgun Gothic", "Apple SD Gothic Neo", "Noto Sans CJK KR", "Noto Sans KR", *_CHINESE),
    "zh": _CHINESE,
    "th": ("Leelawadee UI", "Thonburi", "Noto Sans Thai"),
    "ar": ("Segoe UI", "Geeza Pro", "Noto Sans Arabic"),
    "he": ("Segoe UI", "Arial Hebrew", "Noto Sans Hebrew"),
}
_EMOJI = ("Segoe UI Emoji", "Apple Color Emoji", "Noto Color Emoji")
BUILT_IN = "Libertinus Serif"  # Typst's own, for a computer that has no fonts
# Japanese has Chinese characters too, and so is asked first.
_LETTERS = {
    "ja": "[ぁ-ゖァ-ヺ]",
    "ko": "[가-힣ᄀ-ᇿ]",
    "zh": "[㐀-鿿\U00020000-\U000323af]",
    "th": "[ก-๛]",
    "ar": "[\u0620-\u06ff]",
    "he": "[\u05d0-\u05ea]",
}
# Typst knows a family only by its English name.
_OTHER_NAMES = {
    **dict.fromkeys(("sans-serif", "sans"), (*_LATIN, BUILT_IN)),
    "serif": ("Georgia", "Noto Serif", "Liberation Serif", "DejaVu Serif", BUILT_IN),
    "monospace": ("Consolas", "Menlo", "DejaVu Sans Mono"),
    "微软雅黑": ("Microsoft YaHei",),
    "苹方": ("PingFang SC",),
    "黑体": ("SimHei", *_CHINESE),
    "宋体": ("SimSun", "Songti SC", "Noto Serif CJK SC"),
    "楷体": ("KaiTi", "Kaiti SC"),
    "思源黑体": ("Source Han Sans SC", "Noto Sans CJK SC"),
    "思源宋体": ("Source Han Serif SC", "Noto Serif CJK SC"),
}
_NUMBERS_OF_ITS_NAMES = (1, 4, 6, 16)  # in a font's table
CJK = ("zh", "ja", "ko")


class Typeface(Frozen):
    families: tuple[str, ...]  # each character comes from the first that has it
    names: tuple[str, str]  # by which another program finds its Latin letters, and those of its script
    latin_family: str | None  # which leaves to the others the marks that Chinese sets wider
    has_bold: bool


def language_of(text: str) -> str:
    """Return the language by which glyph forms and line breaks go."""
    return next((language for language, letters in _LETTERS.items() if re.search(letters, text)), "en")


@functools.lru_cache(maxsize=64)
def typeface_for(language: str, family: str | None, own_files: tuple[Path, ...]) -> Typeface:
    weights = _weights(own_files)

    def first_of(names: tuple[str, ...]) -> str | None:
        return next((name for name in names if name.lower() in weights), None)

    named, family = family, _family_in(own_files[0]) if own_files else family
    latin, of_its_script = family or first_of(_LATIN) or BUILT_IN, first_of(_FAMILIES.get(language, ()))
    families = tuple(dict.fromkeys(filter(None, (latin, of_its_script, first_of(_EMOJI)))))
    main = family or of_its_script or latin
    is_beside_cjk = language in CJK and not family and of_its_script is not None
    has_bold = max(weights.get(main.lower(), [0])) >= 600
    return Typeface(families, (named or latin, named or main), latin if is_beside_cjk else None, has_bold)


def installed_as(name: str) -> str | None:
    """Return the family that a name means, if it is installed."""
    meant = _OTHER_NAMES.get(name.lower(), (name,))
    families = {font.family.lower(): str(font.family) for font in book(()).fonts()}
    return next((families[each.lower()] for each in meant if each.lower() in families), None)


def installed_families() -> list[str]:
    return sorted({font.family for font in book(()).fonts() if font.path})


@functools.lru_cache(maxsize=8)
def _weights(own_files: tuple[Path, ...]) -> dict[str, list[int]]:
    weights: dict[str, list[int]] = {}
    for font in book(own_files).fonts():
        weights.setdefault(font.family.lower(), []).append(font.weight)
    return weights


@functools.lru_cache(maxsize=8)
def book(own_files: tuple[Path, ...]) -> "typst.Fonts":
    """Return the fonts in `own_files`, and after them those of this computer."""
    try:
        import typst
    except ImportError:
        raise Refusal("layers.no_typst") from None
    return typst.Fonts(font_paths=[file.parent for file in own_files])


@functools.cache
def _family_in(file: Path) -> str:
    """Return the name by which Typst knows a font that `as_a_file` has written."""
    found = [font for font in book((file,)).fonts() if font.path and Path(font.path).parent.name == file.parent.name]
    if not found:
        raise Refusal("layers.bad_font")
    return str(found[0].family)


def as_a_file(data: bytes) -> Path:
    """Write a font into a folder of its own, since Typst takes whole folders. It is gone when the process ends."""
    return Path(_folder_with(data).name, "font.ttf")


@functools.cache
def _folder_with(data: bytes) -> tempfile.TemporaryDirectory[str]:
    folder = tempfile.TemporaryDirectory(prefix="agnes-font-", ignore_cleanup_errors=True)
    Path(folder.name, "font.ttf").write_bytes(data)
    return folder


def unpacked(data: bytes) -> tuple[bytes, str]:
    """Return a font as Typst is to read it, and its family.

    Typst reads no WOFF file, and would prefer an installed font of the same name. So it gets a name that no other has.
    """
    from fontTools.ttLib import TTFont

    try:
        font = TTFont(io.BytesIO(data), fontNumber=0, recalcTimestamp=False, recalcBBoxes=False)
        family, names = font["name"].getBestFamilyName(), font["name"]
        font.flavor, own_name = None, f"Own{hashlib.sha256(data).hexdigest()[:12]}"
        for number in _NUMBERS_OF_ITS_NAMES:
            names.removeNames(nameID=number)
            names.setName(own_name, number, platformID=3, platEncID=1, langID=0x409)
        font.save(buffer := io.BytesIO())
    except Exception:  # fontTools has no one error for a damaged font
        raise Refusal("layers.bad_font") from None
    _family_in(as_a_file(buffer.getvalue()))
    return buffer.getvalue(), family or own_name
