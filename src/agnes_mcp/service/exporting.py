"""A new file from an existing image, at no cost."""

from dataclasses import replace
from pathlib import Path

from agnes_mcp import references, sizes
from agnes_mcp.domain import Job, Shape
from agnes_mcp.exports.destinations import parse_out
from agnes_mcp.exports.rendering import render
from agnes_mcp.exports.writing import Written, beside, write_export
from agnes_mcp.files.names import slug
from agnes_mcp.imaging import previews
from agnes_mcp.imaging.decode import decode, pixels_of
from agnes_mcp.service import answers, lookup, records
from agnes_mcp.service.answers import Answer
from agnes_mcp.service.arguments import Export
from agnes_mcp.service.context import Service


def export(service: Service, call: Export) -> Answer:
    settings = service.settings()
    out = parse_out(call.out, call.format, call.overwrite, service.access(settings)) if call.out else None
    with references.naming("image", call.image):
        source = lookup.load(service, settings, call.image)
        decoded = decode(source.data)

    shape = Shape(
        exact=sizes.export_pixels(pixels_of(decoded.picture), call.size, call.ratio),
        crop=call.ratio,
        anchor=call.anchor,
        format=(out and out.format) or call.format,
        max_bytes=call.max_kb and call.max_kb * 1000,
    )
    # A camera's file may tell where its owner lives, and an export is made to be published.
    rendering = render(source.data if source.job else None, decoded, shape)
    name = _name(source.job, call.image)
    if out:
        [destination] = out.destinations([name])
        out.check([destination], rendering.facts.format)
    else:
        destination = beside(name, settings.output_dir, rendering)
    with service.database.reading():  # if the history cannot follow a replaced file, nothing is replaced
        pass
    written = write_export(rendering, destination, settings.output_dir)
    job = _record(service, source.job, written)

    record = {
        "id": job and job.id,
        "status": "done",
        **records.of_file(written.file, settings.project.folder),
        "original": job and job.original and str(job.original.path),
        "markdown": records.markdown(job.subject or job.request.prompt if job else name, written.file.path),
        "notes": [*filter(None, [out and out.note]), *written.notes, *_about_size(call, source.job, written)],
    }
    if job:
        record["export"] = number = job.exports.index(written.file) + 1
        if service.caller.reach == "over a network":
            record["resource"] = f"agnes://history/{job.id}/exports/{number}"
    data = {"images": [records.without_empty(record)]}
    wanted = settings.values.preview and service.caller.is_model
    return answers.with_previews(data, [previews.preview(rendering.picture)] if wanted else [])


def _about_size(call: Export, job: Job | None, written: Written) -> list[str]:
    if call.size or call.ratio or not (job and job.export) or job.export.pixels == written.file.pixels:
        return []
    return [f"This is made from the whole original. For the pixels that {job.id} had, give size {job.export.pixels}."]


def _name(job: Job | None, source: str) -> str:
    if job and (file := job.original or job.file):
        return file.path.stem
    return "image" if references.is_data_uri(source) else slug(Path(source.partition("?")[0]).stem)


def _record(service: Service, job: Job | None, written: Written) -> Job | None:
    with service.database.writing() as tables:
        takes_over = job and job.export and job.export.path == written.file.path
        tables.jobs.note_new_file(written.file.path, written.replaced)
        if job := job and tables.jobs.get(job.id):
            # The record keeps pointing at the file in the project, rather than at the copy that was moved away.
            export, other = (written.file, job.export) if takes_over else (job.export, written.file)
            job = tables.jobs.save(
                replace(job, export=export, later_exports=(*job.later_exports, *filter(None, [other])))
            )
    service.changes.publish(*([job.id] if job else []))
    return job
