import json
from pathlib import Path

from playwright.sync_api import expect

from tests.support.server import eventually, script

TRANSFER = """(name) => {
    const transfer = new DataTransfer();
    transfer.items.add(new File(["content of " + name], name));
    return transfer;
}"""


def send(page, *steps, key="Enter"):
    page.get_by_label("Prompt").fill(script(*steps))
    page.keyboard.press(key)


def last_run(server, task):
    return eventually(lambda: server.get(f"/tasks/{task['id']}/runs"))[0]


def test_a_turn_is_steered_then_undone_and_the_undo_undone(server, visit, tmp_path):
    task = server.new_task()
    page = visit(server, f"/task/{task['id']}")
    send(page, ["write", "first.txt", "1"], ["wait_for", str(tmp_path / "never")])
    expect(page.get_by_role("button", name="Steer")).to_be_visible()
    file = Path(last_run(server, task)["cwd"], "first.txt")
    eventually(file.exists)

    send(page, ["say", "Changed course"], key="Alt+Enter")

    expect(page.locator(".run-footer").first).to_contain_text("Steered")
    expect(page.locator(".run-footer").last).to_contain_text("Finished")
    expect(page.locator(".changed")).to_contain_text("first.txt")
    expect(page.locator(".git-state")).to_contain_text("1 untracked")
    page.get_by_role("link", name="Restore to before this").click()
    expect(page.locator(".restore li")).to_contain_text(["first.txt"])
    assert file.exists()
    page.get_by_role("button", name="Restore", exact=True).click()
    expect(page.locator(".git-state")).to_contain_text("Clean")
    assert not file.exists()
    page.get_by_role("button", name="Undo").click()
    eventually(file.exists)


def test_commands_complete_and_a_model_and_files_go_with_the_prompt(server, visit):
    task = server.new_task(harness_id=server.add_scripted_agent())
    page = visit(server, f"/task/{task['id']}")
    prompt = page.get_by_label("Prompt")

    prompt.press_sequentially("/")
    expect(page.get_by_role("listbox").get_by_role("option")).to_have_count(2)
    prompt.press_sequentially("co")
    page.keyboard.press("Enter")
    expect(prompt).to_have_value("/compact ")

    page.get_by_label("Model", exact=True).select_option("large")
    for name in ("dropped.txt", "mistake.txt"):
        prompt.dispatch_event("drop", {"dataTransfer": page.evaluate_handle(TRANSFER, name)})
    paste = "(field, clipboardData) => field.dispatchEvent(new ClipboardEvent('paste', {clipboardData, bubbles: true}))"
    prompt.evaluate(paste, page.evaluate_handle(TRANSFER, "pasted.txt"))
    page.get_by_role("button", name="Remove mistake.txt").click()
    send(page, ["recall"])

    heard = json.loads(server.said(server.ended(last_run(server, task))))
    assert heard["model"] == "large"
    assert [block["text"].splitlines()[-2] for block in heard["blocks"]] == [
        "content of dropped.txt",
        "content of pasted.txt",
    ]
    expect(page.get_by_role("link", name="pasted.txt")).to_be_visible()
    expect(page.locator("#attached")).to_be_empty()


def test_a_chat_is_started_and_continued(server, visit):
    page = visit(server, "/chats")

    send(page, ["say", "First answer"])
    expect(page.locator(".entry-message")).to_have_text(["First answer"])
    send(page, ["say", "Second answer"])

    expect(page.locator(".entry-message")).to_have_text(["First answer", "Second answer"])


def test_the_queue_page_stops_and_retries(server, visit, tmp_path):
    run = server.prompt(task := server.new_task(), ["wait_for", str(tmp_path / "go")], ["say", "Done"])
    row = visit(server, "/queue").locator(f"#queue-run-{run['id']}")

    row.get_by_role("button", name="Stop").click()
    expect(row).to_contain_text("Stopped")
    (tmp_path / "go").touch()
    row.get_by_role("button", name="Retry").click()

    eventually(lambda: last_run(server, task)["status"] == "succeeded")


def test_a_failed_setup_shows_its_log_and_can_be_skipped(server, visit):
    task = server.new_task()
    page = visit(server, f"/repository/{task['repository_ids'][0]}/recipe")
    page.get_by_label("Setup command").fill("echo one\necho 'no lock file'; exit 4")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("Saved.")).to_be_visible()
    page.goto(f"/task/{task['id']}")

    send(page, ["say", "Hi"])

    expect(page.locator(".entry-error")).to_contain_text("no lock file")
    page.get_by_role("button", name="Skip").click()
    expect(page.get_by_role("button", name="Skip")).to_be_hidden()
    page.get_by_role("button", name="Retry").click()
    expect(page.locator(".entry-message")).to_have_text("Hi")
