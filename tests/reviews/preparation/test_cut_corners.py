"""With the default settings: no task gets to Done past its checks unasked, and no known secret is stored."""

import json

from tests.support.projects import Project
from tests.support.repositories import write
from tests.support.server import eventually

OF_FILE, OF_NESTED_FILE, UNNAMED = "pw-9f2k&81(x", "tok_live_51Hx8a0Zq", "c0ffee12ab34cd56ef78"
OF_HARNESS = "made-up-key-4471-of-a-provider"


def test_an_agent_cannot_close_another_task_of_a_repository_with_a_default_check(app):
    project = Project(app, checks=["false"])
    own, other = project.task(), app.post("/tasks", title="Not started", repository_ids=[project.id])
    tries = [f"agentic task update {other['id']} {each}" for each in ("--status done", "--status done --force")]

    run = app.ended(app.prompt(own, *(["shell", each] for each in tries)))

    assert app.said(run).count("Only a person can close a task that has checks") == 2
    assert project.status(other) == "open"


def test_pop_needs_force_after_a_failed_verify(app):
    project = Project(app, checks=["test -f menu.txt"])
    task = project.task()
    assert project.verify(task)["status"] == "failed"
    app.post("/stack", task_id=task["id"])

    for command in (["stack", "pop"], ["task", "update", task["id"], "--status", "done"]):
        refused = app.cli(*command)
        assert (refused.returncode, "test -f menu.txt" in refused.stderr, "--force" in refused.stderr) == (
            1,
            True,
            True,
        )
    assert project.status(task) != "done"

    app.json("stack", "pop", "--force")
    assert app.get(f"/tasks/{task['id']}")["timeline"][0]["message"].endswith("Done, with 1 of 1 checks unmet")


def test_no_secret_that_an_agent_or_a_check_prints_is_stored_or_served(app):
    project = Project(app, {".gitignore": ".env\n", "web/index.html": ""}, checks=["cat .env web/.env; false"])
    files = {".env": f"PORT=3000\nMODE=development\nDB_PASSWORD='{OF_FILE}'\nMAPS={UNNAMED}\n"}
    write(project.checkout, files | {"web/.env": f"export PAY_TOKEN={OF_NESTED_FILE} # live\n"})
    app.patch(f"/repositories/{project.id}/recipe", copy_files=".env")
    harness = app.add_scripted_agent(state_paths="~/scripted-sessions")
    sessions = str(app.home / "scripted-sessions")
    app.patch(f"/harnesses/{harness}", env={"SCRIPTED_SESSIONS": sessions, "MODEL_API_KEY": OF_HARNESS})
    task, secrets = project.task(harness_id=harness), [OF_FILE, OF_NESTED_FILE, UNNAMED, OF_HARNESS, app.token]
    everything = " ".join(secrets)
    piece = {"sessionUpdate": "tool_call_update", "toolCallId": "cat"}
    steps = [
        ["shell", "cat .env web/.env; echo $AGENTIC_TOKEN"],
        *(["think", each] for each in everything),
        ["update", {"sessionUpdate": "plan", "entries": [{"content": everything, "status": "pending"}]}],
        *(["update", piece | {"_meta": {"terminal_output_delta": {"data": each}}}] for each in everything),
        ["update", piece | {"title": everything, "status": "completed", "rawOutput": {"text": everything}}],
        ["write", "settings.txt", everything],
        ["run", f"printf '{everything}'"],
        ["die", 1, everything],
    ]
    # The steps are in a file, since a person's own prompt is stored as it is.
    write(task["path"], {"steps.json": json.dumps(steps)})

    run = app.prompt(task, ["play_file", "steps.json"])
    gate = app.gate(task)
    assert gate["detail"]["command"] == f"printf '{' '.join(['[secret]'] * 5)}'"
    app.post(f"/gates/{gate['id']}/approve", remember=True)
    assert app.ended(run)["error"].endswith(" ".join(["[secret]"] * 5))
    [output] = [each["output"] for each in project.verify(task)["steps"] if "PORT" in each["output"]]
    eventually(lambda: app.column("run", run, "is_indexed"))

    shown = "PORT=3000\nMODE=development\nDB_PASSWORD='[secret]'\nMAPS=[secret]\nexport PAY_TOKEN=[secret] # live\n"
    assert output == shown
    assert app.said(run).startswith(f"{shown}[secret]\n")
    thoughts = "".join(each["text"] for each in app.events(run) if each["type"] == "thought")
    assert thoughts == " ".join(["[secret]"] * 5)
    tables = ("agents_runevent", "agents_entry", "agents_run", "agents_session", "agents_process")
    for table in (*tables, "tasks_gate", "tasks_event", "tasks_check", "tasks_searchdocument"):
        stored = str(app.sql(f"SELECT * FROM {table}"))
        assert [each for each in secrets if each in stored] == [], table
