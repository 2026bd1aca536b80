import json
import random

import pytest

from agents.job_queue.models import Superseded
from agents.runs import conversation
from agents.runs.models import Run
from agents.runs.transcript import MAX_PASSAGE_LENGTH, Transcript
from tests.factories import RunFactory


@pytest.fixture
def run(db):
    return RunFactory()


def merged(run, *updates):
    transcript = Transcript(run)
    for update in updates:
        transcript.add_tool_update({"toolCallId": "1", **update})
        transcript.flush()
    return run.entries.get().data


@pytest.mark.parametrize("seed", range(8))
def test_however_text_is_chunked_it_is_stored_whole_and_in_order(run, seed):
    chance = random.Random(seed)
    pieces = ["word ", "\n", "\n\n", "é", "x" * chance.choice([10, 20_000])]
    chunks = ["".join(chance.choices(pieces, [50, 5, 2, 5, 1], k=chance.randint(1, 20))) for _ in range(200)]
    transcript = Transcript(run)

    for chunk in chunks:
        transcript.add_text("message", chunk)
        if chance.random() < 0.3:
            transcript.flush()
    transcript.flush()

    events, entries = list(run.events.all()), list(run.entries.all())
    assert [event.seq for event in events] == list(range(1, len(events) + 1))
    assert "".join(event.text for event in events) == "".join(entry.text for entry in entries) == "".join(chunks)
    assert max(len(entry.text) for entry in entries) <= MAX_PASSAGE_LENGTH


def test_a_long_code_block_stays_code_across_passages(run):
    transcript = Transcript(run)
    transcript.add_text("message", "```\n" + "line\n\n" * 5000 + "```\n\nAfter")
    transcript.flush()

    *code, after = [entry.text for entry in run.entries.all()]
    assert all(text.startswith("```\n") for text in code)
    assert after == "After"


def test_a_tool_call_is_one_entry_however_many_updates_it_has(run):
    diff = {"type": "diff", "path": "/work/tree/a.py", "oldText": "same\nold\n", "newText": "same\nnew\n"}

    call = merged(run, {"title": "Preparing…", "kind": "edit"}, {"title": "Edit", "content": [diff]}, {"_meta": {}})

    assert (call["title"], call["kind"], call["paths"]) == ("Edit", "edit", ["a.py"])
    assert call["diffs"] == [{"path": "a.py", "patch": " same\n-old\n+new", "added": 1, "removed": 1}]
    assert [event.type for event in run.events.all()] == ["tool_call", "tool_update", "tool_update"]


@pytest.mark.parametrize(
    "updates",
    [
        [{"content": [{"type": "content", "content": {"type": "text", "text": text}}]} for text in ("a", "ab")],
        [{"content": [{"type": "content", "content": {"type": "text", "text": "```console\nab\n```"}}]}],
        [{"_meta": {"terminal_output": {"data": text}}} for text in ("a", "\x1b[31mb")],
        [{"_meta": {"terminal_output_delta": {"data": text}}} for text in ("a", "b")],
    ],
)
def test_shell_output_reads_the_same_in_each_agent_s_shape(run, updates):
    assert merged(run, *updates)["output"] == "ab"


def test_output_that_has_code_blocks_of_its_own_keeps_their_fences(run):
    text = "```\na\n```\nand\n```\nb\n```"

    assert merged(run, {"content": [{"type": "content", "content": {"type": "text", "text": text}}]})["output"] == text


def test_a_command_s_description_is_not_its_output(run):
    content = [{"type": "content", "content": {"type": "text", "text": "Tidy up"}}]

    assert "output" not in merged(run, {"rawInput": {"command": "true", "description": "Tidy up"}, "content": content})


def test_a_huge_result_keeps_both_ends_and_says_what_was_cut(run):
    text = "BEGIN" + "x" * 5_000_000 + "END"

    call = merged(
        run, {"content": [{"type": "content", "content": {"type": "text", "text": text}}], "raw": [text] * 99}
    )

    assert call["output"].startswith("BEGIN")
    assert call["output"].endswith("END")
    assert "4,968,008 characters left out" in call["output"]
    assert len(json.dumps(run.events.get().data)) < 200_000


def test_updates_of_any_shape_can_be_stored(run):
    odd = {"title": "a\0\ud800", "kind": 5, "content": [None, {"type": "diff"}], "locations": "x", "rawInput": [1e999]}

    assert merged(run, odd)["title"] == "a\ufffd\ufffd"


def test_an_attempt_that_was_given_up_can_write_nothing(run):
    transcript = Transcript(run)
    transcript.add_text("message", "late")
    Run.objects.update(attempt=2)

    with pytest.raises(Superseded):
        transcript.flush()
    assert not run.events.exists()


def test_paging_back_gives_every_entry_and_footer_once(run):
    runs = [run, *RunFactory.create_batch(2, task=run.task)]
    for each, length in zip(runs, (70, 10, 40), strict=True):
        transcript = Transcript(each)
        for _ in range(length):
            transcript.add("info", "note")
        transcript.flush()

    windows = [conversation.window("task", run.task_id)]
    while first := windows[0]["first"]:
        windows.insert(0, conversation.window("task", run.task_id, before=(first.run_id, first.first_seq)))

    parts = [part for window in windows for part in window["parts"]]
    assert [entry for part in parts for entry in part["entries"]] == [e for each in runs for e in each.entries.all()]
    assert [part["run"] for part in parts if part["has_footer"]] == runs
