"""The rule for asking again, row by row."""

import re
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest

from agnes_mcp.domain import (
    Ask,
    Asset,
    Destination,
    Failure,
    Generation,
    ModelSize,
    Receipt,
    Reference,
    Request,
)
from agnes_mcp.messages import verbatim
from agnes_mcp.service.making.decide import Facts, Known, decide
from agnes_mcp.service.making.wanted import Wanted
from tests.support.user import REPOSITORY

NOW, MINUTE, HOUR = 1_000_000, 60, 3600
REQUEST = Request(provider="relay", model="m", prompt="a fox")
ELSEWHERE = replace(REQUEST, provider="agnes")
GENERATION = Generation(request=REQUEST, output_dir=Path(), updated=NOW - MINUTE)
ASSET = Asset(destination=Destination(Path("icons"), "a", ".png", exact=True), output_dir=Path())
FREE, TAKEN = False, True


def wanted(asking="set", *, is_paid=True, request=REQUEST, **destination):
    asset = replace(ASSET, destination=replace(ASSET.destination, **destination))
    purchase = SimpleNamespace(is_paid=is_paid, generation=replace(GENERATION, request=request))
    return Wanted(asset=asset, asking=asking, purchase=purchase)


def known(phase, state="waiting", *, age=MINUTE, received=True, unfit=False, generation=None, **facts):
    return Known(
        generation=replace(GENERATION, phase=phase, updated=NOW - age, received=received, **generation or {}),
        asset=replace(ASSET, state=state, unfit=unfit),
        ask=Ask(picture="a fox"),
        **{"is_for_this_place": True, "build_from": "sources" if phase == "done" else None} | facts,
    )


def made(**facts):
    return known("done", "written", **facts)


def there(**facts):
    return made(is_in_the_file=True, **facts)


def failed(*, billed, link=None, resumed=False, **facts):
    error = Failure("timeout", verbatim("no"), billed)
    return known("failed", generation={"error": error, "receipt": Receipt(link=link), "resumed": resumed}, **facts)


TABLE = {
    # 1. The file answers the ask.
    "in its file": (wanted(), [there()], TAKEN, "keep"),
    "in its file, overwrite": (wanted(overwrite=True), [there()], TAKEN, "keep"),
    "in its file, from elsewhere": (wanted(), [there(is_for_this_place=False)], TAKEN, "keep"),
    "in its file, a year later": (wanted(), [there(age=9000 * HOUR)], TAKEN, "keep"),
    "in its file, original gone": (wanted(), [there(build_from=None)], TAKEN, "keep"),
    "in its file, a new take failed": (wanted(), [failed(billed=True), there()], TAKEN, "keep"),
    "in its file, a new take is under way": (wanted(), [there(), known("sent")], TAKEN, "wait"),
    "other steps": (wanted(), [there(has_its_steps=False)], TAKEN, "keep_outdated"),
    "other steps, overwrite": (wanted(overwrite=True), [there(has_its_steps=False)], TAKEN, "build"),
    "too small": (wanted(), [there(is_large_enough=False)], TAKEN, "keep_outdated"),
    "too small, overwrite": (wanted(overwrite=True), [there(is_large_enough=False)], TAKEN, "buy"),
    "retouched": (wanted(), [made(is_retouched=True)], TAKEN, "keep_retouched"),
    "retouched, overwrite": (wanted(overwrite=True), [made(is_retouched=True)], TAKEN, "keep_retouched"),
    # 2. A picture answers it.
    "queued": (wanted(), [known("queued")], FREE, "wait"),
    "sent": (wanted(), [known("sent")], FREE, "wait"),
    "sent for another file": (wanted(), [known("sent", is_for_this_place=False)], FREE, "wait"),
    "being built": (wanted(), [known("done", "building")], FREE, "wait"),
    "sent, cancelled, name taken": (wanted(), [known("sent", "cancelled")], TAKEN, "leave"),
    "file gone": (wanted(), [made()], FREE, "build"),
    "made for another file": (wanted(), [made(is_for_this_place=False)], FREE, "build"),
    "made for another file, name taken": (wanted(), [made(is_for_this_place=False)], TAKEN, "leave"),
    "never written": (wanted(), [known("done", "failed")], FREE, "build"),
    "could not be cut out": (wanted(), [known("done", "failed", unfit=True)], FREE, "build"),
    "failed for free": (wanted(), [failed(billed=False)], FREE, "resend"),
    "failed for free, name taken": (wanted(), [failed(billed=False)], TAKEN, "leave"),
    "cancelled": (wanted(), [known("cancelled")], FREE, "resend"),
    "billed": (wanted(overwrite=True), [failed(billed=True, age=23 * HOUR)], FREE, "hold"),
    "billed, over a day ago": (wanted(), [failed(billed=True, age=25 * HOUR)], FREE, "resend"),
    "lost on a free provider": (wanted(is_paid=False), [failed(billed=True)], FREE, "resend"),
    "lost by a free provider's fallback": (
        wanted(is_paid=False),
        [known("failed", generation={"error": Failure("timeout", verbatim("no"), True), "first_request": ELSEWHERE})],
        FREE,
        "hold",
    ),
    "not downloaded": (wanted(), [failed(billed=True, link="x")], FREE, "fetch"),
    "not downloaded twice": (wanted(), [failed(billed=True, link="x", resumed=True)], FREE, "hold"),
    # 3. Nothing does.
    "new": (wanted(), [], FREE, "buy"),
    "new, name taken": (wanted(), [], TAKEN, "leave"),
    "new, name taken, overwrite": (wanted(overwrite=True), [], TAKEN, "buy"),
    "file and original gone": (wanted(), [made(build_from=None)], FREE, "buy"),
    "the chosen one is lost": (wanted(), [made(build_from=None, generation={"id": "new"}), made()], FREE, "buy"),
    # An export
    "export, new": (wanted("export"), [], FREE, "build"),
    "export, in its file": (wanted("export", overwrite=True), [there()], TAKEN, "keep"),
    "export, name taken": (wanted("export"), [], TAKEN, "leave"),
    # A model's single call
    "repeat, under way": (wanted("repeat"), [known("sent", received=False)], FREE, "wait"),
    "repeat, awaited, same file": (wanted("repeat"), [known("sent", received=False, is_awaited=True)], FREE, "wait"),
    "repeat, awaited, a folder": (
        wanted("repeat", suffix=None),
        [known("sent", received=False, is_awaited=True)],
        FREE,
        "buy",
    ),
    "repeat, not received": (wanted("repeat"), [there(received=False)], TAKEN, "keep"),
    "repeat, not received, other size": (wanted("repeat"), [made(received=False, has_its_steps=False)], FREE, "buy"),
    "repeat, not received, changed": (wanted("repeat"), [made(received=False)], TAKEN, "leave"),
    "repeat, received": (wanted("repeat", overwrite=True), [there()], TAKEN, "buy"),
    "repeat, others failed": (wanted("repeat"), [there(batch_is_unsettled=True)], TAKEN, "keep"),
    "repeat, billed": (wanted("repeat"), [failed(billed=True, age=9 * MINUTE)], FREE, "hold"),
    "repeat, billed a while ago": (wanted("repeat"), [failed(billed=True, age=11 * MINUTE)], FREE, "buy"),
    "repeat, never told of the bill": (wanted("repeat"), [failed(billed=True, age=HOUR, received=False)], FREE, "hold"),
    "repeat, never written": (wanted("repeat"), [known("done", "failed", has_its_steps=False)], FREE, "build"),
    "repeat, could not be cut out": (wanted("repeat"), [known("done", "failed", unfit=True)], FREE, "buy"),
    # A person's
    "once, not received": (wanted("once", overwrite=True), [there(received=False)], TAKEN, "buy"),
    "once, billed": (wanted("once"), [failed(billed=True)], FREE, "buy"),
    "once, never written": (wanted("once"), [known("done", "failed")], FREE, "build"),
    # A redo
    "redo, billed": (wanted("redo"), [failed(billed=True)], FREE, "resend"),
    "redo, not downloaded": (wanted("redo"), [failed(billed=True, link="x")], FREE, "fetch"),
    "redo elsewhere, not downloaded": (
        wanted("redo", request=ELSEWHERE),
        [failed(billed=True, link="x")],
        FREE,
        "resend",
    ),
    "redo elsewhere, queued": (wanted("redo", request=ELSEWHERE), [known("queued")], FREE, "resend"),
    "redo elsewhere, sent": (wanted("redo", request=ELSEWHERE), [known("sent")], FREE, "wait"),
}


@pytest.mark.parametrize("row", TABLE)
def test_the_table(row):
    asked, earlier, is_taken, action = TABLE[row]
    facts = Facts(destination=asked.asset.destination, is_taken=is_taken, known=earlier)
    assert decide(asked, facts, NOW).action == action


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


def test_no_other_module_makes_or_changes_a_decision():
    making = re.compile(r"\bDecision\(|replace\(decision,")
    sources = (REPOSITORY / "src").rglob("*.py")
    assert [path.name for path in sources if making.search(path.read_text("utf-8"))] == ["decide.py"]
