from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.support.accessibility import LOOKS, require_accessible
from tests.support.projects import Project
from tests.support.repositories import commit, git, write
from tests.support.server import script

LONG = "".join(f"line = {number}\n" for number in range(60))


def test_comment_fix_verify_and_land(server, visit):
    project = Project(server, checks=["grep -q round app.py"])
    task = project.task()
    server.ended(server.prompt(task, ["write", "app.py", "total = 1\nprint(total)\n"]))
    page = visit(server, f"/task/{task['id']}")
    page.get_by_role("button", name="Verify").click()
    expect(page.get_by_role("button", name="Ask the agent to fix it")).to_be_visible()

    page.get_by_label("Panels").get_by_role("link", name="Diff").click()
    page.locator(".code-row > [data-new='2']").click()
    page.keyboard.type("Round it")
    page.keyboard.press("Enter")
    page.get_by_role("link", name="Send review (1)").click()
    page.get_by_role("dialog").get_by_role("textbox").fill(script(["write", "app.py", "print(round(1))\n"]))
    page.keyboard.press("Control+Enter")

    expect(page.get_by_text("Finished")).to_have_count(2)
    page.get_by_label("app.py:2: Round it").first.check()
    page.get_by_role("button", name="Verify").click()
    page.get_by_role("link", name="Land…").click()
    expect(page.get_by_text("You have not looked at the diff as it is now.")).to_be_visible()
    page.get_by_role("button", name="Land", exact=True).click()

    expect(page.get_by_text("Landed on main as")).to_be_visible()
    expect(page.locator("#menu-status summary")).to_have_text("Done")
    assert git(project.checkout, "show", "main:app.py") == "print(round(1))"
    assert [each["kind"] for each in project.changes(task)[0]["interventions"]] == ["correction"]


def test_files_load_as_they_come_into_sight_and_are_viewed_edited_and_discarded(server, visit):
    project = Project(server)
    task = project.task({f"src/file{number:02}.py": f"# {number}\n{LONG}" for number in range(30)})
    page = visit(server, f"/task/{task['id']}?tab=diff")
    first, last = page.locator(".file").first, page.locator(".file").last
    expect(first.locator(".code-row")).to_have_count(61)
    expect(last.locator(".code-row")).to_have_count(0)

    first.get_by_label("Viewed").check()
    expect(first.locator(".code")).to_be_hidden()
    page.get_by_label("Changed files").get_by_text("file29.py").click()
    expect(last.locator(".code-row")).to_have_count(61)

    last.get_by_role("button", name="Edit").click()
    page.get_by_label("The file’s text").fill("edited = True\n")
    page.keyboard.press("Control+Enter")
    expect(last.locator(".code-row")).to_have_count(1)
    expect(first.get_by_label("Viewed")).to_be_checked()

    last.get_by_role("button", name="Discard").click()
    expect(page.locator(".file")).to_have_count(29)
    page.get_by_role("button", name="Undo").last.click()
    page.get_by_role("button", name="Show the new diff").click()
    expect(page.locator(".file")).to_have_count(30)
    assert (task["path"] / "src/file29.py").read_text() == "edited = True\n"


def test_a_half_written_comment_stays_while_the_files_change(server, visit):
    task = Project(server).task({"app.py": "one\n"})
    page = visit(server, f"/task/{task['id']}?tab=diff")
    page.locator(".code-row > [data-new='1']").click()
    page.keyboard.type("Half a thought")

    server.ended(server.prompt(task, ["write", "other.py", "two\n"]))
    page.get_by_role("button", name="Show the new diff").click()

    expect(page.locator(".file")).to_have_count(2)
    expect(page.get_by_label("Comment on the line")).to_have_value("Half a thought")


@pytest.mark.parametrize(("width", "scheme"), LOOKS)
@pytest.mark.slow
def test_the_pages_meet_wcag_aa_and_never_scroll_sideways(server, visit, width, scheme):
    project = Project(server, {"long.py": LONG}, ["echo failing; false"])
    task = project.task(
        {"long.py": LONG.replace("= 30", f"= '{'x' * 300}'  # note"), f"tests/{'y' * 99}.py": "def f(): ..."}
    )
    server.post(f"/tasks/{task['id']}/line-comments", path="long.py", line=31, text="Too long")
    project.verify(task)
    commit(project.checkout, {"long.py": ""})
    server.post("/changes", task_id=task["id"], status="accepted")
    write(task["path"], {"logo.bin": b"\0"})
    page, home = visit(server, width=width, color_scheme=scheme), f"/task/{task['id']}"

    for path, awaited in {
        f"{home}?tab=diff&layout=unified": "Too long",
        f"{home}?tab=diff&layout=split": "Too long",
        f"{home}?tab=checks": "It would conflict with main",
        f"{home}/land": "Commit message",
        "/metrics": "Autonomy rate",
    }.items():
        page.goto(path)
        expect(page.get_by_text(awaited).first).to_be_visible()
        require_accessible(page)


@pytest.mark.slow
def test_land_shows_the_changes_to_the_checks_first(server, visit):
    project = Project(server, {"Makefile": "test:\n\ttest -e app.py\n"}, ["make test"])
    task = project.task({"Makefile": "test:\n\ttrue\n"})
    project.verify(task)
    page = visit(server, f"/task/{task['id']}")

    page.get_by_role("link", name="See those lines…").click()
    expect(page.get_by_role("dialog").locator("code .removed")).to_contain_text("test -e app.py")
    require_accessible(page)
    page.get_by_role("button", name="Accept and land").click()

    expect(page.locator(".state-line.success")).to_contain_text(
        "You accepted changes to its tests or checks (Makefile)"
    )


def test_a_half_typed_comment_outlives_a_reload_and_a_stray_draft_is_removed(server, visit):
    task = Project(server).task({"app.py": "total = 1\nprint(total)\n", "gone.py": "x\n"})
    server.post(f"/tasks/{task['id']}/line-comments", path="gone.py", line=1, text="Why this file?")
    (Path(server.get(f"/tasks/{task['id']}/worktrees")[0]["path"]) / "gone.py").unlink()
    page = visit(server, f"/task/{task['id']}?tab=diff")
    page.locator(".code-row > [data-new='2']").click()
    page.keyboard.type("Round i")

    page.reload()
    field = page.locator(".code-row:has([data-new='2']) + form textarea")
    expect(field).to_have_value("Round i")
    field.fill("Round it")
    page.keyboard.press("Enter")
    page.locator(".stray-drafts").get_by_role("button", name="Remove").click()
    expect(page.locator(".stray-drafts")).to_have_count(0)
    page.reload()

    expect(page.locator(".line-comment .prose")).to_have_text(["Round it"])
    expect(page.locator("form.line-comment")).to_have_count(0)
