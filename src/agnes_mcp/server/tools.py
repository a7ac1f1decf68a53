"""Carrying out tool calls."""

import base64
import logging
import time
from collections.abc import Mapping
from typing import Any

import mcp.types as types
from anyio import to_thread
from mcp.server.session import ServerSession

from agnes_mcp.errors import Refusal
from agnes_mcp.service import defaults, exporting, generation, history
from agnes_mcp.service.answers import Answer, as_text
from agnes_mcp.service.arguments import Defaults, Export, Generate, Ids, Search
from agnes_mcp.service.context import Service
from agnes_mcp.service.progress import Progress
from agnes_mcp.service.records import Record


async def call(
    service: Service, name: str, raw: Mapping[str, Any] | None, session: ServerSession
) -> types.CallToolResult:
    try:
        outcome = await _run(service, name, raw, _reporter(session))
    except Refusal as refusal:
        return refused(str(refusal))
    except Exception as error:
        logging.exception("%s failed", name)
        return refused(
            f"agnes-mcp failed ({type(error).__name__}); the host's log has the details. "
            "Check list_history before trying again."
        )
    if not isinstance(outcome, Answer):
        return types.CallToolResult(content=[types.TextContent(text=as_text(outcome))], structured_content=outcome)
    # No structured content here: several hosts would drop the text or the pictures in its favour.
    pictures = [
        types.ImageContent(data=base64.b64encode(jpeg).decode(), mime_type="image/jpeg") for jpeg in outcome.previews
    ]
    failed = outcome.statuses == {"failed"} and name != "cancel_images"
    return types.CallToolResult(
        content=[types.TextContent(text=as_text(outcome.data)), *pictures, *_links(outcome)], is_error=failed
    )


async def _run(
    service: Service, name: str, raw: Mapping[str, Any] | None, report: generation.OnProgress
) -> Answer | Record:
    match name:
        case "generate_image":
            return await generation.generate(service, Generate.read(raw), report)
        case "get_images":
            return await generation.collect(service, Ids.read(raw), report)
        case "cancel_images":
            return await to_thread.run_sync(generation.cancel, service, Ids.read(raw))
        case "export_image":
            return await to_thread.run_sync(exporting.export, service, Export.read(raw))
        case "list_history":
            return await to_thread.run_sync(history.search, service, Search.read(raw))
        case "set_defaults":
            return await to_thread.run_sync(defaults.change, service, Defaults.read(raw))
    raise LookupError(name)


def _reporter(session: ServerSession) -> generation.OnProgress:
    began = time.monotonic()

    async def report(progress: Progress) -> None:
        elapsed = round(time.monotonic() - began, 2)  # progress must rise, and only time is sure to
        await session.report_progress(elapsed, elapsed + progress.eta_seconds, progress.message)

    return report


def _links(answer: Answer) -> list[types.ResourceLink]:
    # Without an audience, VS Code reads each linked image in full for the model.
    audience = types.Annotations(audience=["user"])
    linked = [image for image in answer.data["images"] if "resource" in image and "width" in image]
    return [types.ResourceLink(uri=image["resource"], name=image["id"], annotations=audience) for image in linked]


def refused(message: str) -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(text=message)], is_error=True)
