"""An export of many files that is run again makes only those that are not there as it asks."""

import pytest
from PIL import Image

from tests.support import pictures

in_any_out = pytest.mark.parametrize("out", ["small/", "small/{name}.png"])


def write_photo(user, name, colour):
    user.write(f"photos/{name}.png", pictures.encoded(Image.new("RGB", (32, 32), colour)))


@pytest.fixture
def export(user, host):
    write_photo(user, "a", "red")
    write_photo(user, "b", "blue")
    return lambda out, size="8x8": host.call("export_image", image="photos/", size=size, out=out)


def names(user):
    return sorted(path.name for path in (user.project / "small").iterdir())


@in_any_out
def test_nothing_is_doubled(user, export, out):
    first, again = export(out), export(out)
    assert names(user) == ["a.png", "b.png"]
    assert [image["path"] for image in again.images] == [image["path"] for image in first.images]
    assert "bought" not in again.text


@in_any_out
def test_what_is_missing_is_made(user, export, out):
    export(out)
    (user.project / "small/a.png").unlink()
    write_photo(user, "c", "green")
    assert [image.get("reused") for image in export(out).images] == [None, True, None]
    assert names(user) == ["a.png", "b.png", "c.png"]


def test_a_free_name_that_was_taken_is_kept(user, export):
    user.write("small/a.png", pictures.png(4, 4))
    export("small/")
    export("small/")
    assert names(user) == ["a-2.png", "a.png", "b.png"]


def test_the_file_of_a_photo_that_has_changed_is_not_passed_off_as_new(user, export):
    export("small/{name}.png")
    write_photo(user, "a", "white")
    assert "a.png already exists" in export("small/{name}.png").refusal


def test_nor_is_one_of_another_size(export):
    export("small/{name}.png")
    assert "a.png already exists" in export("small/{name}.png", "4x4").refusal


def test_nor_one_that_a_person_has_changed(user, export):
    export("small/{name}.png")
    user.write("small/a.png", pictures.png(8, 8))
    assert "a.png already exists" in export("small/{name}.png").refusal


def test_a_generated_pictures_sizes_are_kept(user, host):
    host.generate(size="64x64", out="hero.png")
    for _ in range(2):
        result = host.call("export_image", image="hero.png", sizes=["8w", "16w"], out="small/hero-{width}.webp")
    assert result.statuses == ["done", "done"]
    assert names(user) == ["hero-16.webp", "hero-8.webp"]
