from playwright.sync_api import expect

from tests.support.projects import Project
from tests.support.repositories import commit, write

LONG_TITLE = "Choose a default digest for new signers, now that several distributions refuse SHA-1 in FIPS mode " * 2


def test_the_header_follows_the_stage_with_one_main_button(server, visit):
    project = Project(server)
    task = project.task(checks=["test ! -e theirs || test -e fix"], title=LONG_TITLE)
    page = visit(server, f"/task/{task['id']}", 390)
    stage, button = page.locator("#task-stage"), page.locator("#task-header .button.primary")

    server.prompt(task, ["write", "mine", "1"], ["say", "Shall I go on?"])
    expect(stage).to_have_text("Asking")
    assert page.locator("#task-header").bounding_box()["height"] < 120
    button.click()
    expect(page.get_by_label("Prompt", exact=True)).to_be_focused()

    fix = server.post(f"/tasks/{task['id']}/checks", text="Name it better", kind="fix")
    project.verify(task)
    expect(button).to_have_text("Go through the checks")
    server.post(f"/checks/{fix['id']}/tick")
    commit(project.checkout, {"theirs": "1"})
    project.land(task)
    expect(button).to_have_text("Ask the agent to fix it")

    write(task["path"], {"fix": "1"})
    project.verify(task)
    expect(stage).to_have_text("Ready to review")
    expect(page.get_by_text("Landing failed")).to_have_count(0)

    page.set_viewport_size({"width": 1280, "height": 800})
    page.goto("/?view=board")
    expect(page.locator(f"#card-{task['id']}")).to_contain_text("Ready to review")
    assert page.locator("#board").evaluate("board => board.scrollWidth <= board.clientWidth")
