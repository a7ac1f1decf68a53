"""What each model can do, as data."""

import re
from dataclasses import dataclass, replace

from agnes_mcp.domain import Kind, Pixels
from agnes_mcp.sizes import Grid, Menu, Offer


@dataclass(frozen=True, kw_only=True)
class Abilities:
    sizing: Menu | Grid
    references: int
    reference_bytes: int
    mask: bool = False
    backgrounds: bool = False
    qualities: tuple[str, ...] = ()
    seeds: range | None = None


# Agnes snaps literal pixels to some other size, so it is always sent a tier and a ratio.
_AGNES_SIZES = Menu.of_tiers(
    {
        "1:1": (1024, 1024),
        "3:4": (864, 1152),
        "4:3": (1152, 864),
        "16:9": (1312, 736),
        "9:16": (736, 1312),
        "2:3": (832, 1248),
        "3:2": (1248, 832),
        "21:9": (1568, 672),
    },
    default_tier="2K",
)
_AGNES = Abilities(sizing=_AGNES_SIZES, references=6, reference_bytes=10_000_000, seeds=range(1000))
_GPT_IMAGE = Abilities(
    sizing=Grid(step=16, max_edge=3840, max_aspect=3, min_area=655_360, max_area=8_294_400),
    references=16,
    reference_bytes=50_000_000,
    mask=True,
    backgrounds=True,
    qualities=("auto", "low", "medium", "high", "xhigh", "max"),
)
_GPT_IMAGE_2 = replace(_GPT_IMAGE, qualities=_GPT_IMAGE.qualities[:4])
_GPT_IMAGE_1_SIZES = (Pixels(1024, 1024), Pixels(1536, 1024), Pixels(1024, 1536))
_GPT_IMAGE_1 = replace(_GPT_IMAGE_2, sizing=Menu(tuple(Offer(str(size), None, size) for size in _GPT_IMAGE_1_SIZES)))
_PLACEHOLDER = replace(_GPT_IMAGE, sizing=replace(_AGNES_SIZES, default_tier="1K"), seeds=range(2**32))

# The first match wins. Model names are free text, so each kind ends in a pattern that takes any.
_BY_MODEL: dict[Kind, tuple[tuple[str, Abilities], ...]] = {
    "agnes": (("", _AGNES),),
    "openai": ((r"gpt-image-1(?!\d)", _GPT_IMAGE_1), (r"gpt-image-2(?![.\d])", _GPT_IMAGE_2), ("", _GPT_IMAGE)),
    "placeholder": (("", _PLACEHOLDER),),
}


def abilities(kind: Kind, model: str) -> Abilities:
    return next(found for pattern, found in _BY_MODEL[kind] if re.search(pattern, model))
