"""The rule for asking again, row by row."""

from dataclasses import replace
from pathlib import Path

import pytest

from agnes_mcp.domain import (
    Asset,
    Content,
    Destination,
    Failure,
    Generation,
    ImageFile,
    ModelSize,
    Pixels,
    Receipt,
    Reference,
    Request,
    Resize,
)
from agnes_mcp.messages import verbatim
from agnes_mcp.service.making.decide import Known, Wanted, decide

NOW, MINUTE, HOUR = 1_000_000, 60, 3600
PATH = Path("icons/a.png")
OURS, THEIRS = Content(10, "ours"), Content(10, "theirs")
REQUEST = Request(provider="relay", model="m", prompt="a fox")
GENERATION = Generation(request=REQUEST, output_dir=Path(), updated=NOW - MINUTE)
ASSET = Asset(
    steps=(Resize(size="16x16"),), destination=Destination(PATH.parent, "a", ".png", exact=True), output_dir=Path()
)


def wanted(asking="set", *, size="16x16", is_paid=True, request=REQUEST, **destination):
    asset = replace(ASSET, steps=(Resize(size=size),), destination=replace(ASSET.destination, **destination))
    return Wanted(generation=replace(GENERATION, request=request), asset=asset, asking=asking, is_paid=is_paid)


def known(phase, state="waiting", *, age=MINUTE, received=True, unfit=False, generation=None, **facts):
    file = ImageFile(PATH, Pixels(16, 16), "png", OURS.bytes, OURS.digest) if state == "written" else None
    return Known(
        generation=replace(GENERATION, phase=phase, updated=NOW - age, received=received, **generation or {}),
        asset=replace(ASSET, state=state, file=file, unfit=unfit),
        **{"has_original": phase == "done"} | facts,
    )


def made(**facts):
    return known("done", "written", **facts)


def failed(*, billed, link=None, resumed=False, **facts):
    error = Failure("timeout", verbatim("no"), billed)
    return known("failed", generation={"error": error, "receipt": Receipt(link=link), "resumed": resumed}, **facts)


ELSEWHERE = replace(REQUEST, provider="agnes")
TABLE = {
    # A set
    "new": (wanted(), [], None, "buy"),
    "new, name taken": (wanted(), [], THEIRS, "leave"),
    "new, name taken, overwrite": (wanted(overwrite=True), [], THEIRS, "buy"),
    "new, name taken in a folder": (wanted(exact=False), [], THEIRS, "buy"),
    "queued": (wanted(), [known("queued")], None, "wait"),
    "sent": (wanted(), [known("sent")], None, "wait"),
    "being built": (wanted(), [known("done", "building")], None, "wait"),
    "sent, cancelled, name taken": (wanted(), [known("sent", "cancelled")], THEIRS, "leave"),
    "a new take is under way": (wanted(), [known("sent"), made()], OURS, "wait"),
    "in its file": (wanted(), [made()], OURS, "keep"),
    "in its file, overwrite": (wanted(overwrite=True), [made()], OURS, "keep"),
    "in its file, a year later": (wanted(), [made(age=9000 * HOUR)], OURS, "keep"),
    "in its file, original gone": (wanted(), [made(has_original=False)], OURS, "keep"),
    "in its file, a new take failed": (wanted(), [failed(billed=True), made()], OURS, "keep"),
    "file gone": (wanted(), [made()], None, "build"),
    "file and original gone": (wanted(), [made(has_original=False)], None, "buy"),
    "never written": (wanted(), [known("done", "failed")], None, "build"),
    "never written, name taken in a folder": (wanted(exact=False), [known("done", "cancelled")], THEIRS, "build"),
    "could not be cut out": (wanted(), [known("done", "failed", unfit=True)], None, "build"),
    "another extension": (wanted(suffix=".webp"), [made()], OURS, "build"),
    "other steps": (wanted(size="32x32"), [made()], OURS, "keep_outdated"),
    "other steps, overwrite": (wanted(size="32x32", overwrite=True), [made()], OURS, "build"),
    "changed": (wanted(), [made()], THEIRS, "keep_changed"),
    "changed, in a folder": (wanted(exact=False), [made()], THEIRS, "keep_changed"),
    "changed, original gone": (wanted(exact=False), [made(has_original=False)], THEIRS, "keep_changed"),
    "changed, overwrite": (wanted(overwrite=True), [made()], THEIRS, "build"),
    "failed for free": (wanted(), [failed(billed=False)], None, "resend"),
    "failed for free, name taken": (wanted(), [failed(billed=False)], THEIRS, "leave"),
    "cancelled": (wanted(), [known("cancelled")], None, "resend"),
    "billed": (wanted(overwrite=True), [failed(billed=True, age=23 * HOUR)], None, "hold"),
    "billed, over a day ago": (wanted(), [failed(billed=True, age=25 * HOUR)], None, "resend"),
    "lost on a free provider": (wanted(is_paid=False), [failed(billed=True)], None, "resend"),
    "not downloaded": (wanted(), [failed(billed=True, link="x")], None, "fetch"),
    "not downloaded twice": (wanted(), [failed(billed=True, link="x", resumed=True)], None, "hold"),
    # A model's single call
    "repeat, under way": (wanted("repeat"), [known("sent", received=False)], None, "wait"),
    "repeat, awaited, same file": (wanted("repeat"), [known("sent", received=False, is_awaited=True)], None, "wait"),
    "repeat, awaited, a folder": (
        wanted("repeat", suffix=None),
        [known("sent", received=False, is_awaited=True)],
        None,
        "buy",
    ),
    "repeat, not received": (wanted("repeat"), [made(received=False)], OURS, "keep"),
    "repeat, not received, other size": (wanted("repeat", size="8x8"), [made(received=False)], None, "buy"),
    "repeat, not received, changed": (wanted("repeat"), [made(received=False)], THEIRS, "leave"),
    "repeat, received": (wanted("repeat", overwrite=True), [made()], OURS, "buy"),
    "repeat, others failed": (wanted("repeat"), [made(batch_is_unsettled=True)], OURS, "keep"),
    "repeat, billed": (wanted("repeat"), [failed(billed=True, age=9 * MINUTE)], None, "hold"),
    "repeat, billed a while ago": (wanted("repeat"), [failed(billed=True, age=11 * MINUTE)], None, "buy"),
    "repeat, never told of the bill": (wanted("repeat"), [failed(billed=True, age=HOUR, received=False)], None, "hold"),
    "repeat, never written": (wanted("repeat", size="8x8"), [known("done", "failed")], None, "build"),
    "repeat, could not be cut out": (wanted("repeat"), [known("done", "failed", unfit=True)], None, "buy"),
    # A person's
    "once, not received": (wanted("once", overwrite=True), [made(received=False)], OURS, "buy"),
    "once, billed": (wanted("once"), [failed(billed=True)], None, "buy"),
    "once, never written": (wanted("once"), [known("done", "failed")], None, "build"),
    # A redo
    "redo, billed": (wanted("redo"), [failed(billed=True)], None, "resend"),
    "redo, not downloaded": (wanted("redo"), [failed(billed=True, link="x")], None, "fetch"),
    "redo elsewhere, not downloaded": (
        wanted("redo", request=ELSEWHERE),
        [failed(billed=True, link="x")],
        None,
        "resend",
    ),
    "redo elsewhere, queued": (wanted("redo", request=ELSEWHERE), [known("queued")], None, "resend"),
    "redo elsewhere, sent": (wanted("redo", request=ELSEWHERE), [known("sent")], None, "wait"),
}


@pytest.mark.parametrize("row", TABLE)
def test_the_table(row):
    asked, earlier, on_disk, action = TABLE[row]
    assert decide(asked, earlier, {PATH: on_disk}.get, NOW).action == action


@pytest.mark.parametrize(
    "change",
    [
        {"provider": "agnes"},
        {"model": "n"},
        {"prompt": "an owl"},
        {"model_size": ModelSize("2K")},
        {"model_size": ModelSize(ratio="1:1")},
        {"quality": "high"},
        {"background": "transparent"},
        {"seed": 0},
        {"variant": 1},
        {"references": (Reference("a.png", "0.png"),)},
        {"mask": Reference("a.png", "0.png")},
        {"extending": True},
    ],
    ids=str,
)
def test_whatever_changes_the_picture_changes_the_key(change):
    assert replace(REQUEST, **change).key != REQUEST.key


def test_a_references_path_is_no_part_of_the_key():
    here, there = (replace(REQUEST, references=(Reference(path, "0.png"),)) for path in ("a.png", "moved/a.png"))
    assert here.key == there.key


def test_the_key_is_the_one_that_stored_records_have():
    assert REQUEST.key == "0eac77523c59667f416cf4944a891192"
