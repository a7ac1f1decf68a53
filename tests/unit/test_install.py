import json
import sys
import tomllib
from importlib import metadata
from pathlib import Path

import pytest
import yaml

from agnes_mcp.cli.hosts import HOSTS
from agnes_mcp.hosts import jsonc, launch
from agnes_mcp.hosts.install import known
from tests.support.user import AGNES_KEY, COMMAND, REPOSITORY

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
    assert cli("install", name, *["--plain"] * (name == "dsh")).exit_code == 0
    assert path.read_text("utf-8") == printed
    assert path.is_relative_to(user.root)
    assert Path(command_in(name, printed)) == Path(COMMAND)
    assert AGNES_KEY not in printed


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
    assert [backup.read_bytes() for backup in path.parent.glob("*.bak")] == [before]
    assert path.read_bytes() == installed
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
    assert Path(entry["command"]) == Path(COMMAND)
    assert entry["timeout"] == 9
    assert entry["env"]["A"] == "1"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("cursor", '{"mcpServers": {'),
        ("cursor", '{"mcpServers": []}'),
        ("cursor", '{"mcpServers": {}, "mcpServers": {}}'),
        ("codex", "model = "),
        ("dsh", "insert: not a list"),
        ("dsh", "[{insert: [{id: other}]}]"),
    ],
)
def test_a_file_that_cannot_be_changed_safely_is_left_alone(user, cli, name, text):
    path = user.write(known()[name].path, text)
    result = cli("install", name)
    assert result.exit_code == 1
    assert list(path.parent.iterdir()) == [path]
    assert path.read_text("utf-8") == text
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


@pytest.mark.slow
@pytest.mark.parametrize(("name", "section"), [("cursor", "mcpServers"), ("vscode", "servers")])
def test_an_editors_entry_puts_files_in_the_folder_that_is_open(user, cli, name, section):
    cli("install", name)
    entry = json.loads(known()[name].path.read_text("utf-8"))[section]["agnes"]
    command = [entry["command"], *(word.replace("${workspaceFolder}", str(user.project)) for word in entry["args"])]
    image = user.host(command, cwd=user.home).generate(provider="placeholder", size="32x32", out="a.png").image
    assert Path(image["path"]) == user.project / "a.png"


def test_gemini_clis_own_variable_moves_its_file(user, cli):
    user.env["GEMINI_CLI_HOME"] = str(user.outside)
    cli("install", "gemini")
    assert (user.outside / ".gemini/settings.json").exists()


def codex_after_installing(user, cli, before):
    path = user.write(known()["codex"].path, before)
    cli("install", "codex")
    return path.read_text("utf-8")


def test_codex_passes_on_the_proxy_and_the_folders_besides_the_users_own_variables(user, cli):
    text = codex_after_installing(user, cli, '[mcp_servers.agnes]\ncommand = "x"\nenv_vars = ["MINE"]\n')
    passed_on = tomllib.loads(text)["mcp_servers"]["agnes"]["env_vars"]
    assert {"MINE", "HTTPS_PROXY", "https_proxy", "NO_PROXY", "XDG_CONFIG_HOME", "XDG_DATA_HOME"} <= set(passed_on)


@pytest.mark.parametrize(("before", "wait"), [("[tui]\n", 5000), ("mcp_optional_startup_grace_ms = 0\n", 0)])
def test_codex_waits_for_the_server_unless_the_user_chose_otherwise(user, cli, before, wait):
    assert tomllib.loads(codex_after_installing(user, cli, before))["mcp_optional_startup_grace_ms"] == wait


def test_codexs_schema_line_stays_first(user, cli):
    assert codex_after_installing(user, cli, "#:schema ./s.json\n").startswith("#:schema ./s.json\n")


def verdict(cli, name):
    return next((line.strip() for line in cli("doctor").stdout.splitlines() if f"  {name}: " in line), None)


@every_host
def test_doctor_tells_whether_an_entry_still_points_here(user, cli, name):
    assert verdict(cli, name) is None
    cli("install", name)
    path = known()[name].path
    assert verdict(cli, name) == f"ok    {name}: {path} points at this installation"
    user.write(path, path.read_text("utf-8").replace(json.dumps(COMMAND), '"/moved/agnes-mcp"'))
    assert verdict(cli, name).endswith(f"does not exist, /moved/agnes-mcp. Run: agnes-mcp install {name}")
    assert cli("doctor").exit_code == 1


def test_doctor_tells_of_an_entry_for_another_installation(user, cli):
    other = user.write(user.outside / Path(COMMAND).name, "")
    other.chmod(0o755)
    user.write(known()["gemini"].path, json.dumps({"mcpServers": {"agnes": {"command": str(other)}}}))
    assert "points at another installation" in verdict(cli, "gemini")


def test_doctor_tells_of_a_cursor_entry_that_names_no_workspace(user, cli):
    user.write(known()["cursor"].path, json.dumps({"mcpServers": {"agnes": {"command": COMMAND, "args": []}}}))
    assert verdict(cli, "cursor").endswith("files may miss it. Run: agnes-mcp install cursor")


def test_the_bundle_starts_without_saved_settings_or_a_system_python():
    manifest = json.loads((REPOSITORY / "manifest.json").read_text("utf-8"))
    assert not any(setting["required"] for setting in manifest["user_config"].values())
    assert "runtimes" not in manifest["compatibility"]
    assert manifest["privacy_policies"]
