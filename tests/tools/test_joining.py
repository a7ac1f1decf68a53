"""Ordinary files on their way into an animation, an atlas, a PDF or a deck."""

import json
import re
import zipfile
from pathlib import Path

import pypdf
import pytest
from PIL import Image, ImageSequence
from pptx import Presentation

from tests.support import pictures
from tests.support.pictures import encoded, opened

RED, GREEN, BLUE = COLOURS = [(255, 0, 0), (0, 255, 0), (0, 0, 255)]
PLAIN = [Image.new("RGB", (32, 32), colour) for colour in COLOURS]


@pytest.fixture
def export(host):
    return lambda image, **arguments: host.call("export_image", image=image, **arguments).image


@pytest.fixture
def frames(user):
    return [user.write(f"frames/{number}.png", encoded(frame)) for number, frame in enumerate(PLAIN, 1)]


def colours_in(path):
    return [frame.convert("RGB").getpixel((9, 9)) for frame in ImageSequence.Iterator(opened(path))]


def pages_of(path):
    return [page.images[0].image for page in pypdf.PdfReader(path).pages]


def all_in_one(kind, **options):
    first, *others = (frame.copy() for frame in PLAIN)  # Pillow leaves one format's options on a picture
    return encoded(first, kind, save_all=True, append_images=others, **options)


@pytest.mark.usefixtures("frames")
def test_each_frame_of_an_atlas_is_surrounded_by_its_own_edge(user, export):
    atlas = opened(export("frames", combine="atlas", out="a.png")["path"]).convert("RGB")
    places = [each["frame"] for each in json.loads((user.project / "a.json").read_text())["frames"].values()]
    wider = [atlas.crop((at["x"] - 2, at["y"] - 2, at["x"] + at["w"] + 2, at["y"] + at["h"] + 2)) for at in places]
    assert [frame.getcolors() for frame in wider] == [[(36 * 36, colour)] for colour in COLOURS]


@pytest.mark.parametrize(
    ("kind", "loop", "out", "expected"),
    [
        ("GIF", {}, "b.gif", None),
        ("GIF", {}, "b.webp", 1),
        ("GIF", {"loop": 0}, "b.png", 0),
        ("GIF", {"loop": 2}, "b.png", 3),  # a GIF counts its repeats, and the others their plays
        ("WEBP", {"loop": 1}, "b.gif", None),
        ("PNG", {"loop": 3}, "b.gif", 2),
    ],
)
def test_an_animation_plays_as_often_as_it_did(user, export, kind, loop, out, expected):
    source = user.write(f"a.{kind.lower()}", all_in_one(kind, duration=100, **loop))
    assert opened(export(str(source), size="16w", out=out)["path"]).info.get("loop") == expected


def test_still_gifs_that_are_joined_loop(user, export):
    stills = [str(user.write(f"{number}.gif", encoded(frame, "GIF"))) for number, frame in enumerate(PLAIN)]
    assert opened(export(stills, out="a.gif")["path"]).info["loop"] == 0


def test_the_still_that_an_animated_png_has_for_old_viewers_is_no_frame(user, export):
    user.write("a.png", all_in_one("PNG", duration=100, default_image=True))
    assert colours_in(export("a.png", out="b.gif")["path"]) == [GREEN, BLUE]


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["frames/1.png", "frames/2.png", "frames/3.png", "frames/2.png"], [RED, GREEN, BLUE, GREEN]),
        (["frames", "./frames/2.png"], [RED, GREEN, BLUE, GREEN]),
        (["frames/3.png", "frames"], [BLUE, RED, GREEN]),
    ],
)
@pytest.mark.usefixtures("frames")
def test_a_picture_is_joined_as_often_as_it_is_named(export, names, expected):
    assert colours_in(export(names, out="a.gif")["path"]) == expected


@pytest.mark.usefixtures("frames")
def test_a_picture_that_is_named_twice_is_converted_once(host):
    assert len(host.call("export_image", image=["frames/1.png", "frames/1.png"], out="webp/").images) == 1


@pytest.mark.parametrize("others", [[], ["frames/1.png"]], ids=["alone", "among others"])
@pytest.mark.usefixtures("frames")
def test_every_page_of_a_tiff_goes_into_a_pdf(user, export, others):
    user.write("scan.tif", all_in_one("TIFF"))
    made = export(["scan.tif", *others], out="a.pdf")
    expected = [pytest.approx(colour, abs=3) for colour in COLOURS + [RED] * len(others)]
    assert [page.getpixel((9, 9)) for page in pages_of(made["path"])] == expected
    assert "notes" not in made


def test_the_pages_of_a_tiff_make_a_column(user, export):
    user.write("scan.tif", all_in_one("TIFF"))
    assert export("scan.tif", combine="column", out="a.png")["height"] == 3 * 32


def test_a_file_of_one_picture_says_which_pages_it_lacks(user, host, export):
    user.write("scan.tif", all_in_one("TIFF"))
    assert "first of its 3 pages" in export("scan.tif", out="a.png")["notes"][0]
    assert "first of its 3 pages" in " ".join(host.generate(images=["scan.tif"]).image["notes"])


def test_the_preview_in_a_tiff_is_no_page(user, export):
    preview = PLAIN[1].resize((8, 8))
    preview.encoderinfo = {"tiffinfo": {254: 1}}
    user.write("scan.tif", encoded(PLAIN[0].copy(), "TIFF", save_all=True, append_images=[preview]))
    assert len(pages_of(export("scan.tif", out="a.pdf")["path"])) == 1


def test_a_tiff_of_too_many_pages_is_refused(user, host):
    user.write("scan.tif", encoded(PLAIN[0].copy(), "TIFF", save_all=True, append_images=[PLAIN[1].copy()] * 500))
    assert "500" in host.call("export_image", image="scan.tif", out="a.pdf").refusal


def photo(mode="RGB", **options):
    picture = Image.blend(pictures.scene(900, 600), pictures.noise(900, 600), 0.2)
    return encoded(picture.convert(mode), "JPEG", quality=70, **options)


def lying_on_its_side():
    exif = Image.Exif()
    exif[0x0112], exif[0x010F] = 6, "SecretPhoneMaker"
    return photo(exif=exif)


def test_an_untouched_jpeg_is_in_a_pdf_as_it_is(user, export):
    user.write("a.jpg", data := photo(comment="SecretPhoneMaker"))
    made = Path(export("a.jpg", out="a.pdf")["path"]).read_bytes()
    assert data[data.index(b"\xff\xda") :] in made
    assert b"SecretPhoneMaker" not in made


@pytest.mark.parametrize("out", ["b.pdf", "b.pptx", "b.jpg"])
@pytest.mark.parametrize("data", [photo(), photo("L"), lying_on_its_side()], ids=["plain", "grey", "turned"])
def test_an_untouched_jpeg_does_not_swell(user, export, data, out):
    user.write("a.jpg", data)
    template = 30_000 if out == "b.pptx" else 0
    assert export("a.jpg", out=out)["bytes"] < 1.15 * len(data) + template


def test_a_pdf_of_untouched_jpegs_still_meets_a_limit(user, export):
    user.write("a.jpg", data := photo())
    assert export("a.jpg", out="a.pdf", max_kb=len(data) * 3 // 4000)["bytes"] < len(data) * 3 / 4


@pytest.mark.usefixtures("frames")
def test_a_deck_claims_no_shape_but_its_own(export):
    deck = zipfile.ZipFile(export("frames", out="a.pptx")["path"])
    assert [name for name in deck.namelist() if b"screen4x3" in deck.read(name) or b"(4:3)" in deck.read(name)] == []


@pytest.mark.usefixtures("frames")
def test_a_slide_that_is_added_to_a_deck_has_its_title_in_the_middle(export):
    deck = Presentation(export("frames", size="64x36", out="a.pptx")["path"])
    titles = [deck.slides.add_slide(layout).shapes.title for layout in list(deck.slide_layouts)[:2]]
    assert [title.left + title.width / 2 for title in titles] == [pytest.approx(deck.slide_width / 2, abs=2)] * 2


@pytest.fixture
def unnamed(host):
    return host.generate("ink", items=["confidential layoffs", "a secret merger"], size="64x64").data["batch"]


def test_a_deck_holds_no_prompt(export, unnamed):
    deck = zipfile.ZipFile(export(unnamed, out="a.pptx")["path"])
    assert [name for name in deck.namelist() if b"layoffs" in deck.read(name)] == []


def test_an_atlas_holds_no_prompt(user, export, unnamed):
    export(unnamed, combine="atlas", out="a.png")
    assert list(json.loads((user.project / "a.json").read_text())["frames"]) == ["a-01", "a-02"]


UNNAMED_ROWS = """size = "16x16"
[[asset]]
prompt = "layoffs in May"
[[asset]]
prompt = "layoffs in June"
[[asset]]
image = "assets"
combine = "atlas"
out = "all.png"
"""


def test_an_atlas_of_a_lists_unnamed_rows_holds_no_prompt(user, cli):
    user.write("assets.toml", UNNAMED_ROWS)
    cli("batch", "assets.toml")
    assert list(json.loads((user.project / "all.json").read_text())["frames"]) == ["all-01", "all-02"]


def test_clearing_the_history_takes_the_prompts_out_of_the_names_of_replaced_files(user, cli):
    for style in ("flat", "round"):
        user.write("assets.toml", f'style = "{style}"\n{UNNAMED_ROWS}')
        cli("batch", "assets.toml")
    assert len(list(user.output.glob("replaced/layoffs*"))) == 2
    cli("history", "clear", "--yes")
    assert list(user.output.rglob("*layoffs*")) == []


def test_an_atlas_that_becomes_an_animation_keeps_each_frames_time(user, export):
    first, *others = (Image.new("RGB", (16, 16), colour) for colour in ("red", "green", "blue"))
    first.save(user.project / "walk.gif", save_all=True, append_images=others, duration=[100, 500, 1000])
    export("walk.gif", combine="atlas", out="atlas.png")
    export("atlas.png", out="again.gif")
    with Image.open(user.project / "again.gif") as again:
        assert [frame.info["duration"] for frame in ImageSequence.Iterator(again)] == [100, 500, 1000]


@pytest.mark.parametrize("number", ["1e999", "NaN", "-5"])
@pytest.mark.parametrize("name", ["x", "duration"])
def test_an_atlas_whose_json_has_an_impossible_number_is_one_picture(user, host, export, name, number):
    first, second = (Image.new("RGB", (16, 16), colour) for colour in ("red", "green"))
    first.save(user.project / "walk.gif", save_all=True, append_images=[second], duration=100)
    export("walk.gif", combine="atlas", out="atlas.png")
    data = user.project / "atlas.json"
    data.write_text(re.sub(rf'"{name}": ?[\d.]+', f'"{name}": {number}', data.read_text("utf-8")), "utf-8")
    assert "only one" in host.call("export_image", image="atlas.png", combine="animation", out="again.gif").refusal


@pytest.mark.parametrize("joining", [{"format": "pdf"}, {"format": "pptx"}, {"combine": "atlas"}], ids=str)
def test_clearing_the_history_takes_the_prompts_out_of_the_names_of_joined_files(user, cli, export, unnamed, joining):
    export(unnamed, **joining)
    before = len(list(user.output.iterdir()))
    cli("history", "clear", "--yes")
    assert list(user.output.glob("*layoffs*")) == []
    assert len(list(user.output.iterdir())) == before


def test_clearing_the_history_follows_a_prompt_from_export_to_export(user, cli, export, unnamed):
    export(export(unnamed, combine="animation")["id"], size="16w")
    cli("history", "clear", "--yes")
    assert list(user.output.glob("*layoffs*")) == []


@pytest.mark.usefixtures("frames")
def test_clearing_the_history_leaves_the_name_of_a_photos_export(cli, export):
    made = export("frames/1.png", format="pdf")
    cli("history", "clear", "--yes")
    assert Path(made["path"]).is_file()
