"""The program's entry point, which draws the checked SVG on standard input. resvg's warnings go to standard output.

The arguments are the seconds after which the program ends itself, and the file to write. For an SVG that has to be
rewritten, the file for the findings and the SVG's own width and height follow.
"""

import faulthandler
import sys

import resvg_py


def main(seconds: str, out: str, *for_rewriting: str) -> None:
    faulthandler.dump_traceback_later(float(seconds), exit=True)  # in case the parent is gone; needs no GIL
    svg, fonts = sys.stdin.buffer.read().decode(), list[str]()
    if for_rewriting:
        from agnes_mcp.svg_renderer.rewriting import rewrite  # importing it takes longer than drawing an icon

        svg, fonts = rewrite(svg, *for_rewriting)
    png = resvg_py.svg_to_bytes(
        svg,
        dpi=96,
        resources_dir=__file__,  # no path can lead through a file, so a relative address finds nothing
        font_files=fonts,
        skip_system_fonts=not fonts,
        log_information=True,
    )
    with open(out, "wb") as file:  # noqa: PTH123 (pathlib is slow to import)
        file.write(png)


if __name__ == "__main__":
    main(*sys.argv[1:])
