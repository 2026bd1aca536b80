"""The workbench: starting, mentioning, the Files tab, quoting, and the panels beside the conversation."""

import json
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.support.accessibility import require_accessible
from tests.support.projects import Project
from tests.support.repositories import git
from tests.support.server import eventually, script

TOTAL = "def total(prices):\n    cents = sum(prices)\n    return cents / 100\n"
IME_CASES = json.loads(Path(__file__).with_name("ime_enter.json").read_text())
# Plays the events on a field, and counts how often its form would be sent.
PLAY = """(field, events) => {
    let sends = 0;
    const count = (event) => (event.preventDefault(), event.stopImmediatePropagation(), (sends += 1));
    addEventListener("submit", count, true);
    for (const {type, ...facts} of events) {
        const Kind = type === "keydown" ? KeyboardEvent : CompositionEvent;
        field.dispatchEvent(new Kind(type, {...facts, bubbles: true, cancelable: true}));
    }
    removeEventListener("submit", count, true);
    return sends;
}"""


def tab_to(page, target):
    for _ in range(40):
        if target.evaluate("(element) => element === document.activeElement"):
            return
        page.keyboard.press("Tab")
    pytest.fail(f"Tab does not reach {target}")


def test_prompt_mention_review_and_land_by_keyboard_alone(server, visit):
    project = Project(server, {"src/total.py": TOTAL}, ["grep -q round src/total.py"])
    server.ended(server.prompt(project.task(), ["say", "So that its repository is remembered."]))
    page = visit(server)
    keys = page.keyboard

    keys.press("C")
    expect(page.get_by_label("What you want")).to_be_focused()
    keys.type("Round the total. It is in @tot")
    expect(page.get_by_role("option", name="total.py")).to_have_attribute("aria-selected", "true")
    keys.press("Enter")
    keys.press("Shift+Enter")
    keys.insert_text(script(["write", "src/total.py", TOTAL.replace("100", "100.0")], ["recall"]))
    keys.press("Enter")

    expect(page.get_by_text("Finished")).to_be_visible()
    expect(page.locator("#task-title textarea")).to_have_value("Round the total")
    task = {"id": page.url.rpartition("/")[2]}
    said = server.said(server.get(f"/tasks/{task['id']}/runs")[0])
    assert [each["resource"]["text"] for each in json.loads(said[said.index("{") :])["blocks"]] == [TOTAL]

    keys.press("D")
    expect(page.locator(".code-row")).to_have_count(4)
    expect(page.get_by_label("Prompt")).to_be_in_viewport()
    keys.press("]")
    tab_to(page, page.locator(".file .code"))
    for key in ("ArrowUp", "Enter"):
        keys.press(key)
    keys.type("Round it\n")
    send = page.get_by_role("link", name="Send review (1)")
    expect(send).to_be_visible()
    keys.press("D")
    tab_to(page, send)
    keys.press("Enter")
    expect(page.get_by_label("Summary of the review")).to_be_focused()
    keys.insert_text(script(["write", "src/total.py", TOTAL.replace("cents / 100", "round(cents / 100, 2)")]))
    keys.press("Control+Enter")

    expect(page.get_by_text("Finished")).to_have_count(2)
    expect(page.locator(".prompt pre")).to_have_text("return cents / 100.0")
    expect(page.locator(".prompt").last).not_to_contain_text("```")
    keys.press("D")
    expect(page.locator(".code-row").last).to_contain_text("round(")
    tab_to(page, page.get_by_label("Panels").get_by_role("link", name="Checks"))
    keys.press("Enter")
    tab_to(page, page.get_by_label("src/total.py:3: Round it").first)
    keys.press("Space")
    eventually(lambda: any(each["met"] for each in project.checks(task)))
    keys.press("L")
    expect(page.get_by_label("Commit message")).to_be_focused()
    keys.press("Control+Enter")

    expect(page.get_by_text("Landed on main as")).to_be_visible()
    assert "round(cents / 100, 2)" in git(project.checkout, "show", "main:src/total.py")


def test_a_file_is_found_read_quoted_and_edited_beside_the_conversation(server, visit):
    task = Project(server, {"src/total.py": TOTAL}).task()
    file = task["path"] / "src/total.py"
    server.ended(server.prompt(task, ["say", "See `total.py:2`, and not `missing.py`."]))
    page = visit(server, f"/task/{task['id']}")
    keys, prompt, editor = page.keyboard, page.get_by_label("Prompt"), page.get_by_label("The file’s text")

    page.get_by_role("link", name="total.py:2", exact=True).click()
    expect(page.get_by_role("link", name="missing.py", exact=True)).to_have_count(0)
    expect(page.locator(".is-picked")).to_have_text("cents = sum(prices)")
    keys.press("Shift+ArrowDown")
    keys.press("q")
    expect(prompt).to_have_value(f"@src/total.py:2-3\n```py\n{TOTAL.partition(chr(10))[2]}```\n")
    expect(page.locator("#composer mark")).to_have_text("@src/total.py:2-3")
    assert {name: prompt.evaluate(PLAY, case["events"]) for name, case in IME_CASES.items()} == {
        name: case["sends"] for name, case in IME_CASES.items()
    }

    page.get_by_role("button", name="Edit").click()
    editor.fill("mine = 1\n")
    keys.press("Control+s")
    expect(page.locator(".source")).to_have_text("mine = 1")
    page.get_by_role("button", name="Undo").click()
    expect(page.locator(".source-row")).to_have_count(3)

    page.get_by_role("button", name="Edit").click()
    editor.fill("mine = 2\n")
    file.write_text("theirs = 1\n")
    page.reload()
    expect(editor).to_have_value("mine = 2\n")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("alert")).to_contain_text("has changed since you opened it")
    expect(page.locator(".source")).to_have_text("theirs = 1")
    assert (file.read_text(), editor.input_value()) == ("theirs = 1\n", "mine = 2\n")
    page.get_by_role("button", name="Cancel").click()

    keys.press("F")
    keys.type("print(")
    expect(page.locator("#found-lines a")).to_have_count(1)
    keys.press("Enter")
    expect(page.locator(".is-picked")).to_have_text("print('hi')")

    width = page.locator("#task-side").bounding_box()["width"]
    page.locator("#divider").hover()
    page.mouse.down()
    page.mouse.move(page.locator("#divider").bounding_box()["x"] - 100, 500)
    page.mouse.up()
    page.reload()
    assert page.locator("#task-side").bounding_box()["width"] == pytest.approx(width + 100, abs=5)
    assert page.locator("#composer-bar").bounding_box()["height"] < 50


@pytest.mark.slow
def test_the_tree_selections_variables_and_the_policy(server, visit):
    task = Project(server, {"src/total.py": TOTAL}).task({"app.py": "print('ho')\n"}, title="Quoted menu")
    server.ended(server.prompt(task, ["say", "A claim"]))
    page = visit(server, f"/task/{task['id']}?tab=diff")
    keys, prompt = page.keyboard, page.get_by_label("Prompt")

    page.locator(".code.unified").select_text()
    page.locator("#quote").click()
    expect(prompt).to_have_value("@app.py:1\n```diff\n-print('hi')\n+print('ho')\n```\n")
    prompt.fill("")
    page.locator(".entry-message p").select_text()
    page.locator("#quote").click()
    keys.type("<h1>{title}</h1> ")
    for _ in range(2):
        page.get_by_label("Insert a variable").click()
        page.get_by_role("button", name="title", exact=True).click()
    keys.press("Backspace")
    expect(page.locator("#composer mark")).to_have_text("⟦title⟧")
    expect(page.locator(".caveat")).to_be_hidden()
    page.locator("#pick-policy summary").click()
    expect(page.locator(".caveat")).to_contain_text("cannot make this agent ask")
    page.get_by_role("button", name="Ask for everything").click()
    page.get_by_label("More options").click()
    page.get_by_label("Session", exact=True).select_option("new")
    prompt.press("Enter")
    expect(page.get_by_text("Finished")).to_have_count(2)
    last, first = server.get(f"/tasks/{task['id']}/runs")
    assert (last["prompt"], last["permissions"]) == ("> A claim\n\n<h1>{title}</h1> Quoted menu", "ask")
    assert last["session"] != first["session"]

    for key in ("Escape", "Escape", "F"):
        keys.press(key)
    expect(page.locator("#tree summary")).to_have_text("src")
    for key in ("ArrowDown", "ArrowRight", "ArrowDown", "Enter"):
        keys.press(key)
    expect(page.locator(".source-row")).to_have_count(3)
    server.ended(server.prompt(task, ["write", "src/total.py", "short = 1\n"]))
    expect(page.locator(".source")).to_have_text("short = 1")
    page.go_back()
    expect(page.locator("#tree a", has_text="total.py")).to_be_visible()

    keys.press("Escape")
    keys.press("P")
    page.get_by_role("link", name="Start the dev server…").click()
    page.get_by_role("dialog").get_by_label("Command").fill("echo first; false")
    keys.press("Enter")
    page.get_by_role("link", name="Change the command…").click()
    page.get_by_role("dialog").get_by_label("Command").fill("echo second; false")
    keys.press("Enter")
    expect(page.locator("#log")).to_have_text("second")


@pytest.mark.slow
@pytest.mark.parametrize(("width", "scheme"), [(1440, "light"), (390, "dark")])
def test_the_workbench_meets_wcag_aa_and_never_scrolls_sideways(server, visit, width, scheme):
    task = Project(server, {f"{'d' * 80}/{'f' * 80}.py": TOTAL + "#" * 300}).task()
    server.ended(server.prompt(task, ["write", "new.py", "1"], ["say", "See `new.py`."]))
    page, home = visit(server, width=width, color_scheme=scheme), f"/task/{task['id']}"

    for path, awaited in {
        home: ".prose [data-address]",
        f"{home}?tab=files": "#tree a",
        f"{home}?tab=files&q=total": "#found-lines a",
        f"{home}?tab=files&path={'d' * 80}/{'f' * 80}.py&line=1-4": ".is-picked",
        f"{home}?tab=terminal": "#new-terminal",
        f"{home}?tab=preview": ".tool-tab .empty",
        "/start": "#start",
    }.items():
        page.goto(path)
        expect(page.locator(awaited).first).to_be_visible()
        require_accessible(page)


@pytest.mark.slow
def test_a_task_that_was_fetched_ahead_opens_at_once_and_stays_live(server, visit):
    first, second = (server.post("/tasks", title=title) for title in ("Left behind", "Fetched ahead"))
    page = visit(server, f"/task/{first['id']}")
    link = page.get_by_label("In flight").get_by_role("link", name="Fetched ahead")
    requests = []
    page.on("request", lambda request: requests.append(request) if request.resource_type == "xhr" else None)

    with page.expect_response(f"**/task/{second['id']}"):
        link.hover()
    link.click()
    expect(page).to_have_url(f"{server.url}/task/{second['id']}")
    assert requests == []
    server.patch(f"/tasks/{second['id']}", title="Renamed since")

    expect(page.locator("#task-title textarea")).to_have_value("Renamed since")
    page.go_back()
    expect(page.locator("#task-title textarea")).to_have_value("Left behind")
