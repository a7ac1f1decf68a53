"""A set's folder that was moved or copied, as into a new worktree, costs nothing and harms no other."""

import itertools
import json
import shutil

import pytest
from PIL import Image

from tests.support import pictures, sheets

SET = {"prompt": "{subject}", "subjects": ["a", "b"], "provider": "relay"}
THINGS = {"subjects": ["thing 1", "thing 2", "thing 3"], "provider": "agnes"}
SMALL, TWO_SIZES = {"size": "16x16"}, {"sizes": ["16x16", "8x8"]}
moved_or_copied = pytest.mark.parametrize("how", [shutil.move, shutil.copytree], ids=["moved", "copied"])


@pytest.fixture(autouse=True)
def _each_picture_is_another(user):
    reds = itertools.count(10, 10)
    user.relay.draw = lambda *_: pictures.encoded(Image.new("RGB", (64, 64), (next(reds), 0, 0)))


@pytest.fixture
def run(host):
    def run(project, out="icons/", sizing=SMALL, **arguments):
        result = host.generate(**SET | sizing | arguments, out=f"{project}/{out}")
        assert set(result.statuses) == {"done"}, result.text
        assert "incomplete" not in result.text, result.text

    return run


def edit(host, path):
    return host.generate("with a hat", images=[path], out=path, overwrite=True, provider="relay").image


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*.png")}


def changed(folder, before):
    return sorted(name for name, data in contents(folder).items() if before.get(name) != data)


@pytest.mark.parametrize("is_run_in_the_copy", [True, False])
@pytest.mark.parametrize("project", ["old", "new"])
@pytest.mark.parametrize(
    ("out", "sizing", "files"),
    [
        ("icons/", SMALL, ["icons/a.png"]),
        ("icons/", TWO_SIZES, ["icons/a-16.png", "icons/a-8.png"]),
        ("{width}/{subject}.png", TWO_SIZES, ["16/a.png", "8/a.png"]),
    ],
)
def test_a_redo_replaces_the_files_of_its_own_copy(user, host, run, out, sizing, files, project, is_run_in_the_copy):
    run("old", out, sizing)
    shutil.copytree(user.project / "old", user.project / "new")
    if is_run_in_the_copy:
        run("new", out, sizing)
    before = contents(user.project)
    host.call("redo_images", ids=[f"{project}/{files[0]}"], overwrite=True)
    assert changed(user.project, before) == [f"{project}/{name}" for name in files]


@moved_or_copied
def test_a_redo_there_is_the_sets_picture(user, host, run, how):
    run("old")
    how(user.project / "old", user.project / "new")
    assert host.call("redo_images", ids=["new/icons/a.png"], overwrite=True).image
    before = contents(user.project)
    run("new", overwrite=True)
    assert contents(user.project) == before
    assert len(user.relay.seen) == 3


@moved_or_copied
def test_a_file_that_is_deleted_there_comes_back_for_free(user, run, how):
    run("old")
    how(user.project / "old", user.project / "new")
    before = contents(user.project)
    (user.project / "new/icons/a.png").unlink()
    run("new")
    assert contents(user.project) == before
    assert len(user.relay.seen) == 2


@moved_or_copied
@pytest.mark.parametrize("overwrite", [True, False])
@pytest.mark.parametrize("where", ["old", "new"])
def test_an_edit_before_or_after_the_move_is_kept(user, host, run, how, where, overwrite):
    run("old")
    if where == "old":
        edit(host, "old/icons/a.png")
    how(user.project / "old", user.project / "new")
    if where == "new":
        edit(host, "new/icons/a.png")
    before = contents(user.project)
    for _ in range(2):
        run("new", overwrite=overwrite)
    assert contents(user.project) == before
    assert len(user.relay.seen) == 3


def test_a_copy_keeps_its_picture_though_the_first_project_has_redone_it(user, host, run):
    run("old")
    shutil.copytree(user.project / "old", user.project / "new")
    host.call("redo_images", ids=["old/icons/a.png"], overwrite=True)
    before = contents(user.project)
    run("new", overwrite=True)
    assert contents(user.project) == before
    assert len(user.relay.seen) == 3


def test_a_moved_file_is_known_though_many_later_ones_have_its_name(user, host, run):
    run("old")
    for number in range(9):
        run(f"other-{number}", prompt=f"{{subject}} {number}", subjects=["a"])
    shutil.move(user.project / "old", user.project / "new")
    before = contents(user.project)
    host.call("redo_images", ids=["new/icons/a.png"], overwrite=True)
    assert changed(user.project, before) == ["new/icons/a.png"]


def test_another_folder_gets_the_same_pictures_and_the_first_keeps_them(user, run):
    run("old")
    run("new", overwrite=True)
    assert contents(user.project / "new") == contents(user.project / "old")
    assert len(user.relay.seen) == 2


@pytest.mark.parametrize(
    ("first", "then", "added"),
    [(SMALL, TWO_SIZES, ["a-16.png", "a-8.png", "b-16.png", "b-8.png"]), (TWO_SIZES, SMALL, ["a.png", "b.png"])],
)
@pytest.mark.parametrize("out", ["icons/", "icons/{subject}.png"])
def test_a_name_that_gains_or_loses_its_width_is_the_same_pictures(user, run, out, first, then, added):
    run("old", out, first)
    icons = user.project / "old/icons"
    before = contents(icons)
    run("old", out, then)
    assert changed(icons, before) == added
    assert (icons / "a.png").read_bytes() == (icons / "a-16.png").read_bytes()
    assert len(user.relay.seen) == 2


@pytest.mark.parametrize("together", [{"sheet": True, "background": "transparent"}, {"consistent": True}])
def test_one_of_a_sheet_or_a_series_is_redone_in_a_fresh_copy(user, host, run, together):
    user.agnes.usual = sheets.drawing()
    call = {**THINGS, **together}
    run("old", "{index}.png", **call)
    shutil.copytree(user.project / "old", user.project / "new")
    before = contents(user.project)
    assert host.call("redo_images", ids=["new/02.png"], prompt="thing 7", overwrite=True).image
    bought = len(user.agnes.seen)
    run("new", "{index}.png", **call, overwrite=True)
    assert changed(user.project, before) == ["new/02.png"]
    assert len(user.agnes.seen) == bought


def test_a_sheet_gains_a_size_for_free(user, run):
    user.agnes.usual = sheets.drawing()
    call = {**THINGS, "sheet": True, "background": "transparent"}
    run("old", **call)
    run("old", sizing=TWO_SIZES, **call)
    found = [sheets.colour_in((user.project / f"old/icons/thing-{n}-16.png").read_bytes()) for n in (1, 2, 3)]
    assert found == [sheets.colour_for(f"thing {n}") for n in (1, 2, 3)]
    assert len(user.agnes.seen) == 1


@pytest.fixture
def cat(host):
    """A generated reference, whose original has more detail than its file."""
    return host.generate("a cat", size="24x16", out="old/cat.png", provider="relay").image


@moved_or_copied
def test_a_set_with_a_generated_reference_costs_nothing_there(user, run, cat, how):
    run("old", images=["old/cat.png"])
    how(user.project / "old", user.project / "new")
    run("new", images=["new/cat.png"])
    assert len(user.relay.seen) == 3


def test_an_edit_there_keeps_its_size(user, host, cat):
    shutil.copytree(user.project / "old", user.project / "new")
    hat = host.generate("a hat", images=["new/cat.png"], out="new/hat.png", provider="relay").image
    assert pictures.opened(hat["path"]).size == (24, 16)
    assert hat["parents"] == [cat["id"]]


def test_an_export_in_place_there_spares_the_first_project(user, host, cat):
    shutil.copytree(user.project / "old", user.project / "new")
    before = contents(user.project)
    assert host.call("export_image", image="new/cat.png", size="12x8", out="new/cat.png", overwrite=True).image
    assert changed(user.project, before) == ["new/cat.png"]
    assert host.record(cat["id"])["path"] == cat["path"]


def test_a_redo_there_is_paid_by_that_project(user, cli, monkeypatch):
    old, new = user.project / "old", user.project / "new"
    old.mkdir()
    monkeypatch.chdir(old)
    cli("generate", "a cat", "--size=24x16", "--out=cat.png", "--provider=relay")
    shutil.copytree(old, new)
    monkeypatch.chdir(new)
    cli("redo", "cat.png", "--overwrite")
    assert json.loads(cli("spending", "--project", "--json").stdout)["spending"]["images"] == 1


def test_a_lists_deleted_file_comes_back_there_for_free(user, cli):
    user.write("old/assets.toml", '[[asset]]\nprompt = "a"\nsize = "16x16"\nprovider = "relay"\nout = "a.png"\n')
    cli("batch", "old/assets.toml")
    picture = (user.project / "old/a.png").read_bytes()
    shutil.move(user.project / "old", user.project / "new")
    (user.project / "new/a.png").unlink()
    cli("batch", "new/assets.toml")
    assert (user.project / "new/a.png").read_bytes() == picture
    assert len(user.relay.seen) == 1


@moved_or_copied
def test_a_changed_file_costs_nothing_after_a_second_move(user, run, how):
    run("first")
    user.write("first/icons/b.png", pictures.png(16, 16))
    how(user.project / "first", user.project / "second")
    run("second")
    how(user.project / "second", user.project / "third")
    run("third")
    assert len(user.relay.seen) == 2


@pytest.fixture
def copies(user, cli, monkeypatch):
    """Two projects that have both run the set. Gives the id of its first picture, in the project that ran it first."""
    command = ("generate", "{subject}", "--subject=a", "--subject=b", "--size=16x16", "--out=./", "--provider=relay")
    old, new = user.project / "old", user.project / "new"
    old.mkdir()
    monkeypatch.chdir(old)
    first = json.loads(cli(*command, "--json").stdout)["images"][0]
    shutil.copytree(old, new)
    monkeypatch.chdir(new)
    cli(*command)
    return first["id"]


@pytest.mark.parametrize("project", ["old", "new"])
@pytest.mark.parametrize("command", [("redo", "--overwrite"), ("history", "delete", "--files")], ids=["redo", "delete"])
def test_an_id_touches_only_this_projects_copy(user, cli, monkeypatch, copies, command, project):
    before = contents(user.project)
    monkeypatch.chdir(user.project / project)
    cli(*command, copies)
    after = contents(user.project)
    assert [name for name in before if after.get(name) != before[name]] == [f"{project}/a.png"]


def test_a_list_gets_back_the_picture_of_its_lock(user, cli):
    user.write("assets.toml", '[[asset]]\nprompt = "a"\nsize = "16x16"\nprovider = "relay"\nout = "a.png"\n')
    cli("batch", "assets.toml")
    picture, lock = (user.project / "a.png").read_bytes(), (user.project / "assets.toml.lock").read_bytes()
    cli("redo", "a.png", "--overwrite")
    cli("batch", "assets.toml")
    user.write("assets.toml.lock", lock)
    (user.project / "a.png").unlink()
    cli("batch", "assets.toml")
    assert (user.project / "a.png").read_bytes() == picture


@pytest.mark.parametrize("is_run_after_the_redo", [True, False])
def test_a_lists_deleted_size_comes_back_as_its_other_size_is(user, cli, is_run_after_the_redo):
    user.write("assets.toml", '[[asset]]\nprompt = "a"\nsizes = ["16w", "8w"]\nprovider = "relay"\nout = "a.png"\n')
    cli("batch", "assets.toml")
    cli("redo", "a-16.png", "--overwrite")
    if is_run_after_the_redo:
        cli("batch", "assets.toml")
    redone = (user.project / "a-8.png").read_bytes()
    (user.project / "a-8.png").unlink()
    cli("batch", "assets.toml")
    assert (user.project / "a-8.png").read_bytes() == redone


def test_a_list_leaves_what_another_projects_list_was_told_to_write_there(user, cli, monkeypatch):
    row = '[[asset]]\nprompt = "{}"\nsize = "16x16"\nprovider = "relay"\nout = "{}"\n'
    user.write("one/assets.toml", row.format("a", "logo.png"))
    user.write("two/assets.toml", row.format("b", "../one/logo.png"))
    cli("batch", "one/assets.toml")
    cli("batch", "two/assets.toml", "--overwrite")
    theirs = (user.project / "one/logo.png").read_bytes()
    cli("batch", "one/assets.toml")
    user.write("one/assets.toml", row.format("c", "logo.png"))
    cli("batch", "one/assets.toml")
    assert (user.project / "one/logo.png").read_bytes() == theirs


def prompts_of_the_project(project):
    return [image["prompt"] for image in project.run("history", "--project")["images"]]


def test_a_moved_project_still_has_its_history(project):
    project.make_a_set("a")
    project.move()
    assert prompts_of_the_project(project) == ["a"]


def test_a_moved_project_still_has_its_spending(project):
    project.make_a_set("ab")
    project.move()
    assert project.run("history", "--project", "--since=today")["spending"]["images"] == 2


def test_another_project_does_not_get_the_history_of_one_that_is_gone(user, project):
    project.make_a_set("a")
    project.move()
    (user.root / "other").mkdir()
    project.go_to(user.root / "other")
    assert prompts_of_the_project(project) == []
