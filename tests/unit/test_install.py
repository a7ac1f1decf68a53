import json
import os
import sys
import tomllib
from importlib import metadata
from pathlib import Path

import pytest
import yaml

from agnes_mcp.cli.hosts import HOSTS
from agnes_mcp.hosts import jsonc, launch
from agnes_mcp.hosts.install import known
from tests.support.user import AGNES_KEY, COMMAND

COMMENTED = """\
{
\t// mine, with a "quote" and a }
\t"url": "https://example.com/*", /* 中文 */
\t"SECTION": {
\t\t"other": {"command": "x", "env": {"A": "1"}}, // trailing
\t},
}
"""
EXISTING = {
    "dsh": "# mine\n- insert:\n    - id: other\n      config:\n        key: !!js process.env.KEY # why\n# the end\n",
    "codex": '# mine\nmodel = "x"\n\n[mcp_servers.other]\ncommand = "x" # why\n\n# about tui\n[tui]\na = 1\n',
}
SECTIONS = {"vscode": "servers", "opencode": "mcp", "codex": "mcp_servers"}
every_host = pytest.mark.parametrize("name", HOSTS)


def existing(name):
    return EXISTING.get(name) or COMMENTED.replace("SECTION", SECTIONS.get(name, "mcpServers"))


def command_in(name, text):
    if name == "dsh":
        return yaml.load(text, yaml.BaseLoader)[-1]["insert"][0]["config"]["command"]
    entry = (tomllib if name == "codex" else jsonc).loads(text)[SECTIONS.get(name, "mcpServers")]["agnes"]
    return entry["command"][0] if name == "opencode" else entry["command"]


def test_the_command_line_offers_every_known_host(user):
    assert tuple(known()) == HOSTS


@every_host
def test_a_new_file_gets_an_absolute_command_and_no_key(user, cli, name):
    path = known()[name].path
    printed = cli("install", name, "--print").stdout
    assert not path.exists()
    assert cli("install", name).exit_code == 0
    assert (path.read_text("utf-8"), path.is_relative_to(user.root)) == (printed, True)
    assert (Path(command_in(name, printed)), AGNES_KEY in printed) == (Path(COMMAND), False)


@every_host
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_everything_else_in_the_file_survives_adding_repeating_and_removing(user, cli, name, ending):
    before = existing(name).replace("\n", ending).encode()
    path = user.write(known()[name].path, before)
    cli("install", name)
    installed = path.read_bytes()
    assert Path(command_in(name, installed.decode())) == Path(COMMAND)
    assert set(before.splitlines(keepends=True)) < set(installed.splitlines(keepends=True))
    assert "nothing was changed" in cli("install", name).output
    assert ([backup.read_bytes() for backup in path.parent.glob("*.bak")], path.read_bytes()) == ([before], installed)
    cli("install", name, "--remove")
    assert path.read_bytes() == before


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_from_notepad_or_powershell_is_read(user, cli, encoding):
    path = user.write(known()["cursor"].path, '{"备注": "我的"}'.encode(encoding))
    cli("install", "cursor")
    assert list(json.loads(path.read_text("utf-8"))) == ["备注", "mcpServers"]


def test_an_old_entry_gets_the_new_command_and_keeps_the_users_additions(user, cli):
    old = {"mcpServers": {"agnes": {"command": "gone", "timeout": 9, "env": {"A": "1"}}}}
    path = user.write(known()["gemini"].path, json.dumps(old))
    cli("install", "gemini")
    entry = json.loads(path.read_text("utf-8"))["mcpServers"]["agnes"]
    assert (Path(entry["command"]), entry["timeout"], entry["env"]["A"]) == (Path(COMMAND), 9, "1")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("cursor", '{"mcpServers": {'),
        ("cursor", '{"mcpServers": []}'),
        ("cursor", '{"mcpServers": {}, "mcpServers": {}}'),
        ("codex", "model = "),
        ("dsh", "insert: not a list"),
        ("dsh", "[{insert: [{id: other}]}]"),
        ("dsh", "- insert:\n  - id: theirs\n    config: {serverName: agnes}\n"),
    ],
)
def test_a_file_that_cannot_be_changed_safely_is_left_alone(user, cli, name, text):
    path = user.write(known()[name].path, text)
    result = cli("install", name)
    assert (result.exit_code, os.listdir(path.parent), path.read_text("utf-8")) == (1, [path.name], text)  # noqa: PTH208
    assert Path(command_in(name, result.stdout)) == Path(COMMAND)


def test_removing_from_the_middle_of_a_file_keeps_the_comments_around_it(user, cli):
    ours = '\n[mcp_servers.agnes]\ncommand = "x"\n# why\nargs = [\n  "a",\n]\n\n[mcp_servers.agnes.env]\nA = "1"\n'
    path = user.write(known()["codex"].path, f"a = 1\n{ours}\n# about the next\n[mcp_servers.agnes2]\nb = 2\n")
    cli("install", "codex", "--remove")
    assert path.read_text("utf-8") == "a = 1\n\n# about the next\n[mcp_servers.agnes2]\nb = 2\n"


def test_a_throwaway_environment_is_named_by_its_source_and_never_by_a_bare_name(user, monkeypatch):
    source = {"url": "https://git.example/agnes-mcp", "vcs_info": {"commit_id": "abc"}}
    monkeypatch.setattr(sys, "prefix", str(user.home / ".cache/uv/archive-v0/x"))
    monkeypatch.setattr(metadata.PathDistribution, "read_text", lambda *_: json.dumps(source))
    user.env["UV"] = str(user.home / "uv")
    assert launch.find().args == ["tool", "run", "--from", "git+https://git.example/agnes-mcp@abc", "agnes-mcp"]
