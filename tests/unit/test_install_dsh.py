"""The plugin's copy in DSH's home, and its row in the patch file."""

import json
import shutil
import tomllib

import pytest
import yaml

from agnes_mcp.hosts.dsh import package
from tests.support.user import COMMAND, REPOSITORY

RELEASED = """\
# before
- insert:
    - id: mcp-agnes
      name: '@deepseek-ai/dsh-mcp-client'
      config:
        serverName: agnes
        transport: stdio
        command: "/old/agnes-mcp" # mine
        args: []
        toolCallTimeoutMs: 90000
        env:
          EXTRA: !!js process.env.HOME
- id: mcp-agnes
  disabled: false
"""


@pytest.fixture
def patch(user):
    return user.home / ".dsh/cordis.patch.yml"


def row_in(patch):
    return yaml.load(patch.read_text("utf-8"), yaml.BaseLoader)[0]["insert"][0]


def test_the_row_names_a_package_that_is_there(cli, patch):
    cli("install", "dsh")
    folder = patch.parent / "node_modules" / row_in(patch)["name"]
    exports = json.loads((folder / "package.json").read_text("utf-8"))["exports"]
    assert [name for name in exports.values() if not (folder / name).is_file()] == []


def test_a_released_row_is_upgraded_in_place(user, cli, patch):
    user.write(patch, RELEASED)
    cli("install", "dsh")
    home = f"AGNES_MCP_HOME: {json.dumps(str(user.state), ensure_ascii=False)}\n          "
    assert patch.read_text("utf-8") == (
        RELEASED.replace("'@deepseek-ai/dsh-mcp-client'", '"agnes-mcp-dsh"')
        .replace('"/old/agnes-mcp"', json.dumps(COMMAND))
        .replace("EXTRA", f"{home}EXTRA")
    )


@pytest.mark.parametrize(
    "text",
    [
        "- insert:\n  - id: mcp-agnes\n    name: x\n    config: {serverName: agnes, command: old, args: [serve]}\n",
        "[{insert: [{id: mcp-agnes, name: x, config: {command: old, env: {}}}]}]\n",
        "- insert:\n  - config:\n      args:\n      - serve\n      command: old\n    id: mcp-agnes\n",
    ],
)
def test_a_row_that_was_written_by_hand_is_upgraded_too(user, cli, patch, text):
    user.write(patch, text)
    cli("install", "dsh")
    row = row_in(patch)
    assert row["name"] == package.NAME
    assert row["config"] | {"serverName": "agnes"} == {
        "serverName": "agnes",
        "command": COMMAND,
        "args": [],
        "env": {"AGNES_MCP_HOME": str(user.state)},
    }


def test_an_older_copy_is_reported_and_then_refreshed(user, cli):
    cli("install", "dsh")
    fresh = (package.folder() / "index.js").read_bytes()
    user.write(package.folder() / "index.js", "// older")
    dropped = user.write(package.folder() / "dropped.js", "")
    assert "is older than agnes-mcp, or was changed. Run: agnes-mcp install dsh" in cli("doctor").stdout
    assert "Restart dsh" in cli("install", "dsh").stderr
    assert (package.folder() / "index.js").read_bytes() == fresh
    assert not dropped.exists()


@pytest.mark.parametrize(("version", "state"), [("0.2.0", "older"), ("0.10.0", "newer")])
def test_doctor_compares_the_plugins_version_with_its_own(user, cli, version, state):
    cli("install", "dsh")
    user.write(package.folder() / "package.json", json.dumps({"version": version}))
    checked = cli("doctor")
    assert f"is {state} than agnes-mcp ({version} against" in checked.stdout
    assert checked.exit_code == 1


@pytest.fixture
def added(user):
    """The plugin in the profile `web`, as `dsh plugin add` leaves it."""
    profile = user.home / ".dsh/profiles/web"
    user.write(profile / "package.json", json.dumps({"dependencies": {package.NAME: "link:somewhere"}}))
    return shutil.copytree(package.SOURCE, profile / "node_modules" / package.NAME)


def test_doctor_tells_of_an_older_copy_that_dsh_plugin_add_made(user, cli, added):
    user.write(added / "package.json", '{"version": "0.2.0"}')
    assert "dsh plugin --profile web remove agnes-mcp-dsh" in cli("doctor").stdout


def test_a_copy_that_its_profile_no_longer_names_is_not_in_use(user, cli, added):
    user.write(added.parents[1] / "package.json", "{}")
    assert "profile web" not in cli("doctor").stdout


def test_an_added_plugin_needs_the_command_on_path_unless_install_has_run(user, cli, added):
    user.env["PATH"] = ""
    assert "agnes-mcp is not on PATH" in cli("doctor").stdout
    cli("install", "dsh")
    assert cli("doctor").exit_code == 0


def test_doctor_tells_that_a_plain_entry_turns_an_added_plugin_off(cli, added):
    cli("install", "dsh", "--plain")
    assert "the plain entry turns it off" in cli("doctor").stdout


@pytest.mark.parametrize("option", ["--plain", "--remove"])
def test_taking_the_plugin_out_names_a_copy_that_stays(cli, added, option):
    assert "dsh plugin --profile web remove agnes-mcp-dsh" in cli("install", "dsh", option).stderr


@pytest.mark.parametrize(
    "manifest", [package.SOURCE / "package.json", REPOSITORY / "manifest.json"], ids=["dsh", "mcpb"]
)
def test_each_package_has_the_products_version(manifest):
    project = tomllib.loads((REPOSITORY / "pyproject.toml").read_text("utf-8"))["project"]
    assert json.loads(manifest.read_text("utf-8"))["version"] == project["version"]


def test_doctor_tells_of_a_row_whose_plugin_is_gone(cli):
    cli("install", "dsh")
    shutil.rmtree(package.folder())
    assert "is missing, which stops DSH from starting" in cli("doctor").stdout


def test_plain_is_the_way_back(cli, patch):
    cli("install", "dsh")
    cli("install", "dsh", "--plain")
    assert row_in(patch)["name"] == "@deepseek-ai/dsh-mcp-client"
    assert not package.folder().exists()
    assert cli("doctor").exit_code == 0


def test_removing_leaves_an_empty_list_and_other_packages(user, cli, patch):
    other = user.write(patch.parent / "node_modules/other/package.json", "{}")
    cli("install", "dsh")
    cli("install", "dsh", "--remove")
    assert patch.read_text("utf-8") == "[]\n"
    assert list(package.folder().parent.iterdir()) == [other.parent]


def test_the_plugin_stays_while_its_row_cannot_be_taken_out(user, cli, patch):
    cli("install", "dsh")
    user.write(patch, patch.read_text("utf-8") + "not: [valid")
    assert cli("install", "dsh", "--remove").exit_code == 1
    assert (package.folder() / "package.json").is_file()


def test_no_row_is_written_for_a_plugin_that_could_not_be_copied(user, cli, patch):
    user.write(patch.parent / "node_modules", "a file")
    assert cli("install", "dsh").exit_code == 1
    assert not patch.exists()


def test_another_row_for_agnes_is_left_alone_with_the_way_out(user, cli, patch):
    user.write(patch, text := "- insert:\n  - id: theirs\n    config: {serverName: agnes}\n")
    assert "change its id to mcp-agnes" in cli("install", "dsh").stderr
    assert patch.read_text("utf-8") == text
