"""Cut-outs, against pictures whose true alpha is known."""

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFilter

from agnes_mcp.assets.steps import UnfitPicture, cut_out
from agnes_mcp.domain import KEY_COLOURS
from agnes_mcp.imaging import background, decode, matting
from tests.support import artist, pictures

BADGE = artist.badge(640)


def keyed(picture):
    return cut_out(decode(pictures.encoded(picture, compress_level=0)).picture, None)


def cut(picture):
    return keyed(picture).picture


@pytest.mark.parametrize("colour", [*KEY_COLOURS.values(), (255, 230, 0), (0, 177, 64)], ids=str)
def test_the_subject_is_whole_and_its_edge_free_of_the_key(colour):
    result = keyed(artist.on_background(BADGE, colour))
    assert artist.visible_error(result.picture, BADGE) < 1.6
    assert not result.doubtful


def test_no_ground_is_left_in_the_hole_or_around():
    alpha, right = (
        np.asarray(each.getchannel("A")) for each in (cut(artist.on_background(BADGE, KEY_COLOURS["green"])), BADGE)
    )
    assert np.count_nonzero(alpha[right == 0]) < 0.001 * alpha.size


def shadow(blur):
    shade = Image.new("L", BADGE.size)
    ImageDraw.Draw(shade).ellipse((170, 480, 520, 570), 130)
    (both := Image.new("RGBA", BADGE.size)).putalpha(shade.filter(ImageFilter.GaussianBlur(blur)))
    both.alpha_composite(BADGE)
    return both


@pytest.mark.parametrize("blur", [0, 12], ids=["hard", "soft"])
def test_a_cast_shadow_turns_neutral(blur):
    result = cut(artist.on_background(shadow(blur), KEY_COLOURS["green"]))
    assert pictures.near(result.getpixel((345, 545)), shadow(blur).getpixel((345, 545)), 8)


def test_a_part_in_the_keys_own_hue_is_no_shadow_unless_it_lies_on_the_floor():
    ImageDraw.Draw(leafy := BADGE.copy()).circle((480, 200), 50, (12, 125, 12))
    assert cut(artist.on_background(leafy, KEY_COLOURS["green"])).getpixel((500, 190))[3] == 255


def test_a_second_ground_that_is_left_is_doubted():
    picture = artist.on_background(BADGE, KEY_COLOURS["green"])
    picture.paste((40, 150, 45), (0, 0, 640, 50))
    assert keyed(picture).doubtful


@pytest.mark.parametrize(
    "picture",
    [artist.street(400, 300), pictures.scene(400, 300), Image.new("RGB", (64, 64), "lime"), Image.new("RGB", (1, 1))],
    ids=["a photo", "half sky", "no subject", "one pixel"],
)
def test_what_has_no_subject_on_a_key_is_not_cut(picture):
    with pytest.raises(UnfitPicture):
        cut(picture)


def on_squares(subject):
    squares = Image.fromarray((255 - 40 * (np.indices((40, 40)).sum(0) % 2)).astype("uint8"))
    board = squares.resize(subject.size, Image.Resampling.NEAREST).convert("RGBA")
    return Image.alpha_composite(board, subject).convert("RGB")


def test_a_painted_checkerboard_is_cut_away_and_white_parts_stay():
    assert artist.visible_error(cut(on_squares(BADGE)), BADGE) < 2.5


def test_a_white_part_that_runs_into_the_squares_is_doubted():
    ImageDraw.Draw(cloudy := BADGE.copy()).circle((500, 500), 90, "white")
    assert keyed(on_squares(cloudy)).doubtful


def as_the_model_sees(subject):
    """Nearly right, and soft."""
    return np.asarray(subject.getchannel("A").resize((1024, 1024)).filter(ImageFilter.GaussianBlur(1.5))) / 255


def test_on_white_the_model_keeps_a_highlight_and_the_ground_gives_the_edge():
    picture = artist.on_background(BADGE, (280, 280, 280))
    result = matting.cut(picture, as_the_model_sees(BADGE), background.measure(picture)).picture
    assert result.getpixel((320, 269))[3] == 255
    assert artist.visible_error(result, BADGE) < 3


def test_lettering_that_the_model_passes_over_is_kept():
    ImageDraw.Draw(lettered := BADGE.copy()).rectangle((150, 560, 500, 590), "navy")
    picture = artist.on_background(lettered, (280, 280, 280))
    assert (
        matting.cut(picture, as_the_model_sees(BADGE), background.measure(picture)).picture.getpixel((300, 575))[3]
        == 255
    )


def test_in_a_scene_a_model_that_is_unsure_is_doubted():
    photo = Image.alpha_composite(artist.street(640, 640).convert("RGBA"), BADGE).convert("RGB")
    assert not matting.cut(photo, as_the_model_sees(BADGE), None).doubtful
    assert matting.cut(photo, as_the_model_sees(BADGE) * 0.7, None).doubtful
