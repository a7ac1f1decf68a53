import base64
import os
import stat
import sys
import threading
from pathlib import Path
from unittest import mock

import pytest
from PIL import Image

from agnes_mcp.assets import encoders
from tests.support import pictures
from tests.support.pictures import GROUND, SKY, near, opened
from tests.support.user import eventually, held_open


@pytest.fixture
def export(user, host):
    def run(picture, **arguments):
        user.write("source.png", picture if isinstance(picture, bytes) else pictures.encoded(picture))
        return host.call("export_image", image="source.png", **arguments)

    return run


@pytest.mark.parametrize(("anchor", "colour"), [("top", SKY), ("bottom", GROUND)])
def test_a_crop_keeps_the_anchors_side(export, anchor, colour):
    kept = opened(export(pictures.scene(400, 400), size="200x50", anchor=anchor).image["path"])
    assert kept.getcolors() == [(200 * 50, colour)]


@pytest.mark.parametrize(("name", "pixel"), [("a.png", (0, 0, 0, 0)), ("a.webp", (0, 0, 0, 0)), ("a.jpg", (255,) * 3)])
def test_transparency_is_kept_or_put_on_white(export, name, pixel):
    assert opened(export(Image.new("RGBA", (40, 40)), out=name).image["path"]).getpixel((0, 0)) == pixel


def test_scaling_leaves_no_dark_fringe_on_a_transparent_picture(export):
    (logo := Image.new("RGBA", (300, 300))).paste("white", (101, 101, 200, 200))
    assert opened(export(logo, size="70x70", format="jpg").image["path"]).convert("L").getextrema()[0] > 250


@pytest.mark.parametrize("kind", ["jpg", "webp", "png"])
@pytest.mark.parametrize("size", ["300x300", None])
def test_max_kb_is_kept(export, kind, size):
    image = export(pictures.noise(500, 500), format=kind, size=size, max_kb=70).image
    assert Path(image["path"]).stat().st_size <= 70_000
    assert not size or image["width"] == 300


def test_an_impossible_max_kb_is_refused_and_writes_nothing(user, export):
    assert "Raise max_kb" in export(pictures.noise(300, 300), size="300x300", max_kb=1, out="a.jpg").refusal
    assert [path.name for path in user.project.iterdir()] == ["source.png"]


def test_a_photo_is_exported_upright_and_without_its_location(export):
    photo = opened(export(pictures.phone_photo(), out="a.jpg").image["path"])
    assert photo.size == (300, 400)
    assert dict(photo.getexif()) == {}
    assert near(photo.getpixel((295, 5)), SKY)


def test_exporting_onto_the_source_keeps_the_source(user, export):
    export(before := pictures.png(80, 80), size="40x40", out="source.png", overwrite=True)
    assert (user.output / "replaced/source.png").read_bytes() == before
    assert opened(user.project / "source.png").size == (40, 40)


def test_an_export_by_id_starts_from_the_original_and_joins_the_record(host):
    image = host.generate(size="32x32").image
    exported = host.call("export_image", image=image["id"], size="512x512").image
    assert "notes" not in exported  # it was not scaled up
    assert [file["path"] for file in host.record(image["id"])["exports"]] == [image["path"], exported["path"]]


def test_a_record_follows_its_file_when_that_is_exported_again(host):
    image = host.generate(size="120x63", out="hero.webp").image
    host.call("export_image", image=image["id"], size="240x126", out="hero.webp", overwrite=True)
    assert [(found["path"], found["width"]) for found in host.history()] == [(image["path"], 240)]


def test_a_photo_that_fits_already_does_not_grow(user, host):
    photo = user.write("photo.jpg", pictures.encoded(pictures.noise(300, 200), "JPEG", quality=40))
    assert host.call("export_image", image="photo.jpg", max_kb=500).image["bytes"] <= photo.stat().st_size


@pytest.mark.slow
def test_a_file_that_is_held_open_stays_as_it_is_and_can_be_replaced_later(user, host):
    old = user.write("hero.png", pictures.png(30, 30)).read_bytes()
    replacing = {"image": host.generate(size="64x64").image["id"], "out": "hero.png", "overwrite": True}
    with held_open(user.project / "hero.png"):
        assert "Close any program that has it open" in host.call("export_image", **replacing).refusal
    assert [path.read_bytes() for path in user.project.iterdir()] == [old]
    assert list((user.output / "replaced").iterdir()) == []
    host.call("export_image", **replacing)
    assert pictures.opened(user.project / "hero.png").size == (64, 64)


@pytest.mark.skipif(sys.platform != "win32", reason="only there does an open file resist the runner")
def test_an_image_for_a_file_that_is_held_open_is_kept(user, host):
    with held_open(user.write("hero.png", pictures.png(30, 30))):
        image = host.generate(size="64x64", out="hero.png", overwrite=True).image
    assert "Close any program that has it open" in image["notes"][0]
    assert Path(image["path"]).read_bytes() == user.agnes.made[0]


@pytest.mark.skipif(sys.platform == "win32", reason="needs permission bits")
def test_a_private_photo_that_is_replaced_is_kept_private(user, host):
    user.write("a.png", pictures.png(64, 64)).chmod(0o600)
    host.call("export_image", image="a.png", size="32x32", out="a.png", overwrite=True)
    assert stat.S_IMODE((user.output / "replaced/a.png").stat().st_mode) == 0o600


def test_an_id_means_its_file_as_a_person_has_retouched_it(user, host):
    image = host.generate(size="64x64", out="a.png").image
    user.write("a.png", pictures.encoded(Image.new("RGB", (50, 40), "purple")))
    assert opened(host.call("export_image", image=image["id"]).image["path"]).getcolors() == [(2000, (128, 0, 128))]
    host.generate("brighter", images=[image["id"]])
    assert user.agnes.seen[1].upload().getcolors() == [(2000, (128, 0, 128))]
    shown = host.call("get_images", ids=image["id"])
    assert shown.image["width"] == 50
    assert near(opened(shown.previews[0]).getpixel((5, 5)), (128, 0, 128))


def test_replacing_a_file_names_what_was_exported_from_it(user, host):
    host.generate(size="64x64", out="hero.png")
    host.call("export_image", image="hero.png", size="32w", out="og.jpg")
    user.agnes.draw = lambda width, height: pictures.encoded(Image.new("RGB", (width, height), "navy"))
    stale = host.generate("at night", images=["hero.png"], out="hero.png", overwrite=True).data["stale"]
    assert [each["path"] for each in stale] == [str(user.project / "og.jpg")]


def test_an_encoders_error_is_a_failure(user, cli, monkeypatch):
    monkeypatch.setitem(encoders.STILLS, "webp", mock.Mock(side_effect=ValueError("no codec")))
    user.write("a.png", pictures.png(64, 64))
    result = cli("export", "a.png", "--out", "a.webp")
    assert "no codec" in result.stderr
    assert result.exit_code == 1


@pytest.fixture
def held_export(user, host, monkeypatch):
    """An export of three photos that has answered. Its encoder waits for `go`."""
    go, encode = threading.Event(), encoders.STILLS["webp"]
    monkeypatch.setitem(encoders.STILLS, "webp", lambda *given: (go.wait(30), encode(*given))[1])
    monkeypatch.setattr(os, "cpu_count", lambda: 1)
    user.configure("wait_seconds = 0")
    for name in "abc":
        user.write(f"photos/{name}.png", pictures.png(64, 64))
    answer = host.call("export_image", image="photos", out="web/{name}.webp")
    eventually(lambda: host.call("get_images", ids=answer.data["batch"]).statuses == ["running", "queued", "queued"])
    user.configure()
    yield answer, go
    go.set()


def test_a_long_export_answers_in_time_and_is_collected(host, held_export):
    answer, go = held_export
    assert "get_images" in answer.data["next"]
    go.set()
    collected = host.call("get_images", ids=answer.data["batch"])
    assert [image["relative_path"] for image in collected.images] == ["web/a.webp", "web/b.webp", "web/c.webp"]


def test_an_export_can_be_cancelled(user, host, held_export):
    answer, go = held_export
    host.call("cancel_images", ids=[image["id"] for image in answer.images[:2]])
    go.set()
    assert host.call("get_images", ids=answer.data["batch"]).statuses == ["cancelled", "cancelled", "done"]
    assert [path.name for path in (user.project / "web").iterdir()] == ["c.webp"]


def test_another_server_leaves_a_living_export_alone(user, held_export):
    answer, _ = held_export
    user.configure("wait_seconds = 0")
    assert user.host().call("get_images", ids=answer.data["batch"]).statuses == ["running", "queued", "queued"]
    assert user.runners() == []


@pytest.mark.slow
def test_an_export_whose_host_has_quit_is_finished_at_the_next_call(user, host, connect, held_export):
    answer, go = held_export
    host.close()
    go.set()
    assert connect().call("get_images", ids=answer.data["batch"]).statuses == ["done"] * 3


def test_an_uploaded_picture_is_not_kept_after_its_export(user, host):
    upload = base64.b64encode(pictures.png(64, 64)).decode()
    assert host.call("export_image", image=f"data:image/png;base64,{upload}", size="8x8").image
    eventually(lambda: not list((user.state / "uploads").iterdir()))


def test_damaged_photos_of_one_name_in_two_folders_are_each_counted(user, host):
    user.write("a/good.png", pictures.encoded(pictures.scene(16, 16)))
    for folder in "ab":
        user.write(f"{folder}/broken.png", b"no picture")
    assert "Left out 2 " in host.call("export_image", image="*/*.png", size="8x8", out="small/").text


def test_an_unknown_slot_is_refused_with_all_that_there_are(user, host):
    user.write("a.png", pictures.encoded(pictures.scene(16, 16)))
    refusal = host.call("export_image", image="a.png", out="{colour}.png").refusal
    assert "{subject}, {name}, {index}, {width} and {height}" in refusal
