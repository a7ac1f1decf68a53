"""The calling model is untrusted, and so is what a provider says."""

import base64
import sys
from pathlib import Path

import pytest

from tests.support import pictures
from tests.support.serving import serving
from tests.support.standin import refuse

PNG = pictures.png(64, 64)


def test_a_folder_is_closed_until_the_user_allows_it(user, host, cli):
    photo = user.write(user.outside / "a.png", PNG)
    assert f'agnes-mcp allow "{user.outside}"' in host.call("export_image", image=str(photo)).refusal
    assert cli("export", photo).exit_code == 0  # the command line is the user's own hand
    cli("allow", user.outside)
    assert host.call("export_image", image=str(photo), out=str(user.outside / "b.png")).image


def test_over_http_only_the_output_folder_and_allowed_folders_are_open(user, connect):
    host, photo = connect(remote=True), user.write("a.png", PNG)
    assert "outside the folders" in host.generate(images=str(photo)).refusal
    image = host.generate(size="64x64", out="b.png").image
    assert base64.b64decode(host.read(image["resource"])["blob"]) == (user.output / "b.png").read_bytes()


@pytest.mark.skipif(sys.platform == "win32", reason="needs links")
def test_an_id_cannot_be_turned_into_a_way_out(user, host):
    image = host.generate(size="1K").image
    Path(image["path"]).unlink()
    Path(image["path"]).symlink_to(user.write(user.outside / "private.png", PNG))
    assert "moved or deleted" in host.generate(images=image["id"]).refusal


@pytest.mark.parametrize("name", ["127.0.0.1", "localhost", "0x7f.1"])
def test_a_reference_url_must_be_public(user, host, name):
    url = f"{user.relay.file_origin.replace('127.0.0.1', name)}/files/0.png"
    assert "private address" in host.generate(images=url).refusal
    assert user.relay.downloads == []


@pytest.mark.real_start
def test_an_echoed_key_reaches_no_result_and_no_file(user, host):
    key = user.relay.key
    user.relay.next.append(refuse(401, f"Incorrect API key provided: {key}"))
    user.relay.usual = lambda exchange: exchange.reply(
        200, {"data": [{"b64_json": base64.b64encode(PNG).decode(), "revised_prompt": key, "url": f"/f?k={key}"}]}
    )
    results = [host.generate(provider="relay") for _ in range(2)]
    assert key not in str([(result.raw, host.record(result.images[0]["id"])) for result in results])
    assert user.files_holding(key) == []
    [runner] = user.runners()
    assert key not in str((runner.cmdline(), runner.environ()))


def test_the_key_goes_to_the_providers_own_links_and_no_further(user, host):
    user.relay.usual = lambda exchange: exchange.reply(200, {"data": [{"url": exchange.publish(PNG, origin="")}]})
    onward = {"Location": f"{user.relay.file_origin}/files/0.png"}
    user.relay.next_downloads.append(lambda exchange: exchange.reply(302, b"", onward))
    assert host.generate(provider="relay").image
    assert [seen.headers.get("authorization") for seen in user.relay.downloads] == [f"Bearer {user.relay.key}", None]


def test_a_redirected_order_is_not_followed(user, host):
    user.relay.usual = refuse(307, "", headers={"Location": f"{user.agnes.url}/images/generations"})
    assert "redirects" in host.generate(provider="relay").error["message"]
    assert user.agnes.seen == []


def test_nothing_is_imported_or_configured_from_the_workspace(user, host):
    user.write("httpx2.py", "raise SystemExit('imported from the project')")
    user.write(".env", "AGNES_MCP_OUTPUT_DIR=elsewhere")
    user.write("config.toml", "output_dir = 'elsewhere'")
    assert Path(host.generate(size="1K").image["path"]).parent == user.output


def test_a_proxy_carries_a_remote_providers_requests_and_never_loopbacks(user, host):
    carried = []

    def proxy(request, body):
        carried.append(request.path)
        yield from (200, {}, PNG)

    with serving(proxy) as address:
        user.configure(f'proxy = "{address}"')
        user.env.update(OPENAI_BASE_URL="http://relay.example", OPENAI_API_KEY="sk-dummy", NO_PROXY="[::1]")
        assert [host.generate(provider=name).statuses for name in ("openai", "relay")] == [["done"]] * 2
    assert carried == ["http://relay.example/v1/models", "http://relay.example/v1/images/generations"]
