"""Each family's sizes against the stand-ins' own rules, and finding a family by the names that relays use."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agnes_mcp import sizes
from agnes_mcp.providers import SERVICES
from agnes_mcp.providers.families import FAMILIES, family_of
from agnes_mcp.sizes import RequestedSize
from tests.support import vendors

edges = st.integers(1, sizes.MAX_EDGE)
ratios = st.tuples(st.integers(1, 20), st.integers(1, 20)).map("{0[0]}:{0[1]}".format)
requests = st.builds(RequestedSize, st.tuples(edges, edges).map("{0[0]}x{0[1]}".format)) | st.builds(
    RequestedSize, st.sampled_from([None, *sizes.TIERS]), ratios
)


@pytest.mark.parametrize("model", vendors.TAKES)
@given(requests)
def test_a_model_is_only_sent_a_size_that_it_takes(model, requested):
    model_size, _ = sizes.fit(requested, family_of(model).sizing)
    assert vendors.TAKES[model](*model_size.pixels)


@given(
    st.sampled_from(
        [
            capabilities.sizing
            for capabilities in FAMILIES.values()
            if capabilities.sizing and not capabilities.takes_no_pixels
        ]
    ),
    requests,
)
def test_any_family_can_be_asked_by_ratio_and_tier(sizing, requested):
    ratio, tier = sizes.ratio_and_tier(sizes.fit(requested, sizes.by_ratio(sizing))[0])
    assert ratio in vendors.GEMINI_1K
    assert tier in (None, *sizes.TIERS)


@pytest.mark.parametrize(
    ("model", "tiers", "references"),
    [
        ("gemini-nano-banana-3", {"1K", "2K", "4K"}, 14),
        ("gemini-nano-banana-2.1", {"1K", "2K", "4K"}, 14),
        ("google/gemini-3-pro-image-preview", {"1K", "2K", "4K"}, 14),
        ("nano-banana-pro", {"1K", "2K", "4K"}, 14),
        ("gemini-3.1-flash-lite-image", {"1K"}, 14),
        ("gemini-2.5-flash-image-preview", {None}, 3),
        ("Nano-Banana", {None}, 3),
        ("grok-imagine-image-2.0", {"1K", "2K"}, 3),
    ],
)
def test_a_family_is_found_under_the_names_that_relays_give_it(model, tiers, references):
    assert {model_size.size for model_size in family_of(model).sizing.model_sizes.values()} == tiers
    assert family_of(model).references == references


@pytest.mark.parametrize("model", ["flux.1-schnell", "sdxl-turbo", "stable-diffusion-3.5", "sd-cpp-local"])
def test_a_local_model_is_asked_for_a_small_picture_as_it_is(model):
    assert sizes.fit(RequestedSize("512x384"), family_of(model).sizing)[0].size == "512x384"


@pytest.mark.parametrize("model", ["gemini-3-pro", "deepseek-chat", "grok-4", "qwen3-max", "gpt-5"])
def test_a_chat_model_is_of_no_family(model):
    assert family_of(model) is None


def test_every_services_own_models_are_of_a_known_family():
    listed = [model for service in SERVICES.values() if not service.offline for model in service.models]
    assert [model for model in listed if not family_of(model)] == []
