"""The console's JSON API. Each handler only translates between HTTP and the service."""

from collections.abc import Awaitable, Callable
from dataclasses import asdict, dataclass
from inspect import iscoroutinefunction
from typing import Any

from anyio import to_thread
from pydantic_core import from_json
from starlette.requests import Request
from starlette.responses import FileResponse, JSONResponse, Response
from starlette.routing import Route

from agnes_mcp.console import desktop
from agnes_mcp.domain import MEDIA_TYPES
from agnes_mcp.errors import NotFound, Refusal
from agnes_mcp.service import defaults, diagnosis, exporting, generation, history, models, planning, setup, storage
from agnes_mcp.service.arguments import Defaults, Export, Generate, Ids, Search
from agnes_mcp.service.context import Service
from agnes_mcp.service.records import Record

_MAX_BODY_BYTES = 200_000_000


class _TooLarge(Refusal):
    pass


@dataclass(frozen=True)
class Call:
    service: Service
    path: dict[str, str]
    query: dict[str, str]
    body: dict[str, Any]
    file_pass: str


def state(call: Call) -> Record:
    """The settings, keys as fingerprints, defaults, presets and models."""
    saved = defaults.report(call.service)
    abilities = {entry["name"]: entry for entry in models.catalog(call.service)["providers"]}
    return setup.describe(call.service) | {
        "defaults": saved["defaults"],
        "presets": saved["presets"],
        "choices": [abilities[entry["name"]] | entry for entry in saved["providers"]],
        "file_pass": call.file_pass,
    }


async def generate(call: Call) -> Record:
    """Takes `generate_image`'s arguments, and answers at once with the records."""
    return (await generation.generate(call.service, Generate.read(call.body))).data


def plan(call: Call) -> Record:
    """Takes the same, and tells the provider, model and pixels that they would give. Sends nothing."""
    return planning.outline(call.service, Generate.read(call.body))


def images(call: Call) -> Record:
    """The full records of `?ids=`, separated by commas."""
    return {"images": history.show(call.service, Ids.read(call.query).ids)}


async def resume(call: Call) -> Record:
    """Retries the failed downloads of `ids`."""
    return (await generation.collect(call.service, Ids.read(call.body))).data


def cancel(call: Call) -> Record:
    """Cancels the unsent images of `ids`."""
    return generation.cancel(call.service, Ids.read(call.body)).data


def export(call: Call) -> Record:
    """Takes `export_image`'s arguments."""
    return exporting.export(call.service, Export.read(call.body)).data


def search(call: Call) -> Record:
    """Takes `list_history`'s arguments as a query string."""
    return history.search(call.service, Search.read(call.query))


def clear(call: Call) -> Record:
    """Clears the history. The images stay."""
    return {"removed": history.clear(call.service)}


def record(call: Call) -> Record:
    """One full record."""
    return history.show(call.service, [call.path["id"]])[0]


def delete(call: Call) -> Record:
    """Removes a record, and with `?files=true` its files."""
    return {"removed": history.delete(call.service, [call.path["id"]], files=call.query.get("files") == "true")}


async def again(call: Call) -> Record:
    """Makes another image from the same request."""
    return (await generation.repeat(call.service, call.path["id"])).data


def preview(call: Call) -> Response:
    """A small JPEG."""
    picture = history.preview(call.service, call.path["id"])
    return Response(picture, media_type="image/jpeg", headers={"Cache-Control": "private, max-age=3600"})


def image(call: Call) -> Response:
    """The file. `?file=original`, or an export's number from 1, picks another of the record's files."""
    file = history.file_of(call.service, call.path["id"], call.query.get("file"))
    media_type = MEDIA_TYPES.get(file.format, "application/octet-stream")
    return FileResponse(file.path, media_type=media_type, filename=file.path.name, content_disposition_type="inline")


def reveal(call: Call) -> Record:
    """Shows the file, or the one that `?file=` picks, in the file manager."""
    desktop.show(history.file_of(call.service, call.path["id"], call.query.get("file")).path)
    return {}


def set_defaults(call: Call) -> Record:
    """Takes `set_defaults`'s arguments, for presets too."""
    return defaults.change(call.service, Defaults.read(call.body))


def change_settings(call: Call) -> Record:
    """Sets settings by dotted name, as in `{"providers.myrelay.base_url": "…"}`; null restores one."""
    setup.change(call.service, call.body, respect_environment=True)
    return state(call)


def remove_provider(call: Call) -> Record:
    """Removes a relay and its stored key."""
    setup.remove_provider(call.service, call.path["name"])
    return state(call)


def store_key(call: Call) -> Record:
    """Stores `{"key": "…"}`."""
    if not isinstance(key := call.body.get("key"), str):
        raise Refusal('Send the key as {"key": "…"}.')
    return setup.store_key(call.service, call.path["name"], key)


def clear_key(call: Call) -> Record:
    """Clears the stored key."""
    return setup.clear_key(call.service, call.path["name"])


async def check(call: Call) -> Record:
    """Tests the connection by listing models."""
    return asdict(await diagnosis.check_provider(call.service, call.path["name"]))


async def trial(call: Call) -> Record:
    """Tests with one real image."""
    return (await generation.generate(call.service, diagnosis.trial(call.path["name"]))).data


def space(call: Call) -> Record:
    """The space in use."""
    return storage.usage(call.service)


def clean(call: Call) -> Record:
    """Removes the product's own leftover files."""
    return storage.clean(call.service)


def open_folder(call: Call) -> Record:
    """Opens the output folder in the file manager."""
    desktop.show(storage.output_folder(call.service))
    return {}


Handler = Callable[[Call], Record | Response] | Callable[[Call], Awaitable[Record]]
ENDPOINTS: tuple[tuple[str, str, Handler], ...] = (
    ("GET", "/api/state", state),
    ("POST", "/api/generate", generate),
    ("POST", "/api/plan", plan),
    ("GET", "/api/images", images),
    ("POST", "/api/resume", resume),
    ("POST", "/api/cancel", cancel),
    ("POST", "/api/export", export),
    ("GET", "/api/history", search),
    ("DELETE", "/api/history", clear),
    ("GET", "/api/history/{id}", record),
    ("DELETE", "/api/history/{id}", delete),
    ("GET", "/api/history/{id}/preview", preview),
    ("GET", "/api/history/{id}/image", image),
    ("POST", "/api/history/{id}/again", again),
    ("POST", "/api/history/{id}/reveal", reveal),
    ("POST", "/api/defaults", set_defaults),
    ("PATCH", "/api/settings", change_settings),
    ("PUT", "/api/providers/{name}/key", store_key),
    ("DELETE", "/api/providers/{name}/key", clear_key),
    ("POST", "/api/providers/{name}/check", check),
    ("POST", "/api/providers/{name}/trial", trial),
    ("DELETE", "/api/providers/{name}", remove_provider),
    ("GET", "/api/storage", space),
    ("POST", "/api/storage/clean", clean),
    ("POST", "/api/storage/open", open_folder),
)


def routes(service: Service, file_pass: str) -> list[Route]:
    def served(handler: Callable[[Call], Any]) -> Callable[[Request], Awaitable[Response]]:
        async def respond(request: Request) -> Response:
            try:
                call = Call(service, request.path_params, dict(request.query_params), await _body(request), file_pass)
                outcome = await (handler(call) if iscoroutinefunction(handler) else to_thread.run_sync(handler, call))
            except Refusal as refusal:
                status = 404 if isinstance(refusal, NotFound) else 413 if isinstance(refusal, _TooLarge) else 400
                return JSONResponse({"error": str(refusal)}, status)
            return outcome if isinstance(outcome, Response) else JSONResponse(outcome)

        return respond

    return [Route(path, served(handler), methods=[method]) for method, path, handler in ENDPOINTS]


async def _body(request: Request) -> dict[str, Any]:
    too_large = _TooLarge(f"The request is over the limit of {_MAX_BODY_BYTES // 1_000_000} MB. Send fewer images.")
    if int(request.headers.get("content-length", 0)) > _MAX_BODY_BYTES:
        raise too_large
    data = bytearray()
    async for chunk in request.stream():
        data += chunk
        if len(data) > _MAX_BODY_BYTES:
            raise too_large
    try:
        body = from_json(data or b"{}")
    except ValueError:
        body = None
    if not isinstance(body, dict):
        raise Refusal("The body must be a JSON object, in UTF-8.")
    return body
