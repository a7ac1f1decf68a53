import sys
from pathlib import Path

import pytest
from PIL import Image

from agnes_mcp.files import disk
from agnes_mcp.runner import liveness
from tests.support import pictures
from tests.support.pictures import GROUND, SKY, near, opened
from tests.support.user import held_open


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


def test_a_call_leaves_alone_the_file_that_a_living_export_is_writing(user, host, service):
    with liveness.staging_in(service.home, user.project) as tag:
        staged = disk.stage(b"half a picture", user.project, tag)
        host.history()
        assert staged.exists()
