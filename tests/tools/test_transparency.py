"""A transparent background on any provider."""

from pathlib import Path

import pytest
from PIL import Image, ImageDraw, ImageFilter

from tests.support import artist, pictures, vendors
from tests.support.pictures import near, opened
from tests.support.standin import refuse, succeed

CLEAR = {"background": "transparent", "size": "1K"}
BADGE = artist.badge(1024)


@pytest.fixture(autouse=True)
def _painters(user):
    user.agnes.usual = user.relay.usual = artist.paints_on_the_key


def is_clear(image):
    return opened(image["path"]).convert("RGBA").getpixel((1, 1))[3] == 0


def test_agnes_is_asked_for_a_key_and_the_original_is_kept(user, host):
    image = host.generate("a badge", **CLEAR).image
    assert artist.visible_error(opened(image["path"]), BADGE) < 1.3
    assert [Path(image["original"]).read_bytes()] == user.agnes.made
    assert host.record(image["id"])["prompt"] == "a badge"


@pytest.mark.parametrize(
    ("prompt", "kept"),
    [
        ("A fox on a transparent background, flat", "A fox, flat"),
        ("Transparent glass, isolated on pure white background", "clear glass"),
        ("一只猫，透明背景，扁平风格", "一只猫，扁平风格"),
        ("Make the background transparent", "the same subject"),
    ],
)
def test_no_other_ground_is_named_to_the_model(user, host, prompt, kept):
    host.generate(prompt, **CLEAR)
    assert f"background: {kept}\n" in user.agnes.seen[0].fields["prompt"].replace(" ,", ",")


@pytest.mark.parametrize(
    ("prompt", "key"),
    [
        ("a fox", "green"),
        ("a frog", "magenta"),
        ("绿色的龙", "magenta"),
        ("in #22cc44", "magenta"),
        ("green and pink", "blue"),
    ],
)
def test_the_key_is_a_colour_that_the_prompt_does_not_use(user, host, prompt, key):
    host.generate(prompt, **CLEAR)
    assert f"solid {key} " in user.agnes.seen[0].fields["prompt"]


def test_a_transparent_reference_goes_up_on_a_key_that_it_does_not_use(user, host):
    (leaf := Image.new("RGBA", (200, 200))).paste((40, 200, 40, 255), (50, 50, 150, 150))
    host.generate(images=[str(user.write("leaf.png", pictures.encoded(leaf)))], **CLEAR)
    assert user.agnes.seen[0].upload().getpixel((0, 0)) == (255, 0, 255)


def test_a_model_with_alpha_is_asked_for_it_and_its_file_is_the_result(user, host):
    user.relay.usual = artist.draws(lambda seen, size: BADGE)
    image = host.generate("a badge", provider="relay", **CLEAR).image
    assert user.relay.seen[0].fields.items() >= {"prompt": "a badge", "background": "transparent"}.items()
    assert [Path(image["path"]).read_bytes()] == user.relay.made


def test_one_that_refuses_is_asked_for_a_key_instead(user, host):
    user.relay.next.append(refuse(400, "Transparent background is not supported for this model."))
    assert is_clear(host.generate(provider="relay", **CLEAR).image)
    assert len(user.relay.made) == 1


def test_a_refusal_that_was_not_about_the_parameter_after_all_ends_it(user, host):
    user.relay.usual = refuse(400, "This background is not allowed.")
    assert host.generate(provider="relay", **CLEAR).error["code"] == "bad_request"
    assert len(user.relay.seen) == 2


def test_a_route_that_cannot_carry_it_asks_for_a_key(user, host):
    vendors.serve_only(user.relay, "chat")
    host.generate(provider="relay", model="gemini-nano-banana-3", **CLEAR)
    assert "#00FF00" in user.relay.seen[-1].fields["messages"][0]["content"][0]["text"]


@pytest.mark.parametrize("scene", [artist.street(512, 512), pictures.scene(512, 512)], ids=["a photo", "half green"])
def test_a_scene_is_not_passed_off_and_replaces_nothing(user, host, scene):
    user.agnes.next.append(artist.draws(lambda seen, size: scene))
    logo = user.write("logo.png", before := pictures.png(8, 8))
    image = host.generate(out="logo.png", overwrite=True, **CLEAR).image
    assert "nothing could be cut out" in image["notes"][-1]
    assert logo.read_bytes() == before
    assert Path(image["path"]).read_bytes() == user.agnes.made[0]


def test_redoing_one_that_came_to_nothing_fills_its_file(user, host):
    user.agnes.next.append(artist.draws(lambda seen, size: artist.street(512, 512)))
    failed = host.generate(out="logo.png", **CLEAR).image
    assert host.call("redo_images", ids=[failed["id"]]).image["relative_path"] == "logo.png"


def test_a_redo_on_another_provider_is_transparent_in_its_own_way(user, host):
    user.relay.usual = artist.draws(lambda seen, size: BADGE)
    first = host.generate(provider="relay", **CLEAR).image
    assert is_clear(host.call("redo_images", ids=[first["id"]], provider="agnes").image)


def test_a_cut_out_is_made_again_for_free_when_its_file_is_gone(user, host):
    image = host.generate(out="logo.png", **CLEAR).image
    Path(image["path"]).unlink()
    assert is_clear(host.call("export_image", image=image["id"], out="logo.png").image)
    assert len(user.agnes.seen) == 1


def test_a_preset_holds_it_and_a_jpeg_overrules_the_preset(user, host):
    host.call("set_defaults", preset="icons", background="transparent", size="128x128")
    assert is_clear(host.generate(preset="icons").image)
    assert "cannot be transparent" in host.generate(preset="icons", out="a.jpg").image["notes"][0]


def test_opaque_puts_a_cut_out_in_a_scene(user, host):
    logo = host.generate(**CLEAR).image
    scene = host.generate("on a mug", images=[logo["id"]], background="opaque").image
    assert not is_clear(scene)
    assert user.agnes.seen[1].upload().getpixel((0, 0)) == (255, 255, 255)


@pytest.mark.slow
def test_transparency_that_is_not_kept_is_noted(user, host):
    theirs = str(user.write("theirs.png", pictures.encoded(artist.badge(200))))
    assert "The first image is transparent" in host.generate(images=[theirs], out="a.jpg").image["notes"][0]


def test_a_transparent_file_with_no_id_stays_transparent(user, host):
    user.write("theirs.png", pictures.encoded(artist.badge(200)))
    assert is_clear(host.generate("in gold", images=["theirs.png"], size="1K").image)


@pytest.mark.parametrize("saved", [{}, {"preset": "sticker"}], ids=["defaults", "preset"])
def test_a_saved_background_makes_no_cut_out_of_a_photos_edit(user, host, saved):
    host.call("set_defaults", background="transparent", **saved)
    user.write("holiday.png", pictures.png(64, 64))
    user.agnes.usual = succeed
    host.generate("remove the tourist", images=["holiday.png"], size="1K", **saved)
    assert user.agnes.seen[0].fields["prompt"] == "remove the tourist"


def test_a_cut_out_is_never_cropped_through_its_subject(user, host):
    user.write("badge.png", pictures.encoded(BADGE))
    for arguments in ({"size": "900x200"}, {"ratio": "1:3"}):
        result = opened(host.call("export_image", image="badge.png", **arguments).image["path"])
        assert artist.aspect_of_subject(result) == pytest.approx(artist.aspect_of_subject(BADGE), rel=0.03)


def test_the_placeholder_is_transparent_too(host):
    assert is_clear(host.generate(provider="placeholder", **CLEAR).image)


def test_an_export_in_doubt_replaces_nothing(user, host):
    (two_grounds := artist.on_background(artist.badge(640), (0, 255, 0))).paste((40, 150, 45), (0, 0, 640, 50))
    source = user.write("a.png", before := pictures.encoded(two_grounds))
    image = host.call("export_image", image="a.png", background="transparent", out="a.png", overwrite=True).image
    assert source.read_bytes() == before
    assert image["relative_path"] == "a-2.png"


def test_a_batch_whose_cut_outs_came_to_nothing_is_completed_by_a_redo(user, host):
    user.agnes.usual = artist.draws(lambda seen, size: artist.street(*size))
    first = host.generate(subjects=["x", "y"], background="transparent", size="64x64", out="icons/")
    assert "redo_images" in first.data["next"]
    user.agnes.usual = artist.paints_on_the_key
    host.call("redo_images", ids=[first.data["batch"]])
    assert sorted(file.name for file in (user.project / "icons").iterdir()) == ["x.png", "y.png"]
    assert "is done" in host.call("redo_images", ids=[first.data["batch"]]).refusal


def test_a_command_that_could_not_write_its_file_fails(user, cli):
    user.agnes.usual = artist.draws(lambda seen, size: artist.street(*size))
    assert cli("generate", "a fox", "--background", "transparent", "--size", "64x64", "--out", "a.png").exit_code == 1


def test_the_jpeg_of_a_cut_out_gets_its_real_transparency_back(user, host):
    user.agnes.usual = artist.paints_on_the_key
    logo = host.generate(background="transparent", size="256x256").image
    host.call("export_image", image=logo["id"], out="logo.jpg")
    again = host.call("export_image", image="logo.jpg", background="transparent", out="again.png").image
    assert opened(again["path"]).tobytes() == opened(logo["path"]).tobytes()


def test_a_hole_that_lies_in_the_shadow_opens(user, host):
    shadow = Image.new("L", (512, 512))
    ImageDraw.Draw(shadow).circle((276, 276), 150, 110)
    subject = Image.new("RGBA", shadow.size)
    subject.putalpha(shadow.filter(ImageFilter.GaussianBlur(8)))
    ImageDraw.Draw(subject).circle((256, 256), 150, None, (235, 120, 40), 100)
    user.write("ring.png", pictures.encoded(artist.on_background(subject, (0, 255, 0))))
    cut = opened(host.call("export_image", image="ring.png", background="transparent").image["path"])
    assert near(cut.getpixel((256, 256)), (0, 0, 0, 110), 20)
