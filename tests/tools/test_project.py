"""Which folder a call's files land in, as each host starts and calls a server."""

import json
import subprocess
from pathlib import Path

import mcp.types as types
import pytest

from tests.support import pictures
from tests.support.hosts import Result
from tests.support.user import COMMAND

eras = pytest.mark.parametrize("mode", ["legacy", "2026-07-28"])
NO_PROJECT = "There is no project folder"


@pytest.fixture
def folders(user):
    made = {name: user.root / name for name in ("request", "option", "setting", "root", "second root")}
    for folder in made.values():
        folder.mkdir()
    return made


def with_roots(*folders):
    async def list_roots(context):
        return types.ListRootsResult(roots=[types.Root(uri=folder.as_uri()) for folder in folders])

    return {"list_roots_callback": list_roots}


def draw(host, **arguments):
    return host.generate(**{"provider": "placeholder", "size": "32x32", "out": "a.png"} | arguments).image


def landing(host):
    return Path(draw(host)["path"]).parent


@pytest.mark.parametrize("first", range(4))
def test_the_project_is_the_first_that_is_named(user, connect, folders, first):
    order = ["request", "option", "setting", "root"]
    given = {name: str(folders[name]) for name in order[first:]}
    user.configure(f"workspace = {json.dumps(given['setting'])}" if "setting" in given else "")
    host = connect(workspace=given.get("option"), **with_roots(folders["root"]))
    host.meta = {"agnes/workspace": given.get("request")}
    assert landing(host) == folders[order[first]]


@eras
def test_of_several_roots_the_first_is_the_project(connect, folders, mode):
    assert landing(connect(mode=mode, **with_roots(folders["root"], folders["second root"]))) == folders["root"]


def test_the_root_that_holds_the_working_directory_comes_before_the_first(user, connect, folders, monkeypatch):
    monkeypatch.chdir(user.write("src/main.py", "").parent)
    assert landing(connect(**with_roots(folders["root"], user.project))) == user.project


def test_the_other_roots_are_open_too(connect, folders):
    host = connect(**with_roots(folders["root"], folders["second root"]))
    assert Path(draw(host, out=str(folders["second root"] / "a.png"))["path"]).exists()


def test_a_root_that_is_the_home_folder_opens_nothing(user, connect):
    host = connect(**with_roots(user.home))
    assert "outside the folders" in host.generate(out=str(user.home / "a.png")).refusal


def test_a_client_that_fails_to_list_its_roots_is_still_served(user, connect):
    async def fail(context):
        return types.ErrorData(code=-32601, message="Method not found")

    assert landing(connect(list_roots_callback=fail)) == user.project


@pytest.mark.parametrize("beside", [[], ["vscode-remote://wsl+ubuntu/home/me"], ["untitled:1", "relative/path", ""]])
@pytest.mark.parametrize("spelled", [str, Path.as_uri], ids=["path", "uri"])
def test_a_root_may_be_a_bare_path_and_may_stand_beside_those_of_other_schemes(user, beside, spelled):
    root = user.write(user.root / "我的 site #1 100%/index.html", "").parent
    assert landing(user.host(roots=[*beside, spelled(root)], cwd=user.home)) == root


@pytest.mark.slow
def test_a_bare_path_is_taken_from_a_call_that_brings_its_roots_along(user, folders):
    server = user.spawn(stdin=subprocess.PIPE)
    meta = {types.PROTOCOL_VERSION_META_KEY: "2026-07-28", types.CLIENT_CAPABILITIES_META_KEY: {"roots": {}}}
    params = {"name": "generate_image", "arguments": {"prompt": "a", "size": "32x32", "out": "a.png"}, "_meta": meta}
    params["inputResponses"] = {"roots": {"roots": [{"uri": "untitled:1"}, {"uri": str(folders["root"])}]}}
    print(
        json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}), file=server.stdin, flush=True
    )
    assert Path(Result(json.loads(server.stdout.readline())["result"]).image["path"]).parent == folders["root"]


def test_over_http_a_client_cannot_choose_the_folder(user, connect, folders):
    host = connect(remote=True, **with_roots(folders["root"]))
    host.meta = {"agnes/workspace": str(folders["request"])}
    assert landing(host) == user.output


@pytest.mark.parametrize("value", ["${workspaceFolder}", "${workspaceFolder}/site", "", "~", "gone", "//server/share"])
def test_a_workspace_that_names_no_project_is_passed_over(user, connect, value):
    assert landing(connect(workspace=value)) == user.project


def test_a_workspace_setting_that_was_not_filled_in_is_passed_over(user, host):
    user.env["AGNES_MCP_WORKSPACE"] = "${workspaceFolder}/site"
    assert landing(host) == user.project


def test_an_editor_may_leave_the_value_of_workspace_out(user):
    assert landing(user.host([COMMAND, "serve", "--workspace"])) == user.project


@pytest.mark.parametrize("name", ["", "..", ".dsh/profiles/desktop", ".codex", "AppData/Local/Programs/cursor"])
def test_started_in_nobodys_project_files_go_to_the_output_folder_with_a_note(user, host, monkeypatch, name):
    (user.home / name).mkdir(parents=True, exist_ok=True)
    monkeypatch.chdir(user.home / name)
    image = draw(host)
    assert Path(image["path"]).parent == user.output
    assert image["notes"] == [f"{NO_PROJECT}, so out starts at {user.output}."]


def test_an_export_with_no_project_has_the_note_too(user, host, monkeypatch):
    photo = user.write(user.output / "photo.png", pictures.png(32, 32))
    monkeypatch.chdir(user.home)
    assert NO_PROJECT in host.call("export_image", image=str(photo), out="a.jpg").image["notes"][0]


def test_an_absolute_out_needs_no_note(user, host, monkeypatch):
    monkeypatch.chdir(user.home)
    assert "notes" not in draw(host, out=str(user.output / "a.png"))


def test_a_worktree_inside_a_hosts_folder_is_a_project(user, host, monkeypatch):
    monkeypatch.chdir(worktree := user.write(user.home / ".codex/worktrees/a1/site/index.html", "").parent)
    assert landing(host) == worktree


def test_each_record_keeps_its_project(host, folders):
    host.meta = {"agnes/workspace": str(folders["request"])}
    image = draw(host)
    host.meta = None
    assert host.record(image["id"])["project"] == str(folders["request"])


def test_a_relative_path_is_given_only_within_the_calls_own_project(host, folders):
    assert draw(host)["relative_path"] == "a.png"
    host.meta = {"agnes/workspace": str(folders["request"])}
    assert "relative_path" not in host.history()[0]


def test_last_is_this_projects_latest_image(host, folders):
    ours = draw(host)
    host.meta = {"agnes/workspace": str(folders["request"])}
    draw(host)
    host.meta = None
    assert draw(host, images="last", out="b.png")["parents"] == [ours["id"]]
