import re

import pytest
from playwright.sync_api import expect

from tests.support.accessibility import LOOKS, require_accessible
from tests.support.mornings import Morning
from tests.support.pages import settled
from tests.support.server import eventually


@pytest.fixture
def morning(own_server):
    own_server.start().add_scripted_agent(id="scripted", is_default=True)
    return Morning(own_server, {"test_menu.py": "def test_menu():\n    assert 1\n    assert 2\n"})


def shows(page, title):
    """Wait until the task is in place, and takes an approval."""
    expect(page.locator("#morning-title")).to_contain_text(title)
    expect(page.locator("main")).not_to_have_class(re.compile("is-moving"))
    settled(page)


def test_a_review_by_keyboard(morning, own_server, visit):
    soup = morning.night("Add soup", ["write", "soup", "hot"], ["say", "The soup is hot."], about="Guests are cold.")
    tea = morning.night("Add tea", ["write", "tea", "green"])
    jam = morning.handed_in("Add jam", {"jam": "fig"})
    cake = morning.night("Add cake", ["write", "cake", "plum"], checks=[{"text": "It is sweet"}])
    page = visit(own_server, "/inbox")
    card = page.locator(".morning-card")

    page.get_by_role("link", name="Morning review").click()
    shows(page, "Add soup")
    for words in ("Guests are cold.", "The soup is hot.", "Approving lands it on main."):
        expect(card).to_contain_text(words)
    expect(card.locator(".code-row")).to_contain_text("hot")
    page.keyboard.press("a")
    shows(page, "Add tea")
    page.keyboard.press("r")
    page.keyboard.type("make a black tea")
    page.keyboard.press("Enter")
    shows(page, "Add jam")
    page.keyboard.press("a")
    shows(page, "Add cake")
    page.keyboard.press("k")
    shows(page, "Add jam")
    expect(card).to_contain_text("Approved.")
    page.keyboard.press("u")
    expect(card.get_by_role("button", name="Approve")).to_be_visible()
    page.keyboard.press("j")
    shows(page, "Add cake")
    page.reload()
    shows(page, "Add cake")
    expect(card.get_by_role("button", name="Tick and approve")).to_be_visible()
    page.keyboard.press("a")
    expect(page.get_by_role("button", name="Land all approved (2)")).to_be_visible()
    expect(page.locator("main")).not_to_have_class(re.compile("is-moving"))
    settled(page)
    assert "Add soup" not in morning.log()
    page.keyboard.press("Shift+L")

    expect(page.locator("#morning-released .row")).to_contain_text(["Landed.", "Landed."])
    assert morning.log()[:2] == ["Add cake", "Add soup"]
    assert [morning.status(each) for each in (soup, jam, cake)] == ["done", "in_review", "done"]
    assert "make a black tea" in morning.runs(tea)[1]["prompt"]


@pytest.mark.slow
def test_no_key_or_click_approves_what_has_just_come_into_place(morning, own_server, visit):
    tasks = [morning.handed_in(f"Dish {number}", {f"dish-{number}": "hot"}) for number in range(4)]
    page = visit(own_server, "/morning")

    shows(page, "Dish 0")
    for _ in range(30):  # Held down.
        page.keyboard.down("a")
        page.wait_for_timeout(40)
    page.keyboard.up("a")
    shows(page, "Dish 1")
    page.locator(".morning-card").get_by_role("button", name="Approve").dblclick(delay=100)
    shows(page, "Dish 2")
    page.evaluate("""async () => {
        for (let presses = 0; presses < 12; presses++) {
            document.activeElement.dispatchEvent(new KeyboardEvent("keydown", {key: "a", bubbles: true}));
            await new Promise((resume) => setTimeout(resume, 100));
        }
    }""")
    shows(page, "Dish 3")
    page.keyboard.type("ga")

    page.wait_for_url("**/activity")
    eventually(lambda: morning.states(*tasks)[2] == "approved")
    assert morning.states(*tasks) == ["approved", "approved", "approved", "waiting"]


@pytest.mark.slow
def test_work_that_changes_while_it_is_read_is_not_approved(morning, own_server, visit):
    task = morning.handed_in("Add soup", {"soup": "hot"})
    page = visit(own_server, "/morning")
    shows(page, "Add soup")
    (task["path"] / "soup").write_text("cold")

    page.keyboard.press("a")

    expect(page.locator("#toasts")).to_contain_text("has changed since it was shown")
    page.locator("#morning-waiting").get_by_role("link", name="Add soup").click()
    expect(page.locator(".code-row")).to_contain_text("cold")
    assert morning.states(task) == ["waiting"]


@pytest.mark.slow
@pytest.mark.parametrize(("width", "scheme"), LOOKS)
def test_it_is_accessible_and_a_gate_ticks_its_check(morning, own_server, visit, width, scheme):
    below = morning.night("Add soup", ["write", "soup", "hot"], checks=[{"text": "It is hot"}])
    above = morning.night("Drop an assertion", ["write", "test_menu.py", "def test_menu():\n    assert 1\n"])
    morning.stack(above, on=below)
    page = visit(own_server, f"/morning?task={above['id']}", width, color_scheme=scheme)

    shows(page, "Drop an assertion")
    expect(page.locator(".standing")).to_contain_text("Not approved")
    require_accessible(page)
    page.get_by_role("button", name="Accept and approve").click()
    expect(page.get_by_text(f"Waits for #{below['id']}, which is not approved")).to_be_visible()
    require_accessible(page)

    page.goto("/inbox")
    page.get_by_role("button", name="Tick and approve").click()
    eventually(lambda: morning.log()[0] == "Add soup")
    assert len(morning.runs(below)) == 1
