"""Carrying out tool calls."""

import base64
import logging
import time
from collections.abc import Iterable, Mapping
from typing import Any

import mcp.types as types
from anyio import to_thread
from mcp.server.session import ServerSession

from agnes_mcp.config import language
from agnes_mcp.errors import Refusal
from agnes_mcp.messages import LANGUAGES, Message, Reader, msg
from agnes_mcp.server.catalog import TOOLS
from agnes_mcp.service.arguments import Defaults, Export, Generate, Ids, Mask, Redo, Search
from agnes_mcp.service.context import Service
from agnes_mcp.service.library import history, sources
from agnes_mcp.service.library.records import as_json
from agnes_mcp.service.making import collect, export, generate
from agnes_mcp.service.making.answers import Answer, as_text
from agnes_mcp.service.making.progress import Progress
from agnes_mcp.service.setup import defaults

MODEL = Reader()


async def call(
    service: Service, name: str, raw: Mapping[str, Any], session: ServerSession, reader: Reader = MODEL
) -> types.CallToolResult:
    began = time.monotonic()

    async def report(progress: Progress) -> None:
        elapsed = round(time.monotonic() - began, 4)  # progress must rise, and only time is sure to
        await session.report_progress(elapsed, elapsed + progress.eta_seconds, str(progress.message))

    try:
        given = TOOLS[name].arguments.without_fillers(raw) if service.caller.is_model else raw
        outcome = await _run(service, name, given, report)
    except Refusal as refusal:
        return refused(refusal.message, reader, card=TOOLS[name].card)
    except Exception as error:
        logging.exception("%s failed", name)
        message = msg("call.our_mistake", error=type(error).__name__)
        return refused(message, reader, card=TOOLS[name].card)
    if not isinstance(outcome, Answer):
        text = types.TextContent(text=as_text(outcome, reader))
        return types.CallToolResult(content=[text], structured_content=as_json(outcome, reader))
    # No structured content here: several hosts would drop the text or the pictures in its favour.
    pictures = [
        types.ImageContent(data=base64.b64encode(jpeg).decode(), mime_type="image/jpeg") for jpeg in outcome.previews
    ]
    return types.CallToolResult(
        content=[types.TextContent(text=as_text(outcome.data, reader)), *pictures, *_links(outcome)],
        is_error=outcome.statuses == {"failed"} and name != "cancel_images",
        _meta=_for_the_card(_remarks(outcome)) if name == "export_image" or not outcome.data.images else None,
    )


async def _run(
    service: Service, name: str, raw: Mapping[str, Any], report: collect.OnProgress
) -> Answer | history.Listing | defaults.Report | dict[str, str]:
    match name:
        case "generate_image":
            return await generate.generate(service, Generate.read(raw), report)
        case "redo_images":
            return await generate.redo(service, Redo.read(raw), report)
        case "get_images":
            return await collect.collect(service, Ids.read(raw), report)
        case "cancel_images":
            return await to_thread.run_sync(collect.cancel, service, Ids.read(raw))
        case "export_image":
            return await export.export(service, Export.read(raw), report)
        case "list_history":
            return await to_thread.run_sync(history.search, service, Search.read(raw))
        case "set_defaults":
            return await to_thread.run_sync(defaults.change, service, Defaults.read(raw))
        case "keep_mask":
            return {"mask": await to_thread.run_sync(sources.keep_mask, service, Mask.read(raw).mask)}
    raise LookupError(name)


def _remarks(answer: Answer) -> list[Message]:
    """Return the images' errors and notes, but only the first few, since they are sent in every language."""
    if not answer.data.images and answer.data.next:
        return [answer.data.next]
    errors = [image.error.message for image in answer.data.images if image.error]
    return [*errors, *(note for image in answer.data.images for note in image.notes)][:20]


def _links(answer: Answer) -> list[types.ResourceLink]:
    # Without an audience, VS Code reads each linked image in full for the model.
    audience = types.Annotations(audience=["user"])
    return [
        types.ResourceLink(uri=image.resource, name=image.id, annotations=audience)
        for image in answer.data.images
        if image.resource and image.width
    ]


def refused(message: Message, reader: Reader, *, card: bool) -> types.CallToolResult:
    text = types.TextContent(text=reader.words(message))
    return types.CallToolResult(content=[text], is_error=True, _meta=_for_the_card([message]) if card else None)


def _for_the_card(messages: Iterable[Message]) -> dict[str, Any]:
    """Return `_meta` with a person's words for what the model is told, where no record holds them for the card."""
    words = {str(each): {code: Reader("card", code).words(each) for code in LANGUAGES} for each in messages}
    return {"agnes/card": {"language": language.pinned(), "words": words}}
