"""Proxies and certificates, end to end on loopback. `relay.test` exists only for this file's own proxy."""

import ssl
import threading
from socketserver import StreamRequestHandler, ThreadingTCPServer
from unittest import mock

import anyio
import pytest
import trustme

from agnes_mcp.domain import HttpRequest
from agnes_mcp.errors import ForbiddenAddress, NetworkError, Unreachable
from agnes_mcp.net import client
from agnes_mcp.net.client import Client
from tests.support.user import UNDER_WINE

AUTHORITY = trustme.CA()


def tls_for(name):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    AUTHORITY.issue_cert(name).configure_cert(context)
    return context


def skip_the_head(lines):
    while lines.readline().strip():
        pass


@pytest.fixture
def proxy():
    """Starts one that answers CONNECT as it is told, and plays the site itself."""
    servers = []

    def start(behaviour):
        class Handler(StreamRequestHandler):
            def handle(self):
                skip_the_head(self.rfile)
                if behaviour == "silent":
                    self.rfile.read()
                elif behaviour != "closes":
                    self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
                    with tls_for("relay.test").wrap_socket(self.request, server_side=True) as site:
                        skip_the_head(site.makefile("rb"))
                        if behaviour == "serves":
                            site.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 7\r\n\r\npicture")

        servers.append(server := ThreadingTCPServer(("127.0.0.1", 0), Handler))
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        return f"http://127.0.0.1:{server.server_address[1]}"

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.fixture
def trusting(user):
    user.env["SSL_CERT_FILE"] = str(user.write("ca.pem", AUTHORITY.cert_pem.bytes()))


def send(proxy, seconds=20):
    return anyio.run(Client(proxy=proxy, seconds=seconds).send, HttpRequest(url="https://relay.test/v1/images"))


@pytest.mark.parametrize(("behaviour", "seconds"), [("closes", 20), ("silent", 0.5)])
def test_nothing_was_sent_if_the_proxy_opened_no_tunnel(proxy, behaviour, seconds):
    with pytest.raises(Unreachable, match="the proxy opened no connection"):
        send(proxy(behaviour), seconds)


def test_a_cut_inside_the_tunnel_may_have_been_sent(proxy, trusting):
    with pytest.raises(NetworkError) as raised:
        send(proxy("cuts"))
    assert not isinstance(raised.value, Unreachable)


def download(proxy, *answers):
    found = mock.AsyncMock(return_value=[(0, 0, 0, "", (address, 0)) for address in answers])
    with mock.patch("anyio.getaddrinfo", found):
        return anyio.run(Client(proxy=proxy, seconds=20).download, "https://relay.test/a.png")


@pytest.mark.parametrize("answers", ["198.18.0.9 2001:2::9", "fdfe:dcba:9876::9", "0.0.0.0", "2001::1f0d:5f21"])
def test_a_picture_is_downloaded_through_a_proxy_whatever_the_local_dns_makes_up(proxy, trusting, answers):
    assert download(proxy("serves"), *answers.split()) == b"picture"


def test_a_name_on_this_machine_is_refused_behind_a_proxy_too(proxy, trusting):
    with pytest.raises(ForbiddenAddress):
        download(proxy("serves"), "127.0.0.1")


@pytest.fixture
def private_relay(user):
    """Behind a certificate from an authority that no system knows."""
    server = user.relay.servers[0]
    accept, context = server.get_request, tls_for("127.0.0.1")
    user.relay.handshakes = []

    def accept_with_tls():
        connection, address = accept()
        user.relay.handshakes.append(address)
        return context.wrap_socket(connection, server_side=True), address

    server.get_request, user.relay.url = accept_with_tls, user.relay.url.replace("http:", "https:")
    user.configure()
    return user.relay


def test_an_untrusted_certificate_is_tried_once_and_named(private_relay, host):
    error = host.generate(provider="relay", model="gpt-image-2").error
    assert "certificate of https://127.0.0.1" in error["message"]
    assert not error["may_be_billed"]
    assert len(private_relay.handshakes) == 1


def test_doctor_blames_the_certificate_and_a_variable_that_names_none(user, private_relay, cli):
    user.env["REQUESTS_CA_BUNDLE"] = str(user.project / "gone.pem")
    assert "REQUESTS_CA_BUNDLE names no readable PEM file" in cli("doctor").output


@pytest.mark.parametrize("variable", ["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE"])
@pytest.mark.skipif(UNDER_WINE, reason="Wine cannot check against it")
def test_a_companys_authority_is_trusted_when_a_variable_names_it(user, private_relay, host, variable):
    user.env[variable] = str(user.write("公司 ca.pem", AUTHORITY.cert_pem.bytes()))
    assert host.generate(provider="relay").image


def test_a_handshake_that_fails_in_any_way_has_sent_nothing(user, monkeypatch):
    trust = mock.Mock(spec=ssl.SSLContext)
    trust.wrap_bio.return_value.do_handshake.side_effect = OSError("as Windows's own check of a certificate may raise")
    monkeypatch.setattr(client, "trusted", lambda: trust)
    request = HttpRequest(url=user.relay.url.replace("http", "https"))
    with pytest.raises(Unreachable):
        anyio.run(client.Client(proxy=None, seconds=20).send, request)
