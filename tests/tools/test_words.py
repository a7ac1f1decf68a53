"""Each reader gets a message in its own language and terms."""

import base64
import json
import re
from contextlib import closing

import pytest
from starlette.testclient import TestClient

from agnes_mcp.console.app import application
from agnes_mcp.service.context import CONSOLE, Service
from tests.support.standin import refuse

CHINESE = re.compile(r"[\u4e00-\u9fff]")


@pytest.fixture
def console(user):
    with closing(Service(CONSOLE)) as service:
        yield TestClient(application("t", service), "http://127.0.0.1", headers={"Authorization": "Bearer t"})


@pytest.fixture
def failed(user, host):
    user.agnes.usual = refuse(401, "Invalid token")
    return host.generate(size="1K").images[0]["id"]


def test_a_model_reads_english_whatever_the_setting(user, host):
    user.configure('language = "zh"')
    user.agnes.usual = refuse(401, "Invalid token")
    assert not CHINESE.search(host.generate().text + host.generate(size="huge").text)


@pytest.mark.parametrize(
    ("setting", "system", "chinese"),
    [("zh", "en_US.UTF-8", True), ("auto", "zh_CN.UTF-8", True), ("en", "zh_CN.UTF-8", False), ("auto", "C", False)],
)
def test_the_command_line_follows_the_setting_and_else_the_system(user, cli, setting, system, chinese):
    user.configure(f'language = "{setting}"')
    user.env["LANG"] = system
    said = [cli("generate", "a fox", "--size", "huge").stderr, cli("generate", "--help").stdout, cli("get").stderr]
    assert [bool(CHINESE.search(text)) for text in said] == [chinese] * 3


def test_a_broken_settings_file_is_explained_in_its_own_language(user, cli):
    user.configure('language = "zh"\n= broken')
    assert "不是有效的 TOML" in cli("history").stderr


def test_one_stored_failure_is_worded_for_each_reader(user, host, cli, console, failed):
    user.env["LANG"] = "zh_CN.UTF-8"
    assert "`agnes-mcp key set agnes`" in host.record(failed)["error"]["message"]
    assert "或用 `agnes-mcp key set agnes`" in json.loads(cli("history", "show", failed).stdout)["error"]["message"]
    in_the_console = console.get(f"/api/history/{failed}", headers={"Accept-Language": "zh-CN"}).json()["error"]
    assert "请在“设置”里更换" in in_the_console["message"]
    assert "agnes-mcp" not in in_the_console["message"]
    assert "拒绝了" in host.record(f"{failed}?language=zh")["error"]["message"]


def test_an_argument_is_named_as_its_reader_knows_it(host, cli, console):
    assert host.call("export_image", image="last", max_kb=-1).refusal.startswith("max_kb should")
    assert cli("export", "last", "--max-kb", "-1").stderr.startswith("Error: --max-kb should")
    assert "max_kb" not in console.post("/api/export", json={"image": "last", "max_kb": -1}).json()["error"]


def test_the_console_names_the_file_that_was_dropped(console):
    dropped = f"data:image/png;name=%E7%AC%94%E8%AE%B0.png;base64,{base64.b64encode(b'no picture').decode()}"
    error = console.post("/api/generate", json={"prompt": "a", "images": [dropped]}).json()["error"]
    assert error.startswith("'笔记.png' is not an image")


def test_a_users_braces_stay_text_in_a_message(host):
    assert host.generate(size="{@size} {text}").refusal.startswith("size '{@size} {text}' is not")


@pytest.mark.parametrize(
    "line", ["generat x", "generate a b", "generate x --size", "console --port abc", "install foo"]
)
def test_a_malformed_command_is_explained_in_chinese(user, cli, line):
    user.configure('language = "zh"')
    assert not re.search(r"[A-Za-z]+ [a-z]+ [a-z]+", re.sub("`.*`", "", cli(*line.split()).stderr))
