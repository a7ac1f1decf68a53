"""Other people's programs as clients and relays. docs/development.md says how to install and run them."""

import shutil

import pytest

from tests.support.user import has_only_loopback


@pytest.fixture
def program(user):
    def find(name):
        if not (path := shutil.which(name)):
            pytest.skip(f"needs {name} on PATH")
        if not has_only_loopback():
            pytest.skip(f"{name} is only run in a network namespace that has nothing but loopback")
        return path

    return find


@pytest.fixture
def http_url(user):
    """The server over HTTP, with the token `secret`."""
    user.env["AGNES_MCP_TOKEN"] = "secret"
    return user.spawn("serve", "--http", "--port", "0").stdout.readline().strip()
