"""The command `batch`."""

import sys
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from agnes_mcp.cli import images
from agnes_mcp.cli.common import given, json_option, print_json, print_table, say, service
from agnes_mcp.cli.progress import StatusLine, report, show_progress
from agnes_mcp.errors import Refusal
from agnes_mcp.messages import Message, msg, sentences

if TYPE_CHECKING:
    from agnes_mcp.service.library.records import ImageRecord
    from agnes_mcp.service.making.lists.running import Run
    from agnes_mcp.service.making.lists.status import PictureList
    from agnes_mcp.service.making.lists.survey import Survey
    from agnes_mcp.service.making.progress import Progress


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--check", is_flag=True, help="Name what is stale, and exit with 1 if anything is. Needs no key.")
@click.option("--dry-run", is_flag=True, help="Check every row, and tell what would be made and bought.")
@click.option("--encoding", metavar="NAME", help="That of the file, such as gb18030, cp1252 or shift_jis.")
@click.option("--style", help="Words to add to every row's prompt.")
@images.size_option
@images.ratio_option
@click.option("--out", "-o", metavar="FOLDER", help="Where the rows' files go.")
@images.format_option
@images.max_kb_option
@click.option(
    "--overwrite", is_flag=True, help="Also replace files that the list did not write; the old ones are kept."
)
@images.preset_option
@images.provider_option
@images.model_option
@images.quality_option
@images.background_option
@json_option
def batch(
    file: Path, check: bool, dry_run: bool, encoding: str | None, overwrite: bool, as_json: bool, **options: Any
) -> None:
    """Make the images that a list lacks, or that are stale.

    FILE is TOML, CSV, JSON, or one prompt a line. FILE.lock remembers what made each image, so nothing is bought
    twice, on any machine.
    """
    from agnes_mcp.service.making.lists.status import PictureList

    if check:
        return _check(PictureList(file, given(options), encoding), as_json)

    from agnes_mcp.service.making.lists import running, survey
    from agnes_mcp.service.making.lists.calls import Planner
    from agnes_mcp.service.making.lists.pins import Pins

    current = service()
    if not dry_run:
        turn = running.lock_list(current.home, file, on_wait=lambda: say("lists.waiting"))
        click.get_current_context().with_resource(turn)
    listed = PictureList(file, given(options), encoding)
    settings = current.settings()
    planner = Planner(current, settings, listed, Pins(current, settings.project.folder, listed), overwrite)
    found = survey.survey(planner)
    counts = msg("lists.to_make", count=len(found.to_make), skipped=len(found.skipped))
    say(sentences(listed.note, counts, *found.remarks))
    return _print_dry_run(listed, found, as_json) if dry_run else _make(running.Run(planner, found), found, as_json)


def _check(listed: "PictureList", as_json: bool) -> None:
    stale = listed.stale()
    if as_json:
        print_json({"stale": stale, "placeholders": listed.placeholders()})
    else:
        print_table([(each.path, each.why) for each in stale])
    verdict = msg("lists.stale", count=len(stale), total=len(listed.rows)) if stale else None
    say(sentences(listed.note, *listed.remarks(), verdict or msg("lists.up_to_date", total=len(listed.rows))))
    if stale:
        sys.exit(1)


def _print_dry_run(listed: "PictureList", found: "Survey", as_json: bool) -> None:
    stale = [*found.to_make.values(), *found.left]
    if as_json:
        print_json(
            {
                "missing": [row.out for row in found.to_make],
                "skipped": [row.out for row in found.skipped],
                "stale": [{"path": each.row.key, "why": each.why, "buys": each.buys} for each in stale],
                "cost": found.cost,
            }
        )
    else:
        print_table([(str(each.row.number), each.row.key, each.action, each.why, each.words) for each in stale])
    for remark in listed.remarks():
        say(remark)


def _make(run: "Run", found: "Survey", as_json: bool) -> None:
    import anyio

    line, made = StatusLine(), list["ImageRecord"]()
    refusal, is_interrupted = None, False

    async def show(progress: "Progress") -> None:
        before = len(run.sent & found.to_make.keys())
        show_progress(line, progress, before, max(len(found.to_make), before + len(progress.images)))

    async def work() -> None:
        async for some in run.make(show):
            line.close()
            if not as_json:
                _report_each_error_once(some, made)
            made.extend(some)

    try:
        with closing(line):
            anyio.run(work)
    except KeyboardInterrupt:
        is_interrupted = True
    except Refusal as error:
        refusal = error.message

    refusal = refusal or run.refusal
    unsent = [row for row in found.to_make if row not in run.sent and row not in run.finished]
    if as_json:
        skipped, stale = [row.out for row in found.skipped], list(run.left.values())
        result = {"images": made, "missing": [row.out for row in unsent], "skipped": skipped}
        problem = refusal or run.lock_problem
        print_json(result | ({"stale": stale} if stale else {}) | ({"error": problem} if problem else {}))
    if is_interrupted:
        say("lists.stopped")
        sys.exit(130)
    _conclude(run, found, refusal, sum(row not in run.left for row in unsent))


def _conclude(run: "Run", found: "Survey", refusal: Message | None, unsent: int) -> None:
    for remark in run.remarks:
        say(remark)
    for each in run.left.values():
        say("lists.not_made", path=each.path, why=each.why)
    if refusal or unsent:
        say(refusal or msg("lists.not_sent", count=unsent))
    if unfinished := {*found.to_make, *run.sent} - run.finished:
        say("lists.still_missing", count=len(unfinished))
    if run.lock_problem:
        say(run.lock_problem)
    if unfinished or run.left or run.lock_problem:
        sys.exit(1)


def _report_each_error_once(new: Sequence["ImageRecord"], earlier: Sequence["ImageRecord"]) -> None:
    """Report the new images, but a key or quota error only once, since it fails every row alike."""
    told = {image.error.code for image in earlier if image.error} & {"auth", "quota"}
    said = set[str]()
    for image in sorted(new, key=lambda each: bool(each.error and each.error.message.key == "job.stopped_alike")):
        code = image.error.code if image.error else None
        if code not in told:
            report(image, said)
        if code in ("auth", "quota"):
            told.add(code)


COMMANDS = (batch,)
