"""Takes a screening through the web app's pages."""

import csv
import io
import re

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.support.hosting import eventually
from tests.support.screening import save

PAPERS = [
    ("Zelvatrin <b>for</b> migraine", "It was a trial. votes yes", "10.5555/1"),
    ("Velotrex in gout", "It was in rats. votes no", "10.5555/2"),
    ("Ormanide in asthma", "It is hard to say. votes yes no", "10.5555/3"),
    ("Tessarol in rats", "votes no", "10.5555/4"),
    ("Tessarol in rats.", "votes no", "10.5555/4"),
]


def assert_accessible(page):
    results = Axe().run(page)
    assert results.violations_count == 0, results.generate_report()
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert not re.search(r"(?<!\w)--[a-z]", page.inner_text("main"))


def uploaded(client, rows=PAPERS, **fields):
    data = {"include": "Adults", "models": ["a", "b"], **fields}
    reply = client.post(
        "/screen/upload", data=data, files={"files": ("in.csv", save(rows).read_bytes())}
    )
    assert reply.status_code == 303, reply.text
    return reply.headers["location"]


def voted(client, home, **fields):
    assert client.post(f"{home}/start", data=fields).status_code == 303
    eventually(lambda: client.get(f"{home}/progress").status_code == 204)
    return home


def downloaded(client, home, **params):
    text = client.get(f"{home}/download", params={"kind": "csv", **params}).content
    return list(csv.DictReader(io.StringIO(text.decode("utf-8-sig"))))


def press(page, name):
    """Reach a control with Tab alone, and press it."""
    control = page.get_by_role("button", name=name).or_(page.get_by_role("link", name=name)).first
    expect(control).to_be_visible()
    for _ in range(60):
        if control.evaluate("control => control === document.activeElement"):
            return page.keyboard.press("Enter")
        page.keyboard.press("Tab")
    pytest.fail(f"Tab never reaches {name}")


def number_on(page):
    return int(re.search(r"records/(\d+)", page.url)[1])


def decide(page, key):
    page.wait_for_load_state()
    number = number_on(page)
    page.keyboard.press(key)
    expect(page.locator("#last")).to_contain_text(f"Record {number} is saved")
    return number
