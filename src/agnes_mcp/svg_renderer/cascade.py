"""Working out the style of each element, with its variables filled in and its values made plain."""

import copy
import functools
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from xml.etree.ElementTree import Element

from cssselect2 import ElementWrapper

from agnes_mcp.svg_renderer import html_defaults, shorthands
from agnes_mcp.svg_renderer.colours import Colours
from agnes_mcp.svg_renderer.findings import Findings
from agnes_mcp.svg_renderer.properties import ANYWHERE, CSS_WIDE, GEOMETRY, INHERITED, OF_SVG, READERS, Context
from agnes_mcp.svg_renderer.sheets import Declaration, StyleSheets
from agnes_mcp.svg_renderer.tokens import Token, Tokens, function_name, number, parse, significant, text_of, walk

SVG = "http://www.w3.org/2000/svg"
# A browser shows these and resvg does not. Each has the value with which it changes nothing.
NOT_DRAWN = {
    **dict.fromkeys(("text-shadow", "box-shadow", "backdrop-filter", "background-image", "mask-image"), "none"),
    **dict.fromkeys(("-webkit-mask", "-webkit-mask-image", "offset-path", "vector-effect"), "none"),
    **dict.fromkeys(("animation", "animation-name"), "none"),
    "direction": "ltr",
}
_READ_FIRST = ("color-scheme", "font-size", "color")  # since other values may be relative to them
_ATTRIBUTES = {*INHERITED, *OF_SVG, "vector-effect", "direction"} - {"white-space", "text-transform", "color-scheme"}


@dataclass(eq=False)
class Style:
    inherited: Mapping[str, str]  # every inherited property, as it is for this element
    variables: Mapping[str, Tokens]
    own: dict[str, str] = field(default_factory=dict)  # what is set on this element
    not_drawn: set[str] = field(default_factory=set)
    missing_variables: set[str] = field(default_factory=set)

    def __getitem__(self, name: str) -> str:
        return self.own.get(name) or self.inherited.get(name, "")

    def pixels(self, name: str, whole: float = 0) -> float | None:
        """Give a length, where 100% is `whole`. A keyword such as `auto` gives None."""
        value = self[name]
        try:
            return float(value[:-1]) * whole / 100 if value.endswith("%") else float(value)
        except ValueError:
            return None

    def cased(self, text: str) -> str:
        if self["text-transform"] == "capitalize":
            return " ".join(word[:1].upper() + word[1:] for word in text.split(" "))
        return {"uppercase": text.upper(), "lowercase": text.lower()}.get(self["text-transform"], text)


@dataclass(eq=False)
class Node:
    name: str
    attributes: dict[str, str]  # those that are not styles
    style: Style
    children: list["Node | str"]


class Cascade:
    def __init__(self, root: Element, sheets: StyleSheets, findings: Findings) -> None:
        self._sheets, self._findings = sheets, findings
        self._styles: dict[tuple[Style, tuple[Declaration, ...]], Style] = {}
        self._by_id: dict[str, tuple[ElementWrapper, Style]] = {}
        self._root_font_size = 16.0
        *_, width, height = root.attrib["viewBox"].replace(",", " ").split()
        self.viewport = self.pixels(width, 0), self.pixels(height, 0)
        variables = {name: parse(value) for name, value in sheets.initial_variables.items()}
        initial = Style({name: value for name, (_, value) in INHERITED.items()}, variables)
        self.root = self._node(ElementWrapper.from_xml_root(root), initial)

    def restyled(self, target: str, use: Style) -> Node | None:
        """Style an element afresh with the variables and fonts of a `use`, or return None if nothing would differ."""
        if target not in self._by_id:
            return None
        element, parent = self._by_id[target]
        return None if surroundings(parent) == surroundings(use) else self._node(element, use)

    def report(self, style: Style) -> None:
        """Record what is lost of a style, once it is known that its element is drawn."""
        self._findings.animations |= style.not_drawn & {"animation", "animation-name"}
        self._findings.features |= style.not_drawn - {"animation", "animation-name"}
        self._findings.variables |= style.missing_variables

    def pixels(self, length: str, whole: float) -> float:
        """Read an attribute's length, where 100% is `whole`. One that is not valid counts as nothing."""
        try:
            [token] = parse(length)
            return number(token, ANYWHERE.units(whole))
        except ValueError:
            return 0

    def _node(self, element: ElementWrapper, parent: Style, is_html: bool = False) -> Node:
        source, name = element.etree_element, element.local_name
        styles = {} if is_html else {key: value for key, value in source.items() if _is_style(key, value)}
        for value in styles.values():
            self._sheets.check_addresses(parse(value) if "(" in value else ())
        weakest = html_defaults.declarations(name, source.attrib) if is_html else styles.items()
        declarations = (*(Declaration(*each) for each in weakest), *self._sheets.declarations_for(element))
        if (parent, declarations) not in self._styles:
            self._styles[parent, declarations] = self._style(declarations, parent)
        style = self._styles[parent, declarations]
        if element.parent is None:
            self._root_font_size = float(style["font-size"])
        if element.id and not is_html:
            self._by_id.setdefault(element.id, (element, parent))

        children: list[Node | str] = [source.text or ""]
        for child in element.iter_children():
            if is_html or name == "foreignObject" or child.namespace_url in (SVG, "", element.namespace_url):
                children.append(self._node(child, style, is_html or name == "foreignObject"))
            children.append(child.etree_element.tail or "")
        attributes = {key: value for key, value in source.items() if key not in (*styles, "style", "class")}
        return Node(name, attributes, style, list(filter(None, children)))

    def _style(self, declarations: Sequence[Declaration], parent: Style) -> Style:
        if not declarations and not (parent.own or parent.not_drawn or parent.missing_variables):
            return parent
        own_variables = {name: parse(value) for name, value, _ in declarations if name.startswith("--")}
        style = Style(parent.inherited, _with_variables(parent.variables, own_variables))
        context = None
        for name, candidates in _candidates(declarations, style).items():
            if name in NOT_DRAWN and candidates[-1].lower() not in (NOT_DRAWN[name], *CSS_WIDE):
                style.not_drawn.add(name)
            context = context or self._context(style, parent)
            if name in READERS and (value := _value(name, candidates, context, style, parent)):
                style.own[name] = value
                context = None if name in _READ_FIRST else context
        if changed := style.own.keys() & INHERITED:
            style.inherited = {**parent.inherited, **{name: style.own[name] for name in changed}}
        return style

    def _context(self, style: Style, parent: Style) -> Context:
        schemes = style["color-scheme"].split()
        colours = Colours(style["color"], is_dark="dark" in schemes and "light" not in schemes)
        size, weight = float(style["font-size"]), float(parent["font-weight"])
        return Context(colours, size, self._root_font_size, weight, self.viewport)


def _value(name: str, candidates: Sequence[str], context: Context, style: Style, parent: Style) -> str:
    """Read the strongest declaration that is valid. An empty answer leaves the property unset."""
    for text in reversed(candidates):
        word = text.lower()
        if word in CSS_WIDE and name in INHERITED:
            return INHERITED[name][1] if word == "initial" else ""
        if word in CSS_WIDE:
            return parent[name] if word == "inherit" else ""
        with suppress(ValueError, OverflowError):
            return _read(name, text, context)
        # A stray word is a mistake that a browser passes over too, but a function may be one that it knows.
        style.not_drawn.update(f"{name}: {token.lower_name}()" for token in parse(text) if function_name(token))
    return ""


@functools.lru_cache(4096)
def _read(name: str, text: str, context: Context) -> str:
    return READERS[name](parse(text), context)


@functools.lru_cache(4096)
def _longhands(name: str, text: str) -> Mapping[str, str]:
    expanded = shorthands.expanded(name, parse(text)) if parse(text) else {}
    return {longhand: text_of(tokens) for longhand, tokens in expanded.items()}


def surroundings(style: Style) -> tuple[object, ...]:
    """Give all that the plain values of an element's descendants depend on."""
    names = (*_READ_FIRST, "font-family", "font-weight", "font-style", "white-space", "text-transform")
    return (id(style.variables), *(style[name] for name in names))


def _is_style(attribute: str, value: str) -> bool:
    if attribute in GEOMETRY:  # resvg reads the usual ones itself, and on a `text` they may be lists
        return attribute != "d" and ("(" in value or value.endswith(("rem", "vw", "vh")))
    return attribute in _ATTRIBUTES


def _candidates(declarations: Sequence[Declaration], style: Style) -> dict[str, list[str]]:
    """Gather the values that are given for each property, from the weakest to the strongest."""
    found: dict[str, list[str]] = defaultdict(list, {name: [] for name in _READ_FIRST})
    missing: dict[str, tuple[str, ...]] = {}
    for name, text, _ in declarations:
        has_variables, absent = "var(" in text.lower(), tuple[str, ...]()
        if has_variables:
            try:
                text = text_of(list(_substituted(parse(text), style.variables))) or "unset"
            except KeyError as error:
                text, absent = "unset", error.args
        for longhand, value in _longhands(name, text).items():
            # A declaration with a variable always wins. If it then proves invalid, it unsets the property.
            found[longhand] += ["unset", value] if has_variables else [value]
            missing[longhand] = absent
    style.missing_variables.update(*(missing[name] for name in missing.keys() & READERS))
    return {name: candidates for name, candidates in found.items() if candidates}


def _substituted(tokens: Tokens, variables: Mapping[str, Tokens]) -> Iterator[Token]:
    """Yield the tokens with each `var()` filled in. One that has no value and no fallback raises KeyError."""
    for token in tokens:
        if function_name(token) == "var":
            name, *rest = significant(token.arguments) or [token]
            try:
                yield from variables[name.serialize()]
            except KeyError:
                if not rest:
                    raise
                yield from _substituted(significant(rest[1:]), variables)
        elif token.type in ("function", "() block"):
            inside, filled = "arguments" if token.type == "function" else "content", copy.copy(token)
            setattr(filled, inside, list(_substituted(getattr(token, inside), variables)))
            yield filled
        else:
            yield token


def _with_variables(inherited: Mapping[str, Tokens], own: Mapping[str, Tokens]) -> Mapping[str, Tokens]:
    """Add an element's variables, which may use each other in any order, to those that it inherits."""
    if not own:
        return inherited
    waiting = {name: tokens for name, tokens in own.items() if text_of(tokens) not in ("inherit", "unset")}
    variables = {name: tokens for name, tokens in inherited.items() if name not in waiting}

    def settle(name: str) -> None:
        tokens = waiting.pop(name)  # so that one which leads back to itself finds no value
        for token in walk(tokens):
            if token.type == "ident" and token.value in waiting:
                settle(token.value)
        with suppress(KeyError):
            if text_of(tokens) != "initial":
                variables[name] = list(_substituted(tokens, variables))

    while waiting:
        settle(next(iter(waiting)))
    return variables
