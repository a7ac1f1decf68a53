"""Converting any CSS colour to the sRGB that resvg reads."""

from typing import TYPE_CHECKING

from tinycss2 import color4

from agnes_mcp.frozen import Frozen
from agnes_mcp.svg_renderer.tokens import DEGREES, SHARES, Token, Tokens, function_name, keyword, number, parse, split

if TYPE_CHECKING:
    from coloraide import Color

# Each of these has a value for the light scheme, and one for the dark.
_SYSTEM = {
    "canvas": ("#fff", "#121212"),
    "canvastext": ("#000", "#fff"),
    "window": ("#fff", "#121212"),
    "windowtext": ("#000", "#fff"),
    "field": ("#fff", "#3b3b3b"),
    "fieldtext": ("#000", "#fff"),
    "buttonface": ("#efefef", "#6b6b6b"),
    "buttontext": ("#000", "#fff"),
    "graytext": ("#808080", "#808080"),
    "highlight": ("#1967d2", "#99c8ff"),
    "highlighttext": ("#fff", "#000"),
    "accentcolor": ("#0075ff", "#99c8ff"),
    "linktext": ("#00e", "#9e9eff"),
}
# For each function: its space, its channels, and what 100% is in each. A hue has no percentage.
_FUNCTIONS = {
    "rgb": ("srgb", "rgb", (255, 255, 255)),
    "hsl": ("hsl", "hsl", (0, 100, 100)),
    "hwb": ("hwb", "hwb", (0, 100, 100)),
    "lab": ("lab", "lab", (100, 125, 125)),
    "lch": ("lch", "lch", (100, 150, 0)),
    "oklab": ("oklab", "lab", (1, 0.4, 0.4)),
    "oklch": ("oklch", "lch", (1, 0.4, 0)),
}


class Colours(Frozen):
    """A reader of the colours of one element."""

    current: str
    is_dark: bool

    def plain(self, token: Token) -> str:
        token = self._chosen(token)
        usual = color4.parse_color(token) if function_name(token) in ("", "rgb", "rgba") else None
        if usual and usual.space == "srgb":
            channels, alpha = usual.coordinates, usual.alpha
        else:
            colour = self._colour(token).convert("srgb")
            channels, alpha = colour.coords(nans=False), colour.alpha(nans=False)
        # A browser clips what sRGB cannot show, rather than looking for the nearest colour.
        return "#" + "".join(f"{int(min(max(value, 0), 1) * 255 + 0.5):02x}" for value in (*channels, alpha))

    def _chosen(self, token: Token) -> Token:
        if function_name(token) == "light-dark":
            [light], [dark] = split(token.arguments)
            return self._chosen(dark if self.is_dark else light)
        if keyword(token) in _SYSTEM:
            return parse(_SYSTEM[keyword(token)][self.is_dark])[0]
        return parse(self.current)[0] if keyword(token) == "currentcolor" else token

    def _colour(self, token: Token) -> "Color":
        token = self._chosen(token)
        if token.type != "function" and not color4.parse_color(token):
            raise ValueError(token)
        from coloraide import Color  # slow to import, and most drawings do without it

        if token.type != "function":
            return Color(token.serialize())
        first, *others = split(token.arguments)
        if token.lower_name == "color-mix":
            return (
                self._mixed(first, *others) if first and keyword(first[0]) == "in" else self._mixed([], first, *others)
            )
        if token.lower_name == "contrast-color":
            [background] = map(self._colour, first)
            return Color(max(("white", "black"), key=background.contrast))
        if not others:
            return Color(self._worked_out(token.lower_name, first))
        second, third, *alpha = others  # the older form, with commas, keeps its values within their ranges
        arguments = [*first, *second, *third, *(token for part in alpha for token in (*parse("/"), *part))]
        return Color(self._worked_out(token.lower_name, arguments)).clip()

    def _worked_out(self, name: str, arguments: Tokens) -> str:
        """Write a colour function with plain numbers, in place of calculations and of another colour's channels."""
        origin, prefix = None, ""
        if arguments and keyword(arguments[0]) == "from":
            _, origin, *arguments = arguments
        if name == "color":
            named, *arguments = arguments
            prefix = _space(named)
            space, channels, wholes = prefix, "xyz" if "xyz" in prefix else "rgb", (1.0, 1.0, 1.0)
        elif name.removesuffix("a") in _FUNCTIONS:
            space, channels, wholes = _FUNCTIONS[name.removesuffix("a")]
        else:
            raise ValueError(name)
        constants = {"alpha": 1.0}
        if origin:
            source = self._colour(origin).convert(space)
            scales = wholes if space in ("srgb", "hsl", "hwb") else (1, 1, 1)  # coloraide has those from 0 to 1
            values = (value * (scale or 1) for value, scale in zip(source.coords(nans=False), scales, strict=True))
            constants = dict(zip(channels, values, strict=True), alpha=source.alpha(nans=False))

        def written(token: Token, whole: float) -> str:
            units = {"": 1, "%": whole / 100} if whole else DEGREES
            return "none" if keyword(token) == "none" else f"{number(token, units, constants):f}"

        coordinates, *opacity = split(arguments, "/")
        [[alpha]] = opacity or [list(parse("alpha"))]
        numbers = " ".join(written(token, whole) for token, whole in zip(coordinates, wholes, strict=True))
        return f"{name}({prefix} {numbers} / {written(alpha, 1)})"

    def _mixed(self, method: Tokens, *parts: Tokens) -> "Color":
        _, space, *hue = method or parse("in oklab")
        (first, first_share), (second, second_share) = map(self._part_of_mix, parts)
        if first_share is None:
            first_share = 0.5 if second_share is None else 1 - second_share
        if second_share is None:
            second_share = 1 - first_share
        total = first_share + second_share
        if total <= 0:
            raise ValueError(parts)
        if _space(space) not in first.CS_MAP:
            raise ValueError(space)
        way_round = keyword(hue[0]) if hue else "shorter"
        mixed = first.mix(second, second_share / total, space=_space(space), hue=way_round, carryforward=True)
        return mixed.set("alpha", mixed.alpha(nans=False) * min(total, 1))

    def _part_of_mix(self, tokens: Tokens) -> tuple["Color", float | None]:
        colour, *share = sorted(tokens, key=lambda token: token.type == "percentage" or function_name(token) == "calc")
        return self._colour(colour), number(share[0], SHARES) if share else None


def _space(token: Token) -> str:
    return "xyz-d65" if keyword(token) == "xyz" else keyword(token)
