"""A platform's whole set of files in one call."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from agnes_mcp import targets
from tests.support import artist, logos, pictures, sheets
from tests.support.logos import CLEAR, NAVY, RED, WHITE, extent_of, places_of
from tests.support.pictures import near, opened
from tests.support.user import REPOSITORY

FOREGROUND = "res/mipmap-xxxhdpi/ic_launcher_foreground.png"
IOS = "AppIcon.appiconset/AppIcon.png"
FRAMEWORK = Path("/usr/share/android-framework-res/framework-res.apk")
LOGOS = {
    "clear": logos.disc,
    "wide margins": lambda: logos.disc(size=(3000, 2000), radius=420),
    "on white": lambda: logos.disc(WHITE, (3000, 2000), 420),
    "on navy": lambda: logos.disc(NAVY),
    "rounded tile": logos.rounded_tile,
}


@pytest.fixture
def export(user, host):
    """Return the result of a call for a target. Its files are in `o`."""

    def export(target, logo=None, **arguments):
        if "image" not in arguments:
            user.write("logo.png", pictures.encoded(logo or logos.disc(), compress_level=1))
        return host.call("export_image", **{"image": "logo.png", "target": target, "out": "o/"} | arguments)

    return export


@pytest.fixture
def out(user):
    return user.project / "o"


@pytest.fixture
def stickers(user):
    def write(count, ground=CLEAR):
        for number in range(count):
            sticker = logos.disc(ground, (600, 600), 260, sheets.COLOURS[number])
            user.write(f"s/{number + 1}.png", pictures.encoded(sticker))

    return write


def notes_of(result):
    return " ".join(note for image in result.images for note in image.get("notes", ()))


def sizes_in(folder):
    return {
        path.relative_to(folder).as_posix(): opened(path).size for path in folder.rglob("*.*") if is_a_picture(path)
    }


def is_a_picture(path):
    return path.suffix not in (".json", ".xml", ".webmanifest")


def tiniest(favicon):
    icon = opened(favicon)
    icon.size = (16, 16)
    return icon.convert("RGBA")


# Icons


def test_the_manifest_names_the_icons_at_their_sizes(export, out):
    export("web-icons")
    icons = json.loads((out / "site.webmanifest").read_text("utf-8"))["icons"]
    assert [each["sizes"] for each in icons] == ["{}x{}".format(*opened(out / each["src"]).size) for each in icons]


def test_the_favicon_holds_three_sizes(export, out):
    export("web-icons")
    assert opened(out / "favicon.ico").info["sizes"] == {(16, 16), (32, 32), (48, 48)}


@pytest.mark.parametrize(
    ("folder", "address"), [("public/", "/"), ("web/public/my icons/", "/my%20icons/"), ("o/", "/")]
)
def test_the_answer_has_the_tags_for_the_page(export, folder, address):
    assert f"<link rel='manifest' href='{address}site.webmanifest'>" in notes_of(export("web-icons", out=folder))


def test_the_projects_name_stays_text_in_the_manifest(user, connect):
    project = user.write(user.outside / "it's {name} 站/logo.png", pictures.encoded(logos.disc())).parent
    connect(workspace=str(project)).call("export_image", image="logo.png", target="web-icons", out="o/")
    assert json.loads((project / "o/site.webmanifest").read_text("utf-8"))["name"] == "it's {name} 站"


@pytest.mark.parametrize("kind", LOGOS)
def test_an_ios_icon_has_no_alpha_channel(export, out, kind):
    export("ios-icon", LOGOS[kind]())
    [image] = json.loads((out / "AppIcon.appiconset/Contents.json").read_text("utf-8"))["images"]
    assert opened(out / "AppIcon.appiconset" / image["filename"]).mode == "RGB"


@pytest.mark.parametrize("kind", ["clear", "wide margins", "on white"])
def test_a_logo_has_one_size_whatever_its_margins(export, out, kind):
    export("ios-icon", LOGOS[kind]())
    assert extent_of(RED, out / IOS) == pytest.approx((750, 750), abs=10)


def test_a_finished_square_icon_stays_as_it_was_drawn(export, out):
    export("ios-icon", logos.disc(NAVY, (1024, 1024), 450))
    assert artist.mean_difference(opened(out / IOS), logos.disc(NAVY, (1024, 1024), 450)) == 0


def test_a_rounded_tile_fills_the_icon(export, out):
    export("ios-icon", logos.rounded_tile())
    assert near(opened(out / IOS).getpixel((2, 2)), NAVY)


def test_an_svg_is_drawn_sharp(user, export, out):
    user.write("logo.svg", logos.SVG)
    export("ios-icon", image="logo.svg")
    row = np.asarray(opened(out / IOS))[512, :512, 1]
    assert ((row > 45) & (row < 240)).sum() <= 2


@pytest.mark.parametrize(
    ("logo", "background", "corner"), [(RED, None, WHITE), (RED, "#14285a", NAVY), (WHITE, None, (31, 35, 40))]
)
def test_an_opaque_icon_gets_a_ground_that_shows_its_logo(export, out, logo, background, corner):
    export("ios-icon", logos.disc(colour=logo), background=background)
    assert opened(out / IOS).getpixel((0, 0)) == corner


def test_a_colour_leaves_clear_the_icons_that_may_be(export, out):
    export("web-icons", background="#14285a")
    assert opened(out / "icon-512.png").getpixel((0, 0))[3] == 0


@pytest.mark.parametrize("logo", [*LOGOS, "square", "wide", "photo"])
def test_androids_foreground_stays_in_its_safe_circle(export, out, logo):
    others = {
        "square": lambda: logos.block((900, 900)),
        "wide": lambda: logos.block((1500, 300)),
        "photo": lambda: artist.street(900, 600),
    }
    export("android-icon", (LOGOS | others)[logo]())
    seen = np.argwhere(np.asarray(opened(out / FOREGROUND).getchannel("A")) > 40)
    assert 20 < np.linalg.norm(seen - 215.5, axis=1).max() / 4 < 33


def test_a_maskable_icon_keeps_its_logo_in_the_safe_circle(export, out):
    export("web-icons", logos.disc(NAVY, radius=540))
    assert np.linalg.norm(places_of(RED, out / "icon-maskable-512.png") - 255.5, axis=1).max() < 0.4 * 512


def test_androids_background_has_the_ground_and_not_the_mark(export, out):
    export("android-icon", logos.disc(NAVY))
    assert opened(out / "res/mipmap-xxxhdpi/ic_launcher_background.png").getcolors() == [(432 * 432, NAVY)]


def test_a_mark_on_a_plate_shows_in_the_monochrome_icon(export, out):
    logo = logos.disc(colour=NAVY)
    logo.alpha_composite(logos.disc(radius=200, colour=WHITE))
    export("android-icon", logo)
    alpha = opened(out / "res/mipmap-xxxhdpi/ic_launcher_monochrome.png").getchannel("A")
    assert [alpha.getpixel((x, 216)) for x in (216, 300, 400)] == [0, 255, 0]


def test_the_stores_icon_has_32_bits(export, out):
    export("android-icon")
    assert opened(out / "play-store-512.png").mode == "RGBA"


def test_an_android_projects_webp_icons_get_no_twin(user, export, out):
    user.write("o/res/mipmap-hdpi/ic_launcher.webp", pictures.encoded(pictures.scene(72, 72), "WEBP"))
    export("android-icon", overwrite=True)
    assert [path.name for path in out.glob("res/mipmap-hdpi/ic_launcher.*")] == ["ic_launcher.webp"]


@pytest.mark.slow
@pytest.mark.skipif(
    not (shutil.which("aapt") and FRAMEWORK.exists()), reason="needs Debian's aapt and android-framework-res"
)
def test_androids_own_tool_builds_the_resources(user, export, out):
    export("android-icon")
    manifest = user.write(
        "o/AndroidManifest.xml",
        '<manifest xmlns:android="http://schemas.android.com/apk/res/android" package="a.b">'
        '<application android:icon="@mipmap/ic_launcher" android:roundIcon="@mipmap/ic_launcher_round"/></manifest>',
    )
    command = ["aapt", "package", "-M", manifest, "-S", out / "res", "-I", FRAMEWORK, "-F", out / "a.apk"]
    built = subprocess.run(command, capture_output=True, text=True, check=False)
    assert built.returncode == 0, built.stderr


def test_a_wide_logo_stays_whole(export, out):
    export("ios-icon", logos.block((1500, 300)))
    width, height = extent_of(RED, out / IOS)
    assert width / height == pytest.approx(5, abs=0.1)


def test_a_favicon_has_the_symbol_without_the_name(export, out):
    export("web-icons", logos.symbol_and_name())
    assert extent_of(RED, tiniest(out / "favicon.ico")) == (16, 16)


def test_the_note_on_a_wide_logo_gives_the_crop_for_its_symbol(export, out):
    box = re.search(r"give (\S+) as crop", notes_of(export("ios-icon", logos.symbol_and_name())))[1]
    export("ios-icon", logos.symbol_and_name(), crop=box, overwrite=True)
    assert extent_of(RED, out / IOS) == pytest.approx((758, 758), abs=8)


def test_a_white_logo_shows_in_a_browsers_tab(export, out):
    export("web-icons", logos.disc(colour=WHITE))
    assert near(tiniest(out / "favicon.ico").getpixel((0, 0)), (31, 35, 40, 255))


@pytest.mark.parametrize(("radius", "is_noted"), [(100, True), (400, False)])
def test_a_small_logo_is_noted(export, radius, is_noted):
    assert ("Use an SVG" in notes_of(export("ios-icon", logos.disc(radius=radius)))) == is_noted


def test_a_command_says_a_note_once(user, cli):
    user.write("logo.png", pictures.encoded(logos.block((1500, 300))))
    assert cli("export", "logo.png", "--target=android-icon", "--out=o/").stderr.count("long and thin") == 1


def test_a_logos_words_go_into_its_icons(export, out):
    export("ios-icon", Image.new("RGB", (1024, 1024), NAVY), layers=[{"text": "A", "size": "70%", "place": "center"}])
    assert len(places_of(WHITE, out / IOS)) > 20_000


# The second time


def test_a_second_call_keeps_every_file(export):
    export("web-icons")
    assert [image.get("reused") for image in export("web-icons").images] == [True] * 5


def test_a_new_logo_reaches_all_its_icons_by_a_refresh(user, host, export, out):
    export("web-icons")
    user.write("logo.png", pictures.encoded(logos.disc(colour=NAVY, radius=300)))
    host.call("export_image", image="logo.png", refresh=True)
    assert extent_of(NAVY, out / "icon-maskable-512.png") == pytest.approx((328, 328), abs=4)


def test_a_manifest_that_is_there_is_never_replaced(user, export):
    own = user.write("o/site.webmanifest", '{"name": "Mine"}')
    export("web-icons", overwrite=True)
    assert own.read_text("utf-8") == '{"name": "Mine"}'


@pytest.mark.parametrize(
    ("text", "is_noted"), [("{}", True), ('["/icon-192.png", "/icon-512.png", "/icon-maskable-512.png"]', False)]
)
def test_a_manifest_that_lacks_the_icons_is_noted(user, export, text, is_noted):
    user.write("o/site.webmanifest", text.encode("utf-16"))
    assert ("does not name icon-192.png" in notes_of(export("web-icons"))) == is_noted


def test_a_refused_call_writes_no_companion(user, export, out):
    user.write("o/icon-192.png", pictures.png(8, 8))
    export("web-icons")
    assert [path.name for path in out.iterdir()] == ["icon-192.png"]


LIST = """size = "64x64"
[[asset]]
image = "public/icon-512.png"
out = "small.png"
[[asset]]
image = "logo.png"
target = "web-icons"
out = "public/"
[[asset]]
image = "logo.png"
target = "ios-icon"
out = "public/"
"""


@pytest.fixture
def listed(user, cli):
    user.write("logo.png", pictures.encoded(logos.disc()))
    user.write("assets.toml", LIST)
    assert cli("batch", "assets.toml").exit_code == 0
    return user.project


def test_a_row_may_use_a_file_of_a_target(listed):
    assert opened(listed / "small.png").size == (64, 64)


def test_a_list_misses_a_deleted_companion(listed, cli):
    (listed / "public/site.webmanifest").unlink()
    assert "site.webmanifest" in cli("batch", "assets.toml", "--check").output


def test_a_list_brings_a_deleted_companion_back(listed, cli):
    (listed / "public/site.webmanifest").unlink()
    cli("batch", "assets.toml")
    assert (listed / "public/site.webmanifest").exists()


def test_a_list_follows_a_new_logo_and_leaves_an_edited_manifest(user, listed, cli):
    user.write("public/site.webmanifest", "{}")
    user.write("logo.png", pictures.encoded(logos.disc(colour=NAVY)))
    cli("batch", "assets.toml")
    assert len(places_of(NAVY, listed / "small.png")) > 2000
    assert (listed / "public/site.webmanifest").read_text("utf-8") == "{}"
    assert cli("batch", "assets.toml", "--check").exit_code == 0


# Social


def test_social_files_are_named_for_their_picture_and_use(export, out):
    export("social", artist.street(1600, 1200))
    assert sizes_in(out) == {
        "logo-link-preview.jpg": (1200, 630),
        "logo-square.jpg": (1080, 1080),
        "logo-portrait.jpg": (1080, 1350),
        "logo-story.jpg": (1080, 1920),
        "logo-youtube.jpg": (1280, 720),
        "logo-xiaohongshu.jpg": (1080, 1440),
        "logo-wechat-cover.jpg": (900, 383),
    }


@pytest.mark.parametrize("place", ["top", "bottom-right", "0,80%,100%,20%"])
@pytest.mark.parametrize("are_its_own", [True, False])
def test_a_storys_words_stay_out_of_what_is_covered(user, host, export, out, place, are_its_own):
    user.write("photo.png", pictures.encoded(Image.new("RGB", (1200, 1200), NAVY)))
    layers = [{"text": "Spring sale", "place": place, "color": "white"}]
    host.call("export_image", image="photo.png", layers=layers, out="hero.png")
    export("social", image="hero.png") if are_its_own else export("social", image="photo.png", layers=layers)
    words = places_of(WHITE, next(out.glob("*-story.jpg")))
    assert artist.is_within((*words.min(0)[::-1], *words.max(0)[::-1]), (64, 268, 1016, 1248))


def test_a_storys_logo_goes_to_the_top_and_not_into_its_middle(user, export, out):
    user.write("photo.png", pictures.encoded(Image.new("RGB", (1200, 1200), NAVY)))
    user.write("mark.png", pictures.encoded(logos.disc(radius=100, size=(200, 200))))
    export("social", image="photo.png", layers=[{"image": "mark.png"}])
    assert 268 < places_of(RED, next(out.glob("*-story.jpg")))[:, 0].max() < 600


# Sticker packs


@pytest.mark.parametrize(
    ("target", "files"),
    [
        ("wechat", {"01.png": (240, 240), "cover.png": (240, 240), "icon.png": (50, 50), "banner.png": (750, 400)}),
        ("line", {"01.png": (370, 320), "main.png": (240, 240), "tab.png": (96, 74)}),
        ("telegram", {"01.png": (512, 512), "thumbnail.png": (100, 100)}),
        ("whatsapp", {"01.webp": (512, 512), "tray.png": (96, 96)}),
    ],
)
def test_a_pack_has_its_platforms_files(stickers, export, out, target, files):
    stickers(1)
    export(f"{target}-stickers", image="s/")
    assert sizes_in(out) == files


def test_a_pack_is_numbered_in_order(stickers, export, out):
    stickers(3)
    export("telegram-stickers", image=["s/3.png", "s/1.png", "s/2.png"])
    colours = [opened(out / f"0{number}.png").getpixel((256, 256))[:3] for number in (1, 2, 3)]
    assert colours == [sheets.COLOURS[index] for index in (2, 0, 1)]


@pytest.mark.parametrize("layers", [None, ["Good morning"], ["dog"]])
@pytest.mark.parametrize(
    ("target", "name", "margin"),
    [("line", "01.png", 10), ("whatsapp", "01.webp", 16), ("wechat", "01.png", 6), ("telegram", "01.png", 8)],
)
def test_a_sticker_keeps_its_margin(stickers, export, out, layers, target, name, margin):
    stickers(1)
    export(f"{target}-stickers", image="s/", layers=layers)
    sticker = opened(out / name)
    inner = (margin, margin, sticker.width - margin, sticker.height - margin)
    assert artist.is_within(sticker.getchannel("A").getbbox(), inner)


def test_a_cover_has_no_caption(stickers, export, out):
    stickers(1)
    export("line-stickers", image="s/", layers=["Good morning"])
    assert len(places_of(WHITE, out / "main.png")) == 0


@pytest.mark.parametrize(
    ("target", "count", "note"),
    [
        ("line", 7, "8, 16, 24, 32, 40. This one has 7"),
        ("line", 8, None),
        ("whatsapp", 2, "3 to 30"),
        ("whatsapp", 3, None),
    ],
)
def test_a_count_that_the_platform_would_refuse_is_noted(stickers, export, target, count, note):
    stickers(count)
    notes = notes_of(export(f"{target}-stickers", image="s/"))
    assert note in notes if note else not notes


def test_a_sticker_with_a_background_is_noted(stickers, export):
    stickers(1, WHITE)
    assert "Add cutout" in notes_of(export("telegram-stickers", image="s/"))


def test_a_pack_is_cut_straight_from_a_sheet(user, export, out):
    user.write("sheet.png", sheets.on_green(sheets.grid(sheets.COLOURS[:3], size=(1500, 500))))
    export("whatsapp-stickers", image="sheet.png", split="3", background="transparent")
    assert sorted(sizes_in(out)) == ["01.webp", "02.webp", "03.webp", "tray.png"]


def test_a_pack_that_shrinks_loses_its_last_file(user, stickers, export, out):
    stickers(4)
    export("telegram-stickers", image="s/")
    (user.project / "s/2.png").unlink()
    export("telegram-stickers", image="s/", overwrite=True)
    assert sorted(sizes_in(out)) == ["01.png", "02.png", "03.png", "thumbnail.png"]


def colours_of_the_pack(out):
    return [opened(path).getpixel((256, 256))[:3] for path in sorted(out.glob("[0-9]*.png"))]


def refresh(host):
    return host.call("export_image", image="s/", refresh=True)


def test_a_refresh_adds_a_new_sticker_to_its_pack(host, stickers, export, out):
    stickers(2)
    export("telegram-stickers", image="s/")
    stickers(3)
    refresh(host)
    assert colours_of_the_pack(out) == list(sheets.COLOURS[:3])


def test_a_refresh_closes_the_gap_that_a_sticker_leaves(user, host, stickers, export, out):
    stickers(3)
    export("telegram-stickers", image="s/")
    (user.project / "s/2.png").unlink()
    refresh(host)
    assert colours_of_the_pack(out) == [sheets.COLOURS[0], sheets.COLOURS[2]]


def test_a_refreshed_pack_is_no_longer_stale(host, stickers, export):
    stickers(2)
    export("telegram-stickers", image="s/")
    stickers(3)
    refresh(host)
    assert refresh(host).data == {"images": [], "next": "Nothing that was made from this is out of date."}


def test_a_sticker_that_a_refresh_adds_has_its_own_caption(host, stickers, export, out):
    stickers(1)
    export("telegram-stickers", image="s/", layers=["No. {index}"])
    stickers(2)
    refresh(host)
    assert host.record(host.call("get_images", ids=["o/02.png"]).image["id"])["layers"] == [{"text": "No. 02"}]


@pytest.mark.parametrize("name", ["01.png", "03.png", "thumbnail.png"])
def test_a_refresh_of_a_pack_spares_a_persons_own_file(user, host, stickers, export, out, name):
    stickers(2)
    export("telegram-stickers", image="s/")
    own = user.write(f"o/{name}", pictures.encoded(logos.disc()))
    user.write("s/0.png", pictures.encoded(logos.disc(NAVY)))
    refresh(host)
    assert own.read_bytes() == pictures.encoded(logos.disc())


@pytest.fixture
def shifted(user, stickers, export):
    """A pack of two whose second was retouched, and whose folder has since got a new first sticker."""
    stickers(2)
    export("telegram-stickers", image="s/")
    user.write("o/02.png", pictures.encoded(logos.disc(CLEAR, (512, 512), 200, sheets.COLOURS[1])))
    user.write("s/0.png", pictures.encoded(logos.disc(CLEAR, (600, 600), 260, sheets.COLOURS[5])))


def test_a_pack_is_not_renumbered_around_a_retouched_sticker(shifted, host, out):
    remark = refresh(host).data["next"]
    assert colours_of_the_pack(out) == list(sheets.COLOURS[:2])
    assert "02.png would get another sticker" in remark


def test_such_a_pack_is_renumbered_once_the_retouch_is_moved_over_its_source(shifted, user, host, out):
    refresh(host)
    (out / "02.png").replace(user.project / "s/2.png")
    refresh(host)
    assert colours_of_the_pack(out) == [sheets.COLOURS[index] for index in (5, 0, 1)]


def test_a_pack_grows_behind_a_retouched_sticker_and_names_only_what_it_built(user, host, stickers, export):
    stickers(2)
    export("telegram-stickers", image="s/")
    user.write("o/02.png", pictures.encoded(logos.disc()))
    stickers(3)
    assert [image["relative_path"] for image in refresh(host).images] == ["o/03.png"]


@pytest.mark.parametrize("gone", [1, 2, 3])
def test_a_lists_pack_closes_the_gap_that_a_sticker_leaves(user, cli, stickers, out, gone):
    stickers(3)
    user.write("assets.toml", '[[asset]]\nimage = "s/"\ntarget = "telegram-stickers"\nout = "o/"\n')
    cli("batch", "assets.toml")
    (user.project / f"s/{gone}.png").unlink()
    cli("batch", "assets.toml")
    left = [colour for number, colour in enumerate(sheets.COLOURS[:3], 1) if number != gone]
    assert colours_of_the_pack(out) == left
    assert opened(out / "thumbnail.png").getpixel((50, 50))[:3] == left[0]
    assert cli("batch", "assets.toml", "--check").exit_code == 0


def test_a_list_numbers_its_captions_anew_when_a_picture_leaves(user, cli, host, stickers):
    stickers(2)
    user.write("assets.toml", '[[asset]]\nimage = "s/"\nlayers = ["No. {index}"]\nout = "o/"\n')
    cli("batch", "assets.toml")
    (user.project / "s/1.png").unlink()
    cli("batch", "assets.toml")
    assert host.record(host.call("get_images", ids=["o/2.png"]).image["id"])["layers"] == [{"text": "No. 01"}]


def test_a_pack_follows_its_folder_in_a_copy_of_the_project(user, cli, monkeypatch, stickers, export):
    stickers(1)
    export("telegram-stickers", image="s/")
    stickers(2)
    monkeypatch.chdir(copy := shutil.copytree(user.project, user.project.with_name("copy")))
    cli("export", "s", "--refresh")
    assert [len(colours_of_the_pack(each / "o")) for each in (copy, user.project)] == [2, 1]


def test_a_pack_that_is_made_from_another_leaves_out_its_covers(user, stickers, export):
    stickers(2)
    export("wechat-stickers", image="s/")
    export("telegram-stickers", image="o/", out="t/")
    assert sorted(sizes_in(user.project / "t")) == ["01.png", "02.png", "thumbnail.png"]


@pytest.fixture
def moving(user):
    first, *others = (logos.disc(size=(300, 300), radius=radius) for radius in (90, 110, 130))
    user.write("s/a.gif", pictures.encoded(first, "GIF", save_all=True, append_images=others, disposal=2, duration=100))


@pytest.mark.parametrize(
    ("target", "name", "frames"), [("wechat", "01.gif", 3), ("whatsapp", "01.webp", 3), ("wechat", "cover.png", 1)]
)
def test_an_animated_sticker_moves_and_its_cover_does_not(moving, export, out, target, name, frames):
    export(f"{target}-stickers", image="s/")
    assert getattr(opened(out / name), "n_frames", 1) == frames


def test_a_platform_that_takes_no_animations_refuses_one(moving, export):
    assert "takes only still pictures, and a moves" in export("telegram-stickers", image="s/").refusal


# Refusals, and the data


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"target": "tiktok"}, "Use one of web-icons, ios-icon"),
        ({"out": "icon.png"}, "has to be a folder"),
        ({"out": None}, "has to be a folder"),
        ({"size": "64x64"}, "web-icons decides size"),
        ({"image": "s/"}, "made of one logo, and 2 pictures"),
    ],
)
def test_a_call_that_cannot_work_names_the_cause(stickers, export, arguments, cause):
    stickers(2)
    assert cause in export(**{"target": "web-icons", "image": "s/1.png"} | arguments).refusal


def test_the_manuals_new_target_is_one_table(export, out, monkeypatch):
    table = re.search(r"```toml\n(.*?)```", (REPOSITORY / "docs/development.md").read_text("utf-8"), re.DOTALL)[1]
    monkeypatch.setitem(targets.all_targets(), *targets.read(table).popitem())
    export("chrome-extension")
    assert sizes_in(out) == {"icon-16.png": (16, 16), "icon-48.png": (48, 48), "icon-128.png": (128, 128)}


# The second day


def test_a_logo_with_a_white_name_goes_on_a_dark_ground(export, out):
    logo = Image.new("RGBA", (1000, 300))
    logo.paste(RED, (0, 0, 300, 300))
    logo.paste(WHITE, (400, 50, 1000, 250))
    export("ios-icon", logo)
    assert max(opened(out / IOS).getpixel((5, 5))) < 60


def test_a_logo_that_is_lost_on_its_background_is_noted(export):
    result = export("ios-icon", logos.disc(colour=(0, 0, 0)), background="#111")
    assert "can hardly be seen" in result.image["notes"][-1]


def test_a_name_that_runs_from_edge_to_edge_gets_margins(export, out):
    logo = Image.new("RGB", (1000, 1000), WHITE)
    logo.paste(RED, (0, 400, 1000, 600))
    export("ios-icon", logo)
    assert extent_of(RED, out / IOS)[0] < 900


@pytest.mark.parametrize("folder", ["Assets.xcassets", "Assets.xcassets/AppIcon.appiconset/"])
def test_the_icon_set_lands_in_its_catalogue_whichever_is_named(user, export, folder):
    export("ios-icon", out=folder)
    assert (user.project / "Assets.xcassets" / IOS).is_file()


def test_a_list_can_tell_a_pack_by_its_targets_name():
    every = targets.all_targets().values()
    assert [each.name.endswith("stickers") for each in every] == [each.takes == "set" for each in every]
