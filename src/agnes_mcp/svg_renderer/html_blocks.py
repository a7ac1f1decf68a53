"""Laying out the HTML of a `foreignObject`, as far as the labels of diagrams need: blocks, flex boxes and text."""

import functools
import itertools
import math
from collections.abc import Iterator, Sequence
from xml.etree.ElementTree import Element, SubElement

from agnes_mcp.svg_renderer.cascade import Cascade, Node, Style
from agnes_mcp.svg_renderer.findings import Findings
from agnes_mcp.svg_renderer.fonts import Fonts
from agnes_mcp.svg_renderer.html_lines import Box, Look, Piece, Typesetter, broken, length_of, rectangle, share_before
from agnes_mcp.svg_renderer.properties import SIDES

_NOT_TEXT = ("img", "svg", "math", "video", "canvas", "iframe", "object", "embed", "input", "select", "textarea")
_ROWS = ("flex", "inline-flex", "table-row")
_SHRINKING = ("table", "table-cell")
# HTML takes none of these from the SVG around it.
_RESET = {"stroke": "none", "fill-opacity": "1", "dominant-baseline": "auto", "writing-mode": "horizontal-tb"}


class HtmlLayout:
    def __init__(self, cascade: Cascade, fonts: Fonts, findings: Findings) -> None:
        self._cascade, self._findings, self._typesetter = cascade, findings, Typesetter(fonts)
        self._content_width = functools.cache(self._measure)
        self._box = functools.cache(self._lay_out)

    def drawn(self, foreign_object: Node, width: float, height: float) -> Element:
        box = self._stacked(foreign_object, width, height)
        is_clipped = foreign_object.style["overflow"] not in ("visible", "auto")
        group = Element("g", _RESET)
        group.extend(_clipped(box.parts, width, height) if is_clipped else box.parts)
        return group

    def _lay_out(self, node: Node, room: float, height_around: float | None, shrinks: bool) -> Box:
        """Lay out a block with its margins. One that shrinks is only as wide as its content."""
        style = node.style
        self._report(node)
        top, right, bottom, left = _insets(style, room)
        margins = _sides(style, "margin-{}", room)
        width = self._inner_width(node, room, shrinks)
        height = _size(style, "height", height_around, top + bottom)
        content = (self._flexed if style["display"] in _ROWS else self._stacked)(node, width, height)
        height = _within_limits(
            style, "height", content.height if height is None else height, height_around, top + bottom
        )
        if style["overflow"] not in ("", "visible"):
            content.parts = _clipped(content.parts, width + right, height + bottom)

        framed = Box(left + width + right, top + height + bottom)
        framed.parts += _background_and_borders(style, framed.width, framed.height)
        lowered = share_before(style["vertical-align"]) if style["display"] == "table-cell" else 0
        framed.place(content, left, top + max(0, height - content.height) * lowered)
        box = Box(margins[3] + framed.width + margins[1], margins[0] + framed.height + margins[2])
        box.place(framed, margins[3], margins[0])
        box.parts[0].set("opacity", style["opacity"] or "1")
        return box

    def _inner_width(self, node: Node, room: float, shrinks: bool) -> float:
        style = node.style
        _, right, _, left = _insets(style, room)
        width = _size(style, "width", room, left + right)
        if width is None:
            width = room - left - right - sum(_sides(style, "margin-{}", room)[1::2])
            if shrinks or style["display"] in _SHRINKING or style["width"].endswith("content"):
                width = min(max(width, self._content_width(node, 0)), self._content_width(node, math.inf))
        width = _within_limits(style, "width", width, room, left + right)
        return max(width, self._content_width(node, 0)) if style["display"] in _SHRINKING else width

    def _measure(self, node: Node, room: float) -> float:
        """Measure the content with no room, where it wraps all it can, or with endless room, where it never does."""
        widths = [0.0]
        for part in self._parts(node):
            if isinstance(part, Node):
                edges = sum(_insets(part.style, 0)[1::2]) + sum(_sides(part.style, "margin-{}", 0)[1::2])
                widths.append(self._inner_width(part, room, shrinks=True) + edges)
            else:
                widths.append(max(map(length_of, broken(self._pieces(part, node, room), room)), default=0))
        is_a_row = node.style["display"] in _ROWS and "column" not in node.style["flex-direction"]
        return sum(widths) + (node.style.pixels("gap") or 0) * max(0, len(widths) - 2) if is_a_row else max(widths)

    def _parts(self, node: Node) -> Iterator[Node | list[Node | str]]:
        """Yield the blocks inside a node, and the runs of inline content between them."""
        is_flex = node.style["display"] in _ROWS
        shown = [child for child in node.children if isinstance(child, str) or self._is_drawn(child)]
        for is_block, group in itertools.groupby(shown, lambda child: _is_block(child, is_flex)):
            run = list(group)
            if is_block:
                yield from (child for child in run if isinstance(child, Node))
            elif any(isinstance(child, Node) or child.strip(" \t\r\n") for child in run):
                yield run

    def _stacked(self, node: Node, width: float, height: float | None) -> Box:
        box, margin_above, items = Box(width), 0.0, 0
        for part in self._parts(node):
            if isinstance(part, list):
                inner = self._typesetter.paragraph(self._pieces(part, node, width), node.style, width)
                box.place(inner, 0, box.height)
                margin_above = 0
            else:
                inner = self._box(part, width, height, False)
                top, _, bottom, _ = _sides(part.style, "margin-{}", width)
                box.height -= max(0, min(margin_above, top))  # margins that meet overlap
                if inner.height == top + bottom:  # as do the two of an empty block
                    box.height -= min(top, bottom)
                pushed = [part.style[f"margin-{side}"] == "auto" for side in ("left", "right")]
                box.place(inner, max(0, width - inner.width) / sum(pushed) if pushed[0] else 0, box.height)
                margin_above = bottom
                if part.style["display"] == "list-item" and part.style["list-style-type"] != "none":
                    items += 1
                    marker = self._marker(part.style, items)
                    box.place(Box(parts=marker.parts), -marker.width, box.height + top)
            box.height += inner.height
        return box

    def _marker(self, style: Style, number: int) -> Box:
        text = f"{number}.\xa0" if style["list-style-type"] == "decimal" else "•\xa0\xa0"
        pieces = list(self._typesetter.pieces(text, Look(style)))
        return self._typesetter.paragraph(pieces, style, length_of(pieces))

    def _flexed(self, node: Node, width: float, height: float | None) -> Box:
        style = node.style
        plain = Style(style.inherited, style.variables)
        items = [part if isinstance(part, Node) else Node("div", {}, plain, part) for part in self._parts(node)]
        gap, along, across = style.pixels("gap") or 0, style["justify-content"], share_before(style["align-items"])
        box = Box(width)
        if "column" in style["flex-direction"]:
            boxes = [self._box(item, width, height, style["align-items"] not in ("", "stretch")) for item in items]
            box.height = sum(inner.height + gap for inner in boxes) - gap
            starts = _starts([inner.height for inner in boxes], box.height if height is None else height, gap, along)
            for inner, y in zip(boxes, starts, strict=True):
                box.place(inner, (width - inner.width) * across, y)
            return box
        wanted = [self._content_width(item, math.inf) or 1 for item in items]
        rooms = [width * each / sum(wanted) if sum(wanted) > width else width for each in wanted]
        boxes = [self._box(item, room, height, True) for item, room in zip(items, rooms, strict=True)]
        box.height = max((inner.height for inner in boxes), default=0) if height is None else height
        for inner, x in zip(boxes, _starts([inner.width for inner in boxes], width, gap, along), strict=True):
            box.place(inner, x, (box.height - inner.height) * across)
        return box

    def _pieces(self, run: Sequence[Node | str], parent: Node, room: float, look: Look | None = None) -> list[Piece]:
        look, pieces = look or Look(parent.style, decoration=parent.style["text-decoration"]), list[Piece]()
        for child in run:
            if isinstance(child, str):
                pieces += self._typesetter.pieces(child, look)
            elif not self._is_drawn(child):
                continue
            elif child.name == "br":
                pieces.append(Piece("\n", look, 0))
            elif child.style["display"] in ("", "inline", "contents"):
                self._report(child)
                pieces += self._pieces(child.children, child, room, _nested_look(look, child.style))
            else:
                box = self._box(child, room, None, True)
                pieces.append(Piece("", look, box.width, box))
        return pieces

    def _is_drawn(self, node: Node) -> bool:
        if node.style["display"] == "none":
            return False
        if node.name in _NOT_TEXT:
            self._findings.features.add(f"<{node.name}> in <foreignObject>")
        return node.name not in _NOT_TEXT

    def _report(self, node: Node) -> None:
        style = node.style
        self._cascade.report(style)
        unknown = {
            "display": ("grid", "inline-grid", "table-row"),
            "position": ("absolute", "fixed"),
            "float": ("left", "right"),
            "flex-wrap": ("wrap", "wrap-reverse"),
            "flex-direction": ("row-reverse", "column-reverse"),
            "writing-mode": ("vertical-rl", "vertical-lr"),
        }
        self._findings.layouts.update(f"{name}: {style[name]}" for name in unknown if style[name] in unknown[name])
        effects = ("transform", "translate", "rotate", "scale", "filter", "clip-path", "mask")
        self._findings.layouts.update(name for name in effects if style[name] not in ("", "none"))


def _is_block(child: Node | str, is_in_flex: bool) -> bool:
    if isinstance(child, str) or child.name == "br":
        return False
    if child.style["display"] in ("", "inline", "contents"):  # an inline element that holds a block is laid out as one
        return is_in_flex or any(_is_block(inner, False) for inner in child.children)
    return is_in_flex or not child.style["display"].startswith(("inline", "none"))


def _nested_look(around: Look, style: Style) -> Look:
    size = float(around.style["font-size"])
    rise = {"super": size / 3 + 1, "sub": -size / 5 - 1}.get(style["vertical-align"], 0)
    background = style["background-color"] or around.background
    decoration = style["text-decoration"] or around.decoration
    return Look(style, background, decoration, around.rise + rise)


def _starts(lengths: Sequence[float], room: float, gap: float, justification: str) -> list[float]:
    """Give where each item of a flex box begins."""
    spare = room - sum(lengths) - gap * (len(lengths) - 1)
    start = spare * share_before(justification)
    ends = {"space-between": 0, "space-around": 0.5, "space-evenly": 1}.get(justification)
    if ends is not None and (spaces := len(lengths) - 1 + 2 * ends) > 0:
        start, gap = ends * spare / spaces, gap + spare / spaces
    return list(itertools.accumulate((length + gap for length in lengths), initial=start))[:-1]


def _sides(style: Style, pattern: str, room: float) -> list[float]:
    return [style.pixels(pattern.format(side), room if room < math.inf else 0) or 0 for side in SIDES]


def _borders(style: Style) -> list[float]:
    shown = [style[f"border-{side}-style"] not in ("", "none", "hidden") for side in SIDES]
    return [width * is_shown for width, is_shown in zip(_sides(style, "border-{}-width", 0), shown, strict=True)]


def _insets(style: Style, room: float) -> list[float]:
    return [sum(pair) for pair in zip(_borders(style), _sides(style, "padding-{}", room), strict=True)]


def _size(style: Style, name: str, around: float | None, insets: float) -> float | None:
    """Give a width or a height inside the padding, or None if the content is to decide it."""
    if style[name].endswith("%") and around in (None, 0, math.inf):
        return None
    size = style.pixels(name, around or 0)
    return max(0, size - insets) if size is not None and style["box-sizing"] == "border-box" else size


def _within_limits(style: Style, name: str, size: float, around: float | None, insets: float) -> float:
    least, most = (_size(style, f"{bound}-{name}", around, insets) for bound in ("min", "max"))
    return max(least or 0, size if most is None else min(size, most))


def _background_and_borders(style: Style, width: float, height: float) -> Iterator[Element]:
    radius, borders = str(style.pixels("border-radius", min(width, height)) or 0), _borders(style)
    colours = [style[f"border-{side}-color"] or style["color"] for side in SIDES]
    if style["visibility"] != "visible" or not (width > 0 and height > 0):
        return
    if style["background-color"]:
        yield rectangle(0, 0, width, height, fill=style["background-color"], rx=radius)
    top, right, bottom, left = borders
    if top and top < height and len(set(zip(borders, colours, strict=True))) == 1:
        pen = {"stroke": colours[0], "stroke-width": str(top), "stroke-opacity": "1", "stroke-dasharray": "none"}
        yield rectangle(top / 2, top / 2, width - top, height - top, fill="none", rx=radius, **pen)
        return
    edges = (
        (0, 0, width, top),
        (width - right, 0, right, height),
        (0, height - bottom, width, bottom),
        (0, 0, left, height),
    )
    yield from (rectangle(*edge, fill=colour) for edge, colour in zip(edges, colours, strict=True) if min(edge[2:]))


def _clipped(parts: Sequence[Element], width: float, height: float) -> list[Element]:
    if width <= 0 or height <= 0:
        return []
    viewport = Element("svg", width=str(width), height=str(height), overflow="hidden")
    SubElement(viewport, "g").extend(parts)
    return [viewport]
