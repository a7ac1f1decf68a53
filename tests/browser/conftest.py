import os
import shutil
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.conftest import REAL_ENVIRONMENT

_NAMES = ("chromium", "chromium-browser", "google-chrome", "microsoft-edge")
_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
# Only loopback resolves, so neither the page nor the browser itself can reach anything else.
_OFFLINE = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"


def launch(playwright):
    path = os.environ.get("CHROMIUM") or next(filter(None, map(shutil.which, _NAMES)), None)
    return path and playwright.chromium.launch(executable_path=path, args=[*_QUIET, _OFFLINE])


def type_into(field, text):
    """With real key presses, in place of what is there. Playwright's `fill` would get past a handler that eats keys."""
    field.click()
    field.press("ControlOrMeta+a")
    field.press_sequentially(text)
    expect(field).to_have_value(text)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        if not (browser := launch(playwright)):
            assert not REAL_ENVIRONMENT.get("CI"), "CI must run the browser tests"
            pytest.skip("browser tests need Chromium on PATH, or its path in CHROMIUM")
        expect.set_options(timeout=20_000)
        yield browser
        browser.close()


@pytest.fixture
def new_page(browser):
    """Pages that fail their test on any script error or breach of the content policy."""
    contexts, errors = [], []

    def make(**options):
        contexts.append(
            browser.new_context(**{"locale": "en-US", "viewport": {"width": 1280, "height": 860}} | options)
        )
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.on("console", lambda message: "Content Security Policy" in message.text and errors.append(message.text))
        page.on(
            "request",
            lambda request: (
                urlsplit(request.url).hostname in ("127.0.0.1", "localhost", None) or errors.append(request.url)
            ),
        )
        return page

    yield make
    for context in contexts:
        context.close()
    assert errors == []
