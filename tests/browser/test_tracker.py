"""The stack's keys, the palette, the hints, the board and the sidebar."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.server import Server, eventually


@pytest.fixture(scope="module")
def tracker(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("tracker")) as server:
        yield server.start("--no-worker")


@pytest.fixture
def app(tracker):
    """With the tasks A to D on the stack, and no others."""
    if left := [task["id"] for task in tracker.get("/tasks")]:
        tracker.post("/tasks/batch", ids=left, delete=True)
    tracker.ids = {title: tracker.post("/tasks", title=title)["id"] for title in "ABCD"}
    return tracker


def drag(page, source, target):
    source.hover()
    page.mouse.down()
    box = target.bounding_box()
    page.mouse.move(box["x"] + 40, box["y"] + box["height"] - 6, steps=12)
    page.wait_for_timeout(300)  # Sortable looks at the pointer on a timer.
    page.mouse.up()


def test_every_key_of_the_stack(app, visit):
    page = visit(app, "/stack")
    titles, selected = page.locator("#stack [data-does=open]"), page.locator("[data-selected] [data-does=open]")

    def after(keys, order, chosen=None):
        for key in keys.split():
            page.keyboard.press(key)
        expect(titles).to_have_text(list(order))
        expect(selected).to_have_text([chosen] if chosen else [])

    after("ArrowDown ArrowDown ArrowDown ArrowUp", "ABCD", "B")
    after("ArrowRight ArrowRight", "ACDB", "B")
    after("ArrowLeft", "ACBD", "B")
    after("Home", "BACD", "B")
    after("3 /", "DBAC", "D")
    after("1 Delete", "DAC", "A")
    after("Escape", "DAC")
    after("Enter E Enter", "EDAC")
    after("F Shift+Enter", "EFDAC")
    after("D", "D")
    after("Escape", "EFDAC")
    after("0 s", "EFDAC", "E")
    page.get_by_role("button", name="Done").click()
    expect(titles).to_have_text(list("FDAC"))

    drag(page, page.locator("#stack .grip").first, page.locator("#stack .stack-row").nth(2))
    eventually(lambda: "".join(entry["task"]["title"] for entry in app.get("/stack")) == "DAFC")
    page.get_by_role("link", name="History").click()
    expect(page.locator("#stack-history [data-does=open]")).to_have_text(["E", "B"])


def test_quick_entry_and_a_filter_lose_nothing(app, visit):
    page = visit(app, "/stack")
    titles = page.locator("#stack [data-does=open]")

    page.keyboard.type("\none thing\ntwo thing\nthing")
    expect(titles).to_have_text(["two thing", "one thing"])
    for key in ("ArrowDown", "Backspace", "ArrowDown", "Enter", "Escape"):
        page.keyboard.press(key)
    page.keyboard.type("\nthree due:someday\n")

    expect(page.locator(".toast.error")).to_contain_text("is not a date")
    expect(page.get_by_label("Filter, or add a task")).to_have_value("three due:someday")
    assert [entry["task"]["title"] for entry in app.get("/stack")] == ["two thing", "one thing", *"ABCD"]


@pytest.mark.slow
def test_the_palette_goes_to_tasks_fields_and_tags(app, visit):
    pk = app.post("/tasks", line="Réparer le login #bug")["id"]
    page = visit(app)

    def command(words):
        page.keyboard.press("Control+k")
        page.keyboard.type(words)
        page.keyboard.press("Enter")

    command("reparer")
    expect(page).to_have_url(re.compile(f"/task/{pk}$"))
    command("deadline")
    expect(page.locator("[name=deadline]")).to_be_focused()
    page.keyboard.type("1 Nov 2031")
    page.keyboard.press("Enter")
    expect(page.locator("#menu-deadline summary")).to_have_text("Sat 1 Nov 2031, 17:00")
    command("add a check")
    expect(page.get_by_label("New check")).to_be_focused()
    page.keyboard.type("It works")
    page.keyboard.press("Enter")
    page.get_by_role("checkbox", name="It works").check()
    page.get_by_role("button", name="Approve").click()
    expect(page.locator("#menu-status summary")).to_have_text("Done")

    app.patch(f"/tasks/{app.ids['B']}", tags=["bug"])
    command("#bug")
    expect(page.locator(".task-row .title")).to_have_text(["B"])
    command("clear")
    expect(page.locator(".task-row")).to_have_count(4)


def test_letter_hints_reach_any_control(app, visit):
    page = visit(app, f"/task/{app.ids['A']}")
    prompt = page.get_by_label("Prompt")
    nearest = """(field) => {
        const distance = (hint) => Math.hypot(...["left", "top"].map(
            (side) => hint.getBoundingClientRect()[side] - field.getBoundingClientRect()[side]));
        return [...document.querySelectorAll(".letter-hint")].sort((a, b) => distance(a) - distance(b))[0].textContent;
    }"""

    page.keyboard.press("f")
    labels = page.locator(".letter-hint").all_text_contents()
    assert len(set(labels)) == len(labels) > 26
    page.keyboard.press("Escape")
    expect(page.locator(".letter-hint")).to_have_count(0)
    page.keyboard.press("f")
    page.keyboard.type(prompt.evaluate(nearest))

    expect(prompt).to_be_focused()
    expect(prompt).to_have_value("")


def test_a_line_is_previewed_and_captured(app, visit):
    page = visit(app)

    page.keyboard.press("c")
    page.get_by_label("Title").press_sequentially("Fix login #bug !high")
    expect(page.locator("#capture")).to_contain_text("High")
    page.keyboard.press("Enter")

    expect(page.locator("#task-title textarea")).to_have_value("Fix login")
    page.keyboard.press("l")
    page.get_by_label("Task", exact=True).fill(f"#{app.ids['A']}")
    page.keyboard.press("Enter")
    expect(page.locator("#menu-status summary")).to_have_text("Blocked")


def test_a_batch_edit_and_its_undo(app, visit):
    page = visit(app)

    for key in ("ArrowDown", "x", "ArrowDown", "x"):
        page.keyboard.press(key)
    app.patch(f"/tasks/{app.ids['A']}", title="Changed elsewhere")
    expect(page.locator(".task-row .title").first).to_have_text("Changed elsewhere")
    expect(page.locator("#batch")).to_contain_text("2 selected")
    page.locator("#batch-status summary").click()
    page.locator("#batch").get_by_role("button", name="Done").click()

    expect(page.locator(".task-row .title")).to_have_text(["Changed elsewhere", "B"])
    expect(page.locator("#batch")).to_be_hidden()
    page.get_by_role("button", name="Undo").click()
    expect(page.locator(".task-row")).to_have_count(4)


@pytest.mark.slow
def test_the_picker_a_batch_and_the_board_ask_before_done_with_checks_unmet(app, visit):
    for title in "ABCD":
        app.post(f"/tasks/{app.ids[title]}/checks", text=f"<b>{title}</b> holds")
    page = visit(app, f"/task/{app.ids['A']}")
    question = page.get_by_role("dialog", name="Some checks are not met")

    def done():
        return sorted(each["title"] for each in app.get("/tasks?status=done"))

    def go_on(titles, then):
        expect(question.get_by_role("listitem")).to_have_text([re.compile(f"<b>{each}</b> holds") for each in titles])
        assert not set(titles) & set(done())
        question.get_by_role("button", name="done anyway").click()
        expect(question).to_be_hidden()
        assert done() == list(then)

    page.locator("#menu-status summary").click()
    page.locator("#menu-status").get_by_role("button", name="Done").click()
    go_on("A", then="A")
    expect(page.locator("#menu-status summary")).to_contain_text("checks unmet")

    page.goto("/?view=board")
    drag(page, page.locator(f"#card-{app.ids['B']}"), page.locator("#cards-done"))
    question.get_by_role("button", name="Cancel").click()
    expect(page.locator("#cards-open").locator(f"#card-{app.ids['B']}")).to_be_visible()

    page.goto("/stack")
    page.keyboard.press("0")
    top = page.locator("[data-selected] [data-does=open]").inner_text()
    page.keyboard.press("s")
    page.get_by_role("button", name="Done").click()
    go_on(top, then="A" + top)

    page.goto("/?view=list")
    page.locator(".pick").first.click()
    page.locator("#pick-all").click()
    page.locator("#batch-status summary").click()
    page.locator("#batch").get_by_role("button", name="Done").click()
    go_on([each["title"] for each in app.get("/tasks?status=open")], then="ABCD")


def test_a_card_is_dragged_and_a_refused_one_goes_back(app, visit):
    app.post(f"/tasks/{app.ids['A']}/dependencies", related_id=app.ids["B"])
    page = visit(app, "/?view=board")
    working = page.locator("#cards-in_progress")

    drag(page, page.locator(f"#card-{app.ids['C']}"), working)
    eventually(lambda: app.get(f"/tasks/{app.ids['C']}")["status"] == "in_progress")
    page.locator(f"#card-{app.ids['B']} a").focus()
    page.keyboard.press("Shift+ArrowRight")

    expect(page.locator(".toast.error")).to_contain_text(f"waits on #{app.ids['A']}")
    expect(working.locator(".title")).to_have_text(["C"])


def test_a_stale_edit_shows_the_newer_text_before_it_can_replace_it(app, visit):
    path = f"/tasks/{app.ids['A']}"
    page = visit(app, f"/task/{app.ids['A']}")
    page.keyboard.press("e")
    page.keyboard.type("Mine")
    app.patch(path, description="Theirs")
    page.reload()

    page.locator("#description-form").get_by_role("button", name="Save").click()

    expect(page.get_by_role("alert").filter(visible=True)).to_contain_text("has changed since")
    expect(page.locator("#task-description .shown")).to_be_visible()
    expect(page.locator("#task-description .shown")).to_have_text("Theirs")
    expect(page.locator("[name=expected_description]")).to_have_value("Theirs")
    assert app.get(path)["description"] == "Theirs"
    page.locator("#description-form").get_by_role("button", name="Save").click()
    eventually(lambda: app.get(path)["description"] == "Mine")


def test_the_sidebar_s_width_state_and_icons_are_remembered(app, visit):
    page = visit(app, "/settings/sidebar")
    sidebar, icons = page.locator("#sidebar"), page.locator("#sidebar-foot a:visible")
    page.get_by_role("separator").press("End")
    page.get_by_role("separator").press("ArrowLeft")
    page.get_by_role("checkbox", name="Queue").uncheck()
    expect(page.locator("#icon-queue")).to_be_hidden()
    page.get_by_role("button", name="Move Graph").press("ArrowUp")
    expect(icons.first).to_have_id("icon-graph")

    page.keyboard.press("Control+b")
    page.reload()
    expect(sidebar).to_be_hidden()
    page.keyboard.press("Control+b")

    assert sidebar.bounding_box()["width"] == 504
    titles = [each.get_attribute("title") for each in icons.all()]
    assert titles == ["Graph", "PR feedback", "People", "Metrics", "Usage", "Activity", "Settings"]


def test_on_a_phone_a_swipe_opens_and_closes_the_drawer(app, visit):
    page = visit(app, width=390, has_touch=True)
    devtools = page.context.new_cdp_session(page)

    def swipe(start, end):
        for kind, x in (("touchStart", start), ("touchMove", end)):
            devtools.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [{"x": x, "y": 600}]})
        devtools.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})

    expect(page.locator("#sidebar")).to_be_hidden()
    swipe(60, 250)
    expect(page.locator("#sidebar")).to_be_visible()
    swipe(250, 60)
    expect(page.locator("#sidebar")).to_be_hidden()


def test_the_graph_pans_zooms_and_focuses(app, visit):
    for before, after in ("AB", "BC", "CD"):
        app.post(f"/tasks/{app.ids[before]}/dependencies", related_id=app.ids[after])
    page = visit(app, "/graph")
    first = page.locator(".node").first
    start = first.bounding_box()

    first.hover()
    page.mouse.down()
    page.mouse.move(start["x"] + start["width"] / 2, start["y"] + start["height"] / 2 + 200, steps=4)
    page.mouse.up()
    assert first.bounding_box()["y"] == pytest.approx(start["y"] + 200, abs=2)
    page.get_by_role("button", name="Zoom out").click()
    assert first.bounding_box()["width"] == pytest.approx(start["width"] * 0.8, abs=1)

    first.get_by_role("link", name="Focus on this task").click()
    expect(page.locator(".node")).to_have_count(3)
