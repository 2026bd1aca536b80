import pytest


@pytest.fixture
def checked(api, make):
    pk = make(checks=[{"text": "Returns 200"}, {"text": "login.py", "kind": "deliverable"}])
    return pk, api.ids(f"/tasks/{pk}/checks")


def test_the_status_follows_the_checks_and_approval_frees_the_next(api, agent_api, make, checked):
    pk, (first, second) = checked
    follower = make(before_ids=[pk])

    agent_api.post(f"/checks/{first}/tick", evidence="curl says 200")
    assert api.task(pk)["status"] == "in_progress"
    assert "login.py" in api.post(f"/tasks/{pk}/approve").json()["detail"]
    agent_api.post(f"/checks/{second}/tick")
    assert (api.task(pk)["status"], api.task(follower)["status"]) == ("in_review", "blocked")

    assert api.post(f"/tasks/{pk}/approve").json()["status"] == "done"
    assert api.task(follower)["status"] == "open"
    assert api.task(pk)["checks"][0].items() >= {"evidence": "curl says 200", "met_by": "agent"}.items()


def test_a_fix_sends_work_that_was_handed_in_back(api, make):
    pk = make(status="in_review")

    api.post(f"/tasks/{pk}/checks", text="It crashes on empty input", kind="Fix")

    assert api.task(pk)["status"] == "in_progress"


def test_new_words_untick_a_check(api, checked):
    api.post(f"/checks/{checked[1][0]}/tick")

    assert not api.patch(f"/checks/{checked[1][0]}", text="Returns 201").json()["met"]


def test_a_status_that_the_facts_do_not_allow_says_why(api, make, checked):
    pk, checks = checked
    for check in checks:
        api.post(f"/checks/{check}/tick")

    assert "untick one, or add a fix" in api.patch(f"/tasks/{pk}", status="in_progress").json()["detail"]
    assert f"waits on #{pk}" in api.patch(f"/tasks/{make(before_ids=[pk])}", status="open").json()["detail"]


def test_an_agent_is_refused_on_every_way_to_closing_a_task_with_checks(api, agent_api, make, checked):
    pk, checks = checked
    api.patch(f"/tasks/{pk}", status="done")
    api.patch(f"/tasks/{pk}", status="open")
    was_done = api.post("/tasks/batch", ids=[pk], priority="high").json()["id"]
    for check in checks:
        agent_api.post(f"/checks/{check}/tick")
    api.post("/stack", task_id=pk)

    attempts = [
        agent_api.post(f"/tasks/{pk}/approve"),
        *(agent_api.patch(f"/tasks/{pk}", status=status) for status in ("done", "Cancelled")),
        *(
            agent_api.post("/tasks/batch", ids=[pk], **how)
            for how in ({"status": "done"}, {"approve": True}, {"delete": True})
        ),
        agent_api.post("/stack/pop"),
        agent_api.post(f"/tasks/{make(status='done')}/merge", source_id=pk),
        agent_api.post(f"/history/{was_done}/restore"),
        agent_api.delete(f"/tasks/{pk}"),
        agent_api.delete(f"/checks/{checks[0]}"),
        agent_api.patch(f"/checks/{checks[0]}", text="Anything"),
        agent_api.post("/tasks", title="Born done", status="done", checks=[{"text": "A"}]),
        agent_api.post(f"/tasks/{make(status='done')}/checks", text="Looks approved"),
        agent_api.generic("POST", f"/task/{pk}/approve"),
        api.generic("POST", f"/api/tasks/{pk}/approve", headers={"X-Agentic-Actor": "agent"}),
    ]

    assert [attempt.status_code for attempt in attempts] == [403] * len(attempts)
    assert api.task(pk)["status"] == "in_review"


def test_an_agent_may_take_back_its_own_check(agent_api, make):
    check = agent_api.post(f"/tasks/{make()}/checks", text="Mine").json()

    assert agent_api.delete(f"/checks/{check['id']}").status_code == 204


def test_closing_over_unmet_checks_is_on_the_record(api, owner, checked):
    api.patch(f"/tasks/{checked[0]}", status="done", force=True)

    assert "with 2 of 2 checks unmet" in api.task(checked[0])["timeline"][0]["message"]
    assert "checks unmet" in owner.get(f"/task/{checked[0]}").text


def test_atomic_lists_all_that_is_wrong_and_is_otherwise_advice(api):
    vague = {"title": "Work on stuff", "checks": [{"text": "It is fast"}, {"text": "Responds fast, in 50 ms"}]}

    refusal = api.post("/tasks", **vague, atomic=True).json()["detail"]

    assert api.get("/tasks").json() == []
    assert refusal.split("\n- ")[1:] == (advice := api.post("/tasks", **vague).json()["advice"])
    assert [each.split()[1] for each in advice] == ["title", "description", "has", "criterion"]


@pytest.mark.parametrize("title", ["Add the login endpoint", "登录接口"])
def test_a_clear_task_is_atomic(api, title):
    checks = [{"text": "Returns 401 for a wrong password"}, {"text": "auth/login.py", "kind": "deliverable"}]

    assert (
        api.post("/tasks", title=title, description="Users cannot log in. " * 3, checks=checks, atomic=True).json()[
            "advice"
        ]
        == []
    )


def test_a_stale_dialog_keeps_an_agent_s_tick_and_evidence(api, agent_api, owner, make):
    task = make(checks=[{"text": "Works"}])
    pk, shown = (
        api.task(task)["checks"][0]["id"],
        {"shown_text": "Works", "shown_kind": "criterion", "shown_evidence": ""},
    )
    agent_api.post(f"/checks/{pk}/tick", evidence="12 passed")

    owner.post(f"/check/{pk}", {**shown, "text": "Works", "kind": "fix", "evidence": ""})
    overwriting = {**shown, "text": "Works", "kind": "criterion", "evidence": "Mine"}

    assert owner.post(f"/check/{pk}", overwriting, headers={"HX-Request": "true"}).status_code == 412
    assert api.task(task)["checks"][0].items() >= {"kind": "fix", "evidence": "12 passed", "met_by": "agent"}.items()


def test_an_agent_undoes_neither_an_approval_nor_a_person_s_dependency(api, agent_api, make):
    done, first, between = make(status="done"), make(), make()
    last = make(before_ids=[first])

    assert agent_api.patch(f"/tasks/{done}", status="open").status_code == 403
    assert agent_api.post(f"/tasks/{between}/wire", after_id=first, before_id=last).status_code == 200
    assert agent_api.delete(f"/tasks/{last}/dependencies/{between}").status_code == 403
    agent_api.post(f"/tasks/{done}/dependencies", related_id=last)
    assert agent_api.delete(f"/tasks/{done}/dependencies/{last}").status_code == 204
