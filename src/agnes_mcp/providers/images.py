"""The request format of OpenAI's Images API, and the ways in which other services depart from it."""

import functools
import json
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

from agnes_mcp import sizes
from agnes_mcp.domain import HttpRequest, Upload
from agnes_mcp.providers.wire_format import Feature, Order, WireFormat, given, post

Fields = dict[str, Any]
_GENERATIONS = "/images/generations"


def in_pixels(name: str = "size") -> Callable[[Order], Fields]:
    def fields(order: Order) -> Fields:
        model_size = order.request.model_size
        if order.capabilities.takes_no_pixels:
            return as_ratio(str.lower)(order)
        return given(**{name: str(model_size.pixels) if model_size.pixels else model_size.size})

    return fields


def as_ratio(spell_tier: Callable[[str], str] = str.upper) -> Callable[[Order], Fields]:
    def fields(order: Order) -> Fields:
        ratio, tier = sizes.ratio_and_tier(order.request.model_size)
        return given(aspect_ratio=ratio, resolution=tier and spell_tier(tier))

    return fields


def dialect(
    *,
    path: str = _GENERATIONS,
    edits_path: str | None = None,
    size: Callable[[Order], Fields] = in_pixels(),  # noqa: B008 (a function, which holds no state)
    by_ratio: bool = False,
    references: Callable[[Sequence[Upload]], Fields] | None = None,
    most: int = 16,
    always: Mapping[str, Any] | None = None,
    headers: Mapping[str, str] | None = None,
    carries: Collection[Feature] = (),
) -> WireFormat:
    """Return one service's variant of the JSON wire format. The user's `extra` fields override those in `always`."""

    def build(order: Order) -> HttpRequest:
        request, extra = order.request, order.connection.endpoint.extra
        body = {name: value for name, value in (always or {}).items() if name not in extra}
        body |= given(model=request.model, prompt=request.prompt) | size(order)
        body |= given(
            quality=order.capabilities.qualities.get(request.quality or ""),
            background=request.background,
            seed=request.seed,
            mask=order.mask and {"image_url": order.mask},
        )
        if not (order.images and references):
            return post(order.connection, path, body, headers)
        return post(order.connection, edits_path or path, body | references(order.images), headers)

    return WireFormat(
        route="images", build=build, carries=carries, references=most if references else 0, by_ratio=by_ratio
    )


IMAGES = dialect(
    edits_path="/images/edits",
    references=lambda images: {"images": [{"image_url": image} for image in images]},
    carries={"mask", "background", "quality", "seed"},
)


def _as_a_form(order: Order, name_of_several: str = "image[]") -> HttpRequest:
    built = IMAGES.build(order)
    assert isinstance(built, HttpRequest)
    files = [("image" if len(order.images) == 1 else name_of_several, image) for image in order.images]
    files += [("mask", order.mask)] if order.mask else []
    fields = {name: value for name, value in (built.json or {}).items() if name not in ("images", "mask")}
    form = {name: value if isinstance(value, str) else json.dumps(value) for name, value in fields.items()}
    return replace(built, json=None, form=form, files=tuple(files))


MULTIPART = replace(IMAGES, build=_as_a_form, is_a_form=True, variant="multipart")
REPEATED_IMAGE = replace(MULTIPART, build=functools.partial(_as_a_form, name_of_several="image"), variant="repeated")
