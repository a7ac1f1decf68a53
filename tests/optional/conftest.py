"""Other people's programs as clients and relays. docs/development.md says how to install and run them."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.browser.conftest import launch
from tests.conftest import REAL_ENVIRONMENT
from tests.support.chat_model import scripted_model
from tests.support.dsh import Dsh, WebApp
from tests.support.serving import free_port
from tests.support.user import has_only_loopback


@pytest.fixture
def program(user):
    def find(name):
        path = shutil.which(name)
        if REAL_ENVIRONMENT.get("CI"):
            assert path, f"CI must run {name}"
        elif not path:
            pytest.skip(f"needs {name} on PATH")
        elif not has_only_loopback():
            pytest.skip(f"{name} is only run in a network namespace that has nothing but loopback")
        if not has_only_loopback():  # the next best thing, where CI may make no namespace
            nowhere = f"http://127.0.0.1:{free_port()}"
            user.env.update(HTTP_PROXY=nowhere, HTTPS_PROXY=nowhere, NO_PROXY="127.0.0.1,localhost")
        return path

    return find


@pytest.fixture
def model():
    with scripted_model() as model:
        yield model


@pytest.fixture
def dsh(user, program, model):
    return Dsh(user, program("dsh"), model)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright, launch(playwright) as browser:
        expect.set_options(timeout=30_000)
        yield browser


@pytest.fixture
def open_dsh(browser, user, dsh):
    def start(*, install=True, **options):
        if install:
            assert user.run("install", "dsh").returncode == 0
        page = browser.new_page(**{"viewport": {"width": 1280, "height": 1000}, "locale": "en-US"} | options)
        return WebApp(dsh, page)

    yield start
    for context in browser.contexts:
        context.close()


@pytest.fixture
def http_url(user):
    """The server over HTTP, with the token `secret`."""
    user.env["AGNES_MCP_TOKEN"] = "secret"
    return user.spawn("serve", "--http", "--port", "0").stdout.readline().strip()
