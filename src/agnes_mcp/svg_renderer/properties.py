"""The CSS properties that are drawn, and how the value of each is made plain. An invalid value raises ValueError."""

import math
from collections.abc import Callable

from agnes_mcp.frozen import Frozen
from agnes_mcp.svg_renderer.colours import Colours
from agnes_mcp.svg_renderer.tokens import (
    DEGREES,
    PIXELS,
    SHARES,
    Token,
    Tokens,
    Units,
    address,
    function_name,
    keyword,
    number,
    significant,
    split,
    text_of,
    walk,
)

SIDES = ("top", "right", "bottom", "left")
CSS_WIDE = ("inherit", "initial", "unset", "revert", "revert-layer")
FONT_SIZES = {"xx-small": 9, "x-small": 10, "small": 13, "medium": 16, "large": 18, "x-large": 24, "xx-large": 32}


class Context(Frozen):
    """What a value may be relative to."""

    colours: Colours
    font_size: float = 16
    root_font_size: float = 16
    font_weight: float = 400
    viewport: tuple[float, float] = (100, 100)

    def units(self, whole: float) -> Units:
        """Give the pixels in each unit of length, where 100% is `whole`."""
        em, (width, height) = self.font_size, self.viewport
        of_the_font = {"em": em, "ex": em / 2, "ch": em / 2, "rem": self.root_font_size}
        hundreds = {"%": whole, "vw": width, "vh": height, "vmin": min(width, height), "vmax": max(width, height)}
        return {**PIXELS, **of_the_font, **{unit: length / 100 for unit, length in hundreds.items()}}


Reader = Callable[[Tokens, Context], str]


def _one_of(words: str, otherwise: Reader | None = None) -> Reader:
    def read(tokens: Tokens, context: Context) -> str:
        if tokens and all(keyword(token) in words.lower().split() for token in tokens):
            spellings = {word.lower(): word for word in words.split()}
            return " ".join(spellings[keyword(token)] for token in tokens)
        if otherwise:
            return otherwise(tokens, context)
        raise ValueError(tokens)

    return read


def _as_written(tokens: Tokens, _: Context) -> str:
    return text_of(tokens)


def _keywords(tokens: Tokens, _: Context) -> str:
    if not all(map(keyword, tokens)):
        raise ValueError(tokens)
    return text_of(tokens).lower()


def _colour(tokens: Tokens, context: Context) -> str:
    [token] = tokens
    return context.colours.plain(token)


def _paint(tokens: Tokens, context: Context) -> str:
    first, *fallback = (token for token in tokens if function_name(token) != "icc-color")
    if (target := address(first)) is not None:
        return f"url({target}) {_paint(fallback, context) if fallback else ''}".strip()
    # currentColor is inherited as the word, so that it follows the colour of each element below.
    return _one_of("none currentColor context-fill context-stroke", _colour)([first, *fallback], context)


def _reference(tokens: Tokens, _: Context) -> str:
    [token] = tokens
    if not (address(token) or "").startswith("#"):
        raise ValueError(token)
    return f"url({address(token)})"


def _share(tokens: Tokens, _: Context) -> str:
    [token] = tokens
    return str(number(token, SHARES))


def _length_along(measure: Callable[[float, float], float]) -> Reader:
    def read(tokens: Tokens, context: Context) -> str:
        [token] = tokens
        if token.type == "percentage":
            return f"{token.value}%"
        return str(number(token, context.units(measure(*context.viewport))))

    return read


_across = _length_along(lambda width, _: width)
_down = _length_along(lambda _, height: height)
_length = _length_along(lambda width, height: math.hypot(width, height) / math.sqrt(2))


def _lengths(tokens: Tokens, context: Context) -> str:
    place = _one_of("left center right top bottom", _length)
    return " ".join(place([token], context) for token in tokens if token != ",")


def _spacing(tokens: Tokens, context: Context) -> str:
    [token] = tokens
    return str(number(token, context.units(context.font_size), {"normal": 0}))


def _font_size(tokens: Tokens, context: Context) -> str:
    [token] = tokens
    named = {**FONT_SIZES, "xxx-large": 48, "larger": context.font_size * 1.2, "smaller": context.font_size / 1.2}
    return str(max(0, number(token, context.units(context.font_size), named)))


def _font_weight(tokens: Tokens, context: Context) -> str:
    [token] = tokens
    around = context.font_weight
    bolder = 400 if around < 350 else 700 if around < 550 else 900
    lighter = 100 if around < 550 else 400 if around < 750 else 700
    weight = number(token, {"": 1}, {"normal": 400, "bold": 700, "bolder": bolder, "lighter": lighter})
    return str(round(min(max(weight, 100), 900) / 100) * 100)  # resvg knows only the hundreds


def _line_height(tokens: Tokens, context: Context) -> str:
    [token] = tokens
    if token.type == "number":  # which is inherited as a multiple, not as a length
        return f"{token.value * 100}%"
    return str(number(token, context.units(context.font_size)))


def _path(tokens: Tokens, _: Context) -> str:
    [token] = tokens
    if function_name(token) != "path":
        raise ValueError(token)
    return "".join(part.value for part in token.arguments if part.type == "string")


def _filter(tokens: Tokens, context: Context) -> str:
    def argument(token: Token) -> str:
        try:
            return f"{number(token, context.units(0))}px"
        except ValueError:
            return context.colours.plain(token)

    def step(token: Token) -> str:
        if function_name(token) in ("drop-shadow", "blur"):
            return f"{token.lower_name}({' '.join(map(argument, significant(token.arguments)))})"
        return str(token.serialize()) if function_name(token) not in ("", "url") else _reference([token], context)

    return " ".join(map(step, tokens))


def _movement(name: str, arguments: Tokens, context: Context) -> str:
    """Write one CSS transform as the `transform` attribute has it, which has no units."""
    axis = name[-1:] if name[:-1] in ("translate", "scale", "skew", "rotate") else ""
    kind = name.removesuffix(axis).removesuffix("3d")
    if kind == "translate":
        wholes = context.viewport[::-1] if axis == "y" else context.viewport
        values = [number(token, context.units(whole)) for token, whole in zip(arguments, wholes, strict=False)]
    else:
        values = [number(token, DEGREES if kind in ("rotate", "skew") else SHARES) for token in arguments]
    if not values or name in ("rotatex", "rotatey", "rotate3d", "matrix3d"):
        raise ValueError(name)
    if kind in ("translate", "scale", "skew") and axis:
        rest = float(kind == "scale")
        values = [values[0] if axis == "x" else rest, values[0] if axis == "y" else rest]
    if kind == "skew":
        across, down, *_ = (math.tan(math.radians(angle)) for angle in (*values, 0))
        return f"matrix(1 {down} {across} 1 0 0)"
    if kind not in ("translate", "scale", "rotate", "matrix"):
        raise ValueError(name)
    return f"{kind}({' '.join(map(str, values[:2] if kind == 'scale' else values))})"


def _transform(tokens: Tokens, context: Context) -> str:
    def arguments(token: Token) -> Tokens:
        return [each for part in split(getattr(token, "arguments", ())) for each in part]

    return " ".join(_movement(function_name(token), arguments(token), context) for token in tokens)


def _one_movement(name: str) -> Reader:
    return _one_of("none", lambda tokens, context: _movement(name, tokens, context))


# Each inherited property has its reader and its initial value.
INHERITED: dict[str, tuple[Reader, str]] = {
    "color-scheme": (_keywords, "normal"),
    "color": (_colour, "#000"),
    "fill": (_paint, "#000"),
    "stroke": (_paint, "none"),
    **dict.fromkeys(("fill-opacity", "stroke-opacity"), (_share, "1")),
    **dict.fromkeys(("fill-rule", "clip-rule"), (_one_of("nonzero evenodd"), "nonzero")),
    "stroke-width": (_length, "1"),
    "stroke-dasharray": (_one_of("none", _lengths), "none"),
    "stroke-dashoffset": (_length, "0"),
    "stroke-linecap": (_one_of("butt round square"), "butt"),
    "stroke-linejoin": (_one_of("miter round bevel"), "miter"),
    "stroke-miterlimit": (_share, "4"),
    **dict.fromkeys(("marker-start", "marker-mid", "marker-end"), (_one_of("none", _reference), "none")),
    "paint-order": (_one_of("normal fill stroke markers"), "normal"),
    "visibility": (_one_of("visible hidden collapse"), "visible"),
    "color-interpolation-filters": (_one_of("auto sRGB linearRGB"), "linearRGB"),
    "shape-rendering": (_one_of("auto optimizeSpeed crispEdges geometricPrecision"), "auto"),
    "text-rendering": (_one_of("auto optimizeSpeed optimizeLegibility geometricPrecision"), "auto"),
    "image-rendering": (_one_of("auto optimizeSpeed optimizeQuality crisp-edges pixelated"), "auto"),
    "font-family": (_as_written, "sans-serif"),
    "font-size": (_font_size, "16"),
    "font-weight": (_font_weight, "400"),
    "font-style": (_one_of("normal italic oblique"), "normal"),
    **dict.fromkeys(("font-stretch", "font-variant", "font-variation-settings"), (_as_written, "normal")),
    **dict.fromkeys(("font-kerning", "font-optical-sizing", "dominant-baseline"), (_keywords, "auto")),
    **dict.fromkeys(("letter-spacing", "word-spacing"), (_spacing, "0")),
    "text-anchor": (_one_of("start middle end"), "start"),
    "writing-mode": (_keywords, "horizontal-tb"),
    "line-height": (_one_of("normal", _line_height), "normal"),
    "white-space": (_one_of("normal nowrap pre pre-wrap pre-line break-spaces"), "normal"),
    "text-align": (_keywords, "start"),
    "text-transform": (_one_of("none uppercase lowercase capitalize"), "none"),
    "list-style-type": (_keywords, "disc"),
    **dict.fromkeys(("overflow-wrap", "word-break"), (_keywords, "normal")),
}
_FITTED = "auto none fit-content max-content min-content"
GEOMETRY: dict[str, Reader] = {
    **dict.fromkeys(("x", "cx"), _across),
    **dict.fromkeys(("y", "cy"), _down),
    **dict.fromkeys(("width", "rx"), _one_of(_FITTED, _across)),
    **dict.fromkeys(("height", "ry"), _one_of(_FITTED, _down)),
    "r": _length,
    "d": _one_of("none", _path),
}
OF_SVG: dict[str, Reader] = {
    **dict.fromkeys(("stop-color", "flood-color", "lighting-color"), _colour),
    **dict.fromkeys(("opacity", "stop-opacity", "flood-opacity"), _share),
    **dict.fromkeys(("clip-path", "mask"), _one_of("none", _reference)),
    **dict.fromkeys(("display", "overflow", "mask-type", "alignment-baseline", "text-decoration"), _keywords),
    "filter": _one_of("none", _filter),
    "baseline-shift": _one_of("baseline sub super", _length),
    "transform-origin": _lengths,
}
READERS: dict[str, Reader] = {
    **{name: read for name, (read, _) in INHERITED.items()},
    **GEOMETRY,
    **OF_SVG,
    "transform": _one_of("none", _transform),
    **{name: _one_movement(name) for name in ("translate", "rotate", "scale")},
    **dict.fromkeys(("mix-blend-mode", "isolation", "transform-box", "box-sizing", "vertical-align"), _keywords),
    **dict.fromkeys(("flex-direction", "flex-wrap", "align-items", "justify-content", "position", "float"), _keywords),
    **dict.fromkeys(("min-width", "max-width", "min-height", "max-height"), _one_of(_FITTED, _length)),
    **dict.fromkeys(("gap", "border-radius"), _length),
    "background-color": _colour,
    **{f"margin-{side}": _one_of("auto", _length) for side in SIDES},
    **{f"padding-{side}": _length for side in SIDES},
    **{f"border-{side}-width": _length for side in SIDES},
    **{f"border-{side}-style": _keywords for side in SIDES},
    **{f"border-{side}-color": _colour for side in SIDES},
}
ANYWHERE = Context(Colours("#000", is_dark=False))


def accepts(name: str, tokens: Tokens) -> bool:
    try:
        READERS[name](tokens, ANYWHERE)
    except ValueError:
        return False
    return True


def is_valid(name: str, value: Tokens) -> bool:
    """Return whether a browser would take the declaration, as far as that can be told here."""
    tokens = significant(value)
    if name not in READERS:
        return not name.startswith(("-moz-", "-ms-", "-o-"))
    return "var" in map(function_name, walk(tokens)) or text_of(tokens) in CSS_WIDE or accepts(name, tokens)
