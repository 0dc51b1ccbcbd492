"""What the browser tests do on any page."""

from axe_playwright_python.sync_playwright import Axe

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
PHONE = {"viewport": {"width": 360, "height": 740}, "color_scheme": "dark"}


def send(page, text):
    page.locator(".main textarea").fill(text)
    page.locator("button.primary").click()


def open_citation(page, selector):
    """Until the page's script has loaded, a citation is a plain link and opens no dialog."""
    citation = page.locator(selector).first
    citation.wait_for()
    page.wait_for_load_state()
    citation.click()


def assert_accessible(page):
    """axe-core objects to nothing at any level, and nothing is wider than the screen."""
    results = Axe().run(page)
    assert results.violations_count == 0, results.generate_report()
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def values(page, selector):
    return page.locator(selector).evaluate_all("fields => fields.map(field => field.value)")


def tab_to(page, name):
    """Press Tab until the control whose text or label starts so has the focus, visibly."""
    focused = """() => {
        const it = document.activeElement;
        const label = it.ariaLabel ?? (it.labels?.[0] ?? it).textContent;
        return it === document.body ? ["", ""] : [label.trim(), getComputedStyle(it).outlineStyle];
    }"""
    for _ in range(90):
        page.keyboard.press("Tab")
        label, outline = page.evaluate(focused)
        if label.startswith(name):
            assert outline != "none"
            return
    raise AssertionError(f"Tab never reaches {name!r}")
