"""Which of a provider's models takes the place of a built-in default. It goes by names alone, so it needs no update."""

import re
from collections.abc import Collection, Sequence
from typing import Self

from agnes_mcp.frozen import Frozen

_VENDOR = re.compile(r"^(.*/)?(doubao-|dola-)?")
_VERSION = re.compile(r"(\d{1,2})(?:[.-](\d{1,2})(?![\da-z]))?(?![\da-z])")
_DATE = re.compile(r"\d{4}(?:-\d\d-\d\d|\d{2,4})?")
# These mean another price or quality, which nobody expects of a default.
_CLASSES = frozenset({"pro", "max", "ultra", "plus", "sunburst", "vip", "hd", "4k", "mini", "lite", "flash", "turbo"})
NEEDS_A_PICTURE = re.compile("edit|kontext|fill|upscal|i2i|i2v|video|embed", re.IGNORECASE)


class _Name(Frozen):
    series: str  # such as gpt-image
    version: tuple[int, int]
    date: str
    words: frozenset[str]  # all that follows the series, but for the version and the date

    @classmethod
    def of(cls, model: str) -> Self:
        plain = _VENDOR.sub("", model.lower())
        series, rest = re.split(r"(?=-\d)|$", plain, maxsplit=1)
        version, date = _VERSION.match(rest, 1), _DATE.search(rest)
        numbers = (int(version[1]), int(version[2] or 0)) if version else (0, 0)
        words = re.findall(r"\d*[a-z]+", rest)
        return cls(series, numbers, date[0] if date else "", frozenset(words))


def successor(preferred: str, listed: Sequence[str], refused: Collection[str] = ()) -> str | None:
    """Return the newest listed model of `preferred`'s series, and of its class if any, or None if there is none.

    A model that the provider has `refused` is passed over, but not for any older than a default that is still listed.
    """
    own = _Name.of(preferred)

    def merit(model: str) -> tuple[object, ...]:
        name = _Name.of(model)
        is_of_its_class = name.words & _CLASSES == own.words & _CLASSES
        is_settled = "preview" not in name.words or "preview" in own.words
        return is_of_its_class, is_settled, name.version, -len(name.words ^ own.words), model == preferred, name.date

    series = [model for model in listed if _Name.of(model).series == own.series and not NEEDS_A_PICTURE.search(model)]
    usable = [model for model in series if model not in refused or model == preferred]
    return max(usable or series, key=merit, default=None)
