"""Aligning a model's answer and putting it back."""

import pytest
from PIL import Image, ImageDraw

from agnes_mcp.domain import Box, Pixels
from agnes_mcp.imaging import masks, regions
from agnes_mcp.imaging.stitching import stitch
from tests.support import artist, pictures

STREET, AREA = artist.street(1500, 1000), Box(640, 380, 860, 620)


def stitched(source, area, model):
    pixels = Pixels(*source.size)
    window = regions.in_shape(regions.window_around(area, pixels), 1, pixels)
    answer = model(regions.seen_through(source, window, Pixels(800, 800)))
    return stitch(source.copy(), masks.of_box(area, pixels), pixels.box, window, answer)


def repainting(drift):
    return lambda window: artist.drifted(artist.with_a_blue_door(window), drift)


@pytest.mark.parametrize("drift", [0, 0.03, 0.09, -0.09])
def test_only_the_door_changes_however_the_model_drifts(drift):
    result = stitched(STREET, AREA, repainting(drift))
    assert artist.is_within(artist.changed(result.picture, STREET), AREA)
    assert artist.mean_difference(result.picture, artist.with_a_blue_door(STREET), AREA) < 2.5
    assert not result.flaw


@pytest.mark.parametrize("drift", [0.03, 0.09])
def test_a_drawing_with_no_features_is_aligned_too(drift):
    pen = ImageDraw.Draw(flat := Image.new("RGB", (900, 900), (225, 225, 215)))
    pen.ellipse((230, 270, 670, 640), (150, 40, 40))
    pen.rectangle((410, 410, 490, 490), artist.YELLOW)
    area = Box(370, 230, 530, 530)
    assert (
        artist.mean_difference(stitched(flat, area, repainting(drift)).picture, artist.with_a_blue_door(flat), area) < 3
    )


def test_an_area_at_the_pictures_edge_is_changed_right_up_to_it():
    (source := STREET.copy()).paste(artist.YELLOW, (0, 450, 60, 550))
    result = stitched(source, Box(0, 400, 120, 600), repainting(0))
    assert pictures.near(result.picture.getpixel((0, 500)), artist.BLUE)


@pytest.mark.parametrize(
    "model",
    [
        lambda window: window.rotate(180),
        lambda window: Image.new("RGB", window.size, "grey"),
        lambda _: pictures.scene(800, 800),
    ],
    ids=["turned", "blank", "another"],
)
def test_another_picture_is_not_pasted(model):
    assert stitched(STREET, AREA, model) is None


def test_a_change_that_the_outline_cuts_through_is_a_flaw():
    def adds_a_large_thing(window):
        ImageDraw.Draw(window).circle((520, 400), 130, "white")
        return window

    assert stitched(STREET, AREA, adds_a_large_thing).flaw == "seam"


def test_margins_that_were_left_as_they_came_are_a_flaw():
    source, canvas = artist.street(600, 600), Box(-230, 0, 830, 600)
    assert stitch(source, None, canvas, canvas, regions.seen_through(source, canvas, canvas.size)).flaw == "unfilled"


@pytest.mark.parametrize("size", [(1, 1), (2, 900), (16, 16)])
def test_a_tiny_source_is_no_trouble(size):
    source = Image.new("RGB", size, "teal")
    assert stitched(source, Box(0, 0, 1, 1), lambda window: window).picture.size == size
