"""Expanding a declaration such as `font` or `margin` into the properties that it sets."""

from agnes_mcp.svg_renderer.properties import CSS_WIDE, SIDES, accepts
from agnes_mcp.svg_renderer.tokens import Tokens, function_name, keyword, parse, text_of

_OTHER_NAMES = {
    "marker": ("marker-start", "marker-mid", "marker-end"),
    "word-wrap": ("overflow-wrap",),
    "text-decoration-line": ("text-decoration",),
    "list-style": ("list-style-type",),
}
_OF_EACH_SIDE = {
    "margin": "margin-{}",
    "padding": "padding-{}",
    **{f"border-{part}": f"border-{{}}-{part}" for part in ("width", "style", "color")},
}
_BORDERS = {"border": SIDES, **{f"border-{side}": (side,) for side in SIDES}}
_FONT = {"font-style": "normal", "font-variant": "normal", "font-weight": "normal", "line-height": "normal"}


def expanded(name: str, tokens: Tokens) -> dict[str, Tokens]:
    if name in _OF_EACH_SIDE and 0 < len(tokens) <= 4:
        sides = [*tokens, tokens[1]] if len(tokens) == 3 else list(tokens) * 4
        return {_OF_EACH_SIDE[name].format(side): [each] for side, each in zip(SIDES, sides, strict=False)}
    if name in _BORDERS:
        return {f"border-{side}-{part}": value for side in _BORDERS[name] for part, value in _border(tokens).items()}
    if name == "font":
        return _font(tokens)
    if name == "background":
        colours = [token for token in tokens if accepts("color", [token])]
        images = [token for token in tokens if (function_name(token) or token.type == "url") and token not in colours]
        return {"background-color": colours[-1:] or parse("transparent"), "background-image": images or parse("none")}
    if name == "text-decoration":
        lines = [token for token in tokens if keyword(token) in ("underline", "overline", "line-through")]
        return {name: lines or parse("none")}
    return dict.fromkeys(_OTHER_NAMES.get(name, (name,)), tokens)


def _border(tokens: Tokens) -> dict[str, Tokens]:
    parts = {"width": parse("3px"), "style": parse("none"), "color": parse("currentcolor")}
    for token in tokens:
        if keyword(token) in ("thin", "medium", "thick"):
            parts["width"] = parse({"thin": "1px", "medium": "3px", "thick": "5px"}[keyword(token)])
        else:
            parts["color" if accepts("color", [token]) else "style" if keyword(token) else "width"] = [token]
    return parts


def _font(tokens: Tokens) -> dict[str, Tokens]:
    if text_of(tokens) in CSS_WIDE:
        return dict.fromkeys((*_FONT, "font-size", "font-family"), tokens)
    parts = {name: parse(value) for name, value in _FONT.items()}
    for index, token in enumerate(tokens):
        if token.type != "number" and accepts("font-size", [token]):
            rest = tokens[index + 1 :]
            if rest and rest[0] == "/":
                parts["line-height"], rest = rest[1:2], rest[2:]
            return {**parts, "font-size": [token], "font-family": rest} if rest else {}
        name = next((name for name in ("font-style", "font-weight") if accepts(name, [token])), "font-stretch")
        if keyword(token) != "normal":
            parts["font-variant" if keyword(token) == "small-caps" else name] = [token]
    return {}
