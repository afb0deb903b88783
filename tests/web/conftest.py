import os
from functools import cache

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.servers import program

expect.set_options(timeout=60_000)
QUIET = ["--disable-gpu", "--disable-quic", "--disable-component-update", "--disable-sync"]


# Playwright runs an event loop in this thread, which other tests must not meet.
@pytest.fixture(scope="package")
def window():
    """The window for a server's address. Tests share it, so the page's files are cached."""
    path = program("chromium", "Debian's chromium")
    root = hasattr(os, "geteuid") and os.geteuid() == 0  # Chromium has no sandbox for root.
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=path, args=QUIET, chromium_sandbox=not root
        )
        yield cache(lambda url: browser.new_context(base_url=url))


@pytest.fixture
def page(window, server):
    """A new tab. It fails its test on a console error that `page.expected` does not allow, or on
    a request to another host."""
    page, faults = window(server.url).new_page(), []
    page.expected = []
    page.set_default_timeout(60_000)
    page.on("console", lambda x: x.type == "error" and faults.append(x.text))
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("request", lambda x: server.url in x.url or faults.append(x.url))
    page.on("dialog", lambda dialog: dialog.accept())
    yield page
    page.close()
    assert [x for x in faults if not any(words in x for words in page.expected)] == []


@pytest.fixture
def signed_in(page, server):
    page.add_init_script(f"sessionStorage.setItem('key', '{server.key}')")
    return page
