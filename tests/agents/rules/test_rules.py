"""Stored rules: who changes them, and what they do to a run."""

import pytest

from agents.rules.models import PermissionRule
from tests.factories import GateFactory
from tests.support.projects import Project


@pytest.mark.parametrize("typed", ["uv run", " uv  run … ", "uv run ...", "uv run *", "`uv run`", "Bash(uv run:*)"])
def test_a_rule_is_read_as_people_type_or_paste_it(api, typed):
    assert api.post("/rules", command=typed).json()["command"] == "uv run"


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        *(({"command": each}, "first words of a command") for each in ("", "*", "…")),
        *(
            ({"command": each}, "names one command")
            for each in ("a; b", "a | b", "a $B", "a > b", "a 'b", "a > /dev/null")
        ),
        ({"command": "* --help"}, "program’s name"),
        ({"command": "make", "decision": "maybe"}, "Decision"),
        ({"command": "make", "repository_id": 99}, "no repository 99"),
    ],
)
def test_a_bad_rule_is_refused_with_its_cause(api, fields, cause):
    assert cause in api.post("/rules", **fields).json()["detail"]
    assert api.get("/rules").json() == []


def test_a_command_has_one_rule_in_one_place_and_a_removal_can_be_undone(api, repository):
    first, again = (api.post("/rules", command="make").json() for _each in range(2))
    denying = api.post("/rules", command="make", decision="deny").json()
    assert (again, api.get("/rules").json()) == (first, [denying])

    api.delete(f"/rules/{denying['id']}")
    assert api.get("/rules").json() == []
    api.post(f"/rules/{denying['id']}/restore")
    assert api.get(f"/rules?repository_id={repository['id']}").json() == [denying]


def test_an_agent_changes_no_rule(api, agent_api, repository):
    rule = api.post("/rules", command="git push", decision="deny").json()
    gate = GateFactory(kind="permission", detail={"rules": ["make"], "repository_id": repository["id"]})

    tries = [
        agent_api.post("/rules", command="make"),
        agent_api.patch(f"/rules/{rule['id']}", decision="allow"),
        agent_api.delete(f"/rules/{rule['id']}"),
        agent_api.post(f"/gates/{gate.pk}/always"),
    ]

    assert ({each.status_code for each in tries}, api.get("/rules").json()) == ({403}, [rule])


def test_always_answers_the_gates_that_wait_for_the_same_and_only_counts_once(api, repository):
    offers = (["make"], ["make"], ["make", "just"], [], ["tox"])
    gates = [
        GateFactory(kind="permission", detail={"rules": each, "repository_id": repository["id"]}) for each in offers
    ]
    api.post(f"/gates/{gates[4].pk}/reject")

    answers = [api.post(f"/gates/{gates[index].pk}/always").status_code for index in (0, 3, 4)]

    assert (answers, [each["id"] for each in api.get("/gates").json()]) == ([200, 409, 409], [gates[2].pk, gates[3].pk])
    assert list(PermissionRule.objects.values_list("command", "repository")) == [("make", repository["id"])]


def test_the_page_adds_and_edits_a_rule(owner, repository):
    owner.post("/rule", {"command": "make <b>'", "decision": "allow", "repository_id": ""})
    owner.post("/rule", {"command": "make '<b>'", "decision": "allow", "repository_id": repository["id"]})
    owner.post(f"/rule/{PermissionRule.objects.get().pk}", {"decision": "ask", "repository_id": ""})

    assert list(PermissionRule.objects.values_list("decision", "repository")) == [("ask", None)]
    assert "make &#x27;&lt;b&gt;&#x27; …" in owner.get("/settings/permissions").text


def test_rules_hold_in_their_repository_from_the_moment_they_are_added(server):
    project, other = Project(server), Project(server)
    server.json("rule", "add", "touch forbidden", "--deny", cwd=project.checkout)
    task = project.task()

    run = server.prompt(task, ["run", "date -u"], ["run", "ls && date"], ["run", "touch forbidden"])
    gate = server.gate(task)
    assert gate["detail"]["rules"] == ["date"]
    server.json("gate", "always", gate["id"])
    server.ended(run)
    unasked = server.ended(server.prompt(task, ["run", "touch forbidden"], permissions="auto"))

    assert (server.said(run).count("[allow_once]"), server.said(unasked)) == (2, "[reject_once]")
    assert "Your rule “touch forbidden …” denies this." in [each["text"] for each in server.events(run)]
    for asking, policy in ((other.task(), "edits"), (task, "ask")):
        run = server.prompt(asking, ["run", "date"], permissions=policy)
        assert ("rules" in server.gate(asking)["detail"]) == (policy == "edits")
        server.post(f"/runs/{run['id']}/cancel")
    listed = server.json("rule", "list", "--repository", project.id)
    assert [(each["decision"], each["command"]) for each in listed] == [("allow", "date"), ("deny", "touch forbidden")]
