"""The console's JSON API. Each handler only translates between HTTP and the service."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from anyio import from_thread, to_thread
from starlette.background import BackgroundTask
from starlette.responses import FileResponse, Response, StreamingResponse

from agnes_mcp.console import desktop
from agnes_mcp.console.calls import Call, Handler
from agnes_mcp.errors import Refusal
from agnes_mcp.messages import Message
from agnes_mcp.service.arguments import Browse, Defaults, Export, Generate, Ids, LayersTrial, Redo, Search, Upload
from agnes_mcp.service.library import deleting, history, project_files, sources, spending, storage, viewing
from agnes_mcp.service.library.records import FullRecord
from agnes_mcp.service.making import collect, outline_exporting, outline_generating, outline_layers, replacing
from agnes_mcp.service.making import export as exporting
from agnes_mcp.service.making import generate as generating
from agnes_mcp.service.making.answers import Images
from agnes_mcp.service.setup import comfyui, configure, defaults, doctor, provider_form
from agnes_mcp.service.setup.defaults import ChoicesRecord
from agnes_mcp.service.setup.provider_form import ProviderForm
from agnes_mcp.targets import all_targets


class Choice(defaults.ProviderCapabilities, defaults.ProviderState, kw_only=True):
    pass


class State(configure.Setup, kw_only=True):
    defaults: ChoicesRecord
    presets: Mapping[str, ChoicesRecord]
    choices: Sequence[Choice]
    fallback: Sequence[str]
    targets: Mapping[str, str]  # what each takes: a logo, a picture or a set
    project: Path | None  # in which the console was started
    file_pass: str


def state(call: Call) -> State:
    """The settings, keys as fingerprints, defaults, presets and models."""
    saved = defaults.report(call.service)
    both = zip(defaults.capabilities(call.service), saved.providers, strict=False)
    choices = [Choice(**vars(provider) | vars(capabilities)) for capabilities, provider in both]
    described = vars(configure.describe(call.service))
    return State(
        **described,
        defaults=saved.defaults,
        presets=saved.presets,
        choices=choices,
        fallback=saved.fallback,
        targets={name: target.takes for name, target in all_targets().items()},
        project=call.service.settings().project.folder,
        file_pass=call.file_pass,
    )


async def generate(call: Call) -> Images:
    """Takes `generate_image`'s arguments, and answers at once with the records."""
    return (await generating.generate(call.service, Generate.read(call.body))).data


def plan(call: Call) -> outline_generating.Outline:
    """Takes the same, and tells the models, pixels, prompt and cost, or refuses as that would. Sends nothing."""
    return outline_generating.outline(call.service, Generate.read(call.body))


def upload(call: Call) -> FullRecord:
    """Keeps `data`, a data: URI, for a day. Takes its file's `name` too. Its id then serves as an image's does."""
    return history.show_remaining(call.service, [sources.keep_upload(call.service, Upload.read(call.body))])[0]


def images(call: Call) -> Images:
    """The full records of `?ids=`, separated by commas."""
    return Images(images=history.show(call.service, Ids.read(call.query).ids))


def remaining(call: Call) -> Images:
    """The same for image ids, leaving out any that is no longer in the history."""
    return Images(images=history.show_remaining(call.service, Ids.read(call.query).ids))


async def again(call: Call) -> Images:
    """Makes another image from the same request, or tries a failed one again. Takes `prompt` and `overwrite`."""
    redo = Redo.read({"ids": call.ids, "prompt": call.body.get("prompt"), "overwrite": call.body.get("overwrite")})
    return (await (generating.redo if redo.prompt else generating.again)(call.service, redo)).data


async def edit(call: Call) -> Images:
    """Edits it, with `generate_image`'s arguments. It takes its place in a set, and with `overwrite` its file."""
    return (await replacing.edit(call.service, call.path["id"], call.body)).data


async def set_layers(call: Call) -> Images:
    """Gives it other `layers`, in the same way."""
    return (await replacing.set_layers(call.service, call.path["id"], call.body)).data


def try_layers(call: Call) -> outline_layers.Outline:
    """Shows `layers` on an `image`, or on a plain ground of a `size`, and tells where each lies. Writes no file."""
    return outline_layers.outline(call.service, LayersTrial.read(call.body))


def restore(call: Call) -> FullRecord:
    """Puts this earlier version back in its file's place."""
    return history.show(call.service, [replacing.restore(call.service, call.path["id"])])[0]


def standing(call: Call) -> project_files.Standing:
    """Whether its file is retouched or stale, and which files that were made from it are stale."""
    return project_files.standing_of(call.service, call.path["id"])


def browse(call: Call) -> project_files.ProjectListing:
    """The project's pictures as they are on disk. Takes `query`, `mark` and `limit`."""
    return project_files.browse(call.service, Browse.read(call.query))


def project_record(call: Call) -> FullRecord:
    """The full record of the project's file at `?path=`. A file that has none gets one."""
    return history.show(call.service, [project_files.id_of(call.service, call.query.get("path", ""))])[0]


def project_preview(call: Call) -> Response:
    """A small JPEG of the project's file at `?path=`."""
    return _cached_jpeg(viewing.project_preview(call.service, call.query.get("path", "")))


def star(call: Call) -> None:
    """Gives `ids` a star, or with `"starred": false` takes it away."""
    history.star(call.service, call.ids, starred=call.body.get("starred") is not False)


def archive(call: Call) -> Response:
    """A zip file of `ids`. With `"numbered": true`, their names keep their order."""
    file = viewing.archive(call.service, call.ids, numbered=call.body.get("numbered") is True)
    chunks = iter(lambda: file.read(2**20), b"")
    return StreamingResponse(chunks, media_type="application/zip", background=BackgroundTask(file.close))


async def resume(call: Call) -> Images:
    """Retries the failed downloads of `ids`."""
    return (await collect.collect(call.service, Ids.read(call.body), must_resume=True)).data


def cancel(call: Call) -> Images:
    """Cancels the unsent images of `ids`."""
    return collect.cancel(call.service, Ids.read(call.body)).data


async def export(call: Call) -> Images:
    """Takes `export_image`'s arguments, and answers once the files are written."""
    return (await exporting.export(call.service, Export.read(call.body))).data


def try_export(call: Call) -> outline_exporting.Outline:
    """Takes the same, and tells the files, with a small picture of one, or refuses as that would. Writes nothing."""
    return outline_exporting.outline(call.service, Export.read(call.body))


def search(call: Call) -> history.Listing:
    """Takes `list_history`'s arguments as a query string."""
    return history.search(call.service, Search.read(call.query), call.project, with_groups=True)


def projects(call: Call) -> dict[str, list[Path]]:
    """The projects that have images in the history."""
    return {"projects": history.projects(call.service)}


def clear(call: Call) -> deleting.Clearing:
    """Clears the history, but for images that were made and never fetched. The files stay."""
    return deleting.clear(call.service)


def record(call: Call) -> FullRecord:
    """One full record."""
    return history.show(call.service, call.ids)[0]


def delete(call: Call) -> deleting.Deletion:
    """Removes records, and with `?files=true` their unchanged files, or of those `only` the listed paths."""
    only = call.body.get("only")
    with_files = call.query.get("files") == "true"
    return deleting.delete(call.service, call.ids, with_files=with_files, only=only if isinstance(only, list) else None)


def try_delete(call: Call) -> deleting.Deletion:
    """Tells what deleting `ids` would take with it. Deletes nothing."""
    return deleting.preview_deletion(call.service, call.ids)


def preview(call: Call) -> Response:
    """A small JPEG."""
    return _cached_jpeg(viewing.preview(call.service, call.path["id"]))


def _cached_jpeg(picture: bytes) -> Response:
    return Response(picture, media_type="image/jpeg", headers={"Cache-Control": "private, max-age=3600"})


def image(call: Call) -> Response:
    """The file. `?file=` picks the `original`, an export's number from 1, an edit's `source`, or it `restored`."""
    file = viewing.picture(call.service, call.path["id"], call.query.get("file"))
    if isinstance(file.content, bytes):
        return Response(file.content, media_type=file.media_type)
    return FileResponse(file.content, media_type=file.media_type, filename=file.name, content_disposition_type="inline")


def reveal(call: Call) -> None:
    """Shows the file, or the original or export that `?file=` picks, in the file manager."""
    desktop.show(viewing.file_of(call.service, call.path["id"], call.query.get("file")).path)


def preset_preview(call: Call) -> Response:
    """A small JPEG of the style reference `?number=`, from 1, of `?preset=`."""
    picture = viewing.preset_preview(call.service, call.query.get("preset", ""), call.query.get("number", "1"))
    return Response(picture, media_type="image/jpeg")


def set_defaults(call: Call) -> defaults.Report:
    """Takes `set_defaults`'s arguments, for presets too."""
    return defaults.change(call.service, Defaults.read(call.body))


def amend_defaults(call: Call) -> defaults.Report:
    """Takes the same, and clears what is given as blank."""
    return defaults.amend(call.service, call.body)


def change_settings(call: Call) -> State:
    """Sets settings by dotted name, as in `{"providers.myrelay.base_url": "…"}`; null restores one."""
    configure.change(call.service, call.body, respect_environment=True)
    for name in configure.readdressed(call.body):
        from_thread.run(doctor.introduce, call.service, name)
    return state(call)


async def save_provider(call: Call) -> dict[str, list[Message]]:
    """Saves all or none of `name`, `settings` and `key`. `"new": true` adds a relay; `"keyless": true` drops a key."""
    return {"notes": await provider_form.submit(call.service, ProviderForm.read(call.body))}


async def try_provider(call: Call) -> provider_form.Trial:
    """Takes the same, and tests it by listing models. Saves nothing; `"tried": true` then spares the save that test."""
    return await provider_form.try_out(call.service, ProviderForm.read(call.body))


async def take_workflow(call: Call) -> comfyui.Taken:
    """Adds the workflow that ComfyUI ran last. Takes `base_url`, `provider` and a `name` for it, all optional."""
    return await comfyui.take_last_workflow(call.service, comfyui.Form.read(call.body))


def remove_provider(call: Call) -> State:
    """Removes a relay and its stored key."""
    configure.remove_provider(call.service, call.path["name"])
    return state(call)


async def store_key(call: Call) -> configure.KeyStatus:
    """Stores `{"key": "…"}`, and adds a known service. A rejected key replaces another only with `"anyway": true`."""
    if not isinstance(key := call.body.get("key"), str):
        raise Refusal("call.key_body")
    await provider_form.submit_key(call.service, call.path["name"], key, anyway=call.body.get("anyway") is True)
    settings = await to_thread.run_sync(call.service.settings)
    return configure.key_status(settings, settings.provider(call.path["name"]))


def clear_key(call: Call) -> configure.KeyStatus:
    """Clears the stored key."""
    return configure.clear_key(call.service, call.path["name"])


async def check(call: Call) -> doctor.Check:
    """Tests the connection by listing models."""
    return await doctor.check_provider(call.service, call.path["name"])


async def trial(call: Call) -> Images:
    """Tests with one real image."""
    return (await generating.generate(call.service, doctor.trial(call.path["name"]))).data


def spent(call: Call) -> spending.Month:
    """What was spent in this month, or in `?month=2027-01`, by day, provider, model and project."""
    return history.spent_by_day(call.service, call.query.get("month"))


def space(call: Call) -> storage.Space:
    """The space in use."""
    return storage.space(call.service)


def clean(call: Call) -> storage.Total:
    """Removes the product's own leftover files."""
    return storage.clean(call.service)


def open_folder(call: Call) -> None:
    """Opens the output folder in the file manager."""
    desktop.show(storage.output_folder(call.service))


ENDPOINTS: tuple[tuple[str, str, Handler], ...] = (
    ("GET", "/api/state", state),
    ("POST", "/api/generate", generate),
    ("POST", "/api/plan", plan),
    ("POST", "/api/uploads", upload),
    ("GET", "/api/images", images),
    ("GET", "/api/images/remaining", remaining),
    ("POST", "/api/again", again),
    ("POST", "/api/stars", star),
    ("POST", "/api/archive", archive),
    ("POST", "/api/delete", delete),
    ("POST", "/api/delete/plan", try_delete),
    ("POST", "/api/resume", resume),
    ("POST", "/api/cancel", cancel),
    ("POST", "/api/export", export),
    ("POST", "/api/export/plan", try_export),
    ("POST", "/api/layers/plan", try_layers),
    ("GET", "/api/projects", projects),
    ("GET", "/api/project", browse),
    ("GET", "/api/project/preview", project_preview),
    ("POST", "/api/project/open", project_record),
    ("GET", "/api/history", search),
    ("DELETE", "/api/history", clear),
    ("GET", "/api/history/{id}", record),
    ("DELETE", "/api/history/{id}", delete),
    ("GET", "/api/history/{id}/preview", preview),
    ("GET", "/api/history/{id}/image", image),
    ("POST", "/api/history/{id}/again", again),
    ("GET", "/api/history/{id}/standing", standing),
    ("POST", "/api/history/{id}/edit", edit),
    ("POST", "/api/history/{id}/layers", set_layers),
    ("POST", "/api/history/{id}/restore", restore),
    ("POST", "/api/history/{id}/reveal", reveal),
    ("POST", "/api/defaults", set_defaults),
    ("PATCH", "/api/defaults", amend_defaults),
    ("GET", "/api/presets/preview", preset_preview),
    ("PATCH", "/api/settings", change_settings),
    ("POST", "/api/providers", save_provider),
    ("POST", "/api/providers/plan", try_provider),
    ("POST", "/api/comfyui", take_workflow),
    ("PUT", "/api/providers/{name}/key", store_key),
    ("DELETE", "/api/providers/{name}/key", clear_key),
    ("POST", "/api/providers/{name}/check", check),
    ("POST", "/api/providers/{name}/trial", trial),
    ("DELETE", "/api/providers/{name}", remove_provider),
    ("GET", "/api/spending", spent),
    ("GET", "/api/storage", space),
    ("POST", "/api/storage/clean", clean),
    ("POST", "/api/storage/open", open_folder),
)
