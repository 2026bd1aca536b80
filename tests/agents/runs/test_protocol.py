"""The parts of ACP besides prompts and permissions: forms, plans, efforts, logging in, errors and a slow start."""

import json

import pytest

from agents.acp.connection import RemoteError
from agents.acp.elicitation import content_of, fields_of
from agents.acp.limits import limit_of
from agents.harnesses import client
from agents.harnesses.models import Harness
from agents.harnesses.profiles import Codex, Gemini
from agents.runs.transcript import Transcript
from tasks.lib.errors import Invalid
from tests.factories import RunFactory
from tests.support.server import SCRIPTED_AGENT, eventually

TEAS = [{"const": "g", "title": "Green", "description": "<b>Mild</b>"}, {"const": "b", "title": "Black, strong"}]
TEA = {"type": "string", "title": "Tea", "description": "Which tea?", "oneOf": TEAS}
EXTRAS = {"type": "array", "title": "With what?", "items": {"enum": ["Milk", "Sugar", "Lemon"]}, "maxItems": 2}
CUPS = {"type": "integer", "title": "How many cups?", "minimum": 1}
WORDS = {"type": "string"}


def form(**properties):
    return {"mode": "form", "message": "Order", "requestedSchema": {"properties": properties}}


def open_gates(server, task):
    return eventually(lambda: server.get(f"/gates?task_id={task['id']}"))


@pytest.mark.parametrize(
    ("properties", "note", "content"),
    [
        ({"a": TEA}, "GREEN", {"a": "g"}),
        ({"a": TEA}, "Black, strong", {"a": "b"}),
        ({"a": TEA, "a_custom": WORDS}, "Green\r\nbut weak", {"a": "g", "a_custom": "but weak"}),
        ({"a": TEA, "b": WORDS | {"_meta": {"codex": {"questionId": "a"}}}}, "Coffee", {"b": "Coffee"}),
        ({"a": EXTRAS}, "milk, sugar", {"a": ["Milk", "Sugar"]}),
        ({"a": CUPS}, "2", {"a": 2}),
        ({"a": {"type": "boolean"}}, "no", {"a": False}),
        ({}, "", {}),
    ],
)
def test_words_become_the_value_that_the_form_wants(properties, note, content):
    [field] = fields_of(form(**properties))

    assert content_of(field, True, note) == content


@pytest.mark.parametrize(
    ("schema", "note", "cause"),
    [
        (TEA, "Coffee", "Pick from: Green, Black"),
        (TEA, "", "Pick or write"),
        (EXTRAS, "Milk\nSugar\nLemon", "at most 2"),
        (CUPS, "1.5", "whole number"),
        (CUPS, "nan", "whole number"),
        (CUPS, "0", "1 or more"),
    ],
)
def test_an_answer_that_does_not_fit_says_why(schema, note, cause):
    with pytest.raises(Invalid, match=cause):
        content_of(fields_of(form(a=schema))[0], True, note)


@pytest.mark.parametrize(
    "params",
    [
        None,
        {"mode": "url"},
        form(a=None),
        form(a={"type": "object"}),
        form(a=WORDS | {"_meta": {"codex": {"isSecret": 1}}}),
    ],
)
def test_a_form_that_gates_cannot_ask_is_refused(params):
    with pytest.raises(Invalid):
        fields_of(params)


def test_a_form_is_a_gate_for_each_question_and_goes_back_whole(server):
    task = server.new_task()
    run = server.prompt(task, ["elicit", "Order", {"tea": TEA, "extras": EXTRAS, "cups": CUPS}, ["tea"]])
    tea, extras, cups = open_gates(server, task)
    page = server.http.get("/inbox").text

    unfit = server.http.post(f"/api/gates/{tea['id']}/approve", json={"note": "Coffee"})
    server.json("gate", "approve", tea["id"], "--note", "green")
    server.http.post(f"/gate/{extras['id']}/answer", data={"option": ["Milk", "Lemon"], "answer": "approve"})
    server.post(f"/gates/{cups['id']}/reject")

    assert (tea["title"], "&lt;b&gt;Mild" in page, "Pick from" in unfit.text) == ("Which tea?", True, True)
    answer = json.loads(server.said(server.ended(run)))
    assert answer == {"action": "accept", "content": {"tea": "g", "extras": ["Milk", "Lemon"]}}
    assert len(server.get(f"/tasks/{task['id']}/runs")) == 1


@pytest.mark.parametrize("ending", ["decline", "cancel"])
def test_declining_or_stopping_closes_all_of_a_form_s_gates(server, ending):
    task = server.new_task()
    run = server.prompt(task, ["elicit", "Order", {"tea": TEA, "cups": CUPS}, ["tea"]])
    tea, cups = open_gates(server, task)

    server.post(f"/gates/{tea['id']}/reject" if ending == "decline" else f"/runs/{run['id']}/cancel")

    assert server.ended(run)["status"] == ("succeeded" if ending == "decline" else "cancelled")
    assert server.get(f"/gates/{cups['id']}")["state"] == "withdrawn"
    assert ending == "cancel" or json.loads(server.said(run)) == {"action": "decline"}


def test_a_question_that_outlasts_its_turn_is_answered_by_the_next_prompt(server):
    task = server.new_task()
    server.ended(server.prompt(task, ["elicit", "Which tea?", {"tea": TEA}, [], False]))

    server.post(f"/gates/{server.gate(task)['id']}/approve", note="Green")

    reply = server.ended(max(server.get(f"/tasks/{task['id']}/runs"), key=lambda each: each["id"]))
    assert reply["prompt"] == "You asked: Which tea?\nMy answer: Green"


def test_a_plan_is_shown_whole_and_its_changes_are_the_next_prompt(server):
    task, plan = server.new_task(), "# Steps\n\n" + "- Greet <script>\n" * 3000 + "\nThe end."
    run = server.prompt(task, ["ask", {"kind": "switch_mode", "rawInput": {"plan": plan}}], mode="plan")
    gate = server.gate(task)
    page, text = server.http.get("/inbox").text, server.cli("gate", "get", gate["id"], "--format", "text").stdout

    server.http.post(f"/gate/{gate['id']}/answer", data={"answer": "reject", "note": "Greet once."})

    assert (page.count("<li>Greet &lt;script&gt;</li>"), "The end." in text) == (3000, True)
    reply = server.ended(max(server.get(f"/tasks/{task['id']}/runs"), key=lambda each: each["id"]))
    assert (server.said(run), reply["session"], reply["mode"]) == ("[reject_once]", run["session"], "plan")
    assert reply["prompt"].endswith("\n\nGreet once.")


def test_only_gemini_s_own_drafts_are_read_as_plans_or_written_unasked(tmp_path):
    (plans := tmp_path / ".gemini/tmp/project/session/plans").mkdir(parents=True)
    (plans / "plan.md").write_text("# Mine")
    (tmp_path / "notes.md").write_text("Private")
    (plans / "link.md").symlink_to(tmp_path / "notes.md")
    launch = Gemini().launch(False, {"HOME": str(tmp_path)}, "/")

    def shown(name):
        return Gemini().requested_call({"title": f"Requesting plan approval for: {plans / name}"}).get("rawInput")

    assert (shown("plan.md"), shown("link.md")) == ({"plan": "# Mine"}, None)
    names = ("new.md", "link.md", "run.sh", "../GEMINI.md")
    assert [launch.is_plan_draft([str(plans / name)]) for name in names] == [True, False, False, False]


def test_gemini_trusts_a_folder_unless_it_only_reads_or_the_user_has_said_no(tmp_path):
    (tmp_path / ".gemini").mkdir()
    (tmp_path / ".gemini/trustedFolders.json").write_text('{"/theirs": "DO_NOT_TRUST", "/theirs/ok": "TRUST_FOLDER"}')

    def trusts(checkout, read_only=False):
        return bool(Gemini().launch(read_only, {"HOME": str(tmp_path), "AGENTIC_REPOSITORY": checkout}, "/tree").env)

    assert (trusts("/mine"), trusts("/theirs/ok"), trusts("/theirs/app"), trusts("/mine", True)) == (1, 1, 0, 0)


def test_codex_keeps_the_login_that_the_user_has_and_never_asks_in_its_free_mode(tmp_path):
    env, codex = {"HOME": str(tmp_path), "OPENAI_API_KEY": "key"}, Codex()
    without_login = codex.launch(False, env, "/").env
    (tmp_path / ".codex").mkdir()
    (tmp_path / ".codex/config.toml").write_text('cli_auth_credentials_store = "keyring"')

    assert ("CODEX_PATH" in without_login, "CODEX_PATH" in codex.launch(False, env, "/").env) == (True, False)
    assert not codex.asks_in(codex.free_mode)


def test_an_effort_holds_for_its_run_only_and_an_agent_that_wants_it_is_authenticated(server):
    task, harness = server.new_task(), server.add_scripted_agent("--efforts", "--wants-authenticate")

    runs = [
        server.ended(server.prompt(task, ["recall"], harness_id=harness, effort=each)) for each in ("High", "", "x")
    ]

    assert [json.loads(server.said(run))["thought_level"] for run in runs[:2]] == ["high", "medium"]
    assert "pick one of: medium, high" in runs[2]["error"]
    assert "small: medium, high" in server.cli("harness", "models", harness, "--format", "text").stdout


def test_separate_messages_are_not_glued_together(db):
    transcript = Transcript(run := RunFactory())

    for text, message_id in (("One", "a"), (" more.", "a"), ("Two.", "b")):
        transcript.add_text("message", text, message_id)
    transcript.add_tool_update({"toolCallId": "1"})
    transcript.add_text("message", "Three.")
    transcript.flush()

    assert [each.text for each in run.entries.filter(type="message")] == ["One more.", "Two.", "Three."]
    assert [bool(each.data) for each in run.events.filter(type="message")] == [False, True, True]
    assert run.said("message") == "One more.\n\nTwo.\n\nThree."


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ("No disk.", "Internal error: No disk."),
        ({"message": "No model.", "additionalDetails": "Try m2."}, "Internal error: No model: Try m2."),
        ({"details": "Internal error: no disk"}, "Internal error: no disk"),
        ({"service": "session"}, 'Internal error {"service": "session"}'),
        (None, "Internal error"),
    ],
)
def test_an_error_shows_its_details_once(data, cause):
    assert RemoteError({"code": -32603, "message": "Internal error", "data": data}).cause == cause


def test_a_limit_s_wait_is_read_whatever_its_wording_and_an_unpaid_account_is_none(monkeypatch):
    monkeypatch.setattr("time.time", lambda: 0)

    assert (
        limit_of(RemoteError({"code": 429, "message": "Slow down. It will reset after 19h14m47s."})).resets_at == 69287
    )
    assert limit_of(RemoteError({"code": 429, "message": "insufficient_quota"})) is None


def test_a_slow_start_shows_progress_and_is_not_blamed_on_the_protocol(db, tmp_path, monkeypatch):
    class Waiting(client.Listener):
        def on_progress(self, words):
            if "Fetching" in words:
                told.append(words)
                agent.startup_seconds = 0

    told = []
    monkeypatch.setattr(client, "PROGRESS_SECONDS", 0)
    words = ["-c", 'echo Fetching >&2; exec python3 "$0" --silent', SCRIPTED_AGENT]
    agent = client.Client(Harness(name="Slow", command="sh", args=words), str(tmp_path), False, {}, "slow")
    agent.listener = Waiting()

    with pytest.raises(client.AgentFailed, match=r"Slow had not started .* an MCP server"):
        agent.new_session()
    agent.connection.close()

    assert told[0].startswith("Slow is still opening its session")
