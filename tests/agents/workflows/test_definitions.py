import itertools
import json
import random
import subprocess

import pytest

from agents.acp.own_commands import own_verb
from agents.processes.templates import shell_command
from agents.workflows.catalog import Catalog
from agents.workflows.conditions import holds
from agents.workflows.definition import Definition
from agents.workflows.layout import HEIGHT, WIDTH, draw
from tasks.lib.errors import Invalid
from tasks.parsing.yaml_fields import Unusable

DOCUMENTED = """\
name: feature-dev            # a workflow; `done` ends it
start: dev
steps:
  dev:    {agent: "Implement the task.", max_visits: 5, next: verify}
  verify: {tool: verify, next: {passed: review, failed: dev}}
  review: {agent: "Review the diff.", harness: codex, next: {approve: accept, rework: dev}}
  accept: {gate: "Land this change?", next: {approve: land, reject: dev}}
  land:   {tool: land, next: {passed: done, failed: dev}}
"""
FORK = """\
name: fork
steps:
  both: {parallel: [a, b], join: all, next: last}
  a: {command: make a, next: join}
  b: {command: make b}
  last: {command: make}
"""


def problems(api, source):
    return [
        (each["line"], each["cause"]) for each in api.post("/workflow-validations", source=source).json()["problems"]
    ]


@pytest.mark.parametrize(
    ("source", "old", "new", "line", "cause"),
    [
        (DOCUMENTED, "next: verify", "next: verfy", 4, "no step “verfy”. Did you mean “verify”?"),
        (DOCUMENTED, "start: dev", "start: first", 2, "no step “first”"),
        (DOCUMENTED, "tool: land", "tool: ship", 8, "no tool “ship”"),
        (DOCUMENTED, "approve: land", "approve: done", 8, "“land” is unreachable"),
        (DOCUMENTED, " max_visits: 5,", "", 4, "is a loop without a cap"),
        (DOCUMENTED, "max_visits: 5", "max_visits: 0", 4, "from 1 to 1000"),
        (DOCUMENTED, "max_visits", "max-visits", 4, "Did you mean “max_visits”?"),
        (DOCUMENTED, "passed: review", "pased: review", 5, "no outcome “pased”"),
        (DOCUMENTED, "harness: codex", "harness: kodex", 6, "no harness “kodex”"),
        (DOCUMENTED, "harness: codex", "permissions: read", 6, "cannot name an outcome"),
        (DOCUMENTED, "harness: codex", "timeout: soon", 6, "such as 90s"),
        (DOCUMENTED, "harness: codex", "command: make", 6, "exactly one of"),
        (DOCUMENTED, "  land:  ", "  dev:  ", 8, "given twice; the first is on line 4"),
        (DOCUMENTED, "  verify:", "\tverify:", 5, "not a tab"),
        (DOCUMENTED, '"Implement the task."', "{description}", 4, "put it in quotes"),
        (DOCUMENTED, "passed: done", "passed: dev", 4, "leads to “done”"),
        (DOCUMENTED, "passed: done", "passed: join", 8, "Only a parallel branch"),
        (DOCUMENTED, "name: feature-dev", "name: ../x", 1, "cannot be a name"),
        (DOCUMENTED, "start: dev", "budget: lots", 2, "US dollars"),
        (DOCUMENTED, "Implement", "\x07", 4, "control character"),
        (DOCUMENTED, "Implement", "\\0", 4, "no character"),
        (DOCUMENTED, "Implement", "{steps.verfy.output}", 4, "Did you mean “verify”?"),
        (DOCUMENTED, "Implement", "{steps.verify.log}", 4, "A step has no “log”"),
        (DOCUMENTED, "passed: review, ", "", 5, "needs a step for “passed” too"),
        (FORK, "{command: make}", "\n    agent: Fix issue #12 and no more", 7, "drops the rest of a line"),
        (FORK, "command: make b", "Comand: make b", 5, "Did you mean “command”?"),
        (
            FORK,
            "{command: make}",
            "{condition: steps.a.outcome == 'pass', next: {yes: done, no: done}}",
            6,
            "“passed”?",
        ),
        (FORK, " join: all,", "", 3, "fork without a join"),
        (FORK, "next: join", "next: done", 4, "fork without a join"),
        (FORK, "next: join", "next: last", 4, "fork without a join"),
        (FORK, "[a, b]", "[a, c]", 3, "no step “c”"),
        (FORK, "command: make b", "tool: land", 5, "must come after the join"),
        (FORK, "command: make b", "tool: docs", 5, "needs “with: {library: …}”"),
        (FORK, "command: make b", "command: !make b", 5, "put the text of “command” in quotes"),
        (FORK, "{command: make}", "{condition: cost > 1, next: done}", 6, "needs “next: {true"),
        (FORK, "{command: make}", "{condition: a && b, next: {yes: done, no: done}}", 6, "with ==, and, or"),
        (FORK, "{command: make}", "{condition: steps.c.output, next: {yes: done, no: done}}", 6, "not know “c”"),
        (FORK, "{command: make}", "{condition: steps.a.result, next: {yes: done, no: done}}", 6, "not know “result”"),
        (FORK, "{command: make}", "{condition: cost.__class__, next: {yes: done, no: done}}", 6, "only compare"),
        (FORK, "{command: make}", "{condition: open('x'), next: {yes: done, no: done}}", 6, "not know “open”"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_problem_names_its_line_and_cause(api, source, old, new, line, cause):
    assert problems(api, source) == []

    found = problems(api, source := source.replace(old, new))

    assert [each for each, words in found if cause in words] == [line], found
    assert f"Line {line}: " in api.post("/workflows", source=source).json()["detail"]


@pytest.mark.parametrize(
    "source",
    [
        "",
        "- a",
        "just words",
        "name: x",
        "name: x\nsteps: []",
        "[" * 50_000,
        "#" * 200_001,
        "a: &a [*a]\nsteps: *a",
        "a\n---\nb",
    ],
    ids=range(9),
)
def test_what_is_no_workflow_is_refused(api, source):
    assert problems(api, source)


def test_no_edit_of_a_workflow_crashes_its_reader(db):
    chance, catalog, valid = random.Random(7), Catalog(), 0
    pieces = [
        *"{}[]:,-&*!|>#'\"\n ",
        "next",
        "done",
        "join",
        "fail",
        "dev",
        "a",
        "parallel",
        "null",
        "<<",
        "%s",
        "%(x)s",
    ]
    for source in itertools.islice(itertools.cycle([DOCUMENTED, FORK]), 600):
        at = chance.randrange(len(source))
        try:
            definition = catalog.parse(source[:at] + chance.choice(pieces) + source[at + chance.randrange(6) :])
        except Unusable:
            continue
        valid += 1
        assert Definition.from_json(json.loads(json.dumps(definition.as_json(), sort_keys=True))) == definition
        assert {node["name"] for node in draw(definition).nodes} >= set(definition.steps)
    assert 10 < valid < 500


def test_yaml_guesses_at_no_value(api):
    source = "\ufeffname: 2024\r\nsteps:\r\n  on: &shared {command: true, timeout: 1.5h, next: no}\r\n"
    source += "  no: {<<: *shared, next: done}\r\n"

    steps = api.post("/workflows", source=source).json()["steps"]

    assert [(each["name"], each["text"], each["timeout"], each["next"]) for each in steps] == [
        ("on", "true", 5400, {"passed": "no"}),
        ("no", "true", 5400, {"passed": "done"}),
    ]


def test_the_shipped_ones_are_valid_and_their_drawings_overlap_nowhere(db):
    workflows = Catalog().workflows

    assert {name: each.problems for name, each in workflows.items()} == {
        "feature-dev": [],
        "quick-fix": [],
        "review-only": [],
        "review-pr": [],
        "triage-feedback": [],
    }
    for definition in [Catalog().parse(FORK), *(each.definition for each in workflows.values())]:
        drawing = draw(definition)
        assert all(0 <= each["x"] <= drawing.width - WIDTH for each in drawing.nodes)
        for one, other in itertools.combinations(drawing.nodes, 2):
            assert abs(one["x"] - other["x"]) >= WIDTH or abs(one["y"] - other["y"]) >= HEIGHT


def test_the_nearest_workflow_of_a_name_counts(api, repository):
    def origin(query=""):
        found = api.get(f"/workflows/feature-dev{query}").json()
        return found["origin"], found["repository_id"]

    local = f"?repository_id={repository['id']}"
    assert "comes with Agentic" in api.delete("/workflows/feature-dev").json()["detail"]
    api.post("/workflows", source=DOCUMENTED, repository_id=repository["id"])
    assert (origin(), origin(local)) == (("shipped", None), ("yours", repository["id"]))
    api.post("/workflows", source=DOCUMENTED)
    assert (origin(), origin(local)) == (("yours", None), ("yours", repository["id"]))
    api.delete(f"/workflows/feature-dev{local}")
    assert "leave out --local" in api.delete(f"/workflows/feature-dev{local}").json()["detail"]
    api.delete("/workflows/feature-dev")
    assert origin(local) == ("shipped", None)


def test_the_editor_overwrites_no_workflow_that_it_did_not_open(api, owner):
    api.post("/workflows", source=FORK)

    refused = owner.post(
        "/workflows/new", {"source": FORK.replace("make a", "make c"), "expected": ""}, headers={"HX-Request": "true"}
    )

    assert (refused.status_code, api.get("/workflows/fork").json()["source"]) == (409, FORK)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_command_line_takes_a_file_as_editors_save_it(server, tmp_path, encoding):
    source = FORK.replace("fork", "saved").replace("make a", "make café")
    (file := tmp_path / "flow.yaml").write_text(source, encoding, newline="\r\n")

    assert server.json("workflow", "validate", file)["valid"]
    assert server.json("workflow", "add", file)["source"] == source
    assert server.cli("workflow", "show", "saved", "--format", "text").stdout == source
    assert server.cli("workflow", "remove", "saved").returncode == 0
    file.write_text(source, "latin-1")
    assert "Line 4 of" in server.cli("workflow", "add", file).stderr
    result = server.cli("workflow", "validate", "-", stdin=source.replace("[a, b]", "[a, c]"))
    assert (result.returncode, result.stderr[:31]) == (1, "Line 3: There is no step “c”. T")


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("'bug' in task.tags and task.priority in ['high', 'urgent']", True),
        ("steps.update.outcome == 'passed' or 1 / 0", True),
        ("steps['clean-up'].outcome == null", True),
        ("task.metadata.risk.level > 2", False),
        ("task.metadata.missing or 'missing' in task.metadata", False),
        ("'ok' in steps.update.output.lower()", True),
    ],
)
def test_a_condition_reads_the_task_and_earlier_steps(expression, expected):
    task = {"tags": ["bug"], "priority": "high", "metadata": {"risk": {"level": 2}}}
    steps = {"update": {"outcome": "passed", "output": "OK"}, "clean-up": {"outcome": None}}

    assert holds(expression, {"task": task, "steps": steps}) is expected


@pytest.mark.parametrize(
    "template",
    [
        "printf %s {title}",
        'printf %s "{title}"',
        "printf %s '{title}'",
        'printf %s "$(printf %s {title})"',
        "# it's\nprintf %s {title}",
        'printf %s "$(cat <<EOF\n{title}\nEOF\n)"',
        "cat <<-'END' >/dev/null\nIt's \"odd\n\tEND\n: $((1<<n)) '<<x'; printf %s {title}",
    ],
)
def test_a_variable_in_a_command_stays_text(template, tmp_path):
    title = """$(touch x) `touch x`; 'a' "b"  * \\ $HOME"""
    command, env = shell_command(template, {"title": title})

    assert (
        subprocess.run(["/bin/sh", "-c", command], env=env, cwd=tmp_path, capture_output=True, text=True).stdout
        == title
    )
    assert shell_command("echo ${title} {a,b} {other}", {"title": title}) == ("echo ${title} {a,b} {other}", {})


def test_a_variable_in_a_here_document_that_the_shell_leaves_alone_is_refused():
    with pytest.raises(Invalid, match="leave out its quotes"):
        shell_command("cat <<'EOF'\n{title}\nEOF", {"title": "Menu"})


def test_only_a_step_s_own_plain_commands_need_no_permission():
    passing = [
        "agentic workflow transit rework --note 'Costs $5; `x` is wrong'",
        'agentic check tick 4 --evidence "It\'s tested"',
        "/bin/bash -lc 'agentic workflow transit done'",
    ]
    asking = [
        *(
            f"agentic workflow transit a{tail}"
            for tail in ("; id", " && id", " | sh", " > x", "\nid", " $(id)", ' "`id`"', " &", " *")
        ),
        *(f"agentic workflow transit a {option} http://127.0.0.1:1" for option in ("--api-url", "--api", "'--a'")),
        *(
            "agentic task verify 1",
            "./agentic workflow transit a",
            "PATH=. agentic workflow transit a",
            "sh -c 'id'",
            "'",
            "",
        ),
    ]

    assert [each for each in [*passing, *asking] if own_verb(each)] == passing
