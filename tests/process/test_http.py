import base64

import httpx2
import pytest
from mcp.client.streamable_http import streamable_http_client
from starlette.testclient import TestClient

from agnes_mcp.server.http import application
from tests.support import pictures
from tests.support.hosts import SdkHost

HELLO = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "tests", "version": "1"}}
INITIALIZE = {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": HELLO}
ACCEPT = {"Accept": "application/json, text/event-stream"}


@pytest.mark.parametrize("mode", ["legacy", "2026-07-28"])
def test_a_remote_client_gets_its_image_through_a_resource(user, mode):
    server = user.spawn("serve", "--http", "--port", "0")
    url, header = server.stdout.readline().strip(), server.stdout.readline().strip()
    assert url.startswith("http://127.0.0.1:")
    assert httpx2.post(url, json=INITIALIZE, headers=ACCEPT, trust_env=False).status_code == 401
    client = httpx2.AsyncClient(headers=dict([header.split(": ")]), trust_env=False, timeout=60)
    host = SdkHost(streamable_http_client(url, http_client=client), mode=mode)
    try:
        link = host.generate(size="120x63", format="webp").raw["content"][-1]
        assert pictures.opened(base64.b64decode(host.read(link["uri"])["blob"])).size == (120, 63)
    finally:
        host.close()


@pytest.mark.parametrize("bind", ["127.0.0.1", "0.0.0.0"])
@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"Host": "studio.example:8766"}, 200),
        ({"Authorization": "Bearer wrong"}, 401),
        ({"Host": "rebound.example"}, 403),
        ({"Origin": "https://other.example"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_token_host_and_origin_are_checked_on_any_bind_address(user, bind, headers, status):
    with TestClient(application(bind, "secret", ["studio.example"]), "http://127.0.0.1:8766") as client:
        sent = ACCEPT | {"Authorization": "Bearer secret"} | headers
        assert client.post("/mcp", json=INITIALIZE, headers=sent).status_code == status
