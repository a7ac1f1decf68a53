"""The request format of OpenAI's Images API, which relays copy, and its models."""

import json
from collections.abc import Sequence
from dataclasses import replace

from agnes_mcp.domain import Connection, HttpRequest, Offer, Pixels, Request, Upload
from agnes_mcp.providers.protocol import Abilities, Protocol, given, post
from agnes_mcp.sizes import Grid, Menu

GPT_IMAGE = Abilities(
    sizing=Grid(step=16, max_edge=3840, max_aspect=3, min_area=655_360, max_area=8_294_400),
    references=16,
    reference_bytes=50_000_000,
    mask=True,
    backgrounds=True,
    qualities=("auto", "low", "medium", "high", "xhigh", "max"),
)
_GPT_IMAGE_2 = replace(GPT_IMAGE, qualities=GPT_IMAGE.qualities[:4])
_GPT_IMAGE_1_SIZES = (Pixels(1024, 1024), Pixels(1536, 1024), Pixels(1024, 1536))
_GPT_IMAGE_1 = replace(_GPT_IMAGE_2, sizing=Menu({size: Offer(str(size), None, size) for size in _GPT_IMAGE_1_SIZES}))


def build(request: Request, images: Sequence[Upload], mask: Upload | None, connection: Connection) -> HttpRequest:
    body = dict(connection.endpoint.extra) | given(
        model=request.model,
        prompt=request.prompt,
        size=request.offer.size,
        quality=request.quality,
        background=request.background,
    )
    if not images:
        return post(connection, "/images/generations", body)
    if connection.endpoint.edits == "json":
        body["images"] = [{"image_url": image} for image in images]
        return post(connection, "/images/edits", body | given(mask=mask and {"image_url": mask}))

    files = [("image" if len(images) == 1 else "image[]", image) for image in images]
    files += [("mask", mask)] if mask else []
    form = {name: value if isinstance(value, str) else json.dumps(value) for name, value in body.items()}
    return replace(post(connection, "/images/edits", body), json=None, form=form, files=tuple(files))


IMAGES = Protocol(
    build=build, families={r"gpt-image-1(?!\d)": _GPT_IMAGE_1, r"gpt-image-2(?![.\d])": _GPT_IMAGE_2, "": GPT_IMAGE}
)
