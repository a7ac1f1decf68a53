"""A document's style sheets, and which of their declarations apply to an element."""

import functools
import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple
from xml.etree.ElementTree import Element

import cssselect2
import tinycss2

from agnes_mcp.svg_renderer import conditions
from agnes_mcp.svg_renderer.findings import Findings
from agnes_mcp.svg_renderer.tokens import Token, Tokens, address, keyword, parse, significant, split, text_of, walk

_MAY_ENCLOSE = re.compile(r"""["'{[\\]|/\*|\([^);]*[(;]""")  # a semicolon, so that it ends no declaration

Layer = tuple[str, ...]  # the names from the outermost `@layer` inwards


class Declaration(NamedTuple):
    name: str
    value: str
    important: bool = False


class StyleSheets:
    def __init__(self, root: Element, size: tuple[float, float], findings: Findings) -> None:
        self.font_faces: list[dict[str, Tokens]] = []
        self.initial_variables: dict[str, str] = {}
        self._size, self._findings = size, findings
        self._matcher = cssselect2.Matcher()
        self._namespaces: dict[str | None, str | None] = {}
        self._layers: dict[Layer, int] = {}
        self._inline = functools.cache(lambda text: list(self._declarations(tinycss2.parse_blocks_contents(text))))
        for sheet in root.iterfind(".//{*}style"):
            is_css = sheet.get("type", "").strip().lower() in ("", "text/css")
            if is_css and conditions.media_holds(parse(sheet.get("media", "")), size):
                self._read(tinycss2.parse_stylesheet("".join(sheet.itertext())), "", ())

    def declarations_for(self, element: cssselect2.ElementWrapper) -> list[Declaration]:
        """List the element's declarations, from the sheets and its `style` attribute, the weakest first."""
        rules = [rule for _, _, pseudo_element, rule in self._matcher.match(element) if not pseudo_element]
        style = element.etree_element.get("style", "")
        if not rules and not style:
            return []
        # Editors repeat a dozen declarations on each of thousands of shapes. Apart, each is parsed only once.
        parts = [style] if _MAY_ENCLOSE.search(style) else style.split(";")
        inline = [each for part in parts for each in self._inline(part)]
        ordered = []
        for important in (False, True):  # importance turns the order of the layers round
            by_layer = sorted(rules, key=lambda rule: self._rank(rule[0]), reverse=important)
            blocks = [*(block for _, block in by_layer), inline]
            ordered += [each for block in blocks for each in block if each.important == important]
        return ordered

    def _rank(self, layer: Layer) -> list[int]:
        """Give a key by which a layer sorts after earlier ones, and after those inside it."""
        return [*(self._layers[layer[: depth + 1]] for depth in range(len(layer))), len(self._layers)]

    def _read(self, nodes: Tokens, selector: str, layer: Layer) -> None:
        """Take in a sheet or a block. `selector` is that of the rule around it, if there is one."""
        for kind, group in itertools.groupby(significant(nodes), lambda node: node.type):
            run = list(group)
            if kind == "declaration" and selector:
                self._add(selector, layer, list(self._declarations(run)))
            for rule in run:
                if kind == "qualified-rule":
                    self._read(tinycss2.parse_blocks_contents(rule.content), _nested(rule.prelude, selector), layer)
                elif kind == "at-rule":
                    self._read_at_rule(rule, selector, layer)

    def _read_at_rule(self, rule: Token, selector: str, layer: Layer) -> None:
        name, prelude = rule.lower_at_keyword, significant(rule.prelude)
        content = tinycss2.parse_blocks_contents(rule.content or [])
        if name in ("media", "supports"):
            if conditions.media_holds(prelude, self._size) if name == "media" else conditions.is_supported(prelude):
                self._read(content, selector, layer)
        elif name == "layer":
            *_, inner = (self._declared_layer(layer, names) for names in split(prelude))
            self._read(content, selector, inner)
        elif name == "namespace" and prelude:
            uri = address(prelude[-1]) or getattr(prelude[-1], "value", None)
            self._namespaces[keyword(prelude[0]) or None] = uri
        elif name in ("container", "import", "scope"):
            self._findings.features.add(f"@{name}")
        else:
            self._read_descriptors(name, text_of(prelude), content)

    def _read_descriptors(self, rule: str, subject: str, content: Tokens) -> None:
        if rule == "font-face":  # Its addresses are not refused: a font that is not in the file is named as missing.
            self.font_faces.append({each.lower_name: each.value for each in content if each.type == "declaration"})
            return
        descriptors = {each.name: each.value for each in self._declarations(content)}
        if rule == "property" and "initial-value" in descriptors:
            self.initial_variables[subject] = descriptors["initial-value"]

    def _declared_layer(self, layer: Layer, tokens: Tokens) -> Layer:
        for name in [token.value for token in tokens if token.type == "ident"] or [f"unnamed {len(self._layers)}"]:
            layer = (*layer, name)
            self._layers.setdefault(layer, len(self._layers))
        return layer

    def _add(self, selectors: str, layer: Layer, block: list[Declaration]) -> None:
        try:
            compiled = cssselect2.compile_selector_list(selectors, self._namespaces)
        except (cssselect2.SelectorError, NotImplementedError, SyntaxError):
            self._findings.features.add(selectors)
            return
        for selector in compiled:
            self._matcher.add_selector(selector, (layer, block))
            if selector.pseudo_element in ("before", "after") and any(each.name == "content" for each in block):
                self._findings.features.add(f"::{selector.pseudo_element}")

    def _declarations(self, nodes: Tokens) -> Iterator[Declaration]:
        for node in nodes:
            if node.type == "declaration":
                name = node.name if node.name.startswith("--") else node.lower_name
                self.check_addresses(node.value)
                yield Declaration(name, tinycss2.serialize(node.value).strip(), node.important)

    def check_addresses(self, tokens: Tokens) -> None:
        """Record the addresses outside the file. resvg would load none, but would silently draw something else."""
        for target in filter(None, map(address, walk(tokens))):
            if not target.lower().startswith(("#", "data:")):
                self._findings.addresses.add(target)


def _nested(prelude: Tokens, outer: str) -> str:
    """Write the selectors of a rule that stands inside another so that they can stand alone."""
    if not outer:
        return str(tinycss2.serialize(prelude)).strip()
    parts = (list(part) for is_comma, part in itertools.groupby(prelude, lambda token: token == ",") if not is_comma)
    written = (("" if "&" in list(walk(part)) else "& ") + tinycss2.serialize(part) for part in parts)
    return ",".join(written).replace("&", f":is({outer})")
