"""Commands for the history and the product's storage."""

from typing import TYPE_CHECKING, Any

import click

from agnes_mcp.cli.common import json_option, pixels_in, print_json, print_table, say, service, words
from agnes_mcp.messages import Message, msg, sentences

if TYPE_CHECKING:
    from agnes_mcp.service.library.records import ImageRecord


@click.group(invoke_without_command=True)
@click.option("--query", "-q", help="Words that must all be in the prompt or file name, or an id.")
@click.option("--since", help="An ISO date or time, today, yesterday, or an age such as 7d.")
@click.option("--until", help="As --since; a date includes that day.")
@click.option("--status", help="queued, running, done, failed or cancelled.")
@click.option("--starred", is_flag=True, help="Only those with a star.")
@click.option("--project", is_flag=True, help="Only those of this project.")
@click.option("--limit", metavar="N", help="20 by default, at most 100.")
@click.option("--cursor", help="Where the previous page ended.")
@json_option
@click.pass_context
def history(context: click.Context, /, as_json: bool, **options: Any) -> None:
    """List and search past images."""
    if context.invoked_subcommand:
        return
    from agnes_mcp.service.arguments import Search
    from agnes_mcp.service.library.history import search

    page = search(service(), Search.read(options))
    if as_json:
        print_json(page)
        return
    print_table([_row(image) for image in page.images])
    if page.notes or not page.images:
        say(sentences(*page.notes) if page.notes else msg("cli.none_found"))
    if page.cursor:
        say("cli.more", cursor=page.cursor)


def _row(image: "ImageRecord") -> tuple[Message | str, ...]:
    status, created = "missing" if image.missing else image.status, (image.created or "")[:16].replace("T", " ")
    words = image.prompt
    if words and image.subject and image.subject not in words[:70]:  # as in a sheet, whose prompts all start alike
        words = f"{image.subject}: {words}"
    return (
        f"{image.id}{' *' * image.starred}",
        created,
        msg(f"progress.{status}"),
        pixels_in(image),
        words[:70] if words else str(image.relative_path or image.path or ""),
    )


@history.command()
@click.argument("image_id", metavar="ID")
@click.option("--json", is_flag=True, hidden=True, expose_value=False)
def show(image_id: str) -> None:
    """Print an image's full record as JSON."""
    from agnes_mcp.service.library import history

    first, *others = history.show(service(), [image_id])
    print_json({"images": [first, *others]} if others else first)


@history.command()
@click.argument("ids", nargs=-1, required=True)
@click.option("--remove", is_flag=True, help="Take the star away.")
def star(ids: tuple[str, ...], remove: bool) -> None:
    """Mark images, to find them again with --starred."""
    from agnes_mcp.service.library import history

    count = history.star(service(), ids, starred=not remove)
    say(msg("cli.unstarred", count=count) if remove else msg("cli.starred", count=count))


@history.command()
@click.argument("ids", nargs=-1, required=True)
@click.option("--files", is_flag=True, help="Delete the image files too, unless they were changed since.")
def delete(ids: tuple[str, ...], files: bool) -> None:
    """Remove images from the history."""
    from agnes_mcp.service.library import deleting

    done = deleting.delete(service(), ids, with_files=files)
    say(msg("cli.removed_with_files", count=done.removed) if files else msg("cli.removed", count=done.removed))
    for path in done.files if files else ():
        click.echo(path)
    for path in done.changed if files else ():
        say("cli.kept_changed", path=path)
    for link in done.unfetched:
        say("cli.never_fetched", link=link)


@history.command()
@click.option("--yes", "-y", is_flag=True, help="Do not ask.")
def clear(yes: bool) -> None:
    """Forget all finished images. The files stay."""
    from agnes_mcp.service.library import deleting

    if not yes:
        click.confirm(words(msg("cli.confirm_clear")), abort=True)
    done = deleting.clear(service())
    say(
        sentences(
            msg("cli.removed", count=done.removed), msg("cli.kept_unfetched", count=done.kept) if done.kept else None
        )
    )


@click.command()
def clean() -> None:
    """Remove the product's own leftover files."""
    from agnes_mcp.service.library import storage

    removed = storage.clean(service())
    click.echo(words(msg("cli.cleaned", count=removed.files, size=f"{removed.bytes / 1e6:.1f}")))


COMMANDS = (history, clean)
