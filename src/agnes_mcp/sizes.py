"""Sizes and ratios: reading them, and choosing what to ask a model for."""

import functools
import itertools
import math
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import field, replace
from fractions import Fraction
from typing import Self

from agnes_mcp.domain import ModelSize, Pixels, Resize
from agnes_mcp.errors import Refusal, quoted
from agnes_mcp.frozen import Frozen
from agnes_mcp.messages import Message, msg

TIERS = ("1K", "2K", "3K", "4K")
MAX_EDGE = 8192
MAX_ASPECT = 20
# What every service that goes by ratio and tier takes.
_USUAL_RATIOS = ("1:1", "5:4", "4:5", "4:3", "3:4", "3:2", "2:3", "16:9", "9:16", "21:9")
_USUAL_TIERS = ("1K", "2K", "4K")


def parse_size(text: str) -> str:
    """Return the usual spelling of a size, which is a tier, exact pixels, one edge or `auto`."""
    plain = _plain(text)
    if plain == "auto":
        return plain
    if plain.upper() in TIERS:
        return plain.upper()
    if edge := re.fullmatch(r"([0-9]{1,9})(?:px)?([wh])", plain):
        if not 1 <= int(edge[1]) <= MAX_EDGE:
            raise Refusal("size.range", pixels=plain, max_edge=MAX_EDGE)
        return f"{int(edge[1])}{edge[2]}"
    if not (match := re.fullmatch(r"([0-9]{1,9})(?:px)?[x×*]([0-9]{1,9})(?:px)?", plain)):
        hint = msg("size.is_a_ratio") if ":" in plain else None
        raise Refusal("size.unknown", text=quoted(text), hint=hint)
    pixels = Pixels(int(match[1]), int(match[2]))
    if not all(1 <= edge <= MAX_EDGE for edge in pixels):
        raise Refusal("size.range", pixels=pixels, max_edge=MAX_EDGE)
    return str(pixels)


def parse_ratio(text: str) -> str:
    number = r"([0-9]{1,5}(?:\.[0-9]{1,4})?)"
    match = re.fullmatch(f"{number}[:∶/x×]{number}", _plain(text))
    if not match or not float(match[1]) or not float(match[2]):
        raise Refusal("size.unknown_ratio", text=quoted(text))
    ratio = f"{match[1]}:{match[2]}"
    if not Fraction(1, MAX_ASPECT) <= aspect_of(ratio) <= MAX_ASPECT:
        raise Refusal("size.narrow", ratio=ratio, max_aspect=MAX_ASPECT)
    return ratio


def _plain(text: str) -> str:
    return "".join(unicodedata.normalize("NFKC", text[:100]).lower().split())


def exact_of(size: str | None) -> Pixels | None:
    width, _, height = (size or "").partition("x")
    return Pixels(int(width), int(height)) if height.isdigit() else None


def with_both_edges(size: str | None, ratio: str | None, aspect: float | None) -> str | None:
    """Complete a size such as `640w` by the ratio, or else the aspect, or else as a square. Other sizes are kept."""
    if not size or size[-1] not in "wh":
        return size
    edge, shape = int(size[:-1]), aspect_of(ratio) if ratio else aspect or 1
    width, height = (edge, edge / shape) if size[-1] == "w" else (edge * shape, edge)
    return parse_size(f"{max(1, round(width))}x{max(1, round(height))}")


def aspect_of(ratio: str) -> Fraction:
    width, height = ratio.split(":")
    return Fraction(width) / Fraction(height)


def check_agreement(size: str | None, ratio: str | None) -> None:
    if (exact := exact_of(size)) and ratio and _distance(exact.aspect, aspect_of(ratio)) > 0.005:
        raise Refusal("size.contradiction", exact=exact, ratio=ratio)


def cropped(pixels: Pixels, ratio: str) -> Pixels:
    """Return the size of the largest part of a picture that has this ratio."""
    aspect = float(aspect_of(ratio))
    width, height = min(pixels.width, pixels.height * aspect), min(pixels.height, pixels.width / aspect)
    return Pixels(max(1, round(width)), max(1, round(height)))


def enclosing(pixels: Pixels, aspect: float) -> Pixels:
    """Return the smallest frame of this shape that holds all of a picture."""
    return Pixels(round(max(pixels.width, pixels.height * aspect)), round(max(pixels.height, pixels.width / aspect)))


def export_pixels(source: Pixels, size: str | None, ratio: str | None) -> Pixels | None:
    """Return the exact pixels that an export's size means, if any. A tier is an area, as it is for a model."""
    if size not in TIERS:
        return exact_of(with_both_edges(size, ratio, source.aspect))
    own = tier_of(source)
    if not ratio and _distance(source.area, _tier_edge(own) ** 2) < 0.12:  # a model's tiers are multiples of each other
        return Pixels(*(max(1, round(edge * _tier_edge(size) / _tier_edge(own))) for edge in source))
    stretch = math.sqrt(aspect_of(ratio) if ratio else source.aspect)
    edge = min(_tier_edge(size), MAX_EDGE / max(stretch, 1 / stretch))
    return Pixels(max(1, round(edge * stretch)), max(1, round(edge / stretch)))


def parse_padding(text: str) -> str:
    found = re.fullmatch(r"([0-9]{1,4})(?:px)?|([0-9]{1,2}(?:\.[0-9]{1,2})?)%", _plain(text))
    if not found or float(found[2] or 0) >= 50:
        raise Refusal("size.padding", text=quoted(text))
    return found[1] or f"{found[2]}%"


def padded(picture: Pixels, size: str | None, ratio: str | None, padding: str | None) -> tuple[Pixels, Pixels]:
    """Return the file's pixels, and those that the padding leaves of them. With no size, the picture keeps its own."""
    number, is_a_share, _ = (padding or "0").partition("%")
    fixed, share = (0, float(number) / 100) if is_a_share else (int(number), 0.0)
    if not (frame := export_pixels(picture, size, ratio)):
        border = fixed or math.ceil(min(picture) * share / (1 - 2 * share))
        frame = Pixels(picture.width + 2 * border, picture.height + 2 * border)
        frame = enclosing(frame, float(aspect_of(ratio))) if ratio else frame
    else:
        border = fixed or round(min(frame) * share)
    if 2 * border >= min(frame):
        raise Refusal("size.all_padding", padding=padding, pixels=frame)
    return frame, Pixels(frame.width - 2 * border, frame.height - 2 * border)


def tier_of(pixels: Pixels, tiers: Sequence[str] = TIERS) -> str:
    return min(tiers, key=lambda tier: _distance(pixels.area, _tier_edge(tier) ** 2))


@functools.lru_cache(maxsize=256)  # a set asks the same for each of its files
def nearest_ratio(aspect: float) -> str:
    return min((*_USUAL_RATIOS, "9:21"), key=lambda ratio: _distance(aspect, aspect_of(ratio)))


def honoured(expected: Pixels, got: Pixels, *, any_tier: bool) -> bool:
    """Return whether a picture is, near enough, of the ratio and tier that were asked for."""
    return have_one_shape(expected, got) and (any_tier or _distance(expected.area, got.area) < 0.2)


def have_one_shape(one: Pixels, other: Pixels) -> bool:
    """Return whether two sizes have the same shape, as far as the eye can tell."""
    return _distance(one.aspect, other.aspect) < 0.02


def share_cropped(pixels: Pixels, shape: Pixels) -> float:
    """Return the share of a picture that is lost in cropping it to another shape."""
    return 1 - min(pixels.aspect / shape.aspect, shape.aspect / pixels.aspect)


def _tier_edge(tier: str) -> int:
    return 1024 * int(tier[0])


def _distance(one: float | Fraction, other: float | Fraction) -> float:
    return abs(math.log(one / other))


Shapes = Mapping[str, tuple[int, int]]  # pixels by ratio


def with_mirrors(shapes: Shapes) -> dict[str, tuple[int, int]]:
    return {**shapes, **{":".join(ratio.split(":")[::-1]): size[::-1] for ratio, size in shapes.items()}}


class Menu(Frozen):
    """A model that takes one of a list of sizes. With `default_tier`, it must always be told which."""

    model_sizes: Mapping[Pixels, ModelSize] = field(hash=False)
    default_tier: str | None = None

    @classmethod
    def of_tiers(cls, at_1k: Shapes, tiers: Sequence[str], default_tier: str | None = None) -> Self:
        model_sizes = {
            (pixels := Pixels(width * int(tier[0]), height * int(tier[0]))): ModelSize(tier, ratio, pixels)
            for ratio, (width, height) in at_1k.items()
            for tier in tiers
        }
        return cls(model_sizes, default_tier)

    @classmethod
    def of_ratios(cls, shapes: Shapes) -> Self:
        return cls({Pixels(*size): ModelSize(None, ratio, Pixels(*size)) for ratio, size in shapes.items()})

    @classmethod
    def of_pixels(cls, listed: Sequence[str]) -> Self:
        return cls({pixels: ModelSize(str(pixels), None, pixels) for pixels in filter(None, map(exact_of, listed))})

    def near(self, aspect: float) -> Iterator[Pixels]:
        nearest = min(self.model_sizes, key=lambda pixels: _distance(pixels.aspect, aspect))
        ratio = self.model_sizes[nearest].ratio
        return (
            p
            for p, model_size in self.model_sizes.items()
            if (model_size.ratio == ratio if ratio else p.aspect == nearest.aspect)
        )

    def model_size(self, pixels: Pixels) -> ModelSize:
        return self.model_sizes[pixels]


class Grid(Frozen, kw_only=True):
    """A model that takes any pixels within bounds."""

    step: int = 16
    min_edge: int = 16
    max_edge: int = MAX_EDGE
    max_aspect: float = 4
    min_area: int = 0
    max_area: int = MAX_EDGE**2
    default_tier: str | None = None

    def near(self, aspect: float) -> Iterator[Pixels]:
        stretch = min(max(aspect, 1 / aspect), self.max_aspect, self.max_edge / self.min_edge)
        for short in range(self.min_edge, self.max_edge + 1, self.step):
            steps = round(short * stretch / self.step, 6)
            for long in {math.floor(steps) * self.step, math.ceil(steps) * self.step}:
                longest = min(self.max_edge, short * self.max_aspect)
                if self.min_area <= long * short <= self.max_area and long <= longest:
                    yield Pixels(long, short) if aspect >= 1 else Pixels(short, long)

    def model_size(self, pixels: Pixels) -> ModelSize:
        return ModelSize(str(pixels), None, pixels)


def ratio_and_tier(model_size: ModelSize) -> tuple[str | None, str | None]:
    """Return the ratio and the tier that stand for a size in a wire format that cannot name pixels."""
    if model_size.ratio or not (pixels := model_size.pixels):
        return model_size.ratio, model_size.size if model_size.size in TIERS else None
    ratio = min(_USUAL_RATIOS, key=lambda ratio: _distance(aspect_of(ratio), pixels.aspect))
    # 3840x2160 is what most models call 4K, though its area is nearer to 2K's.
    return ratio, "4K" if max(pixels) > 3072 else tier_of(pixels, _USUAL_TIERS)


def by_ratio(sizing: Menu | Grid) -> Menu:
    """Return what is left of a model's sizes where only a ratio and a tier can be named."""
    if isinstance(sizing, Menu) and all(model_size.ratio for model_size in sizing.model_sizes.values()):
        return sizing
    model_sizes: dict[tuple[str | None, str | None], Pixels] = {}
    for usual, tier in itertools.product(_USUAL_RATIOS, _USUAL_TIERS):
        pixels = _nearest(tier, aspect_of(usual), sizing)
        ratio, nearest = ratio_and_tier(ModelSize(pixels=pixels))
        model_sizes.setdefault((nearest, ratio), pixels)
    return Menu({pixels: ModelSize(*named, pixels) for named, pixels in model_sizes.items()})


class RequestedSize(Frozen):
    """A size and a ratio from one source. A `hint` is an aspect to come near without cropping to it."""

    size: str | None = None
    ratio: str | None = None
    hint: float | None = None


def merge(requests: Sequence[RequestedSize]) -> RequestedSize:
    """Merge requests, given the strongest first, into one. A weaker one fills gaps but never contradicts."""
    size: str | None = None
    ratio: str | None = None
    hint: float | None = None
    for requested in requests:
        shaped = ratio or hint
        if exact := exact_of(requested.size):
            if not size and not shaped:
                return RequestedSize(requested.size)
            hint = hint if shaped else exact.aspect
            continue
        if not shaped and requested.ratio and size == "auto":
            hint = float(aspect_of(requested.ratio))
        elif not shaped:
            ratio, hint = requested.ratio, requested.hint
        if not (requested.size == "auto" and shaped):
            size = size or requested.size
    return RequestedSize(with_both_edges(size, ratio, hint), ratio, hint)


def fit(requested: RequestedSize, sizing: Menu | Grid | None, *, takes_auto: bool = False) -> tuple[ModelSize, Resize]:
    """Return the size to ask a model for, and the resizing that is left to do to its picture."""
    exact, wanted = exact_of(requested.size), " ".join(filter(None, (requested.size, requested.ratio))) or None
    if not sizing:
        return ModelSize(), resize_to(exact, requested.ratio)
    if exact:
        model_size = sizing.model_size(_covering(exact, list(sizing.near(exact.aspect))))
        return replace(model_size, wanted=wanted), resize_to(exact, None)

    left_to_the_model = not requested.ratio and (requested.size == "auto" or not (requested.size or requested.hint))
    if left_to_the_model and not sizing.default_tier:
        return ModelSize(requested.size if takes_auto else None, wanted=wanted), resize_to(None, None)

    tier = requested.size if requested.size in TIERS else sizing.default_tier or TIERS[0]
    aspect = aspect_of(requested.ratio) if requested.ratio else Fraction(requested.hint or 1).limit_denominator(1000)
    model_size = sizing.model_size(pixels := _nearest(tier, aspect, sizing))
    # Pixels may yet be asked for by a route that knows only the usual ratios. If not, the crop takes nothing away.
    met = _meets_aspect(sizing, pixels, aspect) and (model_size.ratio or aspect in map(aspect_of, _USUAL_RATIOS))
    return replace(model_size, wanted=wanted), resize_to(None, None if met else requested.ratio)


def covering_in_shape(exact: Pixels, aspect: float, sizing: Menu | Grid) -> ModelSize:
    """Return the model's size of this aspect from which the `exact` pixels can be cropped."""
    return replace(sizing.model_size(_covering(exact, list(sizing.near(aspect)))), wanted=str(exact))


def takes(sizing: Menu | Grid | None, model_size: ModelSize) -> bool:
    """Return whether the model still takes an earlier size, which a change of settings may have ended."""
    return bool(
        sizing and model_size.pixels and model_size in map(sizing.model_size, sizing.near(model_size.pixels.aspect))
    )


def resize_to(pixels: Pixels | None, ratio: str | None) -> Resize:
    """Return the step that makes up the difference between a model's picture and the size that was asked for."""
    return Resize(size=str(pixels) if pixels else None, ratio=ratio, anchor="center")


def result(resize: Resize, pixels: Pixels) -> Pixels:
    """Return the size that the step gives to a picture with these pixels."""
    if exact := export_pixels(pixels, resize.size, resize.ratio):
        return exact
    return cropped(pixels, resize.ratio) if resize.ratio else pixels


def shortfall(requested: RequestedSize, model_size: ModelSize) -> Message | None:
    if requested.size in TIERS and not model_size.pixels:
        return msg("size.left_to_the_model", tier=requested.size)
    if requested.size in TIERS and model_size.pixels and max(model_size.pixels) < 0.9 * _tier_edge(requested.size):
        return msg("size.beyond_the_model", tier=requested.size, pixels=model_size.pixels)
    return None


def _covering(exact: Pixels, choices: list[Pixels]) -> Pixels:
    """Return the smallest choice that covers `exact` without scaling up, or else the one that needs the least."""
    return min(choices, key=lambda p: (-min(p.width / exact.width, p.height / exact.height, 1), p.area))


@functools.lru_cache(maxsize=1024)  # a grid has hundreds of choices, and the console asks for whole tables
def _nearest(tier: str, aspect: Fraction, sizing: Menu | Grid) -> Pixels:
    choices = list(sizing.near(float(aspect)))
    area = min(_tier_edge(tier) ** 2, max(pixels.area for pixels in choices))

    def cost(pixels: Pixels) -> float:
        # The very ratio is worth a third more or less area, since it spares a crop.
        miss = 0 if _meets_aspect(sizing, pixels, aspect) else 0.3 + 10 * _distance(pixels.aspect, aspect)
        return _distance(pixels.area, area) + miss

    return min(choices, key=cost)


def _meets_aspect(sizing: Menu | Grid, pixels: Pixels, aspect: Fraction) -> bool:
    """Return whether a size has this aspect. A ratio that the model names counts, even if its pixels only come near."""
    ratio = sizing.model_size(pixels).ratio
    return aspect == (aspect_of(ratio) if ratio else Fraction(*pixels))
