import pytest
from axe_playwright_python.sync_playwright import Axe

LOOKS = [pytest.param(1440, "light", marks=pytest.mark.slow), (390, "dark")]
TOO_WIDE = """() => [...document.querySelectorAll("html, main, .scroller, .files")]
    .filter((each) => each.scrollWidth > each.clientWidth).map((each) => each.id || each.className)"""


def require_accessible(page):
    """It meets WCAG AA, and nothing scrolls sideways."""
    found = Axe().run(page, options={"runOnly": ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa"]})

    assert found.violations_count == 0, f"{page.url}\n{found.generate_report()}"
    assert page.evaluate(TOO_WIDE) == [], page.url
