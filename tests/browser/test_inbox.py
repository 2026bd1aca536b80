"""Going through Needs you, where each answer brings the next question under the pointer."""

import pytest
from playwright.sync_api import expect

from tests.support.pages import settled
from tests.support.server import eventually


@pytest.fixture
def asking(server):
    """Three tasks whose agents each ask to run a command."""
    tasks = [server.new_task(f"Asks {number}") for number in range(3)]
    runs = [server.prompt(task, ["run", "printf hi"], permissions="ask") for task in tasks]
    yield [server.gate(task)["id"] for task in tasks]
    for run in runs:
        server.http.post(f"/api/runs/{run['id']}/cancel")
        server.ended(run)


def test_a_click_or_a_key_answers_only_the_gate_that_it_was_aimed_at(server, visit, asking):
    page = visit(server, "/inbox")
    entries = page.locator("[data-inbox-entry]", has_text="Asks ")
    first, second, third = (int(each.get_attribute("id").rpartition("-")[2]) for each in entries.all())

    def states():
        return [server.get(f"/gates/{each}")["state"] for each in (first, second, third)]

    allow = entries.first.get_by_role("button", name="Allow", exact=True)
    allow.hover()
    box = allow.bounding_box()
    # A slow double click. Its second half is sent as soon as the next gate is there, however busy the machine is.
    page.mouse.down(), page.mouse.up()
    page.wait_for_function(f"() => !document.getElementById('gate-{first}')")
    page.mouse.down(), page.mouse.up()
    assert allow.bounding_box() == box
    settled(page)
    assert states() == ["approved", "open", "open"]

    entries.first.get_by_role("link").first.focus()
    page.keyboard.press("j")
    expect(entries.last.get_by_role("link").first).to_be_focused()
    page.keyboard.press("k")
    page.evaluate(
        """(id) => document.addEventListener("refreshed", function again() {
        if (document.getElementById(id)) return;
        document.removeEventListener("refreshed", again);
        document.activeElement.dispatchEvent(new KeyboardEvent("keydown", {key: "a", bubbles: true}));
    })""",
        f"gate-{second}",
    )
    page.keyboard.press("r")
    expect(entries).to_have_count(1)
    expect(entries.get_by_role("link").first).to_be_focused()
    settled(page)
    assert states() == ["approved", "rejected", "open"]
    page.keyboard.press("a")
    eventually(lambda: states()[2] == "approved")


def test_a_toast_s_undo_has_a_letter(server, visit):
    task = server.post("/tasks", title="Deleted by mistake")
    page = visit(server, f"/task/{task['id']}")
    page.locator("#task-more summary").click()
    page.get_by_role("button", name="Delete task").click()
    expect(page).not_to_have_url(f"/task/{task['id']}")

    page.keyboard.type("fa")

    expect(page.locator("#toasts").get_by_role("button", name="Undo")).to_be_focused()
