"""The whole story, in a browser, through the real server and workers, with real opencode."""

import threading
from pathlib import Path

from playwright.sync_api import expect

from tests.support import real_agents
from tests.support.llm import Reply, Shell, Write
from tests.support.programs import require_program
from tests.support.repositories import make_repository

SUMMARY = '{"summary": "The greeting is written.", "next_steps": [{"text": "Translate it", "done": false}]}'


def test_from_the_first_visit_to_a_summary(own_server, visit, llm):
    require_program("opencode")
    own_server.env |= real_agents.configure("opencode", own_server.home, llm.url)
    own_server.env["AGENTIC_DEFAULT_HARNESS"] = "opencode"
    server = own_server.start()
    checkout = make_repository(server.home / "my projects" / "café")
    page = visit(server)

    page.get_by_role("link", name="Browse…").click()
    page.get_by_role("link", name="my projects").click()
    page.get_by_role("checkbox", name="café").check()
    page.get_by_role("button", name="Add", exact=True).click()
    expect(page.get_by_role("main")).to_contain_text("~/my projects/café")

    page.get_by_role("link", name="Create a task").click()
    page.get_by_label("Title").fill("Greet the visitor")
    page.get_by_role("button", name="Create task").click()
    page.get_by_role("button", name="Create worktree").click()
    expect(page.get_by_role("link", name="Open in editor")).to_be_visible()
    worktree = Path(server.get("/tasks/1/worktrees")[0]["path"])

    go_on = threading.Event()
    llm.on(
        "Add a greeting",
        Reply("I will write the file. ", tool=Write(str(worktree / "hello.txt"), "Bonjour\n"), pause=go_on),
        Reply(tool=Shell("cat hello.txt | perl -pe 'tr/a-z/A-Z/'")),
        Reply("It is **done**."),
    )
    llm.on("Write down where this task stands", Reply(SUMMARY))
    page.get_by_label("Prompt").fill("Add a greeting")
    page.keyboard.press("Enter")
    transcript = page.get_by_role("region", name="Transcript")

    expect(transcript).to_contain_text("I will write the file.")
    assert server.get("/runs/1")["status"] == "running"
    go_on.set()

    expect(transcript.locator(".diff")).to_contain_text("+Bonjour")
    expect(transcript.locator(".gate")).to_contain_text("cat hello.txt")
    assert (worktree / "hello.txt").read_text() == "Bonjour\n"
    assert not (checkout / "hello.txt").exists()
    page.get_by_role("button", name="Allow", exact=True).click()
    expect(transcript).to_contain_text("BONJOUR")
    expect(transcript.locator("strong", has_text="done")).to_be_visible()
    expect(transcript).to_contain_text("Finished")

    page.get_by_role("button", name="Refresh with agent").click()
    expect(page.get_by_role("checkbox", name="Translate it")).to_be_visible()
    assert server.get("/tasks/1")["summary"] == "The greeting is written."
    assert not {"bash", "write", "edit", "webfetch"} & set(llm.requests[-1].tools)
