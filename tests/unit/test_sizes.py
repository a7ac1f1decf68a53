import pytest
from hypothesis import given
from hypothesis import strategies as st

from agnes_mcp import sizes
from agnes_mcp.domain import Pixels
from agnes_mcp.errors import Refusal
from agnes_mcp.imaging import frame, shown
from agnes_mcp.providers.families import family_of
from agnes_mcp.sizes import RequestedSize
from tests.support import pictures
from tests.support.standin import agnes_pixels, relay_pixels

AGNES, RELAY = family_of("agnes-image-2.5-flash").sizing, family_of("gpt-image-2.6-flare").sizing
edges = st.integers(1, sizes.MAX_EDGE)
ratios = st.tuples(st.integers(1, 100), st.integers(1, 100)).filter(lambda sides: max(sides) <= 20 * min(sides))
models = st.sampled_from([(AGNES, agnes_pixels), (RELAY, relay_pixels)])


def cover(picture, pixels, anchor):
    return shown(picture, frame(picture, pixels, anchor), pixels)


def made(model_size, provider):
    """What the stand-in would draw. It raises if the real service would refuse the request."""
    return provider({name: value for name, value in (("size", model_size.size), ("ratio", model_size.ratio)) if value})


@pytest.mark.parametrize(
    ("text", "size"),
    [
        ("2k", "2K"),
        ("４Ｋ", "4K"),
        ("AUTO", "auto"),
        ("1920×1080", "1920x1080"),
        (" 1200 X 630 ", "1200x630"),
        ("64*64", "64x64"),
        ("800px x 600px", "800x600"),
    ],
)
def test_a_size_is_read_as_people_type_it(text, size):
    assert sizes.parse_size(text) == size


@pytest.mark.parametrize("text", ["5K", "big", "0x100", "8193x100", "-5x5", "1200", "16:9", "1.5x2"])
def test_an_impossible_size_is_refused(text):
    with pytest.raises(Refusal, match="size"):
        sizes.parse_size(text)


@pytest.mark.parametrize(("text", "ratio"), [("16：9", "16:9"), ("4 / 5", "4:5"), ("1.91:1", "1.91:1")])
def test_a_ratio_is_read_as_people_type_it(text, ratio):
    assert sizes.parse_ratio(text) == ratio


@pytest.mark.parametrize("text", ["wide", "0:1", "1:0", "21:1", "1:2:3"])
def test_an_impossible_ratio_is_refused(text):
    with pytest.raises(Refusal, match="ratio"):
        sizes.parse_ratio(text)


@pytest.mark.parametrize(
    ("sizing", "requested", "request_", "result"),
    [
        (AGNES, RequestedSize(), ("2K", "1:1"), "2048x2048"),
        (AGNES, RequestedSize("1200x630"), ("1K", "16:9"), "1200x630"),
        (AGNES, RequestedSize("1920x1080"), ("2K", "16:9"), "1920x1080"),
        (AGNES, RequestedSize("8000x8000"), ("4K", "1:1"), "8000x8000"),
        (AGNES, RequestedSize("1K", "4:5"), ("1K", "3:4"), "864x1080"),
        (AGNES, RequestedSize("1K", "32:18"), ("1K", "16:9"), "1312x736"),
        (RELAY, RequestedSize(), (None, None), "None"),
        (RELAY, RequestedSize("auto"), ("auto", None), "None"),
        (RELAY, RequestedSize("2K"), ("2048x2048", None), "2048x2048"),
        (RELAY, RequestedSize("4K", "16:9"), ("3840x2160", None), "3840x2160"),
        (RELAY, RequestedSize("1536x1024"), ("1536x1024", None), "1536x1024"),
        (family_of("gpt-image-1").sizing, RequestedSize(ratio="16:9"), ("1536x1024", None), "1536x864"),
    ],
)
def test_the_request_for_a_size(sizing, requested, request_, result):
    model_size, resize = sizes.fit(requested, sizing, takes_auto=True)
    assert (model_size.size, model_size.ratio) == request_
    assert str(model_size.pixels and sizes.result(resize, model_size.pixels)) == result


@given(models, edges, edges)
def test_any_exact_size_becomes_a_valid_request_and_those_very_pixels(model, width, height):
    sizing, provider = model
    model_size, resize = sizes.fit(RequestedSize(f"{width}x{height}"), sizing)
    assert made(model_size, provider) == model_size.pixels
    assert sizes.result(resize, model_size.pixels) == (width, height)
    if max(width, height) <= 2000:
        assert model_size.pixels.width >= width
        assert model_size.pixels.height >= height


@given(models, st.sampled_from([None, *sizes.TIERS]), ratios)
def test_any_ratio_becomes_a_valid_request_and_that_shape(model, tier, sides):
    sizing, provider = model
    model_size, resize = sizes.fit(RequestedSize(tier, "{}:{}".format(*sides)), sizing)
    assert made(model_size, provider) == model_size.pixels
    assert sizes.result(resize, model_size.pixels).aspect == pytest.approx(sides[0] / sides[1], rel=0.02)


@given(st.tuples(*[st.integers(1, 300)] * 4), st.sampled_from(["center", "top", "bottom", "left", "right"]))
def test_any_picture_can_be_cut_to_any_pixels(numbers, anchor):
    assert cover(pictures.scene(*numbers[:2]), Pixels(*numbers[2:]), anchor).size == numbers[2:]


@pytest.mark.parametrize(
    ("requests", "merged"),
    [
        ([RequestedSize("800x600"), RequestedSize("4K", "1:1")], RequestedSize("800x600")),
        ([RequestedSize(ratio="16:9"), RequestedSize("800x600")], RequestedSize(ratio="16:9")),
        ([RequestedSize(ratio="16:9"), RequestedSize("4K", "1:1")], RequestedSize("4K", "16:9")),
        ([RequestedSize("1K"), RequestedSize("800x400")], RequestedSize("1K", hint=2)),
        ([RequestedSize(), RequestedSize(hint=0.75), RequestedSize("1K", "16:9")], RequestedSize("1K", hint=0.75)),
    ],
)
def test_a_weaker_wish_fills_gaps_but_never_contradicts(requests, merged):
    assert sizes.merge(requests) == merged
