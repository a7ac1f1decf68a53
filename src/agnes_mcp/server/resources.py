"""Reading the `agnes://` resources."""

import base64
from dataclasses import replace

import mcp.types as types

from agnes_mcp.config import language
from agnes_mcp.domain import MEDIA_TYPES, ImageFile
from agnes_mcp.errors import NotFound, Refusal, quoted
from agnes_mcp.files.disk import read_bytes
from agnes_mcp.messages import Reader
from agnes_mcp.service import defaults, history
from agnes_mcp.service.answers import as_text
from agnes_mcp.service.arguments import Search
from agnes_mcp.service.context import Service

_MAX_IMAGE_BYTES = 6 * 2**20  # as base64, much more than this closes some hosts' connections
Contents = types.TextResourceContents | types.BlobResourceContents


def read(service: Service, uri: str) -> Contents:
    match uri.removeprefix("agnes://").split("/") if uri.startswith("agnes://") else None:
        case ["history"]:
            return _json(uri, history.search(service, Search.read({"limit": 50})))
        case ["history", job_id] if not job_id.startswith("bat_"):
            job_id, for_a_page, tag = job_id.partition("?language=")
            [record] = history.show(service, [job_id])
            if not for_a_page:
                return _json(uri, record)
            return _json(uri, replace(record, language=language.pinned()), Reader("chat", language.of_page(tag)))
        case ["history", job_id, "preview"]:
            return _blob(uri, history.preview(service, job_id), "image/jpeg")
        case ["history", job_id, "image"]:
            return _image(uri, history.file_of(service, job_id))
        case ["history", job_id, "exports", number]:
            return _image(uri, history.file_of(service, job_id, number))
        case ["models"]:
            return _json(uri, {"providers": defaults.abilities(service)})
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


def _image(uri: str, file: ImageFile) -> Contents:
    if file.path.stat().st_size > _MAX_IMAGE_BYTES:
        raise Refusal("history.too_large", path=file.path)
    return _blob(uri, read_bytes(file.path, _MAX_IMAGE_BYTES), MEDIA_TYPES.get(file.format))


def _blob(uri: str, data: bytes, media_type: str | None) -> Contents:
    return types.BlobResourceContents(uri=uri, blob=base64.b64encode(data).decode(), mime_type=media_type)
