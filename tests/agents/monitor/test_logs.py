import json
import os
import random
import time
from decimal import Decimal

import pytest

from agents.monitor import digest, indexer, places, rows, sources
from agents.monitor.formats import FORMATS
from agents.monitor.models import MonitoredSession, SessionLog
from agents.monitor.transcript import _Page
from tasks.models import SearchDocument
from tests.support.agent_logs import ALL, CACHED, COST, INPUT, OF_LINES, OUTPUT, Claude, Codex, Gemini, OpenCode, Pi

TURN = ["Fix the café’s menu", "make test", "It is fixed."]
DAY = 86400


def used(session):
    return session["input_tokens"], session["cached_tokens"], session["output_tokens"]


def of_requests(count):
    return count * INPUT, count * CACHED, count * OUTPUT


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_secret_in_an_agent_s_own_log_is_neither_stored_nor_shown(home, look, said, settings):
    settings.ENVIRONMENT["PAY_TOKEN"] = secret = "tok_live_51Hx8a0Zq"
    rows._mask_at.cache_clear()  # An earlier test had another environment.
    log = Claude(home)
    log.prompt(f"Use {secret}")
    log.result(log.call(log.shell, command=f"pay {secret}"), f"Paid with {secret}")
    log.answer(f"I used {secret}.")

    [session] = look()

    assert said(session) == ["Use [secret]", "pay [secret]", "I used [secret]."]
    assert secret not in str([list(each.objects.values()) for each in (SessionLog, MonitoredSession, SearchDocument)])


@pytest.mark.parametrize("agent", ALL)
def test_a_session_is_followed_step_by_step_and_counted_once(api, home, look, said, agent):
    log = agent(home)
    assert look() == []

    log.prompt(TURN[0])
    assert [(each["state"], each["title"]) for each in look()] == [("working", TURN[0])]
    call = log.call(log.shell, command="make test")
    assert [(each["text"], each["status"]) for each in look()[0]["tools"]] == [("make test", "in_progress")]
    log.result(call, "3 passed")
    assert [each["status"] for each in look()[0]["tools"]] == ["completed"]
    log.answer(TURN[2])
    before = files_in(home)
    [session] = look()

    assert (session["provider"], session["session_id"], session["folder"]) == (log.provider, log.id, log.folder)
    assert (session["state"], session["context_used"], used(session)) == ("idle", INPUT + OUTPUT, of_requests(2))
    assert session["cost"] == (2 * COST if log.has_cost else None)
    assert said(session) == TURN
    entries = api.get(f"/monitor/sessions/{log.id}/transcript").json()
    assert [each["data"]["output"] for each in entries if each["type"] == "tool_call"] == ["3 passed"]
    assert SearchDocument.objects.get(kind="session").body.splitlines() == TURN
    assert files_in(home) == before


@pytest.mark.parametrize("agent", ALL)
def test_reading_in_the_smallest_steps_gives_the_same(home, look, monkeypatch, agent):
    agent(home).turn().turn("Again").turn("And again")
    read_newest = indexer.read_newest
    monkeypatch.setattr(indexer, "read_newest", lambda deadline: read_newest(0))

    assert used(look()[0]) == of_requests(6)


def test_the_newest_log_is_read_first_and_progress_says_what_is_left(api, owner, home, look):
    logs = [Pi(home).turn(f"Prompt {age}") for age in (3, 1, 2, 4, 5)]
    for log, age in zip(logs, (3, 1, 2, 4, 5), strict=True):
        os.utime(log.path, (0, time.time() - age * DAY))
    indexer.note("pi", places.places()[2].logs(), SessionLog.objects.all())

    indexer.read_newest(time.monotonic() + 60)

    assert api.ids("/monitor/sessions", "title") == ["Prompt 1"]
    assert api.get("/monitor/progress").json() == {"logs": 5, "read": 1, "pending": 4, "unreadable": 0}
    assert "4 of 5 to go" in owner.get("/monitor").text


def test_a_restart_reads_nothing_again_and_then_only_what_was_added(home, look, monkeypatch):
    log = Claude(home).turn()
    OpenCode(home).turn()
    look()
    parsed, parse = [], sources.object_in
    monkeypatch.setattr(sources, "object_in", lambda line: parsed.append(line) or parse(line))

    look()
    assert parsed == []
    log.prompt("More")
    look()
    assert [json.loads(line)["message"]["content"] for line in parsed] == ["More"]


@pytest.mark.parametrize("agent", OF_LINES)
def test_a_log_cut_anywhere_shows_what_is_there_and_loses_nothing(home, look, said, agent):
    log = agent(home).turn()
    whole = log.path.read_bytes()
    log.path.write_bytes(b"")
    cuts = sorted([whole.index("é".encode()) + 1, len(whole) - 1, *random.Random(1).sample(range(len(whole)), 4)])

    for start, end in zip([0, *cuts], [*cuts, None], strict=True):
        with log.path.open("ab") as file:
            file.write(whole[start:end])
        for session in look():
            assert said(session) == TURN[: len(said(session))]

    assert (said(look()[0]), used(look()[0])) == (TURN, of_requests(2))


@pytest.mark.parametrize("turns", [1, 2, 3], ids=["shorter", "as long", "longer"])
def test_a_rewritten_log_is_read_afresh(api, home, look, turns):
    log = Pi(home).turn("Walrus").turn("Walrus")
    look()

    log.path.write_text("")
    again = Pi(home, id=log.id)
    for _ in range(turns):
        again.turn("Badger")
    os.utime(log.path, (0, time.time() + 1))

    assert [(each["title"], used(each)) for each in look()] == [("Badger", of_requests(2 * turns))]
    assert (api.ids("/search?q=walrus"), len(api.ids("/search?q=badger"))) == ([], 1)


def test_a_deleted_log_takes_its_words_along_and_leaves_its_totals(api, home, look):
    log = Claude(home).turn("A walrus")
    look()
    text = log.path.read_text()

    log.path.unlink()

    assert (look(), api.ids("/search?q=walrus")) == ([], [])
    assert "walrus" not in str([*SessionLog.objects.values(), *MonitoredSession.objects.values()])
    assert used(api.get("/monitor/totals").json()["total"]) == of_requests(2)
    (moved := home / ".claude/projects/-moved").mkdir()
    (moved / log.path.name).write_text(text)
    assert [used(each) for each in look()] == [of_requests(2)]
    assert len(api.ids("/search?q=walrus")) == 1


@pytest.mark.parametrize("agent", OF_LINES)
def test_what_cannot_be_understood_is_skipped(home, look, said, monkeypatch, agent):
    monkeypatch.setattr(sources, "MAX_RECORD", 200_000)
    log = agent(home).turn("Caf@ \0")
    junk = [b'{"type": "from-the-future", "payload": 3}', b"[1]", b"", b"\xff\xfe", b"[" * 100_000, b'{"type": "us']
    junk.append(json.dumps({"type": "user", "content": "x" * 500_000}).encode())
    lines = log.path.read_bytes().replace(b"Caf@", b"Caf\xe9 \\ud800").splitlines()
    log.path.write_bytes(b"\xef\xbb\xbf" + b"\r\n".join([*lines[:-3], *junk, *lines[-3:]]))

    [session] = look()

    assert (said(session), used(session)) == (["Caf\ufffd \ufffd \ufffd", *TURN[1:]], of_requests(2))


@pytest.mark.parametrize("agent", ALL)
def test_a_field_of_any_other_type_breaks_no_reader(home, agent):
    log = agent(home).turn()
    log.result(log.call("TodoWrite", todos=[{"content": "A", "status": "pending"}]), "ok")
    log.result(log.call("edit", path="a.py", edits=[{"oldText": "a", "newText": "b"}]), "ok")
    with sources.opened(str(log.path), log.id if agent is OpenCode else "") as source:
        records = [source.header(), *(record for _start, _end, record in source.records(0))]

    def changed(value):
        yield from (None, -1, 10**400, float("nan"), True, "", "x", [], [[]], {}, {"type": []})
        for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else []:
            for other in changed(value[key]):
                (copy := value.copy())[key] = other
                yield copy

    row = MonitoredSession(pk=1)
    row.state = "idle"
    for record in (each for whole in records for each in changed(whole) if isinstance(each, dict)):
        FORMATS[log.provider](record, kept := digest.Digest())
        FORMATS[log.provider](record, page := _Page(row, 10**6))
        json.dumps([kept.stored(), [page.finished(each).data for each in page.entries.values()]], allow_nan=False)


@pytest.mark.parametrize("agent", [Codex, Pi])
def test_a_log_with_a_broken_header_is_still_shown(home, look, said, agent):
    log = agent(home).turn()
    log.path.write_text(log.path.read_text()[10:])

    assert [(each["session_id"], said(each)) for each in look()] == [(log.id, TURN)]


def test_what_is_not_a_readable_file_is_reported_and_holds_up_no_other(owner, home, look):
    log = Claude(home).turn()
    os.mkfifo(log.path.with_name("pipe.jsonl"))
    (database := home / ".local/share/opencode/opencode.db").parent.mkdir(parents=True)
    database.write_text("This is no database. " * 100)

    assert len(look()) == 1
    assert "1 log cannot be read" in owner.get("/monitor").text


def test_older_formats_are_read(home, look, said):
    codex, gemini = Codex(home), Gemini(home)
    codex.path.write_text("")
    output = json.dumps({"output": "No rule", "metadata": {"exit_code": 2}})
    codex.write(
        {"id": codex.id, "timestamp": codex.now, "instructions": None},
        {"type": "message", "role": "user", "content": [{"text": "<environment_context><cwd>/old</cwd>"}]},
        {"type": "message", "role": "user", "content": [{"text": "Old Codex"}]},
        {"type": "local_shell_call", "call_id": "1", "action": {"command": ["make", "a b"]}},
        {"type": "function_call_output", "call_id": "1", "output": output},
    )
    gemini.path.unlink()
    messages = [{"id": "1", "type": "user", "content": "Old Gemini"}]
    for more in ([], [{"id": "2", "type": "gemini", "content": "Hello", "tokens": {"input": 9, "output": 1}}]):
        document = json.dumps({"sessionId": gemini.id, "messages": messages + more}, indent=2)
        gemini.path.with_suffix(".json").write_text(document)
        found = {each["provider"]: each for each in look()}

    assert (said(found["codex"]), found["codex"]["folder"]) == (["Old Codex", "make 'a b'"], "/old")
    assert found["codex"]["tools"][0]["status"] == "failed"
    assert (said(found["gemini"]), used(found["gemini"])) == (["Old Gemini", "Hello"], (9, 0, 1))


def test_a_subagent_adds_to_its_parent_s_tokens_and_is_no_session(home, look, said):
    parent = Claude(home).turn()
    side = Claude(home, id=parent.id)
    side.path = parent.path.with_suffix("") / "subagents/agent-1.jsonl"
    side.path.parent.mkdir(parents=True)
    side.message("user", "Look around", is_side=True)
    side.reply({"type": "text", "text": "Found it."}, "end_turn", is_side=True)

    assert [(said(each), used(each)) for each in look()] == [(TURN, of_requests(3))]


def test_running_totals_that_begin_again_are_added_up(home, look):
    claude, codex = Claude(home).turn(), Codex(home).turn()
    claude.write(*({"type": "cost-state", "totalCostUSD": cost} for cost in (0.5, 0.75, 0.25)))
    codex.requests = 0
    codex.turn()

    found = {each["provider"]: each for each in look()}

    assert (found["claude"]["cost"], used(found["codex"])) == (1, of_requests(4))


def test_a_fork_counts_only_what_it_used_itself(home, look, said):
    earlier = time.time() - 60
    claude, codex, pi, opencode = (agent(home, at=earlier) for agent in (Claude, Codex, Pi, OpenCode))
    for log in (claude, pi, opencode):
        log.turn("Copied")
    for log in (claude, codex, pi, opencode):
        log.at += 30
    claude.path.write_text(claude.path.read_text().replace('"sessionId"', '"requestSessionId": "parent", "sessionId"'))
    codex.path.write_text("")
    codex.add("session_meta", id=codex.id, forked_from_id="parent", timestamp=codex.now)
    codex.requests = 5
    header, copies = pi.path.read_text().split("\n", 1)
    pi.path.write_text(json.dumps(json.loads(header) | {"parentSession": "/a", "timestamp": pi.now}) + f"\n{copies}")
    opencode.begin()
    for log in (claude, codex, pi, opencode):
        log.at += 10
        log.turn()
    claude.write({"type": "cost-state", "totalCostUSD": 9})

    found = {each["provider"]: each for each in look()}

    assert {name: (used(each), each["cost"]) for name, each in found.items()} == {
        log.provider: (of_requests(2), 2 * COST if log.has_cost else None) for log in (claude, codex, pi, opencode)
    }
    assert said(found["pi"])[0] == "Copied"


def test_totals_go_by_the_day_of_each_request_the_project_and_the_provider(api, home, look):
    log = Pi(home, "/projects/shop", at=time.time() - 3 * DAY).turn()
    log.at += 2 * DAY
    log.turn()
    Codex(home, "/projects/blog", at=log.at).turn()
    Claude(home, at=time.time() - 40 * DAY).turn()
    look()

    report = api.get("/monitor/totals").json()

    assert [used(each) for each in report["days"]] == [of_requests(4), of_requests(2)]
    assert [(each["project"], used(each)) for each in report["projects"]] == [
        ("/projects/shop", of_requests(4)),
        ("/projects/blog", of_requests(2)),
    ]
    assert [(each["provider"], each["cost"]) for each in report["providers"]] == [("pi", 4 * COST), ("codex", None)]
    assert (report["total"]["sessions"], report["total"]["sessions_without_cost"]) == (2, 1)
    assert MonitoredSession.objects.get(provider="pi").cost == Decimal("0.05")


@pytest.mark.parametrize("agent", ALL)
def test_a_long_transcript_is_paged_back_with_no_gap_and_no_repeat(api, home, look, monkeypatch, agent):
    monkeypatch.setattr(sources.Lines, "page", 700)
    monkeypatch.setattr(sources.Source, "page", 2)
    log = agent(home)
    for number in range(8):
        log.turn(f"Prompt {number}", f"echo {number}", f"Answer {number}")
    look()

    entries, url = [], f"/api/monitor/sessions/{log.id}/transcript?limit=5"
    while url:
        response = api.generic("GET", url)
        entries, url = response.json() + entries, response.get("Link", "").partition(">")[0][1:]

    texts = [each["data"].get("command") or each["text"] for each in entries if each["type"] != "thought"]
    assert texts == [f"{word} {number}" for number in range(8) for word in ("Prompt", "echo", "Answer")]
    assert {each["data"]["output"] for each in entries if each["type"] == "tool_call"} == {"3 passed"}


def test_search_keeps_the_start_and_the_end_of_a_long_session(api, home, look):
    log = Claude(home).turn("A walrus")
    for number in range(100):
        log.answer(f"word{number}x " * 300)
    log.prompt("A badger")
    [session] = look()

    assert sum(len(each.body) for each in SearchDocument.objects.all()) <= 64_100
    for word in ("walrus", "badger"):
        assert api.ids(f"/search?q={word}", "url") == [f"/monitor/{session['id']}"]
        assert api.ids(f"/monitor/sessions?q={word}") == [session["id"]]


def test_plans_and_edits_are_shown_as_such(api, home, look):
    codex, claude = Codex(home).turn(), Claude(home).turn()
    codex.call("update_plan", plan=[{"step": "Read", "status": "completed"}, {"step": "Write", "status": "pending"}])
    patch = "*** Begin Patch\n*** Update File: a.py\n@@\n same\n-old\n+new\n*** End Patch\n"
    codex.add("response_item", type="custom_tool_call", name="apply_patch", call_id="p", input=patch)
    for step in ("Dropped", "Read", "Write"):
        claude.call("TaskCreate", subject=step)
    claude.call("TaskUpdate", taskId="1", status="deleted")
    claude.call("TaskUpdate", taskId="2", status="completed")

    plan = [{"content": "Read", "status": "completed"}, {"content": "Write", "status": "pending"}]
    assert [each["plan"] for each in look()] == [plan, plan]
    *_rest, planned, edited = api.get(f"/monitor/sessions/{codex.id}/transcript").json()
    assert planned["data"] == {"entries": plan}
    assert edited["data"]["diffs"] == [{"path": "a.py", "patch": " same\n-old\n+new", "added": 1, "removed": 1}]


def test_the_demo_and_the_switch_read_nothing(api, home, look, settings):
    Claude(home).turn("A walrus")
    settings.IS_DEMO = True
    assert (look(), SessionLog.objects.count()) == ([], 0)
    settings.IS_DEMO = False
    assert len(look()) == 1

    settings.ENVIRONMENT["AGENTIC_MONITOR"] = "off"

    assert (look(), api.ids("/search?q=walrus")) == ([], [])


def test_commands_and_words_in_the_middle_of_a_turn_are_prompts_as_typed(home, look, said):
    claude, pi = Claude(home), Pi(home)
    claude.prompt("<command-name>/model</command-name>\n<command-message>model</command-message>")
    command = "<command-message>tidy</command-message>\n<command-name>/tidy</command-name>"
    claude.prompt(f"{command}\n<command-args>the <b> tags</command-args>")
    claude.run("ls")
    for mode, text in (("prompt", "Not the README"), ("task-notification", "A job has ended")):
        attachment = {"type": "queued_command", "commandMode": mode, "prompt": text}
        claude.write({"type": "attachment", "uuid": mode, "attachment": attachment})
    pi.prompt('<skill name="tidy" location="/a/SKILL.md">\nHow to tidy.\n</skill>\n\nthe docs')

    assert {each["title"]: said(each) for each in look()} == {
        "/tidy the <b> tags": ["/tidy the <b> tags", "ls", "Not the README"],
        "/skill:tidy the docs": ["/skill:tidy the docs"],
    }


def test_pi_s_requests_beside_the_conversation_count_but_fill_no_context(home, look):
    log, usage = Pi(home).turn(), {"input": 10, "output": 1, "cost": {"total": COST}}
    log.write(*({"type": type, "id": type, "usage": usage} for type in ("compaction", "branch_summary", "usage")))
    log.message("toolResult", {}, usage=usage)

    [session] = look()

    assert (used(session), session["context_used"]) == ((2 * INPUT + 40, 2 * CACHED, 2 * OUTPUT + 4), INPUT + OUTPUT)
    assert session["cost"] == pytest.approx(6 * COST)
