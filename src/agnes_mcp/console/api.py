"""The console's JSON API. Each handler only translates between HTTP and the service."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from inspect import iscoroutinefunction
from typing import Any

from anyio import from_thread, to_thread
from pydantic_core import from_json
from starlette.requests import Request
from starlette.responses import FileResponse, JSONResponse, Response
from starlette.routing import Route

from agnes_mcp.config import language
from agnes_mcp.console import desktop
from agnes_mcp.domain import MEDIA_TYPES
from agnes_mcp.errors import NotFound, Refusal
from agnes_mcp.messages import Reader
from agnes_mcp.service import collect, defaults, doctor, history, planning, setup, storage
from agnes_mcp.service import export as exporting
from agnes_mcp.service import generate as generating
from agnes_mcp.service.answers import Images
from agnes_mcp.service.arguments import Defaults, Export, Generate, Ids, Search
from agnes_mcp.service.context import Service
from agnes_mcp.service.defaults import ChoicesRecord
from agnes_mcp.service.records import FullRecord, as_json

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


@dataclass(frozen=True, kw_only=True)
class Choice(defaults.ProviderAbilities, defaults.ProviderState):
    pass


@dataclass(frozen=True, kw_only=True)
class State(setup.Setup):
    defaults: ChoicesRecord
    presets: Mapping[str, ChoicesRecord]
    choices: Sequence[Choice]
    file_pass: str


def state(call: Call) -> State:
    """The settings, keys as fingerprints, defaults, presets and models."""
    saved = defaults.report(call.service)
    both = zip(defaults.abilities(call.service), saved.providers, strict=False)
    choices = [Choice(**vars(provider) | vars(abilities)) for abilities, provider in both]
    described = vars(setup.describe(call.service))
    return State(**described, defaults=saved.defaults, presets=saved.presets, choices=choices, file_pass=call.file_pass)


async def generate(call: Call) -> Images:
    """Takes `generate_image`'s arguments, and answers at once with the records."""
    return (await generating.generate(call.service, Generate.read(call.body))).data


def plan(call: Call) -> planning.Outline:
    """Takes the same, and tells the provider, model and pixels that they would give. Sends nothing."""
    return planning.outline(call.service, Generate.read(call.body))


def images(call: Call) -> Images:
    """The full records of `?ids=`, separated by commas."""
    return Images(images=history.show(call.service, Ids.read(call.query).ids))


async def resume(call: Call) -> Images:
    """Retries the failed downloads of `ids`."""
    return (await collect.collect(call.service, Ids.read(call.body))).data


def cancel(call: Call) -> Images:
    """Cancels the unsent images of `ids`."""
    return collect.cancel(call.service, Ids.read(call.body)).data


def export(call: Call) -> Images:
    """Takes `export_image`'s arguments."""
    return exporting.export(call.service, Export.read(call.body)).data


def search(call: Call) -> history.Listing:
    """Takes `list_history`'s arguments as a query string."""
    return history.search(call.service, Search.read(call.query))


def clear(call: Call) -> dict[str, int]:
    """Clears the history. The images stay."""
    return {"removed": history.clear(call.service)}


def record(call: Call) -> FullRecord:
    """One full record."""
    return history.show(call.service, [call.path["id"]])[0]


def delete(call: Call) -> dict[str, int]:
    """Removes a record, and with `?files=true` its files."""
    return {"removed": history.delete(call.service, [call.path["id"]], files=call.query.get("files") == "true")}


async def again(call: Call) -> Images:
    """Makes another image from the same request, or tries a failed one again."""
    return (await generating.again(call.service, call.path["id"])).data


def preview(call: Call) -> Response:
    """A small JPEG."""
    picture = history.preview(call.service, call.path["id"])
    return Response(picture, media_type="image/jpeg", headers={"Cache-Control": "private, max-age=3600"})


def image(call: Call) -> Response:
    """The file. `?file=original`, or an export's number from 1, picks another of the record's files."""
    file = history.file_of(call.service, call.path["id"], call.query.get("file"))
    media_type = MEDIA_TYPES.get(file.format, "application/octet-stream")
    return FileResponse(file.path, media_type=media_type, filename=file.path.name, content_disposition_type="inline")


def reveal(call: Call) -> None:
    """Shows the file, or the one that `?file=` picks, in the file manager."""
    desktop.show(history.file_of(call.service, call.path["id"], call.query.get("file")).path)


def set_defaults(call: Call) -> defaults.Report:
    """Takes `set_defaults`'s arguments, for presets too."""
    return defaults.change(call.service, Defaults.read(call.body))


def change_settings(call: Call) -> State:
    """Sets settings by dotted name, as in `{"providers.myrelay.base_url": "…"}`; null restores one."""
    setup.change(call.service, call.body, respect_environment=True)
    for name in setup.readdressed(call.body):
        from_thread.run(doctor.introduce, call.service, name)
    return state(call)


def remove_provider(call: Call) -> State:
    """Removes a relay and its stored key."""
    setup.remove_provider(call.service, call.path["name"])
    return state(call)


def store_key(call: Call) -> setup.KeyStatus:
    """Stores `{"key": "…"}`. The name of a known service adds it."""
    if not isinstance(key := call.body.get("key"), str):
        raise Refusal("call.key_body")
    status = setup.store_key(call.service, call.path["name"], key)
    from_thread.run(doctor.introduce, call.service, call.path["name"])
    return status


def clear_key(call: Call) -> setup.KeyStatus:
    """Clears the stored key."""
    return setup.clear_key(call.service, call.path["name"])


async def check(call: Call) -> doctor.Check:
    """Tests the connection by listing models."""
    return await doctor.check_provider(call.service, call.path["name"])


async def trial(call: Call) -> Images:
    """Tests with one real image."""
    return (await generating.generate(call.service, doctor.trial(call.path["name"]))).data


def space(call: Call) -> storage.Usage:
    """The space in use."""
    return storage.usage(call.service)


def clean(call: Call) -> storage.Total:
    """Removes the product's own leftover files."""
    return storage.clean(call.service)


def open_folder(call: Call) -> None:
    """Opens the output folder in the file manager."""
    desktop.show(storage.output_folder(call.service))


Handler = Callable[[Call], object]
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
            reader = Reader("console", language.of_page(request.headers.get("accept-language", "")))
            try:
                call = Call(service, request.path_params, dict(request.query_params), await _body(request), file_pass)
                outcome = await (handler(call) if iscoroutinefunction(handler) else to_thread.run_sync(handler, call))
            except Refusal as refusal:
                status = 404 if isinstance(refusal, NotFound) else 413 if isinstance(refusal, _TooLarge) else 400
                return JSONResponse({"error": reader.words(refusal.message)}, status)
            return outcome if isinstance(outcome, Response) else JSONResponse(as_json(outcome or {}, reader))

        return respond

    return [Route(path, served(handler), methods=[method]) for method, path, handler in ENDPOINTS]


async def _body(request: Request) -> dict[str, Any]:
    too_large = _TooLarge("call.large_body", limit=_MAX_BODY_BYTES // 1000000)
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
        raise Refusal("call.body")
    return body
