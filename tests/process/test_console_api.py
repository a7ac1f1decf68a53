import json
import re
from contextlib import closing
from pathlib import Path

import pytest
from starlette.testclient import TestClient

from agnes_mcp.console import desktop
from agnes_mcp.console.api import ENDPOINTS
from agnes_mcp.console.app import application
from agnes_mcp.service.context import CONSOLE, Service
from tests.support import pictures
from tests.support.standin import refuse
from tests.support.user import eventually


@pytest.fixture
def api(user):
    with closing(Service(CONSOLE)) as service:
        app = application("secret", service)
        yield TestClient(app, "http://127.0.0.1:8765", headers={"Authorization": "Bearer secret"})


def finished(api, image):
    eventually(lambda: api.get(f"/api/history/{image['id']}").json()["status"] == "done")
    return api.get(f"/api/history/{image['id']}").json()


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Authorization": ""}, 401),
        ({"Authorization": "Bearer other"}, 401),
        ({"Host": "rebound.example:8765"}, 403),
        ({"Origin": "http://127.0.0.1:3000"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
    ],
)
def test_every_endpoint_is_guarded(api, headers, status):
    replies = [api.request(method, re.sub(r"{\w+}", "x", path), headers=headers) for method, path, _ in ENDPOINTS]
    assert {reply.status_code for reply in replies} == {status}


def test_the_page_is_served_under_a_strict_policy_and_nothing_else_is(api):
    assert "default-src 'none'; script-src 'self';" in api.get("/").headers["content-security-policy"]
    assert api.get("/%2e%2e/api.py").status_code == 404


def test_generating_answers_at_once_and_the_file_is_served_by_id(user, api):
    user.agnes.gate.clear()
    [image] = api.post("/api/generate", json={"prompt": "一只猫", "size": "64x48"}).json()["images"]
    assert image["status"] in ("queued", "running")
    user.agnes.gate.set()
    path = Path(finished(api, image)["path"])
    assert [found["id"] for found in api.get("/api/history?query=猫").json()["images"]] == [image["id"]]
    as_a_picture = {"params": {"pass": api.get("/api/state").json()["file_pass"]}, "headers": {"Authorization": ""}}
    assert api.get(f"/api/history/{image['id']}/image", **as_a_picture).content == path.read_bytes()
    assert api.get(f"/api/history/{image['id']}", **as_a_picture).status_code == 401


def test_again_sends_the_same_references_after_their_source_is_gone(user, api):
    source = user.write("a.png", pictures.png(64, 48))
    [image] = api.post("/api/generate", json={"prompt": "blue", "images": "a.png", "size": "1K"}).json()["images"]
    finished(api, image)
    source.unlink()
    finished(api, api.post(f"/api/history/{image['id']}/again").json()["images"][0])
    assert user.agnes.seen[0].fields == user.agnes.seen[1].fields


def test_a_relay_added_here_serves_a_running_servers_next_call(user, api, host):
    assert "There is no provider" in host.generate(provider="mine").refusal
    replies = [
        api.patch("/api/settings", json={"providers.mine.base_url": user.relay.url}),
        api.put("/api/providers/mine/key", json={"key": user.relay.key}),
        api.post("/api/providers/mine/check"),
        api.get("/api/state"),
    ]
    assert host.generate(provider="mine").image
    assert (replies[2].json()["ok"], any(user.relay.key in reply.text for reply in replies)) == (True, False)
    api.delete("/api/providers/mine")
    assert (user.files_holding(user.relay.key), "mine" in api.get("/api/state").json()["providers"]) == ([], False)


def test_a_value_from_the_environment_is_locked(user, api):
    user.env["AGNES_MCP_RETRIES"] = "1"
    assert api.get("/api/state").json()["settings"]["retries"] == {
        "value": 1,
        "source": "AGNES_MCP_RETRIES",
        "locked": True,
    }
    assert "AGNES_MCP_RETRIES" in api.patch("/api/settings", json={"retries": 2}).json()["error"]


@pytest.mark.parametrize("body", [b"{", b"[]", b"\xff", json.dumps({"prompt": 1, "size": {}}).encode()])
def test_a_bad_body_is_a_400_with_a_sentence(api, body):
    reply = api.post("/api/generate", content=body)
    assert (reply.status_code, reply.json()["error"][-1]) == (400, ".")


def test_show_in_folder_passes_the_path_as_one_argument(user, api, monkeypatch):
    [image] = api.post("/api/generate", json={"prompt": "x", "size": "8x8", "out": "a; b/c.png"}).json()["images"]
    finished(api, image)
    started = []
    with monkeypatch.context() as patch:
        patch.setattr(desktop.subprocess, "Popen", lambda command, **_: started.append(command) or user.relay.gate)
        api.post(f"/api/history/{image['id']}/reveal")
    assert started[0][-1].startswith(str(user.project / "a; b"))


def test_again_tries_a_failed_image_into_its_own_file(user, api, cli):
    user.relay.next.append(refuse(504, "Gateway timeout"))
    failed = json.loads(
        cli("generate", "a fox", "--provider", "relay", "--out", user.outside / "a.png", "--json").stdout
    )
    [image] = api.post(f"/api/history/{failed['images'][0]['id']}/again").json()["images"]
    assert finished(api, image)["path"] == str(user.outside / "a.png")
