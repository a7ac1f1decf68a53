"""Commands that make, collect, export and cancel images."""

import shutil
import sys
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any

import click

from agnes_mcp.cli.common import (
    columns,
    given,
    json_option,
    one_line,
    pixels_in,
    print_json,
    print_table,
    say,
    service,
    words,
)
from agnes_mcp.messages import msg, sentences, verbatim

if TYPE_CHECKING:
    from agnes_mcp.service.answers import Answer, Progress
    from agnes_mcp.service.collect import OnProgress
    from agnes_mcp.service.records import ImageRecord

size_option = click.option("--size", help="1K, 2K, 3K, 4K, auto, or exact pixels such as 1200x630.")
ratio_option = click.option("--ratio", help="A shape such as 16:9.")
format_option = click.option("--format", help="png, jpg or webp.")
provider_option = click.option("--provider", help="One that `agnes-mcp defaults` lists.")
model_option = click.option("--model", help="Any model that the provider offers.")
quality_option = click.option("--quality", help="auto, low, medium, high, xhigh or max, where the model has them.")
background_option = click.option("--background", help="transparent, opaque or auto.")
_out_option = click.option("--out", "-o", metavar="PATH", help="The file or folder/ to write.")
_overwrite_option = click.option("--overwrite", is_flag=True, help="Replace an existing file; the old one is kept.")


@click.command()
@click.argument("prompt")
@size_option
@ratio_option
@click.option(
    "--image", "images", multiple=True, metavar="IMAGE", help="An id, last, a path or a URL to edit. Repeatable."
)
@click.option(
    "--mask", help="The part to change: x,y,width,height in pixels or %, or an image that is white or clear there."
)
@click.option("--fit", help="crop, or extend to draw around the image out to the size or ratio.")
@click.option("--count", metavar="N", help="Variants, 1 to 4.")
@click.option("--subject", "subjects", multiple=True, help="One image each, replacing {subject}. Repeatable.")
@_out_option
@format_option
@_overwrite_option
@click.option("--preset", help="A preset saved with `defaults --preset`.")
@provider_option
@model_option
@quality_option
@background_option
@click.option("--seed", metavar="N", help="For models that take one; 0 to 999 on Agnes.")
@json_option
def generate(as_json: bool, **options: Any) -> None:
    """Make or edit images, and print their paths.

    With - as PROMPT, it is read from standard input.
    """
    from agnes_mcp.files.disk import decode_text
    from agnes_mcp.service import generate as generating
    from agnes_mcp.service.arguments import Generate

    if options["prompt"] == "-":
        options["prompt"] = decode_text(sys.stdin.buffer.read(1_000_000), "Standard input")
    call, current = Generate.read(given(options)), service()
    finish(wait_for(lambda show: generating.generate(current, call, show)), as_json)


@click.command()
@click.argument("ids", nargs=-1, required=True)
@json_option
def get(ids: tuple[str, ...], as_json: bool) -> None:
    """Wait for images by id, and retry failed downloads."""
    from agnes_mcp.service import collect
    from agnes_mcp.service.arguments import Ids

    call, current = Ids.read({"ids": ids}), service()
    finish(wait_for(lambda show: collect.collect(current, call, show)), as_json)


@click.command()
@click.argument("ids", nargs=-1, required=True)
@size_option
@provider_option
@model_option
@quality_option
@_overwrite_option
@json_option
def redo(as_json: bool, **options: Any) -> None:
    """Send failed images again, or remake one.

    A batch's id means its missing images, which go into their own files. A finished image's id makes a new picture from
    the same request, which takes over its file only with --overwrite.
    """
    from agnes_mcp.service import generate as generating
    from agnes_mcp.service.arguments import Redo

    call, current = Redo.read(given(options)), service()
    finish(wait_for(lambda show: generating.redo(current, call, show)), as_json)


@click.command()
@click.argument("image")
@size_option
@ratio_option
@click.option("--anchor", help="The side that a crop keeps: center, top, bottom, left or right.")
@format_option
@click.option("--background", help="transparent cuts the subject out.")
@click.option("--max-kb", metavar="N", help="The largest size that the file may have.")
@_out_option
@_overwrite_option
@json_option
def export(as_json: bool, **options: Any) -> None:
    """Crop, resize or convert an image, for free.

    IMAGE is an id, last, or a path.
    """
    from agnes_mcp.service import export as exporting
    from agnes_mcp.service.arguments import Export

    finish(exporting.export(service(), Export.read(given(options)), say), as_json)


@click.command()
@click.argument("ids", nargs=-1, required=True)
@json_option
def cancel(ids: tuple[str, ...], as_json: bool) -> None:
    """Stop images that have not been sent yet."""
    from agnes_mcp.service import collect
    from agnes_mcp.service.arguments import Ids

    data = collect.cancel(service(), Ids.read({"ids": ids})).data
    if as_json:
        return print_json(data)
    remarks = {"running": msg("cli.kept"), "done": msg("cli.too_late")}
    rows = [
        (image.id or "", msg(f"progress.{image.status}"), remarks.get(image.status or "", "")) for image in data.images
    ]
    return print_table(rows)


def wait_for(work: Callable[["OnProgress"], Awaitable["Answer"]]) -> "Answer":
    """Run it under a progress line: live on a terminal, and otherwise a line for each new state."""
    import anyio

    live, last_state, batch = sys.stderr.isatty(), "", None

    def redraw(text: str) -> None:
        width = shutil.get_terminal_size().columns - 1
        while columns(text) > width:
            text = text[:-1]
        click.echo(f"\r{text}{' ' * (width - columns(text))}\r", err=True, nl=False)

    async def show(progress: "Progress") -> None:
        nonlocal last_state, batch
        batch = progress.jobs[0].batch
        line = words(progress.message)
        state = "".join(character for character in line if not character.isdigit())
        if live:
            redraw(f"{progress.now - progress.jobs[0].created:4.0f} s  {line}")
        elif state != last_state:
            say(progress.message)
        last_state = state

    async def run() -> "Answer":
        try:
            return await work(show)
        finally:
            if live:
                redraw("")

    try:
        return anyio.run(run)
    except KeyboardInterrupt:
        say(msg("cli.stopped_batch", batch=batch) if batch else msg("cli.stopped"))
        sys.exit(130)


def finish(answer: "Answer", as_json: bool) -> None:
    if as_json:
        print_json(answer.data)
    else:
        for image in answer.data.images:
            _report(image)
        if answer.data.next:
            say(answer.data.next)
    if answer.statuses != {"done"} or any(image.missing for image in answer.data.images):
        sys.exit(1)


def _report(image: "ImageRecord") -> None:
    heading = " ".join(filter(None, (image.id, words(msg(f"progress.{image.status}")), pixels_in(image))))
    gone = msg("cli.file_gone", path=image.path) if image.missing else None
    remarks = one_line(sentences(*image.notes, gone, image.error.message if image.error else None))
    say(msg("cli.remarks", heading=heading, remarks=remarks) if remarks else verbatim(heading))
    if image.path and not image.missing:
        click.echo(image.path)


COMMANDS = (generate, get, redo, export, cancel)
