import random

import pytest

from agents.processes.scrollback import SIZE, Scrollback
from agents.terminals.arguments import arguments_for, words_of
from agents.terminals.models import CommandTemplate


def test_a_value_is_one_argument_whatever_it_holds():
    chance, pieces = random.Random(9), [*"a '\"\\$`;|&*\n", "{{branch}}", "$(x)", "é"]
    for _round in range(200):
        value = "x" + "".join(chance.choices(pieces, k=8))

        filled = arguments_for(
            "run {{prompt}} '--in={{ branch }}' \"a {{prompt}}\"", {"prompt": value, "branch": value}
        )

        assert filled == ["run", value, f"--in={value}", f"a {value}"]


def test_a_prompt_is_never_an_option_and_an_empty_one_is_left_out():
    assert arguments_for("claude {{prompt}}", {"prompt": "--dangerously-skip-permissions"})[1][0] == " "
    assert arguments_for("a --prompt={{prompt}} {{prompt}} b", {}) == ["a", "b"]


def test_no_built_in_one_skips_a_permission_check(db):
    words = {word for each in CommandTemplate.objects.all() for word in words_of(each.command) if word.startswith("-")}

    assert {word.partition("=")[0] for word in words} == {
        *("-p", "--prompt", "--prompt-interactive", "--resume", "--session"),
        *("--output-format", "--verbose", "--json", "--project", "--handoff", "--standalone"),
    }


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"command": "claude 'open {{prompt}}"}, "not closed"),
        ({"command": "claude {{promt}}"}, "no placeholder “promt”"),
        ({"command": "{{prompt}}"}, "program’s name"),
        ({"command": "claude {{prompt}} | tee log"}, "No shell reads"),
        ({"command": "env bash -lc 'claude {{prompt}}'"}, "No shell reads"),
        ({"command": "claude -p"}, "needs {{prompt}}"),
        ({"intent": "sometimes"}, "Intent must be one of"),
        ({"provider": "my agent"}, "Provider"),
    ],
)
def test_a_wrong_one_is_refused_with_the_cause(api, fields, cause):
    good = {"provider": "Mine", "intent": "Batch", "name": "A", "command": "sh -c 'echo \"$1\" | cat' - {{prompt}}"}

    assert api.post("/command-templates", **good).json()["provider"] == "mine"
    assert cause in api.post("/command-templates", **good | fields).json()["detail"]


def test_default_order_and_undo(api, owner):
    def batches():
        listed = api.get("/command-templates").json()
        return [
            (each["id"], each["is_default"])
            for each in listed
            if (each["provider"], each["intent"]) == ("codex", "batch")
        ]

    (first, _is_default), (second, _is_not) = batches()

    api.patch(f"/command-templates/{second}", is_default=True)
    owner.post("/template/order", {"order": [second, first]})
    assert batches() == [(second, True), (first, False)]

    owner.post(f"/template/{second}", {"is_enabled": "false"})
    api.delete(f"/command-templates/{first}")
    assert batches() == [(second, False)]
    assert "no enabled batch template" in api.post("/batches", prompt="Go", provider="codex").json()["detail"]
    api.post(f"/command-templates/{first}/restore")
    assert len(batches()) == 2


def test_scrollback_keeps_the_modes_of_what_it_has_dropped():
    scrollback = Scrollback()
    scrollback.add(b"\x1b[?1049;2004h\x1b[?25l\x1b[?25h")
    for _line in range(SIZE // 4):
        scrollback.add("a line é\r\n".encode())

    replay = scrollback.between(0, scrollback.end)

    assert replay.decode().startswith("\x1bc\x1b[?1049h\x1b[?2004h\x1b[?25ha line é")
    assert SIZE <= len(replay) < 1.3 * SIZE
