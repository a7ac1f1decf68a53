"""The files that come from a replaced one are all named, and one call builds the free ones again."""

from pathlib import Path

import pypdf
import pytest

from tests.support import pictures
from tests.support.projects import RETOUCHED

WIDTHS = range(4, 16)


@pytest.fixture(autouse=True)
def _a_hero_and_what_comes_from_it(project):
    project.run("generate", "a hero", "--size=32x32", "--out=art/hero.png", "--provider=relay")
    project.run("export", "art/hero.png", *(f"--sizes={width}w" for width in WIDTHS), "--out=web/{width}.png")
    project.run("export", "web/15.png", "--size=6x3", "--out=tiny.webp")
    project.run("generate", "at night", "--image=art/hero.png", "--out=night.png", "--provider=relay")


def refresh(host, image="art/hero.png"):
    return host.call("export_image", image=image, refresh=True)


def test_stale_names_every_file_down_the_chain(project):
    stale = {Path(each["path"]).name for each in project.redo("art/hero.png")["stale"]}
    assert stale == {*(f"{width}.png" for width in WIDTHS), "tiny.webp", "night.png"}


def test_stale_says_which_were_bought(project):
    assert [Path(each["path"]).name for each in project.redo("art/hero.png")["stale"] if each.get("bought")] == [
        "night.png"
    ]


def test_nothing_follows_by_itself(project):
    project.redo("art/hero.png")
    assert project.shown_by("web/8.png") == 1


@pytest.mark.parametrize("image", ["art/hero.png", "art"])
def test_one_call_builds_the_whole_chain(project, host, image):
    project.redo("art/hero.png")
    refresh(host, image)
    assert {project.shown_by(name) for name in (*(f"web/{width}.png" for width in WIDTHS), "tiny.webp")} == {3}


def test_each_is_built_by_its_own_steps(project, host):
    project.redo("art/hero.png")
    refresh(host)
    assert [pictures.opened(project / name).size for name in ("web/8.png", "tiny.webp")] == [(8, 8), (6, 3)]


def test_a_bought_one_is_left_and_still_named(project, host):
    project.redo("art/hero.png")
    assert [Path(each["path"]).name for each in refresh(host).data["stale"]] == ["night.png"]
    assert project.bought == 3


def test_a_retouched_one_stays(project, host):
    project.retouch("web/8.png")
    project.redo("art/hero.png")
    assert "8.png" in [Path(each["path"]).name for each in refresh(host).data["stale"] if each.get("retouched")]
    assert project.shown_by("web/8.png") == RETOUCHED


def test_a_retouch_of_the_source_is_followed(project):
    project.retouch("art/hero.png")
    project.run("export", "art/hero.png", "--refresh")
    assert project.shown_by("web/8.png") == RETOUCHED


def test_a_second_refresh_writes_nothing(project, host):
    project.redo("art/hero.png")
    refresh(host)
    written = (project / "tiny.webp").stat().st_mtime_ns
    refresh(host)
    assert (project / "tiny.webp").stat().st_mtime_ns == written


def test_a_deck_follows_one_of_its_slides(project):
    project.run("export", "night.png", "art/hero.png", "--out=talk.pdf")
    project.retouch("art/hero.png")
    project.run("export", "art/hero.png", "--refresh")
    assert pypdf.PdfReader(project / "talk.pdf").pages[1].images[0].image.getpixel((2, 2))[0] > 240


def test_a_refresh_in_a_copy_spares_the_first_project(project):
    project.copy()
    project.redo("art/hero.png")
    project.run("export", "art/hero.png", "--refresh")
    assert project.shown_by("web/8.png") == 3
    project.go_to(project.first)
    assert project.shown_by("web/8.png") == 1


@pytest.mark.parametrize("slides", ["ab", "ac", "abcd"])
def test_a_deck_of_a_folder_gets_the_slides_that_are_there_now(project, slides):
    project.make_a_set("abc", "deck/{index}.png")
    project.run("export", "deck", "--out=talk.pdf")
    answer = project.make_a_set(slides, "deck/{index}.png", "--overwrite")
    assert [Path(each["path"]).name for each in answer["stale"]] == ["talk.pdf"]
    project.run("export", "deck", "--refresh")
    assert len(pypdf.PdfReader(project / "talk.pdf").pages) == len(slides)
    assert not project.run("export", "deck", "--refresh").get("images")


def test_a_refresh_fails_if_a_source_is_gone(project, cli):
    project.run("export", "night.png", "art/hero.png", "--out=talk.pdf")
    (project / "night.png").unlink()
    project.retouch("art/hero.png")
    result = cli("export", "art/hero.png", "--refresh")
    assert "night.png, which is gone" in result.output
    assert result.exit_code == 1


def test_a_free_copy_of_an_edit_in_place_comes_from_no_other_file(project):
    project.make_a_set("a", "icons/")
    project.edit("icons/a.png")
    project.make_a_set("a", "copies/")
    assert "stale" not in project.edit("icons/a.png")


def test_a_deck_whose_slide_was_only_renamed_is_stale_no_longer_after_a_refresh(project, host):
    project.run("export", "web/", "--out=talk.pdf")
    (project / "web/15.png").rename(project / "web/15-results.png")
    refresh(host, "web")
    assert "stale" not in refresh(host, "web").data


def test_a_moved_projects_deck_is_not_taken_for_a_retouch_of_its_copys(user, project):
    original = user.project
    project.run("export", "art/", "--out=talk.pdf")
    project.copy()
    for number in range(3):
        user.write(f"art/{number}.png", pictures.encoded(pictures.scene(16 + number, 16)))
        project.run("export", "art/", "--refresh")
    project.go_to(original)
    project.move()
    user.write("art/more.png", pictures.encoded(pictures.scene(24, 16)))
    project.run("export", "art/", "--refresh")
    assert len(pypdf.PdfReader(project / "talk.pdf").pages) == 2
