"""The request format of OpenAI's Images API, which relays copy."""

import json
from collections.abc import Sequence
from dataclasses import replace

from agnes_mcp.domain import Connection, HttpRequest, Request, Upload
from agnes_mcp.providers.wire import data_uri, given, post_json


def build(request: Request, images: Sequence[Upload], mask: Upload | None, connection: Connection) -> HttpRequest:
    body = dict(connection.endpoint.extra) | given(
        model=request.model,
        prompt=request.prompt,
        size=request.size,
        quality=request.quality,
        background=request.background,
    )
    if not images:
        return post_json(connection, "/images/generations", body)
    if connection.endpoint.edits == "json":
        body["images"] = [{"image_url": data_uri(image)} for image in images]
        return post_json(connection, "/images/edits", body | given(mask=mask and {"image_url": data_uri(mask)}))

    files = [("image" if len(images) == 1 else "image[]", image) for image in images]
    files += [("mask", mask)] if mask else []
    form = {name: value if isinstance(value, str) else json.dumps(value) for name, value in body.items()}
    return replace(post_json(connection, "/images/edits", body), json=None, form=form, files=tuple(files))
