import json
import re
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
    expect(page.locator(".run-footer").first).to_contain_text("Undone")
    expect(page.locator(".entry-user.is-undone")).to_contain_text(["first.txt"])
    expect(page.locator(".run-footer").last.locator(".restore-mark")).to_contain_text("1 turn undone")
    page.get_by_role("button", name="Undo").click()
    eventually(file.exists)
    expect(page.locator(".restore-mark").last).to_contain_text("1 turn brought back")
    expect(page.locator(".is-undone")).to_have_count(0)


def test_a_prompt_that_is_sent_now_moves_above_those_that_it_overtakes(server, visit, tmp_path):
    task = server.new_task()
    first = server.prompt(task, ["say", "Working"], ["wait_for", str(tmp_path / "never")])
    eventually(lambda: server.said(first))
    server.prompt(task, ["run", "printf queued"], permissions="ask")
    server.prompt(task, ["say", "Overtook"])
    page = visit(server, f"/task/{task['id']}")
    in_order = [re.compile(each) for each in ("never", "Overtook", "printf queued")]

    page.get_by_role("button", name="Send now").last.click()

    expect(page.locator(".entry").last.get_by_role("button", name="Allow", exact=True)).to_be_in_viewport()
    expect(page.locator(".entry-user")).to_have_text(in_order)
    page.reload()
    expect(page.locator(".entry-user")).to_have_text(in_order)
    server.post(f"/gates/{server.gate(task)['id']}/reject")


def test_where_you_left_off_is_written_by_hand_and_its_run_is_stopped(server, visit, tmp_path):
    task = server.new_task(description=script(["wait_for", str(tmp_path / "never")]))
    page = visit(server, f"/task/{task['id']}")
    band = page.locator("#task-summary")
    expect(band).to_be_hidden()

    page.get_by_role("button", name="Write", exact=True).click()
    page.keyboard.type("Half done.")
    page.keyboard.press("Tab")
    page.keyboard.type("[x] Parse it\nPrint it")
    page.keyboard.press("Control+Enter")
    expect(band.get_by_role("checkbox", name="Parse it")).to_be_checked()
    expect(band.get_by_role("checkbox", name="Print it")).not_to_be_checked()
    band.get_by_role("button", name="Refresh with agent").click()
    band.get_by_role("button", name="Stop").click()

    assert server.ended(last_run(server, task))["status"] == "cancelled"
    expect(band.locator(".prose")).to_have_text("Half done.")
    expect(band.locator(".primary:visible")).to_have_count(0)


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
    page.locator("#task-header").get_by_role("button", name="Retry").click()
    expect(page.locator(".entry-message")).to_have_text("Hi")
