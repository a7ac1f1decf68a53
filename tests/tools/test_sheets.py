"""Buying many in one picture, and a series that follows its first."""

import json
from pathlib import Path

import anyio
import pytest

from agnes_mcp.service.arguments import Redo
from agnes_mcp.service.making.generate import again
from tests.support import artist, pictures, sheets
from tests.support.pictures import opened
from tests.support.standin import refuse

ICONS = {"prompt": "An icon of {subject}", "sheet": True, "background": "transparent", "size": "64x64", "out": "icons/"}
SLIDES = {"prompt": "A slide of {subject}", "consistent": True, "size": "320x180", "out": "slides/{index}.png"}


def things(*numbers):
    return [f"thing {number}" for number in numbers]


def colours_in(folder):
    return {path.stem: sheets.colour_in(path) for path in folder.iterdir()}


def their_colours(*numbers):
    return {f"thing-{number}": sheets.COLOURS[number] for number in numbers}


@pytest.fixture(autouse=True)
def _a_model_that_draws_sheets(user):
    user.agnes.usual = user.relay.usual = sheets.drawing()


def test_nine_subjects_are_one_purchase_and_each_file_has_its_own(user, host):
    result = host.generate(**ICONS, subjects=things(*range(9)))
    assert len(user.agnes.seen) == 1
    assert colours_in(user.project / "icons") == their_colours(*range(9))
    assert len({image["id"] for image in result.images}) == 9
    assert {opened(image["path"]).size for image in result.images} == {(64, 64)}


@pytest.mark.slow
def test_ten_subjects_are_two_even_sheets(user, host):
    host.generate(**ICONS, subjects=[*things(*range(9)), "another 0"])
    assert ["exactly 5 " in seen.fields["prompt"] for seen in user.agnes.seen] == [True, True]


def sizes_in(folder):
    return {opened(path).size for path in folder.iterdir()}


@pytest.mark.slow
def test_the_cells_of_two_sheets_match_with_no_size_given(user, host):
    host.generate(**ICONS | {"size": None}, subjects=[*things(*range(9)), "another 0", "another 1"])
    assert sizes_in(user.project / "icons") == {(512, 512)}


def test_stickers_of_two_calls_match_with_no_size_given(user, host):
    for numbers in (range(5), (5, 6)):
        host.generate(**ICONS | {"size": None}, subjects=things(*numbers))
    assert sizes_in(user.project / "icons") == {(512, 512)}


def test_the_history_names_a_sheet_by_its_subjects(host, cli):
    host.generate(**ICONS, subjects=things(0, 1))
    assert "thing 0, thing 1" in cli("history").stdout


def test_a_set_with_no_size_grows_at_the_size_that_it_has(user, host):
    host.generate(**ICONS | {"size": None}, subjects=things(*range(5)))
    before = sizes_in(user.project / "icons")
    host.generate(**ICONS | {"size": None}, subjects=things(*range(6)))
    assert sizes_in(user.project / "icons") == before


def test_a_grown_set_with_no_size_is_not_bought_or_built_again(user, host):
    for count in (4, 5, 5):
        result = host.generate(**ICONS | {"size": None}, subjects=things(*range(count)), overwrite=True)
    assert (len(user.agnes.seen), list(user.project.parent.rglob("replaced/*"))) == (2, [])
    assert [image["reused"] for image in result.images] == [True] * 5


def test_a_panel_that_is_added_has_the_width_of_the_others(user, host):
    for count in (5, 6):
        host.generate(**ICONS | {"size": None, "background": None}, subjects=things(*range(count)))
    assert len({width for width, _ in sizes_in(user.project / "icons")}) == 1


def test_a_new_take_of_a_cell_with_no_size_matches_the_others(user, host):
    host.generate(**ICONS | {"size": None}, subjects=things(*range(5)))
    host.call("redo_images", ids=["icons/thing-1.png"], overwrite=True)
    assert len(sizes_in(user.project / "icons")) == 1


@pytest.mark.slow
def test_a_sheet_is_drawn_large_enough_for_its_cells(user, host):
    host.generate(**ICONS | {"size": "512x512"}, subjects=things(*range(9)))
    assert user.agnes.seen[0].fields["size"] == "2K"


def test_an_opaque_sheet_is_parted_at_its_gutters(user, host):
    result = host.generate(**ICONS | {"background": None}, subjects=things(0, 1, 2, 3))
    assert colours_in(user.project / "icons") == their_colours(0, 1, 2, 3)
    assert pictures.near(opened(result.images[0]["path"]).getpixel((1, 1)), sheets.COLOURS[0], 25)


@pytest.mark.parametrize("count", [5, 6])
def test_an_opaque_sheet_with_no_gutters_is_parted_at_its_seams(user, host, count):
    grounds = [(228, 228, 230), (16, 40, 60), (20, 70, 50), (200, 205, 220), (60, 20, 70), (255, 255, 255)]
    sheet = sheets.tiles(grounds, 3, figures=sheets.COLOURS[:count])
    user.agnes.usual = artist.draws(lambda seen, size: sheet)
    host.generate(**ICONS | {"background": None}, subjects=things(*range(count)))
    assert colours_in(user.project / "icons") == their_colours(*range(count))


def test_a_transparent_sheet_that_was_not_split_gives_transparent_cells_by_its_id(user, host):
    user.agnes.usual = sheets.drawing(missing=1)
    sheet = host.generate(**ICONS, subjects=things(0, 1, 2, 3)).images[0]
    cells = host.call("export_image", image=sheet["id"], split="3", out="cells/").images
    assert [opened(cell["path"]).convert("RGBA").getpixel((0, 0))[3] for cell in cells] == [0] * 3


def test_a_sheets_cost_is_given_once(user, host):
    user.configure(relay="price = 0.04")
    result = host.generate(**ICONS, subjects=things(0, 1, 2), provider="relay")
    assert [image["cost"]["amount"] for image in result.images if "cost" in image] == [0.04]


def test_a_sheet_with_a_figure_missing_names_no_file(user, host):
    user.agnes.usual = sheets.drawing(missing=1)
    result = host.generate(**ICONS, subjects=things(0, 1, 2, 3))
    assert list(user.project.rglob("*.png")) == []
    assert {image["incomplete"] for image in result.images} == {True}
    assert "3" in result.images[0]["notes"][0]


@pytest.mark.slow
@pytest.mark.parametrize("by_its_batch", [True, False])
def test_a_redo_draws_such_a_sheet_once_more(user, host, by_its_batch):
    user.agnes.next.append(sheets.drawing(missing=1))
    first = host.generate(**ICONS, subjects=things(0, 1, 2, 3))
    host.call("redo_images", ids=[first.data["batch"] if by_its_batch else first.images[0]["id"]])
    assert colours_in(user.project / "icons") == their_colours(0, 1, 2, 3)
    assert len(user.agnes.seen) == 2


@pytest.mark.parametrize("how", ["last", "its id", "the console"])
@pytest.mark.parametrize(
    ("call", "names"),
    [
        (ICONS | {"subjects": things(0, 1)}, ["thing-0.png", "thing-1.png"]),
        ({"prompt": "thing 0", "sizes": ["32w", "64w"], "out": "icons/{width}.png"}, ["32.png", "64.png"]),
    ],
    ids=["cells", "sizes"],
)
def test_a_redo_of_a_failed_picture_writes_all_its_files(user, host, service, how, call, names):
    user.agnes.next.append(refuse(400, "no", "content_policy_violation"))
    host.generate(**call)
    [failed] = host.history()
    if how == "the console":
        anyio.run(again, service, Redo.read({"ids": [failed["id"]]}))
    else:
        host.call("redo_images", ids=["last" if how == "last" else failed["id"]])
    assert sorted(path.name for path in user.project.glob("icons/*")) == names
    assert len(user.agnes.seen) == 2


def test_a_second_run_rebuilds_a_deleted_cell_and_resizes_for_free(user, host):
    host.generate(**ICONS, subjects=things(0, 1, 2))
    (user.project / "icons/thing-1.png").unlink()
    result = host.generate(**ICONS | {"size": "48x48"}, subjects=things(2, 1, 0), overwrite=True)
    assert len(user.agnes.seen) == 1
    assert colours_in(user.project / "icons") == their_colours(0, 1, 2)
    assert {opened(image["path"]).size for image in result.images} == {(48, 48)}


@pytest.mark.slow
def test_a_set_that_grows_gets_a_sheet_of_the_new_subjects_in_the_first_ones_style(user, host):
    host.generate(**ICONS, subjects=things(0, 1, 2))
    host.generate(**ICONS, subjects=things(3, 0, 1, 2, 4))
    second = user.agnes.seen[1]
    assert "exactly 2 " in second.fields["prompt"]
    assert len(second.uploads) == 1
    assert colours_in(user.project / "icons") == their_colours(0, 1, 2, 3, 4)


def test_a_cell_is_redone_alone_with_its_sheet_as_the_style(user, host):
    host.generate(**ICONS, subjects=things(0, 1, 2))
    others = {name: (user.project / f"icons/thing-{name}.png").read_bytes() for name in (0, 2)}
    redone = host.call("redo_images", ids=["icons/thing-1.png"], overwrite=True).image
    request = user.agnes.seen[1]
    assert "thing 0" not in request.fields["prompt"]
    assert "style reference" in request.fields["prompt"]
    assert artist.mean_difference(request.upload().resize((64, 64)), opened(user.agnes.made[0]).resize((64, 64))) < 2
    assert (redone["relative_path"], redone["width"]) == ("icons/thing-1.png", 64)
    assert {name: (user.project / f"icons/thing-{name}.png").read_bytes() for name in (0, 2)} == others


@pytest.mark.slow
def test_last_means_a_cell_that_was_redone_alone(host):
    host.generate(**ICONS, subjects=things(0, 1, 2))
    host.call("redo_images", ids=["icons/thing-1.png"])
    assert host.call("export_image", image="last", out="last.png").image["width"] == 64


@pytest.mark.parametrize("subjects", [things(0), things(0, 1)])
def test_a_sheet_falls_back_whole(user, host, subjects):
    user.configure('fallback = ["relay"]')
    user.agnes.usual = refuse(401, "Invalid token")
    result = host.generate(**ICONS | {"background": None}, subjects=subjects)
    assert [opened(image["path"]).size for image in result.images] == [(64, 64)] * len(subjects)
    assert len(user.relay.seen) == 1


@pytest.mark.slow
def test_the_set_keeps_a_cell_that_was_redone(user, host):
    host.generate(**ICONS, subjects=things(0, 1, 2))
    host.call("redo_images", ids=["icons/thing-1.png"], overwrite=True)
    redone = (user.project / "icons/thing-1.png").read_bytes()
    host.generate(**ICONS, subjects=things(0, 1, 2), overwrite=True)
    assert (user.project / "icons/thing-1.png").read_bytes() == redone
    assert len(user.agnes.seen) == 2


@pytest.mark.parametrize("is_an_edit", [False, True])
def test_overwrite_keeps_a_cell_that_was_corrected(user, host, is_an_edit):
    host.generate(**ICONS, subjects=things(0, 1))
    file = "icons/thing-1.png"
    if is_an_edit:
        host.generate("thing 5", images=[file], out=file, overwrite=True)
    else:
        host.call("redo_images", ids=[file], prompt="thing 5", overwrite=True)
    host.generate(**ICONS, subjects=things(0, 1), overwrite=True)
    assert sheets.colour_in(user.project / file) == sheets.COLOURS[5]


def test_a_cells_id_exports_that_cell_with_the_sheets_detail(user, host):
    cell = host.generate(**ICONS, subjects=things(0, 1, 2)).images[2]
    large = host.call("export_image", image=cell["id"], size="160x160", out="large.png").image
    assert sheets.colour_in(large["path"]) == sheets.COLOURS[2]
    assert "notes" not in large


@pytest.mark.slow
def test_frames_are_one_purchase_and_the_figure_holds_still(user, host):
    walk = host.generate("a knight walks", frames=5, fps=10, out="walk.webp").image
    across = [sheets.eye_in(frame)[0] for frame in sheets.frames_in(walk["path"])]
    assert len(user.agnes.seen) == 1
    assert len(across) == 5
    assert max(across) - min(across) <= 1.5


def test_frames_in_a_png_are_an_atlas(user, host):
    host.generate("a knight walks", frames=4, size="64x64", out="walk.png")
    described = json.loads((user.project / "walk.json").read_bytes())
    assert list(described["frames"]) == ["walk-01", "walk-02", "walk-03", "walk-04"]
    assert opened(user.project / "walk.png").size == (136, 136)  # each frame has 2 pixels around it


@pytest.mark.parametrize("first", ["walk.gif", "walk.png"])
def test_an_animation_or_an_atlas_is_exported_larger_from_its_original(host, first):
    host.generate("a knight walks", frames=4, fps=5, size="32x32", out=first)
    large = host.call("export_image", image=first, size="128x128", out="large.gif").image
    assert [frame.size for frame in sheets.frames_in(large["path"])] == [(128, 128)] * 4
    assert opened(large["path"]).info["duration"] == 200
    assert "notes" not in large


def test_a_set_writes_an_atlass_json_file_again(user, host):
    call = {"subjects": ["walks"], "frames": 4, "size": "32x32", "out": "{subject}.png"}
    host.generate(**call)
    (user.project / "walks.json").unlink()
    host.generate(**call)
    assert sorted(path.name for path in user.project.iterdir()) == ["walks.json", "walks.png"]
    assert len(user.agnes.seen) == 1


@pytest.mark.slow
@pytest.mark.parametrize("folder", ["made", "moved"])
def test_one_figures_animations_share_a_scale_and_a_ground_line_in_an_atlas(user, host, folder):
    user.write("hero.png", pictures.png(64, 64))
    for name, heights in (("walk", [0, 0, 0]), ("jump", [0, 220, 0])):
        strip = sheets.strip([0, 10, 20], heights, size=(900, 600))
        user.agnes.usual = artist.draws(lambda seen, _, strip=strip: artist.on_background(strip, artist.key_in(seen)))
        host.generate(name, images=["hero.png"], frames=3, size="96x96", out=f"made/{name}.gif")
    (user.project / "made").rename(user.project / folder)
    atlas = opened(host.call("export_image", image=f"{folder}/*.gif", combine="atlas", out="all.png").image["path"])
    frames = json.loads((user.project / "all.json").read_bytes())["frames"]

    def figure_in(name):
        x, y, width, height = frames[name]["frame"].values()
        return atlas.crop((x, y, x + width, y + height)).getchannel("A").point(lambda alpha: alpha > 127).getbbox()

    assert figure_in("walk-01")[1::2] == pytest.approx(figure_in("jump-01")[1::2], abs=2)
    assert figure_in("jump-02")[3] < figure_in("jump-01")[3] - 30


@pytest.mark.slow
def test_a_body_stays_in_its_place_from_one_animation_to_the_next(user, host):
    user.write("hero.png", pictures.png(64, 64))
    for name, arms in (("walk", [0, 5, 10]), ("swing", [0, 50, 100])):
        strip = sheets.strip(arms, size=(900, 600), places=[60, 360, 660])
        user.agnes.usual = artist.draws(lambda seen, _, strip=strip: artist.on_background(strip, artist.key_in(seen)))
        host.generate(name, images=["hero.png"], frames=3, size="96x96", out=f"{name}.gif")
    atlas = opened(host.call("export_image", image="*.gif", combine="atlas", out="all.png").image["path"])
    frames = json.loads((user.project / "all.json").read_bytes())["frames"]

    def figure_in(name):
        x, y, width, height = frames[name]["frame"].values()
        return atlas.crop((x, y, x + width, y + height)).getchannel("A").point(lambda alpha: alpha > 127)

    assert figure_in("walk-01").getbbox() == pytest.approx(figure_in("swing-01").getbbox(), abs=3)
    left, _, right, _ = figure_in("swing-03").getbbox()
    assert (right - left) / (figure_in("swing-01").getbbox()[2] - left) == pytest.approx(171 / 71, rel=0.08)


def test_too_few_frames_give_no_animation(user, host):
    user.agnes.usual = sheets.drawing(missing=1)
    assert host.generate("a knight walks", frames=5, out="walk.gif").image["incomplete"]
    assert not (user.project / "walk.gif").exists()


def test_a_series_sends_its_first_picture_with_the_others(user, host):
    host.generate(**SLIDES, subjects=things(0, 1, 2))
    first, *others = user.agnes.seen
    assert ("thing 0" in first.fields["prompt"], first.uploads) == (True, [])
    assert [sheets.colour_in(seen.uploads[0][1]) for seen in others] == [sheets.COLOURS[0]] * 2
    assert colours_in(user.project / "slides") == dict(zip(("01", "02", "03"), sheets.COLOURS, strict=False))


def test_nothing_follows_a_first_picture_that_failed_until_it_is_redone(user, host):
    user.agnes.next.append(refuse(400, "content policy violation"))
    first = host.generate(**SLIDES, subjects=things(0, 1, 2))
    assert first.statuses == ["failed"] * 3
    assert len(user.agnes.seen) == 1
    assert host.call("redo_images", ids=[first.data["batch"]]).statuses == ["done"] * 3
    assert [len(seen.uploads) for seen in user.agnes.seen[1:]] == [0, 1, 1]


def test_a_redo_and_a_later_entry_follow_the_first_picture_too(user, host):
    host.generate(**SLIDES, subjects=things(0, 1))
    host.call("redo_images", ids=["slides/02.png"], overwrite=True)
    host.generate(**SLIDES, subjects=things(0, 1, 2))
    assert [sheets.colour_in(seen.uploads[0][1]) for seen in user.agnes.seen[1:]] == [sheets.COLOURS[0]] * 3


def test_a_slide_that_is_put_between_two_renumbers_them_for_free(user, host):
    host.generate(**SLIDES, subjects=things(0, 2))
    host.generate(**SLIDES, subjects=things(0, 1, 2), overwrite=True)
    assert colours_in(user.project / "slides") == dict(zip(("01", "02", "03"), sheets.COLOURS, strict=False))
    assert len(user.agnes.seen) == 3


@pytest.mark.parametrize("order", [things(0, 3, 1, 2), things(0, 2)])
def test_renumbering_needs_overwrite_and_is_never_done_by_halves(user, host, order):
    host.generate(**SLIDES, subjects=things(0, 1, 2))
    assert "overwrite" in host.generate(**SLIDES, subjects=order).refusal
    assert len(list((user.project / "slides").iterdir())) == 3


def test_a_slide_that_is_replaced_names_the_deck_that_still_has_it(host):
    host.generate(**SLIDES, subjects=things(0, 1))
    host.call("export_image", image="slides/", out="deck.pdf")
    assert "deck.pdf" in host.call("redo_images", ids=["slides/02.png"], prompt="thing 2", overwrite=True).text


def test_a_slide_that_is_left_over_is_named(host):
    host.generate(**SLIDES, subjects=things(0, 1, 2))
    assert "03.png" in host.generate(**SLIDES, subjects=things(0, 2), overwrite=True).images[0]["notes"][0]


@pytest.mark.parametrize("by_a_fallback", [False, True])
def test_a_redo_follows_the_first_picture_as_it_is_now(user, host, by_a_fallback):
    user.configure('fallback = ["relay"]')
    user.agnes.usual = refuse(401, "Invalid token") if by_a_fallback else sheets.drawing()
    host.generate(**SLIDES, subjects=things(0, 1))
    user.agnes.usual = sheets.drawing()
    host.call("redo_images", ids=["slides/01.png"], prompt="thing 4", overwrite=True)
    host.call("redo_images", ids=["slides/02.png"], overwrite=True)
    assert [sheets.colour_in(data) for _, data in user.agnes.seen[-1].uploads] == [sheets.COLOURS[4]]


def test_a_presets_picture_is_called_a_style(user, host):
    user.write("look.png", pictures.png(64, 64))
    host.call("set_defaults", preset="look", images=["look.png"])
    host.generate(preset="look", size="1K")
    assert "only a style reference" in user.agnes.seen[0].fields["prompt"]


def test_several_sizes_are_one_purchase_and_one_preview(user, host):
    result = host.generate(sizes=["320w", "640w"], ratio="16:9", out="hero-{width}.webp")
    assert [(image["relative_path"], image["height"]) for image in result.images] == [
        ("hero-320.webp", 180),
        ("hero-640.webp", 360),
    ]
    assert len(user.agnes.seen) == 1
    assert len(result.previews) == 1


def test_a_size_that_joins_a_set_is_built_for_free(user, host):
    call = {"subjects": things(0, 1), "out": "{subject}-{width}.png"}
    host.generate(**call, sizes=["32x32", "64x64"])
    host.generate(**call, sizes=["32x32", "64x64", "96x96"])
    assert sheets.colour_in(user.project / "thing-1-96.png") == sheets.COLOURS[1]
    assert len(user.agnes.seen) == 2


def test_a_colour_as_the_background_puts_the_cut_out_on_it(user, host):
    user.agnes.usual = artist.paints_on_the_key
    logo = host.generate(background="#102030", size="128x128", out="logo.png").image
    assert opened(logo["path"]).convert("RGBA").getpixel((2, 2)) == (16, 32, 48, 255)


def test_subjects_go_with_items_that_only_name_models(user, host):
    items = [{"provider": "agnes"}, {"provider": "relay", "model": "gpt-image-2"}]
    result = host.generate("{subject}", subjects=things(0, 1), items=items, size="64x64", out="compare/")
    assert sorted(path.stem for path in (user.project / "compare").iterdir()) == [
        "thing-0-agnes",
        "thing-0-gpt-image-2",
        "thing-1-agnes",
        "thing-1-gpt-image-2",
    ]
    assert [image["number"] for image in result.images] == [1, 2, 3, 4]


def test_one_error_is_worded_once_for_a_model(user, host):
    words = "the prompt was rejected by the content policy, for a reason that takes a good many words to give"
    user.agnes.usual = refuse(400, words)
    assert host.generate(subjects=things(0, 1, 2)).text.count(words) == 1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"frames": 10**9}, "frames"),
        ({"frames": 1}, "frames"),
        ({"sheet": True}, "subjects"),
        ({"fps": 8}, "frames"),
        ({"frames": 4, "sheet": True, "subjects": ["a"]}, "sheet"),
        ({"frames": 4, "out": "walk.jpg"}, "jpg"),
        ({"size": "64x64", "padding": "32"}, "padding"),
        ({"size": "64x64", "sizes": ["32x32"]}, "sizes"),
        ({"background": "greenish"}, "greenish"),
    ],
)
def test_what_cannot_work_is_refused_before_it_is_bought(user, host, arguments, cause):
    assert cause in host.generate(**arguments).refusal
    assert user.agnes.seen == []


@pytest.mark.slow
def test_an_atlas_is_not_resized_from_under_its_json_file(user, host):
    host.generate("a robot waves", frames=4, out="wave.png")
    in_place = {"image": "wave.png", "size": "64x64", "out": "wave.png", "overwrite": True}
    assert "is an atlas" in host.call("export_image", **in_place).refusal
    host.call("export_image", combine="atlas", **in_place)
    frames = json.loads((user.project / "wave.json").read_text("utf-8"))["frames"]
    assert {each["frame"]["w"] for each in frames.values()} == {64}


@pytest.mark.slow
def test_five_panels_leave_their_sheets_empty_place_out(host):
    cells = host.generate("{subject}", subjects=things(0, 1, 2, 3, 4), sheet=True).images
    last = opened(cells[4]["path"])
    assert pictures.near(last.getpixel((last.width - 9, 9)), sheets.COLOURS[4], 30)


def test_a_cell_with_no_out_is_named_after_its_own_subject(host):
    cells = host.generate("{subject}", subjects=things(0, 1), sheet=True, background="transparent").images
    assert [Path(cell["path"]).name[:8] for cell in cells] == ["thing-0-", "thing-1-"]


@pytest.mark.slow
def test_a_redo_of_a_sheets_id_gives_its_cells_anew(host):
    host.generate("{subject}", subjects=things(0, 1), sheet=True, background="transparent")
    redone = host.call("redo_images", ids=[host.history()[0]["id"]]).images
    assert [sheets.colour_in(cell["path"]) for cell in redone] == list(sheets.COLOURS[:2])


@pytest.mark.parametrize("background", ["transparent", None])
def test_the_placeholder_draws_a_sheet_that_can_be_cut(host, background):
    call = {"subjects": list("abcde"), "sheet": True, "background": background, "size": "32x32", "out": "cells/"}
    cells = host.generate(provider="placeholder", **call).images
    assert [cell.get("relative_path") for cell in cells] == [f"cells/{name}.png" for name in "abcde"]


def test_the_placeholder_draws_frames_that_differ(user, host):
    host.generate(provider="placeholder", frames=8, size="96x96", out="walk.gif")
    assert len({frame.tobytes() for frame in sheets.frames_in(user.project / "walk.gif")}) == 8


def test_pixel_art_that_is_joined_keeps_its_hard_edges(user, host):
    user.agnes.usual = sheets.drawing()
    host.generate(
        "{subject}", subjects=["runs", "jumps"], frames=4, size="32x32", pixel_art=True, out="m/{subject}.gif"
    )
    atlas = host.call("export_image", image="m/", combine="atlas", size="50x50", out="all.png").image
    assert {alpha for _, alpha in opened(atlas["path"]).convert("RGBA").getchannel("A").getcolors()} == {0, 255}
