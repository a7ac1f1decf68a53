"""A new file from an existing image, at no cost."""

from dataclasses import replace
from pathlib import Path

from agnes_mcp import imaging, inputs, outputs, sizes
from agnes_mcp.domain import Job, Recipe
from agnes_mcp.errors import Newer
from agnes_mcp.files.paths import slug
from agnes_mcp.jobs import Tables, lifecycle
from agnes_mcp.messages import Message, msg
from agnes_mcp.outputs import Written
from agnes_mcp.service import answers, records, sources
from agnes_mcp.service.answers import Answer, Images
from agnes_mcp.service.arguments import Export
from agnes_mcp.service.context import Service


def export(service: Service, call: Export) -> Answer:
    settings = service.settings()
    service.tend()
    out = outputs.parse_out(call.out, call.format, call.overwrite, service.access(settings)) if call.out else None
    with inputs.naming("image", None, call.image):
        source = sources.locate(service, settings, call.image)
    if source.job and source.job.read_only:
        raise Newer("history.newer", what=source.job.id)

    with service.decoding:
        with inputs.naming("image", None, call.image):
            decoded = imaging.decode(data := source.read())
            decoded = outputs.as_generated(decoded, imaging.verify(data)) if source.job else decoded
        recipe = Recipe(
            pixels=sizes.export_pixels(imaging.pixels_of(decoded.picture), call.size, call.ratio),
            crop=call.ratio,
            anchor=call.anchor,
            format=(out and out.format) or call.format,
            max_bytes=call.max_kb and call.max_kb * 1000,
        )
        # A camera's file may tell where its owner lives, and an export is made to be published.
        as_it_is = imaging.labelled_if_bare(data, decoded.facts.format, decoded.label) if source.job else None
        preview = settings.values.preview and service.caller.is_model
        rendering = outputs.render(as_it_is, decoded, recipe, preview=preview)
        del decoded, data, as_it_is

    name = _name(source.job, call.image)
    [destination] = out.destinations([name]) if out else [outputs.beside(name, settings.output_dir, rendering)]
    outputs.check_free(destination, rendering.facts.format)
    staged = outputs.stage(rendering, destination)
    try:
        with service.database.writing() as tables:  # if the history cannot follow a replaced file, nothing is replaced
            written = staged.place(settings.output_dir, overwrite=destination.overwrite)
            if out:
                tables.jobs.claim(written.output.path, None)
            job = _recorded(tables, source.job, written)
    finally:
        staged.discard()
    service.changes.publish(*([job.id] if job else []))

    notes = (out.note if out else None, *written.notes, _about_size(call, source.job, written))
    record = records.of_export(job, name, written.output, settings.project.folder, tuple(filter(None, notes)))
    if job and service.caller.reach == "over a network":
        record = replace(record, resource=f"agnes://history/{job.id}/exports/{record.export}")
    return answers.with_previews(Images(images=[record]), [rendering.preview] if rendering.preview else [])


def _about_size(call: Export, job: Job | None, written: Written) -> Message | None:
    if call.size or call.ratio or not (job and job.main_output) or job.main_output.pixels == written.output.pixels:
        return None
    return msg("outputs.whole_original", id=job.id, pixels=job.main_output.pixels)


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
