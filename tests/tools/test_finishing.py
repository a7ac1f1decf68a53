"""Padding, crops, pixel art, print size and SVG."""

import os

import pytest
from PIL import Image, ImageDraw

from agnes_mcp import imaging
from agnes_mcp.imaging import previews
from tests.support import artist, pictures, sheets
from tests.support.pictures import encoded, near, opened

FLAG = (0, 40, 220)
CIRCLE = '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 24 12"><circle cx="12" cy="6" r="5" fill="red"/></svg>'


@pytest.fixture
def export(user, host):
    def run(picture, out="made.png", **arguments):
        user.write("given.png", picture if isinstance(picture, bytes) else encoded(picture))
        return host.call("export_image", image="given.png", out=out, **arguments)

    return run


def made(result):
    return opened(result.image["path"])


@pytest.mark.parametrize("padding", ["10", "10%"])
def test_padding_lies_inside_the_size(export, padding):
    flag = Image.new("RGB", (50, 50), FLAG)
    padded = made(export(flag, size="100x100", fit="pad", padding=padding, background="transparent"))
    assert padded.size == (100, 100)
    assert padded.getchannel("A").getbbox() == (10, 10, 90, 90)


def test_a_transparent_border_leaves_a_flags_blue(export):
    flag = Image.new("RGB", (120, 80), FLAG)
    ImageDraw.Draw(flag).circle((60, 40), 15, "yellow")
    assert made(export(flag, size="120x120", fit="pad", background="transparent")).getpixel((5, 25)) == (*FLAG, 255)


def test_faint_specks_in_the_corners_are_no_part_of_the_subject(export):
    picture = Image.new("RGBA", (400, 400))
    ImageDraw.Draw(picture).rectangle((150, 100, 249, 299), "red")
    ImageDraw.Draw(picture).point([(1, 1), (398, 397)], (255, 0, 255, 40))
    assert made(export(picture, fit="subject")).size == (100, 200)


def test_a_tall_logo_keeps_its_tips_in_an_icon(export):
    logo = Image.new("RGB", (60, 180), "white")
    ImageDraw.Draw(logo).rectangle((0, 0, 60, 20), FLAG)
    assert near(made(export(logo, out="favicon.ico")).convert("RGB").getpixel((24, 2)), FLAG)


def test_a_tier_is_the_same_in_an_export_as_in_generating(host):
    generated = host.generate(size="1K", ratio="16:9").image
    large = host.generate(size="2K", ratio="16:9").image
    exported = host.call("export_image", image=large["id"], size="1K").image
    assert exported["width"] == pytest.approx(generated["width"], rel=0.05)


def test_a_cut_out_goes_onto_a_colour_in_one_call(export):
    result = export(sheets.on_green(artist.badge(256)), cutout=True, background="#102030")
    assert made(result).convert("RGBA").getpixel((2, 2)) == (16, 32, 48, 255)


def test_a_colour_with_nothing_to_fill_names_the_cut_out(export):
    assert "cutout" in export(pictures.png(64, 64), background="white").image["notes"][0]


@pytest.mark.parametrize("box", ["0,50,200,50", "0,50%,100%,50%"])
def test_a_crop_keeps_its_box(export, box):
    cropped = made(export(pictures.png(200, 100), crop=box))
    assert cropped.size == (200, 50)
    assert cropped.getpixel((2, 2)) == pictures.GROUND


def test_a_crop_of_an_id_is_in_the_pixels_of_its_file(host):
    small = host.generate(size="200x100", out="small.png").image
    cropped = made(host.call("export_image", image=small["id"], crop="0,55,40,45", out="corner.png"))
    assert cropped.size == (40, 45)
    assert near(cropped.getpixel((20, 2)), pictures.GROUND)


def sprite():
    picture = Image.new("RGB", (8, 8))
    picture.putdata([sheets.COLOURS[at * 7 % 5] for at in range(64)])
    return picture


def test_pixel_art_grows_with_hard_edges(export):
    grown = made(export(sprite(), size="64x64", pixel_art=True)).convert("RGB")
    assert grown.tobytes() == sprite().resize((64, 64), Image.Resampling.NEAREST).tobytes()


def test_a_models_noisy_pixel_art_shrinks_to_its_few_colours(export):
    large = sprite().resize((256, 256), Image.Resampling.NEAREST)
    small = made(export(Image.blend(large, pictures.noise(256, 256), 0.04), size="8x8", pixel_art=True))
    assert len(small.convert("RGB").getcolors()) == 5
    assert artist.mean_difference(small, sprite()) < 6


@pytest.mark.parametrize("out", ["made.png", "made.jpg"])
@pytest.mark.parametrize(("asked", "written"), [(None, 300), (150, 150)])
def test_a_file_has_its_sources_print_resolution_unless_one_is_given(export, out, asked, written):
    result = export(encoded(pictures.scene(60, 60), dpi=(300, 300)), out=out, dpi=asked)
    assert round(made(result).info["dpi"][0]) == written


def test_an_svg_is_drawn_at_the_size_that_is_asked_for(user, host):
    user.write("logo.svg", CIRCLE)
    result = host.call("export_image", image="logo.svg", size="960w", out="logo.png")
    assert made(result).size == (960, 480)
    assert near(made(result).getpixel((480 + 197, 240)), (255, 0, 0, 255))
    assert "notes" not in result.image


@pytest.mark.slow
def test_an_svg_goes_to_a_model_as_a_picture(user, host):
    user.write("logo.svg", CIRCLE)
    host.generate(images=["logo.svg"])
    assert user.agnes.seen[0].upload().format == "PNG"


def test_flat_art_comes_back_from_its_svg(user, host, export):
    pytest.importorskip("vtracer")
    art = sheets.grid(sheets.COLOURS[:4], 2, (300, 300))
    export(art, out="art.svg")
    assert artist.visible_error(made(host.call("export_image", image="art.svg", size="300x300")), art) < 4


def test_a_photograph_is_not_traced(user, export):
    pytest.importorskip("vtracer")
    assert "photo" in export(Image.blend(artist.street(400, 300), pictures.noise(400, 300), 0.2), out="a.svg").refusal
    assert not (user.project / "a.svg").exists()


@pytest.mark.skipif(not (previews.chinese_font() or "CI" in os.environ), reason="there is no Chinese font")
def test_a_contact_sheet_tells_chinese_labels_apart():
    def labelled(label):
        return imaging.contact_sheet([pictures.png(64, 64)], 80_000, [label])

    assert labelled("首页") != labelled("设置")


def test_a_contact_sheet_shows_a_picture_that_is_one_pixel_high():
    def darkest(colour):
        line = imaging.saved(Image.new("RGB", (768, 1), colour), "PNG")
        sheet = pictures.opened(imaging.contact_sheet([line] * 9, 80_000))
        return sheet.convert("L").crop((20, 10, 100, 130)).getextrema()[0]

    assert darkest("black") < darkest("white") - 50
