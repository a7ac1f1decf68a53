"""What a model has to read, and telling what a call would buy."""

import json

import pytest

from tests.support import pictures
from tests.support.standin import refuse
from tests.support.user import eventually

SET = {"prompt": "{subject}", "size": "16x16", "out": "icons/"}


def test_a_file_that_was_merely_kept_takes_four_keys(host):
    host.generate(**SET, subjects=list("abcde"))
    kept = host.generate(**SET, subjects=list("abcdef")).images[0]
    assert kept == {"id": kept["id"], "status": "done", "reused": True, "relative_path": "icons/a.png"}


def test_a_new_file_keeps_its_number_in_the_whole_set(host):
    host.generate(**SET, subjects=list("abcde"))
    assert host.generate(**SET, subjects=list("abcdef")).images[-1]["number"] == 6


def test_the_contact_sheet_of_a_set_that_grew_has_only_the_new(host):
    [whole] = host.generate(**SET, subjects=list("abcde")).previews
    [new] = host.generate(**SET, subjects=list("abcdef")).previews
    assert pictures.opened(new).width < pictures.opened(whole).width / 2


def test_a_kept_file_that_has_a_note_keeps_it(user, host):
    host.generate(**SET, subjects=list("abcde"))
    user.write("icons/b.png", pictures.png(9, 9))
    assert "b.png" in host.generate(**SET, subjects=list("abcde")).images[1]["notes"][0]


def test_the_command_keeps_whole_records(cli):
    call = [
        "generate",
        "{subject}",
        *(f"--subject={name}" for name in "abcde"),
        "--size=16x16",
        "--out=icons/",
        "--json",
    ]
    cli(*call)
    assert json.loads(cli(*call).stdout)["images"][0]["width"] == 16


def test_a_note_is_said_once_and_whole_with_the_numbers_that_it_concerns(user, host):
    for number, edge in enumerate((8, 8, 8, 64, 8, 64)):
        user.write(f"in/{number}.png", pictures.png(edge, edge))
    [whole] = host.call("export_image", image="in/0.png", size="64x64").image["notes"]
    images = host.call("export_image", image="in/", size="64x64", out="out/").images
    assert [note for image in images for note in image.get("notes", [])] == [f"Numbers 1-3, 5: {whole}"]


def test_an_error_is_worded_once_and_whole_even_in_a_poll(user, host):
    user.configure("wait_seconds = 0")
    words = "This prompt is not allowed. " * 5 + "The end."
    user.agnes.usual = refuse(400, words, "content_policy_violation")
    user.relay.gate.clear()
    items = [*({"prompt": name} for name in "abcde"), {"prompt": "f", "provider": "relay"}]
    batch = host.generate("", items=items).data["batch"]
    eventually(lambda: host.call("get_images", ids=[batch]).statuses.count("failed") == 5)
    assert host.call("get_images", ids=[batch]).text.count(words) == 1


def test_a_listing_with_since_leads_with_the_totals(host):
    host.generate(size="8x8")
    assert next(iter(host.call("list_history", since="7d").data)) == "spending"


@pytest.fixture
def dry_run(user, host):
    """The answer for a priced set of two that would grow to five."""
    user.configure(relay="price = 0.25")
    host.generate(**SET, subjects=list("ab"), provider="relay")
    return host.generate(**SET, subjects=list("abcde"), provider="relay", dry_run=True).data


def test_a_dry_run_counts_only_what_is_new(dry_run):
    assert dry_run["dry_run"] == {"images": 5, "purchases": 3, "paid": 3, "cost": {"USD": 0.75}, "unpriced": 0}


def test_a_dry_run_names_the_files(dry_run):
    assert "c.png, d.png, e.png" in dry_run["next"]


def test_a_dry_run_sends_nothing(user, host, dry_run):
    assert len(user.relay.seen) == len(host.history()) == 2


def test_a_dry_run_of_a_sheet_is_one_purchase(host):
    call = {"subjects": list("abcd"), "sheet": True, "background": "transparent"}
    assert host.generate(**SET, **call, dry_run=True).data["dry_run"]["purchases"] == 1


def test_a_dry_run_is_refused_as_the_call_would_be(user, host):
    user.configure(relay="price = 1\nmonthly_budget = 2")
    assert "budget" in host.generate(provider="relay", count=3, dry_run=True).refusal


def test_the_commands_dry_run_prints_no_path(user, cli):
    result = cli("generate", "a fox", "--out=fox.png", "--dry-run")
    assert (result.exit_code, result.stdout, user.agnes.seen) == (0, "", [])
