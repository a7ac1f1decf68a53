"""Sizes and ratios: reading them, and choosing what to ask a model for."""

import math
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Self

from agnes_mcp.domain import Pixels
from agnes_mcp.errors import Refusal, quoted

TIERS = ("1K", "2K", "3K", "4K")
MAX_EDGE = 8192
MAX_ASPECT = 20


def parse_size(text: str) -> str:
    """The usual spelling of a tier, exact pixels or `auto`."""
    plain = _plain(text)
    if plain == "auto":
        return plain
    if plain.upper() in TIERS:
        return plain.upper()
    if not (match := re.fullmatch(r"([0-9]{1,9})(?:px)?[x×*]([0-9]{1,9})(?:px)?", plain)):
        hint = " A shape such as 16:9 goes in ratio." if ":" in plain else ""
        raise Refusal(f"size {quoted(text)} is not understood. Use 1K, 2K, 3K, 4K, auto or pixels like 1200x630.{hint}")
    pixels = Pixels(int(match[1]), int(match[2]))
    if not all(1 <= edge <= MAX_EDGE for edge in pixels):
        raise Refusal(f"size {pixels} is out of range. Each edge must be from 1 to {MAX_EDGE} pixels.")
    return str(pixels)


def parse_ratio(text: str) -> str:
    number = r"([0-9]{1,5}(?:\.[0-9]{1,4})?)"
    match = re.fullmatch(f"{number}[:∶/x×]{number}", _plain(text))
    if not match or not float(match[1]) or not float(match[2]):
        raise Refusal(f"ratio {quoted(text)} is not understood. Write it as width:height, such as 16:9.")
    ratio = f"{match[1]}:{match[2]}"
    if not Fraction(1, MAX_ASPECT) <= aspect_of(ratio) <= MAX_ASPECT:
        raise Refusal(f"ratio {ratio} is too narrow. Keep it between 1:{MAX_ASPECT} and {MAX_ASPECT}:1.")
    return ratio


def _plain(text: str) -> str:
    return "".join(unicodedata.normalize("NFKC", text[:100]).lower().split())


def exact_of(size: str | None) -> Pixels | None:
    width, x, height = (size or "").partition("x")
    return Pixels(int(width), int(height)) if x else None


def aspect_of(ratio: str) -> Fraction:
    width, height = ratio.split(":")
    return Fraction(width) / Fraction(height)


def check_agreement(size: str | None, ratio: str | None) -> None:
    if (exact := exact_of(size)) and ratio and _distance(exact.aspect, aspect_of(ratio)) > 0.005:
        raise Refusal(f"size {exact} and ratio {ratio} contradict each other. Exact pixels need no ratio: drop one.")


def cropped(pixels: Pixels, ratio: str) -> Pixels:
    """The largest part of a picture that has this ratio."""
    aspect = float(aspect_of(ratio))
    width, height = min(pixels.width, pixels.height * aspect), min(pixels.height, pixels.width / aspect)
    return Pixels(max(1, round(width)), max(1, round(height)))


def export_pixels(source: Pixels, size: str | None, ratio: str | None) -> Pixels | None:
    """The exact pixels that an export's size means, if any. There a tier is the length of the long edge."""
    if size not in TIERS:
        return exact_of(size)
    aspect = aspect_of(ratio) if ratio else source.aspect
    return Pixels(max(1, round(_edge(size) * min(1, aspect))), max(1, round(_edge(size) / max(1, aspect))))


def tier_of(pixels: Pixels) -> str:
    return min(TIERS, key=lambda tier: _distance(pixels.area, _edge(tier) ** 2))


def honoured(expected: Pixels, got: Pixels, *, any_tier: bool) -> bool:
    """Whether a picture is, near enough, of the ratio and tier that were asked for."""
    return _distance(expected.aspect, got.aspect) < 0.02 and (any_tier or _distance(expected.area, got.area) < 0.2)


def _edge(tier: str) -> int:
    return 1024 * int(tier[0])


def _distance(one: float | Fraction, other: float | Fraction) -> float:
    return abs(math.log(one / other))


@dataclass(frozen=True)
class Offer:
    """A size that a model takes: what to send, and the pixels that come back."""

    size: str
    ratio: str | None
    pixels: Pixels

    def has(self, aspect: Fraction) -> bool:
        return aspect == (aspect_of(self.ratio) if self.ratio else Fraction(*self.pixels))


@dataclass(frozen=True)
class Menu:
    """A model that takes one of a list of sizes. With `default_tier`, it must always be told which."""

    offers: tuple[Offer, ...]
    default_tier: str | None = None

    @classmethod
    def of_tiers(cls, at_1k: Mapping[str, tuple[int, int]], default_tier: str) -> Self:
        offers = (
            Offer(tier, ratio, Pixels(width * times, height * times))
            for ratio, (width, height) in at_1k.items()
            for times, tier in enumerate(TIERS, 1)
        )
        return cls(tuple(offers), default_tier)

    def near(self, aspect: float) -> Iterator[Offer]:
        nearest = min((offer.pixels.aspect for offer in self.offers), key=lambda other: _distance(other, aspect))
        return (offer for offer in self.offers if offer.pixels.aspect == nearest)


@dataclass(frozen=True, kw_only=True)
class Grid:
    """A model that takes any pixels within bounds."""

    step: int
    max_edge: int
    max_aspect: float
    min_area: int
    max_area: int
    default_tier: None = None

    def near(self, aspect: float) -> Iterator[Offer]:
        stretch = min(max(aspect, 1 / aspect), self.max_aspect)
        for short in range(self.step, self.max_edge + 1, self.step):
            steps = round(short * stretch / self.step, 6)
            for long in {math.floor(steps) * self.step, math.ceil(steps) * self.step}:
                if self.min_area <= long * short <= self.max_area and long <= min(
                    self.max_edge, short * self.max_aspect
                ):
                    pixels = Pixels(long, short) if aspect >= 1 else Pixels(short, long)
                    yield Offer(str(pixels), None, pixels)


@dataclass(frozen=True)
class Wish:
    """A size and a ratio from one source. A `hint` is a shape to come near without cropping to it."""

    size: str | None = None
    ratio: str | None = None
    hint: float | None = None


def merge(wishes: Sequence[Wish]) -> Wish:
    """One wish out of several, the strongest first. A weaker one fills gaps but never contradicts."""
    size: str | None = None
    ratio: str | None = None
    hint: float | None = None
    for wish in wishes:
        shaped = ratio or hint
        if exact := exact_of(wish.size):
            if not size and not shaped:
                return Wish(wish.size)
            hint = hint if shaped else exact.aspect
            continue
        if not shaped and wish.ratio and size == "auto":
            hint = float(aspect_of(wish.ratio))
        elif not shaped:
            ratio, hint = wish.ratio, wish.hint
        if not (wish.size == "auto" and shaped):
            size = size or wish.size
    return Wish(size, ratio, hint)


@dataclass(frozen=True, kw_only=True)
class Fit:
    """What to ask a model for, and what is left to do to its picture."""

    size: str | None = None
    ratio: str | None = None
    expected: Pixels | None = None
    exact: Pixels | None = None
    crop: str | None = None
    note: str | None = None

    @property
    def result(self) -> Pixels | None:
        return self.exact or (cropped(self.expected, self.crop) if self.expected and self.crop else self.expected)


def fit(wish: Wish, sizing: Menu | Grid) -> Fit:
    if exact := exact_of(wish.size):
        offer = _covering(exact, list(sizing.near(exact.aspect)))
        return Fit(size=offer.size, ratio=offer.ratio, expected=offer.pixels, exact=exact)

    left_to_the_model = not wish.ratio and (wish.size == "auto" or not (wish.size or wish.hint))
    if left_to_the_model and not sizing.default_tier:
        return Fit(size=wish.size)

    tier = wish.size if wish.size in TIERS else sizing.default_tier or TIERS[0]
    aspect = aspect_of(wish.ratio) if wish.ratio else Fraction(wish.hint or 1).limit_denominator(1000)
    offer = _nearest(tier, aspect, list(sizing.near(float(aspect))))
    short = max(offer.pixels) < 0.9 * _edge(tier)
    return Fit(
        size=offer.size,
        ratio=offer.ratio,
        expected=offer.pixels,
        crop=None if offer.has(aspect) else wish.ratio,
        note=f"{tier} is more than this model makes; {offer.pixels} is its largest in this shape." if short else None,
    )


def _covering(exact: Pixels, offers: list[Offer]) -> Offer:
    """The smallest offer that needs no scaling up, or else the one that needs the least."""

    def cover(offer: Offer) -> float:
        return min(offer.pixels.width / exact.width, offer.pixels.height / exact.height, 1)

    return min(offers, key=lambda offer: (-cover(offer), offer.pixels.area))


def _nearest(tier: str, aspect: Fraction, offers: list[Offer]) -> Offer:
    area = min(_edge(tier) ** 2, max(offer.pixels.area for offer in offers))

    def cost(offer: Offer) -> float:
        # The very ratio is worth a third more or less area, since it spares a crop.
        miss = 0 if offer.has(aspect) else 0.3 + 10 * _distance(offer.pixels.aspect, aspect)
        return _distance(offer.pixels.area, area) + miss

    return min(offers, key=cost)
