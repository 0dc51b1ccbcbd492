import shutil
from contextlib import ExitStack

import httpx2
import pytest
from playwright.sync_api import expect, sync_playwright

from medmagi.files.settings.config import load_settings
from medmagi.servers.runs import RunRegistry
from medmagi.servers.web import web_app
from tests.servers.web.browsing import PHONE, QUIET
from tests.support.hosting import hosted
from tests.support.panels import FINDING, HOPE, panel_script
from tests.support.sources import write_library

PATIENCE_MS = 60_000


@pytest.fixture
def site():
    """Start the app with these settings, and return a client for it."""
    with ExitStack() as stack:

        def start(token=None, max_jobs=8, **settings):
            registry = RunRegistry(load_settings(**{"retries": 0, **settings}), max_jobs)
            url = stack.enter_context(hosted(web_app(registry, token), registry.close))
            client = stack.enter_context(httpx2.Client(base_url=url, timeout=60, trust_env=False))
            client.url = url
            return client

        yield start


@pytest.fixture
def library(tmp_path):
    return write_library(tmp_path / "notes.jsonl", f"{FINDING} {HOPE}")


@pytest.fixture
def panel_site(site, serve_model, library):
    """The app on a small library, with a model for each of `votes`."""

    def start(votes, draft=f"{FINDING} [1]", **settings):
        server = serve_model(panel_script(votes, draft))
        usual = {"models": server.models(*votes), "library": library, "refine": False}
        client = site(**{**usual, **settings})
        client.models = server
        return client

    return start


# Per module: Playwright keeps an event loop running in this thread, which asyncio.run refuses.
@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs chromium on PATH")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=QUIET)
        yield browser
        browser.close()


@pytest.fixture(params=[{}, PHONE], ids=["desktop", "phone"])
def screen(request):
    return request.param


@pytest.fixture
def visit(browser):
    """Open a page. No test may meet a script error, a blocked resource or another host."""
    contexts, faults = [], []

    def open_page(client, path="/", **options):
        contexts.append(browser.new_context(base_url=client.url, **{"locale": "en", **options}))
        page = contexts[-1].new_page()
        page.set_default_timeout(PATIENCE_MS)
        page.on("pageerror", faults.append)
        page.on("console", lambda m: "Security Policy" in m.text and faults.append(m.text))
        page.on("request", lambda r: r.url.startswith(client.url) or faults.append(r.url))
        page.goto(path)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert faults == []
