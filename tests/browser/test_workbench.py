import re

import pytest
from playwright.sync_api import expect

from tests.support.accessibility import LOOKS, require_accessible
from tests.support.server import Server, eventually, script


def test_properties_are_edited_in_place_by_keyboard(server, visit):
    task = server.new_task()
    page = visit(server, f"/task/{task['id']}")

    page.get_by_label("Title").fill("A better title")
    page.keyboard.press("Enter")
    expect(page).to_have_title(re.compile(r"^(\(\d+\) )?A better title · Agentic$"))  # After what needs you.
    for key in ("p", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#menu-priority summary")).to_have_text("Urgent")
    page.keyboard.press("e")
    page.keyboard.type("Now *this*")
    page.keyboard.press("Control+Enter")

    expect(page.locator("#task-description em")).to_have_text("this")
    assert server.get(f"/tasks/{task['id']}")["description"] == "Now *this*"


@pytest.mark.slow
def test_typing_starts_the_agent_and_a_background_command_is_stopped_from_the_page(server, visit):
    task = server.new_task()
    page = visit(server, f"/task/{task['id']}")

    page.get_by_label("Prompt").fill(script(["background", "exec sleep 600"]))
    (ahead,) = eventually(lambda: [each for each in server.live_agents(task) if each["state"] == "idle"])
    page.get_by_label("Prompt").press("Enter")

    expect(page.locator("#background")).to_contain_text("sleep 600")
    page.locator("#background").get_by_role("button", name="Stop").click()
    expect(page.locator("#background")).to_be_empty()
    assert [(each["id"], each["commands"]) for each in server.live_agents(task)] == [(ahead["id"], [])]


def test_a_change_from_elsewhere_appears_and_leaves_half_typed_text_alone(server, visit):
    task = server.new_task()
    page = visit(server, f"/task/{task['id']}")
    page.get_by_label("Prompt").fill("Half a prompt")
    page.get_by_role("button", name="Edit", exact=True).click()
    page.keyboard.type("Half a description")

    server.patch(f"/tasks/{task['id']}", title="Renamed elsewhere")

    expect(page.get_by_label("Title")).to_have_value("Renamed elsewhere")
    expect(page.get_by_label("Description")).to_be_focused()
    page.get_by_role("link", name="Needs you").first.click()
    expect(page).to_have_url(re.compile("/inbox"))
    page.go_back()
    expect(page.get_by_label("Prompt")).to_have_value("Half a prompt")
    expect(page.get_by_label("Description")).to_have_value("Half a description")


def test_a_refused_prompt_is_kept_and_says_why(server, visit):
    task = server.new_task()
    page = visit(server, f"/task/{task['id']}")
    (task["checkout"] / ".git").rename(task["checkout"] / "moved")

    page.get_by_label("Prompt").fill("A long prompt")
    page.keyboard.press("Enter")

    expect(page.get_by_role("alert")).to_contain_text("no longer a git repository")
    expect(page.get_by_label("Prompt")).to_have_value("A long prompt")


def test_deleting_a_task_can_be_undone(server, visit):
    task = server.new_task("Deleted by mistake")
    page = visit(server, f"/task/{task['id']}")

    page.get_by_label("More actions").click()
    page.get_by_role("button", name="Delete task").click()
    expect(page).to_have_url(f"{server.url}/")
    page.get_by_role("button", name="Undo").click()

    expect(page.get_by_label("Title")).to_have_value("Deleted by mistake")


def test_the_transcript_follows_the_end_until_the_reader_scrolls_up(server, visit, tmp_path):
    task = server.new_task()
    run = server.prompt(task, ["flood", 60], ["wait_for", str(tmp_path / "go")], ["say", "The last word"])
    eventually(lambda: len(server.events(run)) > 120)
    page = visit(server, f"/task/{task['id']}")
    expect(page.get_by_text("Message 59")).to_be_in_viewport()
    expect(page.get_by_text("Message 30")).to_have_count(0)

    page.get_by_role("button", name="Show earlier").click()
    expect(page.get_by_text("Message 30")).to_have_count(1)
    (tmp_path / "go").touch()
    expect(page.get_by_text("Finished")).to_be_attached()

    expect(page.get_by_text("The last word")).not_to_be_in_viewport()
    page.get_by_role("button", name="Latest").click()
    expect(page.get_by_text("The last word")).to_be_in_viewport()


@pytest.mark.slow
def test_a_tab_goes_on_after_the_web_process_is_killed_and_misses_nothing(own_server, visit, tmp_path):
    server = own_server.start()
    task = server.new_task(harness_id=server.add_scripted_agent())
    page = visit(server, f"/task/{task['id']}")
    server.prompt(task, ["say", "Before. "], ["wait_for", str(tmp_path / "go")], ["count", 50, 0.02])
    expect(page.get_by_text("Before.", exact=True)).to_be_visible()

    server.child("agentic_site.server.web").kill()
    (tmp_path / "go").touch()

    expect(page.get_by_text("Finished")).to_be_visible()
    expect(page.locator(".entry-message")).to_have_text("Before. " + " ".join(map(str, range(1, 51))))


def test_stop_in_the_transcript_ends_the_run(server, visit, tmp_path):
    task = server.new_task()
    page = visit(server, f"/task/{task['id']}")
    run = server.prompt(task, ["say", "Busy"], ["wait_for", str(tmp_path / "never")])
    expect(page.get_by_text("Busy", exact=True)).to_be_visible()

    page.get_by_role("button", name="Stop").click()

    expect(page.get_by_role("button", name="Retry")).to_be_visible()
    assert server.run(run)["status"] == "cancelled"


def test_on_a_phone_the_sidebar_is_a_drawer_and_a_gate_takes_one_tap(server, visit):
    task = server.new_task("Answered from a phone")
    run = server.prompt(task, ["run", "expr 1969 + 1"])
    page = visit(server, width=390, has_touch=True, is_mobile=True)

    page.get_by_label("Hide or show the task list").tap()
    page.get_by_label("In flight").get_by_role("link", name="Answered from a phone").tap()
    page.get_by_role("button", name="Allow", exact=True).tap()

    assert server.said(server.ended(run)) == "[allow_once]1970\n"


def test_the_api_docs_work_offline(server, visit):
    expect(visit(server, "/api/docs").get_by_text("/api/tasks/{task_id}/runs").first).to_be_visible()


@pytest.fixture(scope="module")
def quiet(tmp_path_factory):
    """On the shared server, what other tests have left would decide what these pages show."""
    with Server(tmp_path_factory.mktemp("quiet")) as server:
        server.start().add_scripted_agent(id="scripted", is_default=True)
        yield server


@pytest.fixture(scope="module")
def busy_task(quiet):
    server = quiet
    steps = [{"text": "Done already", "done": True}, {"text": "A step " * 20}]
    task = server.new_task("A long title " * 12, description="x" * 300, summary="Half `done`.", next_steps=steps)
    hanging = {
        "tags": ["a long tag " * 4, "b"],
        "deadline": "yesterday",
        "people": ["Ada " * 30],
        "metadata": {"k": "v" * 99},
    }
    server.patch(f"/tasks/{task['id']}", **{name: hanging[name] for name in ("tags", "deadline", "metadata")})
    server.post("/tasks", title="Waits " * 30, before_ids=[task["id"]], parent_id=task["id"], **hanging)
    check = server.post(f"/tasks/{task['id']}/checks", text="x" * 200)
    server.post(f"/checks/{check['id']}/tick", evidence="Seen")
    server.post(f"/tasks/{task['id']}/comments", text="A **comment**")
    server.ended(server.prompt(task, ["write", "b", "b"], ["die", 1, "boom"]))
    plan = {"sessionUpdate": "plan", "entries": [{"content": "Write it", "status": "completed"}]}
    code = "```python\ndef f():  # note\n    return 1, 'a'\n```"
    run = server.prompt(
        task, ["think", "Hm"], ["update", plan], ["say", code], ["write", "a", "y" * 300], ["run", "date"]
    )
    server.gate(task)
    yield task
    server.post(f"/runs/{run['id']}/cancel")


@pytest.mark.parametrize(("width", "scheme"), LOOKS)
@pytest.mark.slow
def test_pages_meet_wcag_aa_and_never_scroll_sideways(quiet, visit, busy_task, width, scheme):
    server, task = quiet, f"/task/{busy_task['id']}"
    page = visit(server, width=width, color_scheme=scheme)
    settings = ["/settings", "/settings/repositories", "/settings/agents"]

    run = server.get(f"/tasks/{busy_task['id']}/runs")[0]
    agents = ["/queue", "/usage", "/chats", f"/run/{run['id']}", f"{task}?tab=checkpoints"]

    tracker = ["/stack", "/graph", "/people", "/person/1", "/history", "/search?q=long", "/?view=board"]
    tracker += ["/?view=list&group=tag", "/settings/sidebar", f"{task}?tab=checks", f"{task}?tab=comments"]
    others = [task, f"{task}?tab=timeline", "/inbox", "/activity", "/operations", "/task/new"]

    item = server.post(f"/tasks/{busy_task['id']}/items", item={"url": "A long note " * 50})["item"]
    others += ["/items", f"/item/{item['id']}", f"{task}?tab=context", "/research", "/prompt", f"{task}/summaries"]
    settings += ["/settings/prompts", "/settings/sources", "/settings/refresh"]

    for path in [*tracker, *agents, *others, *settings]:
        page.goto(path)
        require_accessible(page)


def test_always_allow_adds_a_rule_that_settings_shows(server, visit):
    run = server.prompt(task := server.new_task(), ["run", "date -u"], ["run", "date"])
    page = visit(server, f"/task/{task['id']}")

    page.get_by_role("button", name="Always allow date … in this repository").click()

    assert server.ended(run)["status"] == "succeeded"
    page.goto("/settings/permissions")
    expect(page.locator("#permission-rules")).to_contain_text("date …")
