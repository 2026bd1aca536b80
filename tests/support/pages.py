from playwright.sync_api import expect


def settled(page):
    """Wait until every button takes a key. One that has just come into place does not. A click waits by itself."""
    expect(page.locator("[data-held]")).to_have_count(0)
