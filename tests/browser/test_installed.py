"""The app as a phone or a desktop has it installed: offline, notified, and in its own colours."""

import re

import pytest
from playwright.sync_api import expect

from tests.agentic_site.pages.test_themes import PLUM
from tests.support.accessibility import require_accessible
from tests.support.programs import QUIET, require_program
from tests.support.server import Server, eventually

SHOWN = (
    "navigator.serviceWorker.ready.then((w) => w.getNotifications()).then((all) => all.map((n) => [n.title, n.data]))"
)
KEPT = """async () => {
    const answers = await (await caches.open((await caches.keys())[0])).matchAll();
    return Promise.all(answers.map(async (each) => [new URL(each.url).pathname, await each.text()]));
}"""


@pytest.fixture
def app(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("installed")) as server:
        server.start().add_scripted_agent(is_default=True)
        yield server
    assert "Traceback" not in server.log.read_text()


@pytest.fixture
def profile(app, browser, tmp_path_factory):
    """A whole browser, and not a private window: only that installs apps and shows notifications."""
    options = {"executable_path": require_program("chromium", "google-chrome"), "args": QUIET, "base_url": app.url}
    options |= {"viewport": {"width": 390, "height": 844}, "has_touch": True, "permissions": ["notifications"]}
    with browser.browser_type.launch_persistent_context(tmp_path_factory.mktemp("profile"), **options) as context:
        context.pages[0].goto(app.login_link)
        yield context


def test_it_can_be_installed(profile):
    page = profile.pages[0]
    tools = profile.new_cdp_session(page)

    assert tools.send("Page.getAppManifest")["errors"] == []
    assert tools.send("Page.getInstallabilityErrors") == {"installabilityErrors": []}
    assert page.evaluate("navigator.serviceWorker.ready.then((worker) => worker.scope)") == page.url


@pytest.mark.slow
def test_a_gate_is_shown_once_for_two_tabs_badged_and_answered_with_one_tap(app, profile):
    page, other = profile.pages[0], profile.new_page()
    other.goto("/stack")
    page.goto("/settings/notifications")
    page.get_by_label("In this browser").tap()
    require_accessible(page)

    def test_arrives():
        page.get_by_role("button", name="Send test").tap()
        return page.evaluate(SHOWN)

    eventually(test_arrives)
    run = app.prompt(task := app.new_task("Private title"), ["run", "echo allowed"], permissions="ask")

    ((title, path),) = eventually(lambda: [each for each in page.evaluate(SHOWN) if "test" not in each[0]])
    assert title == f"Needs you: #{task['id']} Private title"
    expect(page).to_have_title("(1) Settings · Agentic")
    expect(page.locator("link[rel=icon]")).to_have_attribute("href", re.compile("badged"))
    other.close()
    click = "(notification) => self.dispatchEvent(new NotificationEvent('notificationclick', {notification}))"
    profile.service_workers[0].evaluate(
        f"(path) => registration.getNotifications().then((all) => all.find((n) => n.data === path)).then({click})", path
    )
    expect(page).to_have_url(re.compile("/inbox"))
    page.get_by_role("button", name="Allow", exact=True).tap()
    assert app.ended(run)["status"] == "succeeded"
    expect(page).to_have_title("Needs you · Agentic")


def test_a_theme_applies_as_it_is_saved_and_a_language_as_it_is_picked(app, visit):
    page = visit(app, "/settings/appearance", locale="ko-KR")
    expect(page.locator("html")).to_have_attribute("lang", "ko")
    (file := app.data / "themes/plum.yaml").write_text(PLUM)
    page.get_by_label("Plüm").check()
    expect(page.locator("main")).to_have_css("background-color", "rgb(255, 252, 255)")
    page.locator("#value-language").select_option("en")
    page.get_by_role("link", name="Stack").click()

    file.write_text(PLUM.replace("#fffcff", "#f0fff0"))
    expect(page.locator("main")).to_have_css("background-color", "rgb(240, 255, 240)")
    file.write_text(PLUM.replace("#fffcff", "white"))
    expect(page.locator("#toasts")).to_contain_text("plum.yaml: Line 8")
    expect(page.locator("main")).to_have_css("background-color", "rgb(240, 255, 240)")
    require_accessible(page)
    app.json("theme", "use", "indigo")
    expect(page.locator("main")).to_have_css("background-color", "rgb(255, 255, 255)")

    page.keyboard.press("n")
    expect(page.get_by_label("Prompt")).to_be_focused()
    page.keyboard.press("Control+,")
    expect(page).to_have_url(re.compile("/settings$"))


def test_without_the_server_it_shows_a_page_that_has_nothing_private_and_comes_back(app, profile):
    page, task = profile.pages[0], app.post("/tasks", title="Private plans")
    page.goto(f"/task/{task['id']}")
    app.stop()

    page.reload()

    expect(page.get_by_role("heading")).to_have_text("Agentic cannot be reached")
    require_accessible(page)
    ((path, text),) = page.evaluate(KEPT)
    assert (path, re.search("Private|csrf|Zoë", text, re.IGNORECASE)) == ("/offline", None)
    app.start("--no-worker", "--port", app.url.rpartition(":")[2])
    expect(page.locator("#task-header").get_by_label("Title")).to_have_value("Private plans")
