"""Waiting for images in a terminal, and reporting on them."""

import shutil
import sys
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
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
from agnes_mcp.errors import Refusal
from agnes_mcp.messages import Message, msg, sentences, verbatim

if TYPE_CHECKING:
    from agnes_mcp.service.library.records import ImageRecord
    from agnes_mcp.service.making.answers import Answer
    from agnes_mcp.service.making.collect import OnProgress
    from agnes_mcp.service.making.lists import Run
    from agnes_mcp.service.making.progress import Progress
    from agnes_mcp.service.making.rows import Row

_BAR = 12


class StatusLine:
    """Live on a terminal, and otherwise a line for each new state."""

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


def wait_for(work: Callable[["OnProgress"], Awaitable["Answer"]]) -> "Answer":
    import anyio

    line, batch = StatusLine(), None

    async def show(progress: "Progress") -> None:
        nonlocal batch
        batch = progress.batch if progress.images[0].purchase else None
        _show(line, progress, 0, len(progress.images))

    try:
        with closing(line):
            return anyio.run(work, show)
    except KeyboardInterrupt:
        say(msg("cli.stopped_batch", batch=batch) if batch else msg("cli.stopped"))
        sys.exit(130)


@dataclass(frozen=True)
class ListOutcome:
    images: Sequence["ImageRecord"]
    interrupted: bool = False  # by Ctrl+C
    refusal: Message | None = None  # that stopped the run on its way


def wait_for_a_list(run: "Run", rows: Sequence["Row"], *, quietly: bool) -> ListOutcome:
    """Unless `quietly`, the images are reported as they come."""
    import anyio

    line, images = StatusLine(), list["ImageRecord"]()

    async def show(progress: "Progress") -> None:
        _show(line, progress, len(images), len(rows))

    async def work() -> None:
        async for made in run.make(rows, show):
            line.close()
            images.extend(made)
            for image in () if quietly else made:
                report(image)

    try:
        with closing(line):
            anyio.run(work)
    except KeyboardInterrupt:
        return ListOutcome(images, interrupted=True)
    except Refusal as refusal:
        return ListOutcome(images, refusal=refusal.message)
    return ListOutcome(images)


def finish_a_list(outcome: ListOutcome, rows: Sequence["Row"], skipped: Sequence[str | None], as_json: bool) -> None:
    images = outcome.images
    unsent = [row.item.out for row in rows[len(images) :]]
    if as_json:
        error = {"error": outcome.refusal} if outcome.refusal else {}
        print_json({"images": images, "missing": unsent, "skipped": skipped, **error})
    if outcome.interrupted:
        say("cli.stopped_list")
        sys.exit(130)
    if outcome.refusal:
        say(outcome.refusal)
    elif unsent:
        say("cli.not_sent", count=len(unsent))
    if left := len(rows) - sum(image.status == "done" and not image.incomplete for image in images):
        say("cli.still_missing", count=left)
        sys.exit(1)


def _show(line: StatusLine, progress: "Progress", before: int, total: int) -> None:
    done = before + len(progress.images) - len(progress.open)
    bar = f"[{'#' * (_BAR * done // total):-<{_BAR}}] {100 * done // total:2}% " if total > 1 else ""
    line.show(progress.message, f"{bar}{time.monotonic() - line.began:4.0f} s  ")


def finish(answer: "Answer", as_json: bool) -> None:
    if as_json:
        print_json(answer.data)
    else:
        for image in answer.data.images:
            report(image)
        if answer.data.next:
            say(answer.data.next)
    if answer.statuses != {"done"} or any(image.missing or image.incomplete for image in answer.data.images):
        sys.exit(1)


def report(image: "ImageRecord") -> None:
    state = msg("progress.reused") if image.reused and image.status == "done" else msg(f"progress.{image.status}")
    cost = words(msg("cli.about", cost=image.cost)) if image.cost and image.cost.estimated else str(image.cost or "")
    heading = " ".join(filter(None, (image.id, one_line(image.subject or ""), words(state), pixels_in(image), cost)))
    gone = msg("cli.file_gone", path=image.path) if image.missing else None
    remarks = one_line(sentences(*image.notes, gone, image.error.message if image.error else None))
    say(msg("cli.remarks", heading=heading, remarks=remarks) if remarks else verbatim(heading))
    if image.path and not image.missing:
        click.echo(image.path)
