"""What models can do. A family is found by the model's name, whichever service offers it."""

import re
from collections.abc import Mapping
from dataclasses import field, replace

from agnes_mcp.frozen import Frozen
from agnes_mcp.messages import Message
from agnes_mcp.sizes import Grid, Menu, with_mirrors


class Capabilities(Frozen, kw_only=True):
    sizing: Menu | Grid | None  # None for a model that is sent no size
    references: int = 16
    least_references: int = 0
    reference_bytes: int = 10_000_000
    mask: bool = False
    needs_mask: bool = False
    backgrounds: bool = False
    qualities: Mapping[str, str] = field(default_factory=dict)  # from our word to the model's, the lowest first
    seeds: range | None = None
    prompt_length: int | None = None
    takes_auto: bool = False  # as a size
    takes_no_pixels: bool = False  # it refuses `size` even on a relay, and wants a ratio and a tier there too
    squeezes_references: bool = False  # into the shape that it draws
    may_enlarge: bool = False  # what it has drawn
    guessed: bool = False  # the name is of no known family
    problem: Message | None = None  # why it cannot be used at all


_SEEDS = range(2**31)
_HD = {"low": "standard", "medium": "standard", "high": "hd"}


def _same(*words: str) -> dict[str, str]:
    return {word: word for word in words}


# Agnes snaps literal pixels to some other size, so it is always sent a tier and a ratio.
AGNES_SIZES = Menu.of_tiers(
    with_mirrors({"1:1": (1024, 1024), "4:3": (1152, 864), "3:2": (1248, 832), "16:9": (1312, 736)})
    | {"21:9": (1568, 672)},
    ("1K", "2K", "3K", "4K"),
    default_tier="2K",
)
_GEMINI_1K = with_mirrors(
    {"1:1": (1024, 1024), "5:4": (1152, 928), "4:3": (1200, 896), "3:2": (1264, 848), "16:9": (1376, 768)}
) | {"21:9": (1584, 672)}
_GEMINI_2_5 = with_mirrors(
    {"1:1": (1024, 1024), "5:4": (1152, 896), "4:3": (1184, 864), "3:2": (1248, 832), "16:9": (1344, 768)}
) | {"21:9": (1536, 672)}
_GEMINI_WITH_STRIPS = _GEMINI_1K | with_mirrors({"4:1": (2048, 512), "8:1": (3072, 384)})
# xAI publishes no pixels, so these are only of the right area.
_GROK_1K = with_mirrors(
    {"1:1": (1024, 1024), "4:3": (1152, 864), "3:2": (1248, 832), "16:9": (1344, 756), "2:1": (1408, 704)}
)
_GROK_2_1K = _GROK_1K | with_mirrors({"19.5:9": (1508, 696), "20:9": (1520, 684)})

AGNES = Capabilities(sizing=AGNES_SIZES, references=6, seeds=range(1000), squeezes_references=True)
GPT_IMAGE = Capabilities(
    sizing=Grid(max_edge=3840, max_aspect=3, min_area=655_360, max_area=8_294_400),
    reference_bytes=50_000_000,
    mask=True,
    backgrounds=True,
    qualities=_same("auto", "low", "medium", "high", "xhigh", "max"),
    takes_auto=True,
)
GEMINI = Capabilities(sizing=Menu.of_tiers(_GEMINI_1K, ("1K", "2K", "4K")), references=14, reference_bytes=7_000_000)
_GEMINI_FLASH = replace(GEMINI, sizing=Menu.of_tiers(_GEMINI_WITH_STRIPS, ("1K", "2K", "4K")))
_GROK = Capabilities(sizing=Menu.of_tiers(_GROK_1K, ("1K", "2K")), references=3, takes_no_pixels=True)
# They take any size, but draw only noise at an icon's.
DIFFUSION = Capabilities(sizing=Grid(min_edge=256, max_edge=4096, max_area=2048**2), mask=True, seeds=_SEEDS)
# What most relays serve under a name of their own is gpt-image.
UNKNOWN = replace(GPT_IMAGE, seeds=_SEEDS, guessed=True)
_GPT_IMAGE_2 = replace(GPT_IMAGE, qualities=_same("auto", "low", "medium", "high"))


def _seedream(min_area: int, max_area: int, references: int) -> Capabilities:
    return Capabilities(sizing=Grid(max_aspect=16, min_area=min_area, max_area=max_area), references=references)


# By a pattern for the name. The first that matches counts, and of a relay's models the earliest here is preferred.
FAMILIES: dict[str, Capabilities] = {
    r"gpt-image-(?!1(?!\d)|2(?![.\d]))": GPT_IMAGE,
    r"gpt-image-2": _GPT_IMAGE_2,
    r"gpt-image-1": replace(_GPT_IMAGE_2, sizing=Menu.of_pixels(["1024x1024", "1536x1024", "1024x1536"])),
    r"banana.?[3-9](?!.*(lite|pro))": replace(_GEMINI_FLASH, backgrounds=True),
    r"banana.?3(?!.*lite)": replace(GEMINI, backgrounds=True),
    r"gemini-3\.1-flash-image|banana.?2\.1(?!.*lite)": _GEMINI_FLASH,
    r"gemini-3(?!.*lite).*image|banana.?(2|pro)(?!.*lite)": GEMINI,
    r"(gemini|banana).*lite.*image|banana.*lite": replace(GEMINI, sizing=Menu.of_tiers(_GEMINI_1K, ("1K",))),
    r"gemini-2.*image|banana(?!.?\d)": replace(GEMINI, sizing=Menu.of_ratios(_GEMINI_2_5), references=3),
    r"gemini.*image|banana": GEMINI,
    r"seedream.?5.5": replace(_seedream(921_600, 4_624_220, 10), backgrounds=True),
    r"seedream.?5.0.(pro|flash)": _seedream(921_600, 4_624_220, 10),
    r"seedream.?5.0.(260128|lite)": _seedream(3_686_400, 3072**2, 14),
    r"seedream.?4.5": _seedream(3_686_400, 4096**2, 14),
    r"seedream.?4": _seedream(921_600, 4096**2, 14),
    r"seedream.?3": DIFFUSION,
    r"seedream": _seedream(3_686_400, 2048**2, 10),  # what all from 4 on take
    r"qwen/qwen-image-edit": Capabilities(sizing=None, references=3, seeds=_SEEDS),
    r"qwen-image-(\d\.\d|edit)": Capabilities(
        sizing=Grid(min_area=512**2, max_area=2048**2), references=3, seeds=_SEEDS
    ),
    r"qwen-image": Capabilities(
        sizing=Menu.of_pixels(
            ["1328x1328", "1472x1140", "1140x1472", "1584x1056", "1056x1584", "1664x928", "928x1664"]
        ),
        references=3,
        seeds=_SEEDS,
    ),
    r"\bz-image": Capabilities(sizing=Grid(min_edge=512, max_edge=2048), seeds=_SEEDS),
    r"glm-image": Capabilities(
        sizing=Grid(step=32, min_edge=1024, max_edge=2048, max_area=2**22), references=0, qualities={"high": "hd"}
    ),
    r"cogview": Capabilities(sizing=Grid(min_edge=512, max_edge=2048, max_area=2**21), references=0, qualities=_HD),
    r"grok.*image-[2-9]\.": replace(
        _GROK, sizing=Menu.of_tiers(_GROK_2_1K, ("1K", "2K")), qualities=_same("low", "medium")
    ),
    r"grok.*image": _GROK,
    r"dall.?e.?3": Capabilities(
        sizing=Menu.of_pixels(["1024x1024", "1792x1024", "1024x1792"]), references=0, qualities=_HD, prompt_length=4000
    ),
    r"dall.?e.?2": Capabilities(sizing=Menu.of_pixels(["256x256", "512x512", "1024x1024"]), references=1, mask=True),
    r"flux|stable.?diffusion|\bsd(xl|[-_]?\d|-turbo|-cpp)": DIFFUSION,
    r"agnes-image-": AGNES,
}


def rank_of(model: str) -> int | None:
    """Return the position of the model's family in `FAMILIES`, or None if it has no known family."""
    return next((rank for rank, pattern in enumerate(FAMILIES) if re.search(pattern, model, re.IGNORECASE)), None)


def family_of(model: str) -> Capabilities | None:
    return None if (rank := rank_of(model)) is None else list(FAMILIES.values())[rank]
