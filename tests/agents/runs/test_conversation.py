"""Follow-ups, steering, chats, attachments, models and modes."""

import base64
import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.support.server import eventually, script

PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)


def recalled(server, run):
    return json.loads(server.said(server.ended(run)))


def test_a_prompt_during_a_turn_waits_and_so_does_another_agent_in_that_worktree(server, tmp_path):
    task, alone = server.new_task(), ["alone", str(tmp_path)]
    first = server.prompt(task, alone, ["wait_for", str(tmp_path / "go")], ["say", "One"])
    follow_up = server.prompt(task, alone, ["say", "Two"])
    (Path(first["cwd"]) / "sub").mkdir()
    other = server.prompt(
        task, alone, ["say", "Three"], harness_id=server.add_scripted_agent(), cwd=f"{first['cwd']}/sub"
    )

    assert follow_up["waiting_for"] == other["waiting_for"] == "turn"
    (tmp_path / "go").touch()
    runs = [server.ended(run) for run in (first, follow_up, other)]

    assert runs[0]["ended_at"] <= runs[1]["started_at"] < runs[1]["ended_at"] <= runs[2]["started_at"]
    assert not (tmp_path / "overlap").exists()


def test_steering_interrupts_the_turn_and_goes_before_what_is_queued(server, tmp_path):
    task = server.new_task()
    first = server.prompt(task, ["wait_for", str(tmp_path / "never")])
    queued = server.prompt(task, ["say", "Later"])

    steering = server.json("run", "create", task["id"], "--prompt", script(["recall"]), "--steer")

    prompts = recalled(server, steering)["prompts"]
    assert ["wait_for" in prompts[0], "recall" in prompts[1], len(prompts)] == [True, True, 2]
    assert (server.run(first)["status"], server.run(first)["stop_reason"]) == ("cancelled", "steered")
    assert server.ended(queued)["status"] == "succeeded"


def test_a_queued_prompt_can_be_sent_now_even_past_an_open_gate(server):
    task = server.new_task()
    server.prompt(task, ["run", "rm -r ."])
    server.gate(task)
    queued = server.prompt(task, ["say", "Another way"])

    server.json("run", "steer", queued["id"])

    assert server.ended(queued)["status"] == "succeeded"
    assert server.get(f"/gates?task_id={task['id']}") == []
    assert "no longer queued" in server.cli("run", "steer", queued["id"]).stderr


def test_a_run_at_a_gate_leaves_its_slot_to_another(own_server, tmp_path):
    own_server.env["AGENTIC_WORKER_CONCURRENCY"] = "1"
    server = own_server.start()
    server.add_scripted_agent(is_default=True)
    server.prompt(asking := server.new_task(), ["wait_for", str(tmp_path / "go")], ["run", "date"])
    waiting = server.prompt(server.new_task(), ["say", "Hi"])
    eventually(lambda: server.run(waiting)["waiting_for"] == "slot")

    (tmp_path / "go").touch()

    assert server.ended(waiting)["status"] == "succeeded"
    assert server.gate(asking)["state"] == "open"


def test_what_was_allowed_for_the_session_passes_in_later_turns_and_nothing_else(server):
    task = server.new_task()
    run = server.prompt(task, ["run", "printf one"], ["run", "printf one"])
    server.json("gate", "approve", server.gate(task)["id"], "--remember")
    server.ended(run)

    run = server.prompt(task, ["run", "printf one"], ["run", "printf one; printf two"])
    assert server.gate(task)["detail"]["command"] == "printf one; printf two"
    server.post(f"/runs/{run['id']}/cancel")
    server.ended(run)

    run = server.prompt(task, ["run", "printf one"], new_session=True)
    assert server.gate(task)["detail"]["command"] == "printf one"
    server.post(f"/runs/{run['id']}/cancel")


def test_of_many_answers_at_once_one_counts_and_the_agent_gets_that_one(server):
    task = server.new_task()
    run = server.prompt(task, ["run", "true"], permissions="ask")
    gate = server.gate(task)

    with ThreadPoolExecutor(8) as pool:
        answers = list(
            pool.map(lambda verb: server.http.post(f"/api/gates/{gate['id']}/{verb}"), ["approve", "reject"] * 4)
        )

    assert sorted(answer.status_code for answer in answers) == [200, *[409] * 7]
    state = next(answer.json()["state"] for answer in answers if answer.is_success)
    assert server.said(server.ended(run)) == {"approved": "[allow_once]", "rejected": "[reject_once]"}[state]


def test_a_chat_needs_no_task_and_keeps_its_session_and_folder(server):
    first = server.json("chat", "send", "--prompt", script(["write", "note.txt", "hi"]), "--wait")

    second = server.json("chat", "send", first["session"], "--prompt", script(["shell", "cat note.txt"]), "--wait")
    other = server.json("chat", "send", "--prompt", script(["say", "Hi"]), "--wait")

    assert (first["task_id"], server.said(second), second["session_id"]) == (None, "hi", first["session_id"])
    assert other["cwd"] != first["cwd"]
    server.cli("chat", "remove", other["session"])
    assert {first["session"], other["session"]} & {each["id"] for each in server.json("chat", "list")} == {
        first["session"]
    }


def test_attachments_reach_the_agent_each_in_its_way_and_again_on_a_retry(server, tmp_path):
    files = {"écran.PNG": PNG, "notes.txt": "\ufeffcafé".encode(), "data.bin": b"\0\1\2"}
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    prompt = script(["once", str(tmp_path / "once"), [["die", 1, ""]]], ["recall"])
    attach = [word for name in files for word in ("--attach", tmp_path / name)]
    failed = server.ended(server.json("run", "create", (task := server.new_task())["id"], "--prompt", prompt, *attach))

    _named, image, text, binary = recalled(server, server.post(f"/runs/{failed['id']}/retry"))["blocks"]

    assert (image["mimeType"], base64.b64decode(image["data"])) == ("image/png", PNG)
    assert text["text"].endswith("notes.txt\n<file>\ncafé\n</file>")
    on_disk = binary["text"].partition("the file ")[2]
    assert Path(on_disk).read_bytes() == b"\0\1\2"
    reading = server.prompt(task, ["ask", {"kind": "read", "locations": [{"path": on_disk}]}])
    assert server.said(server.ended(reading)) == "[allow_once]"


def test_an_attached_page_is_a_download_and_its_name_is_no_path(server):
    page = {"name": "../../x.html", "base64": base64.b64encode(b"<script>1</script>").decode()}
    run = server.ended(server.prompt(server.new_task(), ["say", "Hi"], attachments=[page]))

    response = server.http.get(f"/attachment/{server.events(run)[0]['data']['attachments'][0]['id']}")

    assert response.headers["Content-Type"] == "application/octet-stream"
    assert response.headers["Content-Disposition"] == 'attachment; filename="x.html"'


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ([{"name": "a", "base64": "?"}], "not base64"),
        ([{"name": "a", "base64": ""}], "is empty"),
        ([{"name": "..", "base64": "YQ=="}], "a name"),
        ([{"name": "a", "base64": "YQ=="}] * 11, "at most 10 files"),
        ([{"name": "a", "base64": "YWFh" * 7_000_000}], "20 MB"),
    ],
)
def test_a_bad_attachment_is_refused_before_anything_is_made(server, files, cause):
    task = server.new_task()

    response = server.http.post(f"/api/tasks/{task['id']}/runs", json={"prompt": "Hi", "attachments": files})

    assert cause in response.json()["detail"]
    assert server.get(f"/tasks/{task['id']}/worktrees") == []


def test_what_an_agent_offers_is_asked_once_and_then_cached(server):
    harness = server.add_scripted_agent()

    first, second = server.json("harness", "models", harness), server.get(f"/harnesses/{harness}/models")

    assert (first.pop("live"), second.pop("live"), first) == (True, False, second)
    assert ([each["value"] for each in first["models"]], first["current"]) == (["small", "large"], "small")
    assert [each["value"] for each in first["modes"]] == ["build", "plan"]
    assert [each["name"] for each in first["commands"]] == ["review", "compact"]


def test_a_run_fills_the_cache_and_an_agent_that_cannot_be_asked_says_why(server):
    used, logged_out = server.add_scripted_agent(), server.add_scripted_agent("--logged-out")
    server.ended(server.prompt(server.new_task(), ["say", "Hi"], harness_id=used))

    assert server.get(f"/harnesses/{used}/models?ask=never")["commands"]
    assert "not logged in" in server.get(f"/harnesses/{logged_out}/models")["error"]


def test_a_run_s_model_and_mode_hold_for_that_run_only(server):
    task = server.new_task()

    picked = recalled(server, server.prompt(task, ["recall"], model="large", mode="plan"))
    later = recalled(server, last := server.prompt(task, ["recall"]))

    assert [(each["model"], each["mode"]) for each in (picked, later)] == [("large", "plan"), ("small", "build")]
    assert server.run(last)["model_used"] == "small"


def test_a_mode_that_never_asks_needs_the_policy_that_says_so(api, task, tmp_path):
    (tmp_path / "gemini").touch(0o755)
    api.patch("/harnesses/gemini", command=str(tmp_path / "gemini"))
    prompt = {"prompt": "Hi", "harness_id": "gemini"}

    refused = api.post(f"/tasks/{task['id']}/runs", **prompt, mode="yolo")

    assert "does not ask" in refused.json()["detail"]
    assert api.post(f"/tasks/{task['id']}/runs", **prompt, mode="yolo", permissions="auto").status_code == 201
    assert api.post(f"/tasks/{task['id']}/runs", **prompt, mode="plan").status_code == 201


@pytest.mark.parametrize(
    ("harness", "name", "content", "model"),
    [
        ("opencode", ".config/opencode/opencode.jsonc", '\ufeff{ // mine\r\n "model": "a/b", }', "a/b"),
        ("pi", ".pi/agent/settings.json", '{"defaultProvider": "a", "defaultModel": "b"}', "a/b"),
        ("pi", ".pi/agent/settings.json", '{"defaultProvider": "a"}', ""),
        ("codex", ".codex/config.toml", "model = 'o9'\n[profiles.x]\nmodel = 'other'", "o9"),
        ("gemini", ".gemini/settings.json", '{"model": {"name": "g"}}', "g"),
        ("claude", ".claude/settings.json", "{broken", ""),
    ],
)
def test_an_agent_s_own_default_model_is_read_from_its_config(api, tmp_path, harness, name, content, model):
    (tmp_path / name).parent.mkdir(parents=True)
    (tmp_path / name).write_text(content)
    env = {"HOME": str(tmp_path), **dict.fromkeys(["XDG_CONFIG_HOME", "CODEX_HOME", "CLAUDE_CONFIG_DIR"], "")}

    assert api.patch(f"/harnesses/{harness}", env=env).json()["default_model"] == model


def test_the_proxy_setting_reaches_the_agent_and_spares_this_machine(server):
    server.json("settings", "set", "proxy_url", "http://127.0.0.1:9", "no_proxy", "a.example, b.example")
    try:
        run = server.ended(server.prompt(server.new_task(), ["shell", "echo $HTTPS_PROXY $http_proxy $NO_PROXY"]))
    finally:
        for key in ("proxy_url", "no_proxy"):
            server.call("DELETE", f"/settings/{key}")

    assert server.said(run) == "http://127.0.0.1:9 http://127.0.0.1:9 a.example,b.example,localhost,127.0.0.1,::1\n"


def test_in_plan_mode_no_policy_lets_an_edit_through(server):
    task = server.new_task()
    run = server.prompt(task, ["write", "a.txt", "a"], mode="plan", permissions="auto")

    server.post(f"/gates/{server.gate(task)['id']}/reject")

    assert server.ended(run)["changed_files"] == []


@pytest.mark.parametrize(
    ("prompt", "is_command"),
    [
        ("/review the tests", True),
        ("$deploy now", True),
        ("/api/users returns 500", False),
        ("/tmp is full", False),
        ("$5 off", False),
    ],
)
def test_only_a_real_command_goes_without_the_task_s_text(server, prompt, is_command):
    task = server.new_task()

    heard = recalled(server, server.post(f"/tasks/{task['id']}/runs", prompt=f"{prompt}\n{script(['recall'])}"))[
        "prompts"
    ][0]

    assert (f"# Task {task['id']}" not in heard, heard.startswith("/")) == (is_command, prompt == "/review the tests")


@pytest.mark.parametrize("ending", ["stop", "failure"])
def test_what_was_queued_behind_a_turn_that_did_not_finish_is_not_sent(server, tmp_path, ending):
    task = server.new_task()
    first = server.prompt(task, ["say", "Working"], ["wait_for", str(tmp_path / "go")], ["die", 1, "boom"])
    follow_up = server.prompt(task, ["shell", "touch pushed"])
    eventually(lambda: server.said(first))

    server.post(f"/runs/{first['id']}/cancel") if ending == "stop" else (tmp_path / "go").touch()

    assert (server.ended(follow_up)["status"], server.run(follow_up)["started_at"]) == ("cancelled", None)


def test_steering_to_another_agent_gets_past_a_run_that_waits_on_a_limit(server):
    task, error = server.new_task(), {"code": -32603, "message": "Rate limit reached; try again in 1h"}
    parked = server.prompt(task, ["answer", {"error": error}], harness_id=server.add_scripted_agent())
    eventually(lambda: server.run(parked)["waiting_for"] == "limit")

    other = server.prompt(task, ["say", "Hi"], harness_id="scripted", steer=True)

    assert (server.ended(other)["status"], server.run(parked)["stop_reason"]) == ("succeeded", "steered")
