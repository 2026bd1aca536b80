import pytest
from playwright.sync_api import expect

from tests.support.programs import chromium


# Playwright runs an event loop in this thread, beside which Django refuses queries, so it ends with each module.
@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=40_000)
    with chromium() as browser:
        yield browser


@pytest.fixture
def visit(browser):
    """Opens a logged-in tab. A script error or a breach of the content policy fails the test."""
    contexts, problems = [], []

    def note(message):
        if message.type == "error" and "Content Security Policy" in message.text:
            problems.append(message.text)

    def open_tab(server, path="/", width=1440, is_policy_tried=False, **options):
        options = {"service_workers": "block"} | options  # It would be installed anew for each tab.
        contexts.append(browser.new_context(viewport={"width": width, "height": 900}, base_url=server.url, **options))
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: problems.append(error.stack))
        if not is_policy_tried:
            page.on("console", note)
        page.goto(f"{server.login_link}&next={path}")
        return page

    yield open_tab
    for context in contexts:
        context.close()
    assert problems == []
