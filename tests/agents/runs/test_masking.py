"""Known secrets are masked before they are stored, however they are written or cut into pieces."""

import json
import os
import random
from pathlib import Path

import pytest

from agents.execution.process_log import MAX_LINE, Log
from agents.processes.models import Process
from agents.runs import transcript as transcripts
from agents.runs.known_secrets import mask_for
from agents.runs.models import Run
from agents.runs.transcript import Transcript
from agents.toolchains.env_files import env_files_in
from tasks.lib.masking import Mask, MaskedPieces
from tasks.lib.secrets import is_secret
from tasks.models import Repository
from tests.support.repositories import commit, write

SECRET = "sk-4f9a-81c2-s3cret"
KEY_LINES = ["MIIEvQIBADANBgkqhkiG9w0BAQEFAASC", "BKcwggSjAgEAAoIBAQC7VJTUt9Us8cKj"]
KEY = "\n".join(["-----BEGIN PRIVATE KEY-----", *KEY_LINES, "-----END PRIVATE KEY-----"])


@pytest.mark.parametrize(
    ("name", "value", "expected"),
    [
        ("AWS_SECRET_ACCESS_KEY", "/aB3dEfGhIjKlMnOpQrStUvWxYz0123456789abc", True),
        ("OPENAI_API_KEY", "anything", True),
        ("npm_config__authToken", "anything", True),
        ("PGPASSWORD", "postgres", True),
        ("DATABASE_URL", "postgres://app:pw@localhost/app", True),
        ("SIGNER", KEY, True),
        ("WHATEVER", "ghp_" + "a1" * 18, True),
        ("DATABASE_URL", "postgres://app@localhost/app", False),
        ("GOOGLE_APPLICATION_CREDENTIALS", "/home/zoe/key.json", False),
        ("SSH_AUTH_SOCK", "/run/agent", False),
        ("GIT_CONFIG_KEY_0", "core.autocrlf", False),
        ("TOKENIZERS_PARALLELISM", "false", False),
        ("MAX_TOKENS", "4096", False),
        ("AGENTIC_HOTKEY", "ctrl+shift+t", False),
        ("SESSION_COOKIE_NAME", "shop_session_id", False),
        ("API_KEY", "", False),
    ],
)
def test_which_variables_are_secret(name, value, expected):
    assert is_secret(name, value) is expected


@pytest.fixture
def mask_of(repository, checkout):
    def mask_of(files, folder=""):
        write(checkout, {".gitignore": ".env*\n", **files})
        return mask_for(str(folder), Repository.objects.all(), {})

    return mask_of


@pytest.mark.parametrize(
    "written",
    [
        "API_KEY={}",
        "\ufeffAPI_KEY={}\r\nPORT=3000\r\n",
        "export API_KEY = '{}'  # live",
        'API_KEY="{}";',
        "API_KEY=`{}`",
        "API_KEY: {}",
        "# API_KEY={}\nAPI_KEY=another-one-12345",
        "API_KEY={}\nAPI_KEY=another-one-12345",
        'BROKEN="never closed\nnot a variable\nAPI_KEY={}\nOTHER="x"',
        "DATABASE_URL=postgres://app:{}@localhost/app",
    ],
)
def test_a_value_is_found_however_the_file_is_written(mask_of, written):
    assert mask_of({".env": written.format(SECRET)}).text(f"<{SECRET}>") == "<[secret]>"


def test_ordinary_values_and_words_stay(mask_of):
    plain = "DEBUG=true\nPORT=3000\nMODE=development\nMODEL=gpt-4o-mini-2024-07-18\nAPI_KEY=${OTHER_VARIABLE}\n"
    plain += "URL=http://localhost:3000/api\nKEY_FILE=./keys/deploy.pem\nTOKEN_TTL=3600s\n"
    mask = mask_of({".env": f"{plain}DB_PASSWORD=postgres\nDB=postgres://app:monkey@db/app\nPIN_PASSWORD=hunter2"})

    assert mask.text(plain) == plain
    assert mask.text("postgres, monkey, hunter2") == "postgres, monkey, [secret]"
    assert mask.text("DB_PASSWORD=postgres app:monkey@db") == "DB_PASSWORD=[secret] app:[secret]@db"


@pytest.mark.parametrize("written", [KEY, KEY.replace("\n", "\\n")])
def test_a_key_of_several_lines_is_masked_whole_by_line_and_in_json(mask_of, written):
    mask = mask_of({".env.local": f'SIGNER="{written}"'})

    for printed in (KEY, json.dumps(KEY), f"12: {KEY_LINES[0]}\n13: {KEY_LINES[1]}"):
        assert [each for each in KEY_LINES if each in mask.text(printed)] == []


def test_an_agent_cannot_hide_a_command_by_writing_it_into_its_copy(mask_of, tmp_path):
    write(tmp_path / "copy", {".env": f"A_TOKEN='; rm -rf ../other'\nB_TOKEN={SECRET}\n"})
    os.mkfifo(tmp_path / "copy" / ".env.local")

    assert mask_of({}, tmp_path / "copy").text(f"echo {SECRET}; rm -rf ../other") == "echo [secret]; rm -rf ../other"


def test_ignored_env_files_are_found_but_not_examples_or_those_of_packages(checkout):
    commit(checkout, {".gitignore": ".env*\n*.env\nprivate/\nnode_modules/\n", "web/index.html": ""})
    wanted = [".env", "private/deep/live.env", "web/.env.production"]
    write(checkout, dict.fromkeys([*wanted, ".env.example", "node_modules/a/.env"], ""))

    assert sorted(env_files_in(str(checkout), "private/deep/*")) == wanted


def test_a_channel_s_url_and_a_remote_s_password_are_known(api, mask_of, checkout):
    url = "json://127.0.0.1:9/hook-8f3a1c"
    assert api.post("/channels", url=url).status_code == 201
    with Path(checkout, ".git/config").open("a") as config:
        config.write(f'[remote "origin"]\n\turl = https://zoe:{SECRET}@example.com/shop.git\n')

    assert mask_of({}).text(f"{url} {SECRET}") == "[secret] [secret]"


@pytest.mark.parametrize("seed", range(5))
def test_any_cutting_gives_the_same_text_as_the_whole(seed):
    draw, secrets = random.Random(seed), [SECRET, f"{SECRET}-and-more", "tsk-4f9a-tsk-4f9a-t", "9" * 12 + "x"]
    mask = Mask(secrets)
    for _ in range(200):
        text = " ".join(draw.choice([each, each[: draw.randrange(12)]]) for each in draw.choices(secrets, k=6)) + " ."
        cuts, pieces = sorted(draw.choices(range(len(text)), k=draw.randrange(40))), MaskedPieces(mask)
        given = [pieces.add(text[start:end]) for start, end in zip([0, *cuts], [*cuts, None], strict=True)]
        assert "".join(given) == mask.text(text)


def test_what_is_held_back_does_not_tell_a_right_guess_from_a_wrong_one():
    def shown(guess):
        pieces = MaskedPieces(Mask([SECRET]))
        return len(pieces.add(guess)), pieces.end() == guess

    for length in (*range(4, 11), *range(12, len(SECRET) - 1)):
        assert shown(SECRET[: length + 1]) == shown(f"{SECRET[:length]}X")


def test_a_key_does_not_hold_up_what_follows_a_rule():
    assert MaskedPieces(Mask([KEY])).add("-----\nNext.") == "-----\nNext."


@pytest.fixture
def transcript(agent_run):
    transcript = Transcript(Run.objects.with_session().get(pk=agent_run.pk))
    transcript.use_mask(Mask([SECRET]))
    return transcript


def stored(transcript):
    transcript.flush()
    return [each.data.get("output", each.text) for each in transcript.run.entries.all()]


def test_a_message_stays_live_and_only_a_possible_start_waits(transcript, monkeypatch):
    monkeypatch.setattr(transcripts, "PAUSE_SECONDS", 0)

    transcript.add_text("message", "It is sk-4f")
    assert stored(transcript) == stored(transcript) == ["It is "]
    transcript.add("usage", shown=False)
    transcript.add_text("message", "9a-81c2-s3cret, yes")
    assert stored(transcript) == ["It is [secret], ye"]
    assert stored(transcript) == ["It is [secret], yes"]  # The agent has paused.
    transcript.add_text("message", f"{SECRET[1:]}. Next is sk-4f")
    transcript.add_text("thought", SECRET[:-1])
    transcript.end_text()
    assert stored(transcript) == ["It is [secret], yes[secret]. Next is sk-4f", "[secret]"]


def test_a_tool_s_output_is_masked_through_colours_and_while_it_grows(transcript):
    coloured = f"key=\x1b[01;31msk-4f\x1b[m{SECRET[5:]} ok s"
    for end in range(1, len(coloured) + 1):
        content = [{"type": "content", "content": {"type": "text", "text": coloured[:end]}}]
        whole = {"content": content, "rawOutput": {"output": coloured[:end]}, "status": "in_progress"}
        transcript.add_tool_update({"toolCallId": "whole", **whole})
        transcript.add_tool_update({"toolCallId": "pieces", "_meta": {"terminal_output": {"data": coloured[end - 1]}}})
    transcript.add_tool_update({"toolCallId": "pieces", "status": "completed"})

    assert stored(transcript) == ["key=[secret] ok s"] * 2
    assert "sk-4" not in str(list(transcript.run.events.values_list("data")))


def test_a_log_never_holds_a_secret_or_its_start_whatever_the_reads(db):
    process = Process.objects.create(kind="terminal", status="running", time_limit=0, env={"A_TOKEN": SECRET})
    log = Log(process)

    for byte in f"é \x1b[1msk-4f\x1b[0m{SECRET[5:]}\r\n{SECRET}".encode():
        log.add(bytes([byte]))
        log.save()
        assert "sk-4" not in Process.objects.get().log
    log.add(b"x" * MAX_LINE + SECRET[:9].encode())
    log.add(SECRET[9:].encode() + b" and sk-4f", is_last=True)
    log.save()

    assert Process.objects.get().log.replace("x", "") == "é [secret]\n[secret]\n[secret] and sk-4f"


def test_allowing_a_command_with_a_secret_for_the_session_allows_no_other(server):
    other = SECRET.replace("4f9a", "77b1")
    task = server.new_task(harness_id=server.add_scripted_agent())
    write(task["checkout"], {".gitignore": ".env\n", ".env": f"A_TOKEN={SECRET}\nB_TOKEN={other}\n"})

    run = server.prompt(task, *(["run", f"echo {each}"] for each in (SECRET, SECRET, other)), permissions="ask")
    server.post(f"/gates/{server.gate(task)['id']}/approve", remember=True)
    server.post(f"/gates/{server.gate(task)['id']}/reject")

    assert server.said(server.ended(run)) == "[allow_once][secret]\n" * 2 + "[reject_once]"
