"""Work in a team, in a browser, with the sandbox, real opencode and a real remote."""

import json
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.support import real_agents
from tests.support.accessibility import require_accessible
from tests.support.llm import Reply, Write
from tests.support.outside import Outside
from tests.support.programs import require_bubblewrap, require_program
from tests.support.repositories import git
from tests.support.server import eventually
from tests.support.team import Team

DRAFT = json.dumps({"title": "Greet the visitor", "body": "## Why\n\nNobody was greeted."})
LOG = "Run make lint\nhello.txt must end with a full stop\n##[error]Process completed with exit code 1."


@pytest.mark.slow
def test_from_a_prompt_to_a_pull_request_through_red_ci_to_the_dependents_start(own_server, visit, llm):
    require_program("opencode")
    require_bubblewrap()
    with Outside() as own_server.outside:
        own_server.env |= real_agents.configure("opencode", own_server.home, llm.url) | own_server.outside.env
        own_server.env |= {"AGENTIC_DEFAULT_HARNESS": "opencode", "AGENTIC_PULL_REQUEST_INTERVAL": "1"}
        server = own_server.with_defaults().start()
        team = Team(server, {".github/pull_request_template.md": "## Why\n"}, ["test -s README.md"])
        task = team.task(title="Add a greeting")
        dependent = team.new(title="Translate it", workflow="quick-fix", before_ids=[task["id"]])
        hello = str(task["path"] / "hello.txt")
        llm.on("Make the smallest change", Reply("I see the greeting."))
        llm.on("Draft the pull request", Reply(DRAFT))
        llm.on("must end with a full stop", Reply(tool=Write(hello, "Hello.\n")), Reply("It has its full stop."))
        llm.on("Say hello", Reply(tool=Write(hello, "Hello\n")), Reply("It greets."))
        page = visit(server, f"/task/{task['id']}")
        main, dialog = page.get_by_role("main"), page.get_by_role("dialog")

        page.get_by_label("Prompt").fill("Say hello")
        page.keyboard.press("Enter")
        expect(main).to_contain_text("It greets.")
        team.they_push({"theirs.txt": "1"})
        page.get_by_label("More actions").click()
        page.get_by_role("button", name="Update from base").first.click()
        expect(page.get_by_text("Updated it from origin/main.")).to_be_visible()
        page.get_by_role("button", name="Verify").click()

        page.get_by_role("link", name="Land…").click()
        dialog.get_by_role("link", name="Open a pull request…").click()
        expect(dialog.get_by_label("Title")).to_have_value("Greet the visitor")
        expect(dialog.get_by_label("Description")).to_have_value("## Why\n\nNobody was greeted.")
        require_accessible(page)
        assert team.pulls() == []
        dialog.get_by_label("Reviewers").fill("ben")
        dialog.get_by_label("Always finish this way").check()
        dialog.get_by_role("button", name="Open the pull request").click()
        expect(main).to_contain_text("ben: requested")
        (pull,) = team.pulls()

        team.github.check_run(pull, "lint", "failure", log=LOG)
        page.goto("/inbox")
        expect(main).to_contain_text(f"The CI of {team.name}#1 failed: lint.")
        page.get_by_role("button", name="Ask the agent to fix it").click()
        expect(main).to_contain_text("It has its full stop.")
        page.get_by_role("button", name="Verify").click()
        page.get_by_role("link", name="Push to the pull request…").first.click()
        dialog.get_by_role("button", name="Push", exact=True).click()
        eventually(lambda: team.on_origin("hello.txt", pull["head"]["ref"]) == "Hello.")

        team.github.check_run(pull, "lint", "success")
        team.github.review(pull, "ben", "APPROVED")
        expect(main).to_contain_text("CI passed")
        require_accessible(page)
        page.get_by_role("button", name="Merge", exact=True).click()
        expect(main).to_contain_text(f"Merged as {team.name}#1")

        page.goto(f"/task/{dependent['id']}")
        expect(main).to_contain_text("I see the greeting.")
        folder = Path(server.get(f"/tasks/{dependent['id']}/worktrees")[0]["path"])
        assert (team.status(task), (folder / "hello.txt").read_text()) == ("done", "Hello.\n")
        assert server.get(f"/repositories/{team.id}/rules")["finish"] == "pull_request"
        assert git(team.checkout, "ls-files", "hello.txt") == ""
