"""Waiting for images in a terminal, and reporting on them."""

import shutil
import sys
import time
from collections.abc import Awaitable, Callable
from contextlib import closing
from typing import TYPE_CHECKING

import click

from agnes_mcp.cli.common import (
    columns,
    one_line,
    pixels_in,
    print_json,
    say,
    words,
)
from agnes_mcp.messages import Message, msg, sentences, verbatim

if TYPE_CHECKING:
    from agnes_mcp.service.library.records import ImageRecord
    from agnes_mcp.service.making.answers import Answer
    from agnes_mcp.service.making.collect import OnProgress
    from agnes_mcp.service.making.progress import Progress

_BAR = 12


class StatusLine:
    """A status line that is redrawn on a terminal, and elsewhere printed once for each new state."""

    def __init__(self) -> None:
        self._live, self._state = sys.stderr.isatty(), ""
        self.began = time.monotonic()

    def show(self, message: Message, before: str = "") -> None:
        line = words(message)
        state = "".join(character for character in line if not character.isdigit())
        if self._live:
            self._redraw(before + line)
        elif state != self._state:
            say(message)
        self._state = state

    def close(self) -> None:
        if self._live:
            self._redraw("")

    @staticmethod
    def _redraw(text: str) -> None:
        width = shutil.get_terminal_size().columns - 1
        while columns(text) > max(1, width):
            text = f"{text[:-2]}…"
        click.echo(f"\r{text}{' ' * (width - columns(text))}\r", err=True, nl=False)


def wait_for(work: Callable[["OnProgress"], Awaitable["Answer"]], if_stopped: Message | None = None) -> "Answer":
    import anyio

    line, batch = StatusLine(), None

    async def show(progress: "Progress") -> None:
        nonlocal batch
        batch = progress.batch if progress.images[0].purchase else None
        show_progress(line, progress, 0, len(progress.images))

    try:
        with closing(line):
            return anyio.run(work, show)
    except KeyboardInterrupt:
        say(msg("cli.stopped_batch", batch=batch) if batch else if_stopped or msg("cli.stopped"))
        sys.exit(130)


def show_progress(line: StatusLine, progress: "Progress", before: int, total: int) -> None:
    done = before + len(progress.images) - len(progress.open)
    bar = f"[{'#' * (_BAR * done // total):-<{_BAR}}] {100 * done // total:2}% " if total > 1 else ""
    line.show(progress.message, f"{bar}{time.monotonic() - line.began:4.0f} s  ")


def finish(answer: "Answer", as_json: bool) -> None:
    if as_json:
        print_json(answer.data)
    else:
        said = set[str]()
        for image in answer.data.images:
            report(image, said)
        if answer.data.next:
            say(answer.data.next)
    lacks_a_file = any(image.missing or image.incomplete for image in answer.data.images)
    if answer.statuses - {"done"} or lacks_a_file or answer.fell_short:
        sys.exit(1)


def report(image: "ImageRecord", said: set[str]) -> None:
    """Print the image's path and its state. A note on an export that has been `said` of another is left out."""
    notes = [note for note in image.notes if image.provider or str(note) not in said]
    said.update(map(str, notes))
    state = msg("progress.reused") if image.reused and image.status == "done" else msg(f"progress.{image.status}")
    cost = words(msg("cli.about", cost=image.cost)) if image.cost and image.cost.estimated else str(image.cost or "")
    heading = " ".join(filter(None, (image.id, one_line(image.subject or ""), words(state), pixels_in(image), cost)))
    gone = msg("cli.file_gone", path=image.path) if image.missing else None
    remarks = one_line(sentences(*notes, gone, image.error.message if image.error else None))
    say(msg("cli.remarks", heading=heading, remarks=remarks) if remarks else verbatim(heading))
    if image.path and not image.missing:
        click.echo(image.path)
