from concurrent.futures import ThreadPoolExecutor

import pytest

from tasks.graph.analysis import Graph
from tasks.graph.layout import draw
from tasks.models import Dependency, Task


def edges(api):
    return {(edge["before_id"], edge["after_id"]) for edge in api.get("/graph").json()["edges"]}


@pytest.fixture
def chain(make):
    ids = [make("A")]
    for title in "BC":
        ids.append(make(title, before_ids=ids[-1:]))
    return ids


def test_a_cycle_is_refused_with_its_path(api, chain):
    a, b, c = chain

    refusal = api.post(f"/tasks/{c}/dependencies", related_id=a)

    assert (refusal.status_code, refusal.json()["detail"]) == (
        400,
        f"That would close a cycle: #{c} → #{a} → #{b} → #{c}.",
    )
    assert api.post(f"/tasks/{a}/dependencies", related_id=a).status_code == 400


def test_of_two_links_that_race_to_close_a_cycle_one_is_refused(server):
    pairs = [[server.post("/tasks", title="Racer")["id"] for _ in range(2)] for _ in range(12)]

    def link(pair):
        return server.http.post(f"/api/tasks/{pair[0]}/dependencies", json={"related_id": pair[1]}).status_code

    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(link, [way for pair in pairs for way in (pair, pair[::-1])]))

    assert [sorted(answers[start : start + 2]) for start in range(0, 24, 2)] == [[201, 400]] * 12


def test_racing_claimers_each_get_their_own_tasks(server):
    ids = [server.post("/tasks", title="Claim me", tags=["race"])["id"] for _ in range(20)]

    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(lambda _: server.http.post("/api/tasks/claim?tag=race"), range(24)))

    assert sorted(answer.json()["id"] for answer in answers if answer.is_success) == ids
    assert [answer.status_code for answer in answers].count(409) == 4


def test_ready_is_best_first_and_a_claim_takes_the_first(api, agent_api, make, chain):
    low, later, sooner, urgent = (
        make(priority="low"),
        make(deadline="2031-01-01"),
        make(deadline="2030-01-01"),
        make(priority="urgent"),
    )
    ours = {low, later, sooner, urgent, *chain}

    assert [pk for pk in api.ids("/tasks/ready") if pk in ours] == [urgent, sooner, later, chain[0], low]
    claimed = agent_api.post("/tasks/claim").json()
    assert (claimed["id"], claimed["status"], claimed["claimed_by"]) == (urgent, "in_progress", "run 1")
    assert api.post("/tasks/claim", task_id=chain[1]).status_code == 409


def test_a_link_has_a_reason_and_linking_again_keeps_it(api, make):
    first, then = make(), make()
    api.post(f"/tasks/{then}/dependencies", related_id=first, relation="before", reason="Needs the schema")

    links = api.post(f"/tasks/{first}/dependencies", related_id=then).json()

    assert [(each["id"], each["reason"]) for each in links["after"]] == [(then, "Needs the schema")]
    assert api.ids(f"/tasks?blocked_by={first}") == [then]


@pytest.mark.parametrize(
    ("dependents", "left", "links", "status_of_c"),
    [("free", "AC", set(), "open"), ("reconnect", "AC", {(0, 2)}, "blocked"), ("cascade", "A", set(), None)],
)
def test_each_way_of_deleting_is_undone_whole(api, chain, dependents, left, links, status_of_c):
    before = edges(api)

    api.delete(f"/tasks/{chain[1]}?dependents={dependents}")

    assert "".join(sorted(api.ids("/tasks", "title"))) == left
    assert (edges(api), api.task(chain[2]).get("status")) == ({(chain[a], chain[b]) for a, b in links}, status_of_c)
    api.post(f"/history/{api.ids('/history')[0]}/restore")
    assert (edges(api), api.ids("/stack", "task_id")) == (before, chain)


def test_a_task_that_comes_back_gives_up_a_link_that_would_now_close_a_cycle(api, chain):
    a, b, c = chain
    api.delete(f"/tasks/{b}")
    api.post(f"/tasks/{c}/dependencies", related_id=a)

    api.post(f"/tasks/{b}/restore")

    assert edges(api) == {(b, c), (c, a)}


def test_wiring_replaces_a_link_and_refuses_a_cycle_whole(api, make, chain):
    a, b, c = chain
    new = make()

    assert "cycle" in api.post(f"/tasks/{c}/wire", after_id=a, before_id=b).json()["detail"]
    assert "does not wait on" in api.post(f"/tasks/{new}/wire", after_id=a, before_id=c).json()["detail"]
    api.post(f"/tasks/{new}/wire", after_id=a, before_id=b)

    assert edges(api) == {(a, new), (new, b), (b, c)}


def test_a_merge_that_would_close_a_cycle_changes_nothing(api, chain):
    before = [api.task(pk) for pk in chain]

    assert "cycle" in api.post(f"/tasks/{chain[0]}/merge", source_id=chain[2]).json()["detail"]

    assert ([api.task(pk) for pk in chain], api.get("/history").json()) == (before, [])


def test_order_critical_path_and_mermaid(api, make, chain):
    a, b, c = chain
    short = make('Say "hi" <b>|]', before_ids=[a], after_ids=[])
    make("Alone")

    assert [(each["id"], each["step"]) for each in api.get("/graph/order").json()] == [
        (a, 0),
        (b, 1),
        (short, 1),
        (c, 2),
    ]
    assert api.ids("/graph/critical-path") == chain
    mermaid = api.get("/graph/mermaid").json()["mermaid"]
    assert f't{short}["#35;{short} Say #34;hi#34; #60;b#62;#124;#93;"]:::blocked' in mermaid
    assert f"t{a} --> t{b}" in mermaid
    assert [each["id"] for each in api.get(f"/graph?task_id={c}&depth=1").json()["nodes"]] == [b, c]


def test_validate_finds_what_an_edit_outside_the_app_broke(api, owner, chain):
    api.patch(f"/tasks/{chain[0]}", status="cancelled")
    assert api.get("/graph/validate").json() == {
        "valid": True,
        "errors": [],
        "warnings": [f"#{chain[1]} waited on #{chain[0]}, which was cancelled."],
    }

    Dependency.objects.create(before_id=chain[2], after_id=chain[1])

    errors = api.get("/graph/validate").json()["errors"]
    assert ["does not follow" in errors[0], "cycle" in errors[1]] == [True, True]
    assert "cycle" in api.get("/graph/order").json()["detail"]


def test_the_drawing_has_a_column_for_each_step_and_no_task_on_another(make, chain):
    for _ in range(3):
        make(before_ids=[chain[0], make()], after_ids=[chain[2]])
    graph = Graph.of(Task.objects.all())

    places = {node["id"]: (node["x"], node["y"]) for node in draw(graph).nodes}

    assert len(set(places.values())) == len(graph.nodes)
    assert all(places[before][0] < places[after][0] for before, after, _reason in graph.edges)
