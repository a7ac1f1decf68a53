import json
import locale
import re
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import pictures
from tests.support.standin import refuse
from tests.support.user import eventually


def test_paths_go_to_stdout_and_the_rest_to_stderr(user):
    result = user.run("generate", "一盏灯", "--size", "64x64", "--count", "2", "--out", "图/")
    assert [Path(line).name for line in result.stdout.splitlines()] == ["一盏灯-1.png", "一盏灯-2.png"]
    ids = [image["id"] for image in json.loads(user.run("history", "--json").stdout)["images"]]
    assert result.returncode == 0
    assert sorted(re.findall(r"img_\w+", result.stderr)) == sorted(ids)


def test_the_status_is_1_unless_every_image_is_done(user, cli):
    user.agnes.next.append(refuse(400, "no", "content_policy_violation"))
    result = cli("generate", "a fox", "--size", "1K", "--count", "2")
    assert result.exit_code == 1
    assert len(result.stdout.splitlines()) == 1
    assert "content policy" in result.stderr


def test_a_prompt_may_be_piped_in(user, cli):
    cli("generate", "-", "--size", "1K", stdin="两行\n的提示词\n".encode("utf-16"))
    assert user.agnes.seen[0].fields["prompt"] == "两行\n的提示词"


def test_a_prompt_that_cmd_pipes_in_a_chinese_code_page_is_read_right(user, cli, monkeypatch):
    monkeypatch.setattr(locale, "getencoding", lambda: "cp936")
    cli("generate", "-", "--size", "1K", stdin="黄昏的灯塔\r\n".encode("cp936"))
    assert user.agnes.seen[0].fields["prompt"] == "黄昏的灯塔"


def test_a_pipe_gets_utf_8_whatever_the_code_page(user):
    user.env["PYTHONIOENCODING"] = "cp936"
    result = user.run("generate", "a fox", "--size", "8x8", "--out", "图 🦊.png")
    assert result.stdout.strip() == str(user.project / "图 🦊.png")


@pytest.mark.skipif(sys.platform != "win32", reason="only there is a pipe read in a code page")
def test_piped_json_reads_the_same_in_any_code_page(user):
    printed = user.run("generate", "一只猫", "--size", "8x8", "--out", "图.png", "--json").stdout.encode()
    assert json.loads(printed.decode("cp936"))["images"][0]["path"] == str(user.project / "图.png")


def test_bad_input_gets_a_sentence_and_no_traceback(user):
    result = user.run("generate", "a fox", "--size", "huge")
    assert result.returncode == 1
    assert result.stdout == ""
    assert len(result.stderr.splitlines()) == 1


def test_a_prompt_cannot_steer_the_terminal(cli):
    cli("generate", "a \x1b]0;title\x07 fox\nnext", "--provider", "placeholder")
    assert cli("history").stdout.removesuffix("\n").isprintable()


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
def test_ctrl_c_cancels_the_unsent_and_the_sent_are_still_saved(user, host):
    user.configure(agnes="rpm = 1")
    user.agnes.gate.clear()
    command = user.spawn("generate", "a fox", "--size", "1K", "--count", "2", stderr=subprocess.PIPE)
    eventually(lambda: user.agnes.seen)
    command.send_signal(signal.SIGINT)
    assert command.wait(30) == 130
    assert "Traceback" not in command.stderr.read()
    user.agnes.gate.set()
    eventually(lambda: [image["status"] for image in host.history()] == ["cancelled", "done"])


@pytest.mark.parametrize(("arguments", "heavy"), [(["--help"], "pydantic"), (["generate", "x", "--size", "1K"], "mcp")])
def test_commands_import_only_what_they_need(user, arguments, heavy):
    result = user.run("-X", "importtime", "-m", "agnes_mcp", *arguments, command=sys.executable)
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert result.returncode == 0
    assert "click" in imported
    assert heavy not in imported


def test_an_export_loads_nothing_that_reads_a_workflow(user):
    photo = user.write(user.project / "photo.png", pictures.png(64, 48))
    arguments = ["export", str(photo), "--out", "a.webp"]
    result = user.run("-X", "importtime", "-m", "agnes_mcp", *arguments, command=sys.executable)
    assert result.returncode == 0
    assert "agnes_mcp.providers.comfyui.graph" not in result.stderr


def test_doctor_shows_sources_and_tries_each_provider(user, cli):
    result = cli("doctor", "--generate")
    assert result.exit_code == 0
    assert len(user.originals()) == 1
    assert user.agnes.key not in result.output
    for words in ("sk-…3vK7", "(AGNES_API_KEY)", "(config.toml)", "with no proxy", "(agnes-image-2.5-flash)"):
        assert words in result.output


@pytest.mark.parametrize(
    ("mistake", "fix"),
    [
        (lambda user: user.env.update(AGNES_API_KEY="sk-other"), "other region"),
        (lambda user: user.env.update(AGNES_BASE_URL=f"{user.agnes.origin}/api"), "/api/v1"),
        (lambda user: user.write(user.output, "a file"), "is not a folder"),
        (lambda user: [user.env.pop(name) for name in ("AGNES_API_KEY", "RELAY_KEY")], "agnes-mcp key set"),
        (lambda user: user.configure("retries = many"), "not valid TOML"),
    ],
    ids=["region", "no v1", "output folder", "no key", "config"],
)
def test_doctor_gives_each_problems_fix(user, cli, mistake, fix):
    mistake(user)
    result = cli("doctor")
    assert result.exit_code == 1, result.output
    assert fix in result.output, result.output


def test_doctor_tells_of_a_provider_that_does_not_answer(user, cli):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        user.env["AGNES_BASE_URL"] = f"http://127.0.0.1:{closed.getsockname()[1]}"
        assert "could not connect" in cli("doctor").output
