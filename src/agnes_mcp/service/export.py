"""A new file from an existing image, at no cost."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from agnes_mcp import imaging, inputs, outputs, sizes
from agnes_mcp.config.settings import Settings
from agnes_mcp.domain import Format, Job, Output, Recipe
from agnes_mcp.errors import Newer, Refusal
from agnes_mcp.files.paths import slug
from agnes_mcp.jobs import Tables, lifecycle
from agnes_mcp.messages import Message
from agnes_mcp.outputs import Rendering, View, Written
from agnes_mcp.service import answers, matting, records, sources
from agnes_mcp.service.answers import Answer, Images
from agnes_mcp.service.arguments import Export
from agnes_mcp.service.context import Service
from agnes_mcp.service.sources import Source

Tell = Callable[[Message], None]


def export(service: Service, call: Export, tell: Tell = lambda progress: None) -> Answer:
    settings = service.settings()
    service.tend()
    out = outputs.parse_out(call.out, call.format, call.overwrite, service.access(settings)) if call.out else None
    named = (out and out.format) or call.format
    if call.background and named == "jpg":
        raise Refusal("call.transparent_jpeg")
    with inputs.naming("image", None, call.image):
        source = sources.locate(service, settings, call.image)
    if source.job and source.job.read_only:
        raise Newer("history.newer", what=source.job.id)
    name = _name(source.job, call.image)
    if out and out.format:  # before the slow part
        outputs.check_free(out.destinations([name])[0], out.format)

    with service.decoding:
        rendering, doubt = _rendered(service, settings, call, source, named, tell)
    [destination] = out.destinations([name]) if out else [outputs.beside(name, settings.output_dir, rendering)]
    outputs.check_free(destination, rendering.facts.format)
    staged = outputs.stage(rendering, destination)
    try:
        with service.database.writing() as tables:  # if the history cannot follow a replaced file, nothing is replaced
            written = staged.place(settings.output_dir, overwrite=destination.overwrite and not doubt)
            if out:
                tables.jobs.claim(written.output.path, None)
            job = _recorded(tables, source.job, written)
    finally:
        staged.discard()
    service.changes.publish(*([job.id] if job else []))

    notes = tuple(filter(None, (out.note if out else None, doubt, *written.notes)))
    record = records.of_export(job, name, written.output, settings.project.folder, notes)
    if job and service.caller.reach == "over a network":
        record = replace(record, resource=f"agnes://history/{job.id}/exports/{record.export}")
    return answers.with_previews(Images(images=[record]), [rendering.preview] if rendering.preview else [])


def _rendered(
    service: Service, settings: Settings, call: Export, source: Source, named: Format | None, tell: Tell
) -> tuple[Rendering, Message | None]:
    with inputs.naming("image", None, call.image):
        view, doubt = source.view(), None
    if call.background and not imaging.is_cut_out(view.whole.picture):
        # What was seen is cut out, and not a subject that its crop had left out.
        seen = replace(view.whole, picture=view.in_detail())
        cut = outputs.cut_out(seen, lambda: matting.model(settings.values.proxy, tell))
        view = View(cut.decoded, None, "itself", view.crop.size.box, view.pixels, view.format)
        doubt = cut.doubt

    # A camera's file may tell where its owner lives, and an export is made to be published.
    whole, data = view.whole, view.data if source.job else None
    data = data and imaging.labelled_if_bare(data, whole.facts.format, whole.label)
    reframed = call.anchor != "center" or ("anchor" in call.model_fields_set and bool(call.size or call.ratio))
    rendering = outputs.render(
        data,
        whole,
        _recipe(call, view, named, keeps_its_pixels=isinstance(source.file, Output)),
        basis=view.basis,
        seen=None if reframed else view.crop,
        preview=settings.values.preview and service.caller.is_model,
    )
    return rendering, doubt


def _recipe(call: Export, view: View, named: Format | None, *, keeps_its_pixels: bool) -> Recipe:
    """What the call leaves open stays as it was seen."""
    pixels = sizes.export_pixels(view.pixels, call.size, call.ratio)
    if not (pixels or call.ratio) and keeps_its_pixels:
        pixels = view.pixels
    inherited = outputs.writable_format(view.format) or "png"
    return Recipe(
        pixels=pixels,
        crop=call.ratio,
        anchor=call.anchor,
        format=named or ("png" if call.background and inherited == "jpg" else inherited),
        max_bytes=call.max_kb and call.max_kb * 1000,
        any_format=not named,
    )


def _name(job: Job | None, source: str) -> str:
    if job and (file := job.original or job.file):
        return file.path.stem
    return "image" if inputs.is_data_uri(source) else slug(Path(source.partition("?")[0]).stem)


def _recorded(tables: Tables, job: Job | None, written: Written) -> Job | None:
    # The record keeps pointing at the file in the project, rather than at the copy that was moved away.
    takes_over = bool(job and job.main_output and job.main_output.path == written.output.path)
    tables.jobs.note_new_file(written.output.path, written.replaced)
    job = job and tables.jobs.get(job.id)
    return job and tables.jobs.save(lifecycle.with_output(job, replace(written.output, main=takes_over)))
