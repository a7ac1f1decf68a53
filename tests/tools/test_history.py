import base64
import json
import time
from pathlib import Path

import pytest

from agnes_mcp.service import context
from agnes_mcp.service.library import storage
from tests.support import pictures, sheets
from tests.support.seeding import fill_history


def test_pages_follow_on_without_gaps_while_images_are_added(user, host):
    images = fill_history(user.state, 45, user.write("a.png", b""))
    first = host.call("list_history")
    assert first.raw["structuredContent"] == first.data
    fill_history(user.state, 1, user.project / "a.png")
    rest = host.call("list_history", cursor=first.data["cursor"], limit=100).data
    assert [image["id"] for image in first.images + rest["images"]] == [image.id for image in reversed(images)]
    assert "cursor" not in rest


def test_a_search_matches_every_word_literally(host):
    host.generate("{subject}", subjects=["一只橘猫 ＣＡＦÉ Straße", "100% cat_nap"], size="8x8", out="shelf.webp")
    found = {
        query: len(host.history(query=query)) for query in ("猫 café", "STRASSE", "猫 cat", "%", "_", "shelf", "'")
    }
    assert found == {"猫 café": 1, "STRASSE": 1, "猫 cat": 0, "%": 1, "_": 1, "shelf": 2, "'": 0}
    assert len(host.history(until="today")) == 2
    assert host.history(until="yesterday") == []
    assert host.history(status="failed") == []


def test_a_deleted_file_shows_as_missing(host):
    image = host.generate(size="1K").image
    Path(image["path"]).unlink()
    assert host.history()[0]["missing"] is True
    assert "moved or deleted" in host.generate(images=image["id"]).refusal


def test_with_the_history_off_a_prompt_is_gone_after_an_hour(user, host, service, monkeypatch):
    user.configure("history = false")
    user.write("a.png", pictures.png(64, 64))
    image = host.generate("classified", size="1K", images="a.png").image
    assert host.history() == []
    assert "classified" not in image["path"]
    assert host.call("get_images", ids=image["id"]).image["path"] == image["path"]
    monkeypatch.setattr(context, "PRIVATE_SECONDS", 0)
    assert "There is no image" in host.call("get_images", ids=image["id"]).refusal
    assert user.files_holding("classified") == []
    assert Path(image["path"]).exists()
    assert [*service.home.previews.iterdir(), *service.home.references.iterdir()] == []


def test_deleting_spares_files_unless_told_and_always_spares_changed_ones(user, host, cli):
    kept, gone = host.generate(size="8x8", count=2, out="a.png").images
    (user.project / "a-2.png").write_bytes(b"retouched since")
    cli("history", "delete", kept["id"])
    cli("history", "delete", gone["id"], "--files")
    assert host.history() == []
    assert user.originals() == [Path(kept["original"])]
    assert sorted(path.name for path in user.project.iterdir()) == ["a-1.png", "a-2.png"]


def test_cleaning_removes_only_the_products_own_orphans(user, host, service, monkeypatch):
    user.write("a.png", pictures.png(64, 64))
    user.write("b.png", pictures.png(64, 48))
    host.call("set_defaults", preset="kept", images="a.png")
    host.call("set_defaults", preset="dropped", images="b.png")
    host.call("set_defaults", preset="dropped", reset=True)
    host.generate(size="1K")
    home = service.home
    for path in (home.previews / "mine.jpg", home.references / f"{'0' * 32}.png", user.output / "download.part"):
        user.write(path, "someone else's")
    orphans = {user.write(path, "x") for path in (home.preview("img_222222"), user.output / ".agnes-0123456789ab.part")}
    orphans |= {path for path in home.references.iterdir() if path.read_bytes() == pictures.png(64, 48)}
    before, later = set(user.root.rglob("*")), time.time() + 3600
    monkeypatch.setattr(time, "time", lambda: later)
    assert storage.clean(service).files == 3
    assert before - set(user.root.rglob("*")) == orphans


@pytest.mark.parametrize("query", ["violet, walrus", "雪山，小屋", "“walrus”", "{id}", "{id} violet"])
def test_punctuation_parts_words_and_an_id_finds_its_image(host, query):
    wanted = host.generate("a walrus in violet, 雪山下的小屋", size="1K").image["id"]
    host.generate("something else", size="1K")
    assert [image["id"] for image in host.history(query=query.format(id=wanted))] == [wanted]


def test_stars(host, cli):
    first, second = (host.generate(prompt, size="1K").image["id"] for prompt in "ab")
    cli("history", "star", first, second)
    cli("history", "star", second, "--remove")
    host.call("export_image", image=first, size="16x16")
    assert [image["id"] for image in host.history(starred=True)] == [first]


def test_only_this_projects_images(user, host, connect):
    ours = host.generate(size="1K").image["id"]
    connect(workspace=user.outside).generate(size="1K")
    assert [image["id"] for image in host.history(project=True)] == [ours]


def test_a_file_of_any_size_is_read_in_parts_that_every_host_can_carry(user, host):
    user.agnes.draw = lambda *pixels: pictures.png(*pixels, photographic=True)
    image = host.generate(size="1K").image
    parts = [host.read(f"agnes://history/{image['id']}/image?part={number}")["blob"] for number in range(1, 9)]
    assert base64.b64decode("".join(parts)) == Path(image["path"]).read_bytes()
    assert max(map(len, parts)) < 950_000
    assert parts[-1] == ""


def test_the_command_line_tells_what_a_deletion_kept(user, host, cli):
    image = host.generate(size="8x8", out="a.png").image
    user.write("a.png", b"retouched since")
    assert "a.png was changed since it was made" in cli("history", "delete", image["id"], "--files").output


def test_clearing_takes_the_prompts_out_of_the_names_that_we_gave(user, host, cli):
    user.agnes.usual = sheets.drawing()
    host.generate("a secret plan", size="300x200")
    host.call("export_image", image="last", size="20w")
    host.generate("a secret wave", frames=2, format="png")
    host.generate("a secret logo", size="8x8", out="secret.png")
    before = len(list(user.output.iterdir()))
    cli("history", "clear", "--yes")
    [atlas] = user.output.glob("*.json")
    assert len(list(user.output.iterdir())) == before
    assert list(user.output.glob("*secret*")) == []
    assert (user.output / json.loads(atlas.read_text("utf-8"))["meta"]["image"]).is_file()
    assert (user.project / "secret.png").is_file()
