"""Nine real images, with your own key: `python run.py test tests/live`. On a paid provider they cost money.

It takes AGNES_API_KEY, or else OPENAI_API_KEY, with AGNES_BASE_URL or OPENAI_BASE_URL and any proxy variables.
It leaves live-sheet.png in the repository, since only a person can say whether the pictures are good.
"""

import json

import pytest
from PIL import Image, ImageDraw, ImageOps

from agnes_mcp.imaging import preview
from tests.conftest import REAL_ENVIRONMENT
from tests.support import pictures
from tests.support.user import REPOSITORY

HERO = ("--image", "hero.webp")
ICONS = [f"--subject={name}" for name in ("a house", "a magnifier", "a bell", "a lock", "a cart", "a star")]
SCENES = ("--subject=reads a book", "--subject=rows a boat")
STEPS = {
    "a hero": ("A lighthouse at dusk", "--size", "1200x630", "--out", "hero.webp"),
    "an edit": ("Make it night", *HERO),
    "a region edit": ("Add a red hot-air balloon", *HERO, "--mask", "62%,6%,30%,44%", "--format", "png"),
    "an extension": ("More sky above and more sea below", *HERO, "--fit", "extend", "--ratio", "1:1"),
    "a cut-out": ("A round badge of a fox holding a leaf", "--size", "1K", "--background", "transparent"),
    "a sheet": ("A flat icon of {subject}", *ICONS, "--sheet", "--background", "transparent", "--size", "256x256"),
    "frames": ("A knight walks, seen from the side", "--frames", "6", "--size", "256x256", "--out", "walk.png"),
    "a series": ("A fox in a red scarf {subject}", *SCENES, "--consistent", "--size", "1200x630"),
}
CELL = 512


def sheet_of(images):
    """Each step's last result over what the provider sent, and then the cut-out on black and on white."""
    sheet = Image.new("RGB", (CELL * (len(images) + 1), 2 * CELL), "grey")
    for column, (title, image) in enumerate(images.items()):
        for row, path in enumerate((image["path"], image.get("original", image["path"]))):
            picture = pictures.opened(preview(pictures.opened(path).convert("RGBA")))
            sheet.paste(ImageOps.contain(picture, (CELL - 8, CELL - 32)), (column * CELL, row * CELL + 28))
        ImageDraw.Draw(sheet).text((column * CELL + 4, 2), title, font_size=20)
    cut = ImageOps.contain(pictures.opened(images["a cut-out"]["path"]).convert("RGBA"), (CELL, CELL))
    for row, colour in enumerate(("black", "white")):
        sheet.paste(Image.alpha_composite(Image.new("RGBA", cut.size, colour), cut), (len(images) * CELL, row * CELL))
    return sheet


@pytest.mark.timeout(3600)
def test_a_hero_its_edits_a_cut_out_a_sheet_and_a_series(user, cli):
    (user.state / "config.toml").unlink()
    del user.env["AGNES_API_KEY"], user.env["AGNES_BASE_URL"]
    wanted = ("AGNES_API_KEY", "AGNES_BASE_URL", "OPENAI_API_KEY", "OPENAI_BASE_URL", "_PROXY")
    user.env.update({name: value for name, value in REAL_ENVIRONMENT.items() if name.upper().endswith(wanted)})
    images = {}
    for title, step in STEPS.items():
        result = cli("generate", *step, "--json")
        images[title] = json.loads(result.stdout).get("images", [{}])[-1]
        assert images[title].get("status") == "done", result.output
    sheet_of(images).save(REPOSITORY / "live-sheet.png")
    assert [(image["width"], image["height"]) for image in images.values()] == [(1200, 630)] * 3 + [
        (1200, 1200),
        (1024, 1024),
        (256, 256),
        (768, 512),
        (1200, 630),
    ]
    assert {title: image["notes"] for title, image in images.items() if "notes" in image} == {}
