"""A script for `svg.render`: a checked SVG on standard input, a PNG on standard output.

It imports nothing of ours, so that it starts quickly. Its argument is the seconds after which it ends itself.
"""

import faulthandler
import sys
from contextlib import suppress

# A usual font of Windows, of macOS and of Linux. resvg draws no text at all in a family that is not installed.
_SANS = ("arial.ttf", "Helvetica.ttc", "LiberationSans-Regular.ttf", "DejaVuSans.ttf", "NotoSans-Regular.ttf")
_SERIF = ("times.ttf", "Times.ttc", "LiberationSerif-Regular.ttf", "DejaVuSerif.ttf", "NotoSerif-Regular.ttf")
_MONOSPACE = ("cour.ttf", "Menlo.ttc", "LiberationMono-Regular.ttf", "DejaVuSansMono.ttf", "NotoSansMono-Regular.ttf")
_CHINESE = ("NotoSansCJK-Regular.ttc", "wqy-microhei.ttc", "wqy-zenhei.ttc")


def _first_family(files: tuple[str, ...]) -> str | None:
    from PIL import ImageFont  # which knows each system's font folders

    for file in files:
        with suppress(OSError):
            return ImageFont.truetype(file).getname()[0]
    return None


def _drawn(svg: str) -> bytes:
    import resvg_py

    # No path can lead through a file, so a relative address finds nothing.
    if "text" not in svg:
        return resvg_py.svg_to_bytes(svg, dpi=96, resources_dir=__file__, skip_system_fonts=True)
    sans = _first_family(_SANS + _CHINESE)
    return resvg_py.svg_to_bytes(
        svg,
        dpi=96,
        resources_dir=__file__,
        font_family=sans,
        sans_serif_family=sans,
        cursive_family=sans,
        fantasy_family=sans,
        serif_family=_first_family(_SERIF) or sans,
        monospace_family=_first_family(_MONOSPACE) or sans,
    )


if __name__ == "__main__":
    faulthandler.dump_traceback_later(float(sys.argv[1]), exit=True)  # in case the parent is gone; needs no GIL
    sys.stdout.buffer.write(_drawn(sys.stdin.buffer.read().decode()))
