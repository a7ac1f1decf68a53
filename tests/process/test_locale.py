"""On Linux the locale decides which characters a file's name may hold."""

import json
import sys

import pytest

pytestmark = [
    pytest.mark.real_start,
    pytest.mark.skipif(sys.platform != "linux", reason="elsewhere names are always Unicode"),
]


@pytest.fixture
def ascii_user(user):
    """Someone whose system, and so whose own folders, know only ASCII."""
    user.project = user.outside
    user.state = user.state.rename(user.root / "state")
    user.env |= {"HOME": str(user.outside), "AGNES_MCP_HOME": str(user.state), "LC_ALL": "C", "PYTHONUTF8": "0"}
    return user


def generate(user, **call):
    user.write("list.jsonl", json.dumps({"prompt": "a fox", "size": "8x8"} | call))
    return user.run("batch", "list.jsonl")


def test_a_paid_image_is_kept_though_its_prompt_cannot_be_its_name(ascii_user):
    generate(ascii_user, prompt="黄昏的灯塔 at dusk")
    assert [path.name[16:] for path in (ascii_user.outside / "Pictures/agnes").glob("*.png")] == ["at-dusk.png"]


def test_an_out_that_cannot_be_a_name_is_refused_with_the_cause(ascii_user):
    assert "UTF-8 locale" in generate(ascii_user, out="图.png").stderr


def test_a_folder_in_the_settings_that_cannot_be_a_name_is_refused_with_the_cause(ascii_user):
    ascii_user.configure('output_dir = "~/图片"')
    assert "UTF-8 locale" in generate(ascii_user).stderr


def test_a_subject_that_cannot_be_a_name_is_refused_before_it_is_bought(ascii_user):
    result = ascii_user.host().generate("an icon of {subject}", each=["猫"], out="icons/", size="8x8")
    assert "UTF-8 locale" in result.refusal
    assert not ascii_user.agnes.seen
