"""Take the README's picture again: python -m scripts.readme_picture. It needs Chromium on PATH.

The app is the real one. Its three trials are made up, and its models are the tests' scripted ones.
"""

import shutil
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import sync_playwright

from medmagi.core.settings import Settings
from medmagi.servers.runs import RunRegistry
from medmagi.servers.web import web_app
from tests.servers.web import conference
from tests.servers.web.browsing import QUIET, send
from tests.support.hosting import hosted
from tests.support.servers import ModelServer

PICTURE = Path(__file__).parents[1] / "docs" / "images" / "answer.png"
WIDTH = 1160


def take_picture(url: str) -> None:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        page = browser.new_page(locale="en", viewport={"width": WIDTH, "height": 800})
        page.goto(url)
        send(page, conference.QUESTION)
        page.wait_for_selector(".effects")
        page.wait_for_load_state()
        height = page.locator(".effects").evaluate("it => it.offsetTop + it.offsetHeight + 14")
        clip = {"x": 0, "y": 0, "width": WIDTH, "height": height}
        page.screenshot(path=PICTURE, full_page=True, clip=clip)


def main() -> None:
    with TemporaryDirectory() as folder, closing(ModelServer(conference.script)) as server:
        library = conference.write_trials(Path(folder, "trials.jsonl"))
        chosen = {"home": folder, "library": [library], "models": server.models("a", "b", "c")}
        registry = RunRegistry(Settings.checked(chosen, {}))
        with hosted(web_app(registry), registry.close) as url:
            take_picture(url)


if __name__ == "__main__":
    main()
