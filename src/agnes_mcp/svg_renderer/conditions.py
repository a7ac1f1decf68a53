"""Testing `@media`, `@supports` and an element's own conditions, as a browser in English with a light scheme does."""

import operator
import re
from collections.abc import Callable, Mapping

import cssselect2
import tinycss2

from agnes_mcp.svg_renderer import properties
from agnes_mcp.svg_renderer.tokens import PIXELS, Token, Tokens, function_name, keyword, number, significant, split

_EXTENSIONS = {"http://www.w3.org/1999/xhtml", "http://www.w3.org/1998/Math/MathML"}
_SCREEN = {
    "prefers-color-scheme": "light",
    "prefers-reduced-motion": "no-preference",
    "prefers-reduced-transparency": "no-preference",
    "prefers-contrast": "no-preference",
    "forced-colors": "none",
    "inverted-colors": "none",
    "color-gamut": "srgb",
    "dynamic-range": "standard",
    "hover": "hover",
    "pointer": "fine",
}
_UNITS = {**PIXELS, "em": 16, "rem": 16, "dppx": 1, "x": 1, "dpi": 1 / 96}
_COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "=": operator.eq}


def is_offered(attributes: Mapping[str, str]) -> bool:
    """Return whether an element may be drawn. Browsers no longer look at `requiredFeatures`."""
    extensions, languages = attributes.get("requiredExtensions"), attributes.get("systemLanguage")
    if extensions is not None and not (extensions.split() and _EXTENSIONS.issuperset(extensions.split())):
        return False
    return languages is None or any(tag.strip().lower().split("-")[0] == "en" for tag in languages.split(","))


def media_holds(queries: Tokens, size: tuple[float, float]) -> bool:
    def test(token: Token) -> bool:
        if token.type == "() block":
            return _has_feature(significant(token.content), size)
        return keyword(token) in ("all", "screen")

    return not significant(queries) or any(_holds(query, test) for query in split(queries))


def is_supported(condition: Tokens) -> bool:
    def test(token: Token) -> bool:
        if function_name(token) == "selector":
            return bool(cssselect2.compile_selector_list(token.arguments))
        if token.type != "() block":
            return False
        declaration = tinycss2.parse_one_declaration(token.content)
        return declaration.type == "declaration" and properties.is_valid(declaration.lower_name, declaration.value)

    return _holds(significant(condition), test)


def _holds(tokens: Tokens, test: Callable[[Token], bool]) -> bool:
    """Work out `not`, `and`, `or` and brackets, leaving all else to `test`."""

    def term(token: Token) -> bool:
        inner = significant(token.content) if token.type == "() block" else []
        if inner and (inner[0].type in ("() block", "function") or keyword(inner[0]) == "not"):
            return _holds(inner, test)
        try:
            return test(token)
        except (ValueError, cssselect2.SelectorError):
            return False

    if not tokens:
        return False
    if keyword(tokens[0]) in ("not", "only"):
        return _holds(tokens[1:], test) != (keyword(tokens[0]) == "not")
    combine = any if "or" in map(keyword, tokens[1::2]) else all
    return combine(map(term, tokens[::2]))


def _has_feature(tokens: Tokens, size: tuple[float, float]) -> bool:
    width, height = size
    measures = {"width": width, "height": height, "aspect-ratio": width / height, "resolution": 1, "color": 8}
    keywords = {**_SCREEN, "orientation": "landscape" if width > height else "portrait"}

    def measured(part: Tokens) -> float:
        return number(tinycss2.ast.ParenthesesBlock(0, 0, part), _UNITS, measures)  # a ratio is a division

    first, *_ = tokens
    name, (_, *given) = keyword(first), split(tokens, ":")
    if len(tokens) == 1:
        return name in measures or keywords.get(name, "none") not in ("none", "no-preference")
    if given and name in keywords:
        return [keywords[name]] == list(map(keyword, given[0]))
    if given:
        bound, feature = name[:4], name.removeprefix("min-").removeprefix("max-")
        compare = {"min-": operator.ge, "max-": operator.le}.get(bound, operator.eq)
        return feature in measures and bool(compare(measures[feature], measured(given[0])))
    parts = re.split(r"([<>]=?|=)", tinycss2.serialize(tokens))  # of a range, such as `10px <= width < 20px`
    values = [measured(tinycss2.parse_component_value_list(side)) for side in parts[::2]]
    return all(_COMPARISONS[sign](*values[n : n + 2]) for n, sign in enumerate(parts[1::2]))
