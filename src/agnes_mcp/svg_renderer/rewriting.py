"""Rewriting any SVG as one that resvg draws rightly."""

import gc
import json
import sys
from pathlib import Path
from xml.etree import ElementTree

from agnes_mcp.svg_renderer.cascade import Cascade
from agnes_mcp.svg_renderer.findings import Findings
from agnes_mcp.svg_renderer.fonts import Fonts
from agnes_mcp.svg_renderer.plain_svg import PlainSvg
from agnes_mcp.svg_renderer.sheets import StyleSheets


def rewrite(svg: str, findings_file: str, width: str, height: str) -> tuple[str, list[str]]:
    """Return the plain SVG and its font files, and save the findings. Embedded fonts are unpacked beside those."""
    gc.disable()  # looking through a large document again and again would double the time
    sys.setrecursionlimit(10_000)  # each of a document's levels takes several calls
    root, findings = ElementTree.fromstring(svg), Findings()
    sheets = StyleSheets(root, (float(width), float(height)), findings)
    fonts = Fonts(sheets.font_faces, Path(findings_file).parent, findings)
    plain = PlainSvg(Cascade(root, sheets, findings), fonts, findings).text()
    Path(findings_file).write_text(json.dumps(vars(findings), default=sorted), "utf-8")
    if findings.addresses:
        sys.exit()  # it is going to be refused
    return plain, sorted(map(str, fonts.used))
