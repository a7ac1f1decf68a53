"""Commands that make, collect, export and cancel images."""

import json
from collections.abc import Callable
from typing import Any

import click

from agnes_mcp.cli.common import (
    given,
    json_option,
    piped_text,
    print_json,
    print_table,
    service,
)
from agnes_mcp.cli.progress import finish, wait_for
from agnes_mcp.errors import Refusal, quoted
from agnes_mcp.messages import msg

size_option = click.option(
    "--size", help="1K to 4K, auto, pixels such as 1200x630, one edge such as 640w, or paper such as A4."
)
ratio_option = click.option("--ratio", help="A shape such as 16:9.")
format_option = click.option("--format", help="png, jpg, webp or avif.")
provider_option = click.option("--provider", help="One that `agnes-mcp defaults` lists.")
model_option = click.option("--model", help="Any model that the provider offers.")
quality_option = click.option("--quality", help="auto, low, medium, high, xhigh or max, where the model has them.")
background_option = click.option("--background", help="transparent, opaque or auto.")
_out_option = click.option(
    "--out",
    "-o",
    metavar="PATH",
    help="The file or folder/ to write. May hold {subject}, {name}, {index}, {width} and {height}.",
)
max_kb_option = click.option("--max-kb", metavar="N", help="The largest size that a file may have.")
_sizes_option = click.option(
    "--sizes", multiple=True, help="One file each, such as 640w,1280w; or the sizes in an .ico file."
)
_padding_option = click.option("--padding", help="A border inside the size, in pixels or %.")
_fps_option = click.option("--fps", metavar="N", help="An animation's frames a second; 8 by default.")
_pixel_art_option = click.option("--pixel-art", is_flag=True, help="Scale with hard edges and a small palette.")
_dpi_option = click.option("--dpi", metavar="N", help="The print resolution to write into the file.")
_bleed_option = click.option("--bleed", help="How far a picture on paper reaches beyond the trim, such as 3mm.")
preset_option = click.option("--preset", help="A preset saved with `defaults --preset`.")
_overwrite_option = click.option("--overwrite", is_flag=True, help="Replace an existing file; the old one is kept.")


def _layer_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give the command the three options that `with_layers` joins."""
    for option in (
        click.option(
            "--layer", multiple=True, metavar="JSON", help="Words or a logo with a place, size or font. Repeatable."
        ),
        click.option("--logo", multiple=True, metavar="IMAGE", help="A picture to set in a corner. Repeatable."),
        click.option(
            "--text", multiple=True, help="Exact words to set on the picture; none takes them off. Repeatable."
        ),
    ):
        command = option(command)
    return command


def with_layers(options: dict[str, Any]) -> dict[str, Any]:
    """Return the options with `text`, `logo` and `layer` joined into the one argument `layers`."""
    others = dict(options)
    words = [each.replace("\\n", "\n") for each in others.pop("text", ())]  # most shells make a line break hard to type
    layers = [*words, *({"image": each} for each in others.pop("logo", ())), *map(_parsed, others.pop("layer", ()))]
    return others | {"layers": layers} if layers else others


def _parsed(layer: str) -> object:
    try:
        return json.loads(layer)
    except (ValueError, RecursionError):
        raise Refusal("layers.not_json", text=quoted(layer)) from None


@click.command()
@click.argument("prompt", required=False)
@size_option
@_sizes_option
@ratio_option
@click.option(
    "--image", "images", multiple=True, metavar="IMAGE", help="An id, last, a path or a URL to edit. Repeatable."
)
@click.option(
    "--mask", help="The part to change: x,y,width,height in pixels or %, or an image that is white or clear there."
)
@click.option(
    "--fit", help="crop, pad or subject, as in export; or extend to draw around the image out to the size or ratio."
)
@_padding_option
@click.option("--count", metavar="N", help="Variants, 1 to 4.")
@click.option("--subject", "subjects", multiple=True, help="One image each, replacing {subject}. Repeatable.")
@click.option(
    "--each",
    multiple=True,
    metavar="PICTURES",
    help="Edit each picture of a folder, a quoted pattern or a batch. Repeatable.",
)
@click.option(
    "--item", "items", multiple=True, help="One image each: its own prompt, or JSON with its own arguments. Repeatable."
)
@click.option("--sheet", is_flag=True, help="Draw up to nine subjects in one picture, and cut it up.")
@click.option("--consistent", is_flag=True, help="Give the first picture to the others as their style and characters.")
@click.option(
    "--frames", metavar="N", help="Draw 2 to 12 poses of one movement, as an animation or, in a .png, an atlas."
)
@_fps_option
@_layer_options
@_out_option
@click.option("--format", help="png, jpg, webp, avif, gif or svg.")
@_pixel_art_option
@_dpi_option
@_bleed_option
@max_kb_option
@_overwrite_option
@click.option("--dry-run", is_flag=True, help="Only tell what this would buy and cost.")
@preset_option
@provider_option
@model_option
@quality_option
@click.option("--background", help="transparent, opaque, auto or a colour.")
@click.option("--seed", metavar="N", help="For models that take one; 0 to 999 on Agnes.")
@json_option
def generate(as_json: bool, **options: Any) -> None:
    """Make or edit images, and print their paths.

    With - as PROMPT, it is read from standard input.
    """
    # A set may well be there already, and then needs no runner.
    current = service(will_buy=not (options["subjects"] or options["items"] or options["each"] or options["dry_run"]))
    from agnes_mcp.service.arguments import Generate
    from agnes_mcp.service.making import generate as generating

    if options["prompt"] == "-":
        options["prompt"] = piped_text(1_000_000)
    call = Generate.read(given(with_layers(options)))
    finish(wait_for(lambda show: generating.generate(current, call, show)), as_json)


@click.command()
@click.argument("ids", nargs=-1, required=True)
@json_option
def get(ids: tuple[str, ...], as_json: bool) -> None:
    """Wait for images by id, and retry failed downloads."""
    from agnes_mcp.service.arguments import Ids
    from agnes_mcp.service.making import collect

    call, current = Ids.read({"ids": ids}), service()
    finish(wait_for(lambda show: collect.collect(current, call, show)), as_json)


@click.command()
@click.argument("ids", nargs=-1, required=True)
@click.option("--prompt", help="In place of the whole earlier prompt.")
@size_option
@provider_option
@model_option
@quality_option
@_overwrite_option
@json_option
def redo(as_json: bool, **options: Any) -> None:
    """Send failed images again, or remake one.

    A batch's id means its missing images, which go into their own files. A finished image's id or path makes a new
    picture from the same request, which takes over its file only with --overwrite.
    """
    current = service(will_buy=True)
    from agnes_mcp.service.arguments import Redo
    from agnes_mcp.service.making import generate as generating

    call = Redo.read(given(options))
    finish(wait_for(lambda show: generating.redo(current, call, show)), as_json)


@click.command()
@click.argument("image", nargs=-1, required=True)
@click.option(
    "--target",
    help="A platform's whole set of files: web-icons, ios-icon, android-icon, social, or wechat-, line-, telegram- or "
    "whatsapp-stickers.",
)
@size_option
@_sizes_option
@ratio_option
@click.option("--fit", help="crop, pad to add a border instead, or subject to trim a transparent image.")
@click.option(
    "--anchor", help="The side that a crop keeps, instead of the subject: center, top, bottom, left or right."
)
@click.option("--rotate", metavar="DEGREES", help="90, 180 or 270, clockwise.")
@click.option("--flip", help="horizontal or vertical.")
@_padding_option
@click.option("--crop", metavar="BOX", help="First keep only x,y,width,height, in pixels or %.")
@click.option("--cutout", is_flag=True, help="Cut the subject out first, to put it on a colour.")
@click.option("--split", metavar="CELLS", help="Find a sheet's figures or panels: their count, 3x3, or auto.")
@click.option("--combine", help="animation, atlas or column: one file of the cells, or of all the images.")
@_fps_option
@_layer_options
@_pixel_art_option
@_dpi_option
@_bleed_option
@click.option("--format", help="png, jpg, webp, avif, gif, ico, svg, pdf or pptx.")
@click.option("--background", help="transparent cuts the subject out; a colour fills borders and clear parts.")
@max_kb_option
@_out_option
@_overwrite_option
@click.option("--refresh", is_flag=True, help="Instead, rebuild every stale export that was made from IMAGE.")
@json_option
def export(as_json: bool, **options: Any) -> None:
    """Crop, resize, convert, split or combine images, for free.

    IMAGE is an id, last, a path, a folder, a pattern such as photos/*.jpg, or a batch's id.
    """
    from agnes_mcp.service.arguments import Export
    from agnes_mcp.service.making import export as exporting

    call, current = Export.read(given(with_layers(options))), service()
    finish(wait_for(lambda show: exporting.export(current, call, show), msg("cli.stopped_export")), as_json)


@click.command()
@click.argument("ids", nargs=-1, required=True)
@json_option
def cancel(ids: tuple[str, ...], as_json: bool) -> None:
    """Stop images that have not been sent yet."""
    from agnes_mcp.service.arguments import Ids
    from agnes_mcp.service.making import collect

    data = collect.cancel(service(), Ids.read({"ids": ids})).data
    if as_json:
        return print_json(data)
    remarks = {"running": msg("cli.kept"), "done": msg("cli.too_late")}
    rows = [
        (image.id or "", msg(f"progress.{image.status}"), remarks.get(image.status or "", "")) for image in data.images
    ]
    return print_table(rows)


COMMANDS = (generate, get, redo, export, cancel)
