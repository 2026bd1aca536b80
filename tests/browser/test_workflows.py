import json

import pytest
from playwright.sync_api import expect

from tests.support.accessibility import LOOKS, require_accessible
from tests.support.server import script
from tests.support.workflows import Flows, agent


@pytest.mark.slow
def test_plan_accept_autopilot_approve(own_server, visit):
    own_server.start().add_scripted_agent(is_default=True)
    flows = Flows(own_server)
    tasks = [
        {"key": "menu", "title": "Write the menu", "commands": ["sudo true"]},
        {"title": "Print it", "after": ["menu"]},
    ]
    page = visit(own_server, "/autopilot")
    dialog = page.get_by_role("dialog")

    page.get_by_role("link", name="Plan a goal…").click()
    dialog.get_by_role("textbox", name="Goal").fill(
        "A menu\n" + script(["say", json.dumps({"summary": "Two parts.", "tasks": tasks})])
    )
    dialog.get_by_role("button", name="Plan it").click()
    page.get_by_role("button", name="Accept").click()
    expect(page.locator("#toasts")).to_contain_text("may not run “sudo”")
    for title, work, command in (
        ("Write the menu", ["write", "menu", "Soup"], "grep -q Soup menu"),
        ("Print it", ["shell", "cp menu printed; echo Done"], "grep -q Soup printed"),
    ):
        page.get_by_label(f"Edit {title}").click()
        dialog.get_by_label("Description").fill(script(work, ["spend", 0.25]))
        dialog.locator("[name=command]").first.fill(command)
        dialog.get_by_role("button", name="Save").click()
        expect(page.get_by_text(f"$ {command}")).to_be_visible()
    page.get_by_role("button", name="Accept").click()

    page.get_by_role("link", name="Hand it to the autopilot…").click()
    dialog.get_by_label("Workflow").select_option("quick-fix")
    expect(dialog.get_by_text("1 task is ready now.")).to_be_visible()
    dialog.get_by_label("Most tasks in a stack").fill("1")
    dialog.get_by_role("button", name="Start").click()
    expect(page.locator("#report-waiting")).to_contain_text("Land this change? 1 of 1 checks are met.")
    expect(page.locator("#report-blocked")).to_contain_text("Print it")
    page.locator("#report-waiting").get_by_role("button", name="Approve").click()
    page.locator("#report-waiting").get_by_role("link", name="Print it").click()

    expect(page.get_by_label("Steps").locator("[aria-current]")).to_contain_text("accept")
    expect(page.locator(".file-tree")).to_contain_text("printed")
    page.get_by_role("button", name="Approve").click()
    expect(page.get_by_text("Landed on main as")).to_be_visible()
    page.get_by_label("Panels").get_by_role("link", name="Workflow").click()
    page.get_by_role("link", name="Transcript").click()
    expect(page.locator(".entry-user")).to_contain_text("This is the step “fix”")
    page.get_by_label("Main").get_by_role("link", name="Autopilot").click()
    expect(page.locator(".figures dd")).to_have_text(["2", "0", "0", "$0.50"])
    assert flows.log()[:2] == ["Print it", "Write the menu"]


@pytest.mark.slow
def test_the_editor_draws_as_you_type_and_a_parked_task_is_resumed(server, visit):
    flows = Flows(server)
    page = visit(server, "/workflows")
    page.get_by_role("link", name="New workflow").click()
    expect(page.locator(".workflow-drawing .node")).to_have_count(5)
    editor = page.get_by_label("The workflow, in YAML")

    editor.fill("name: typed\nsteps:\n  one: {command: 'false', next: tow}\n  two: {gate: Happy}")
    page.get_by_role("button", name="Line 3: There is no step “tow”").click()
    page.keyboard.type("  one: {command: 'false', next: two}")
    expect(page.locator(".workflow-drawing .node")).to_have_count(3)
    page.get_by_role("button", name="Save").click()
    page.get_by_role("button", name="Remove").click()
    page.get_by_role("button", name="Undo").click()
    expect(page.get_by_role("link", name="typed")).to_be_visible()

    page.goto(f"/task/{flows.new()['id']}")
    page.keyboard.press("Shift+W")
    page.get_by_role("radio", name="typed").check()
    expect(page.get_by_text("one → two")).to_be_visible()
    page.get_by_role("button", name="Start").click()
    page.get_by_role("link", name="Go to a step…").click()
    page.get_by_role("dialog").get_by_role("combobox").select_option("two")
    page.get_by_role("dialog").get_by_role("button", name="Resume").click()
    expect(page.locator(".gate-title")).to_have_text("Happy")
    page.get_by_placeholder("A note for the agent").fill("Not yet")
    page.get_by_role("button", name="Reject").click()
    expect(page.locator("#standing")).to_contain_text("You rejected “two”.")
    expect(page.get_by_role("link", name="Comments 1")).to_be_visible()


@pytest.mark.parametrize(("width", "scheme"), LOOKS)
@pytest.mark.slow
def test_its_pages_are_accessible_and_fit(server, visit, width, scheme):
    flows = Flows(server)
    task = flows.new("false")
    plan = server.post("/plans", goal="A long goal " * 20, repository_id=flows.id, no_agent=True)
    server.post(f"/plans/{plan['id']}/runs")
    name = flows.define({"write": agent(["write", "a", "b"], next="check"), "check": {"tool": "verify"}})
    server.post("/autopilot/start", workflow=name, repository_id=flows.id)
    server.gate(task)
    server.post("/autopilot/stop")
    page = visit(server, width=width, color_scheme=scheme)

    for path, awaited in {
        "/autopilot": "Waits for you",
        "/autopilot/start": "ready now",
        "/workflows": "review-only",
        "/workflow/feature-dev": "≤ 5×",
        "/plans": "Proposed",
        f"/plan/{plan['id']}": "run_log.md",
        f"/plan/{plan['id']}/task/1": "It comes after",
        "/extensions": "Built-in tools",
        f"/task/{task['id']}?tab=workflow": "Transcript",
    }.items():
        page.goto(path)
        expect(page.get_by_text(awaited).first).to_be_visible()
        require_accessible(page)
