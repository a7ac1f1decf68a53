"""Reading the `agnes://` resources."""

import base64
import re
from dataclasses import replace
from urllib.parse import parse_qsl

import mcp.types as types

from agnes_mcp.config import language
from agnes_mcp.domain import MEDIA_TYPES
from agnes_mcp.errors import NotFound, Refusal, quoted
from agnes_mcp.messages import Reader
from agnes_mcp.service.arguments import Search
from agnes_mcp.service.context import Service
from agnes_mcp.service.library import history, viewing
from agnes_mcp.service.library.viewing import Served
from agnes_mcp.service.making.answers import as_text
from agnes_mcp.service.setup import defaults

_MAX_IMAGE_BYTES = 6 * 2**20  # as base64, much more than this closes some hosts' connections
# Claude Desktop takes 1 MB a message. A multiple of three, so that the parts' base64 can be joined as it is.
_PART_BYTES = 699_000
Contents = types.TextResourceContents | types.BlobResourceContents


def read(service: Service, uri: str) -> Contents:
    address, _, query = uri.partition("?")
    asked = dict(parse_qsl(query))
    match address.removeprefix("agnes://").split("/") if uri.startswith("agnes://") else None:
        case ["history"]:
            return _json(uri, history.search(service, Search.read({"limit": 50})))
        case ["history", image_id] if not image_id.startswith("bat_"):
            [record] = history.show(service, [image_id])
            if "language" not in asked:
                return _json(uri, record)
            reader = Reader("card", language.of_page(asked["language"]))
            return _json(uri, replace(record, language=language.pinned()), reader)
        case ["history", image_id, "preview"]:
            return _blob(uri, viewing.preview(service, image_id), "image/jpeg")
        case ["history", image_id, "image"]:
            return _image(uri, viewing.picture(service, image_id), asked.get("part"))
        case ["history", image_id, "source" as which] | ["history", image_id, "exports", which]:
            return _image(uri, viewing.picture(service, image_id, which), asked.get("part"))
        case ["models"]:
            return _json(uri, {"providers": defaults.capabilities(service)})
        case ["defaults"]:
            return _json(uri, defaults.report(service))
    raise NotFound("history.no_resource", uri=quoted(uri))


def recent(service: Service) -> list[types.Resource]:
    try:
        images = history.search(service, Search.read({"status": "done"})).images
    except Refusal:  # hosts list resources as they start, and some give up on a server that errs then
        return []
    return [
        types.Resource(
            uri=f"agnes://history/{image.id}/image",
            name=image.id,
            title=image.prompt[:80],
            mime_type=MEDIA_TYPES.get(image.format),
            size=image.bytes,
        )
        for image in images
        if image.id and image.prompt and not image.missing
    ]


def _json(uri: str, data: object, reader: Reader | None = None) -> Contents:
    return types.TextResourceContents(uri=uri, text=as_text(data, reader or Reader()), mime_type="application/json")


def _image(uri: str, file: Served, part: str | None) -> Contents:
    """Return a file, or one part of it, counted from 1. Parts serve any size, and the one after the last is empty."""
    if part is None:
        if file.length > _MAX_IMAGE_BYTES:
            raise Refusal("history.too_large", path=file.content, uri=uri)
        return _blob(uri, file.read(0, _MAX_IMAGE_BYTES), file.media_type)
    if not re.fullmatch(r"[1-9][0-9]{0,5}", part):
        raise NotFound("history.no_resource", uri=quoted(uri))
    return _blob(uri, file.read((int(part) - 1) * _PART_BYTES, _PART_BYTES), file.media_type)


def _blob(uri: str, data: bytes, media_type: str | None) -> Contents:
    return types.BlobResourceContents(uri=uri, blob=base64.b64encode(data).decode(), mime_type=media_type)
