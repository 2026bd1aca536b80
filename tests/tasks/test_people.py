def test_a_person_is_found_by_any_of_their_names_and_someone_new_is_added(api, make):
    ada = api.post("/people", name="Adà Lovelace", handle="@ada", email="ada@example.com", aliases=["U123"]).json()
    pk = make(people=["ADA LOVELACE", "@Ada", "u123", "Grace"], requesters=["Ada@Example.com"])

    assert [each["name"] for each in api.task(pk)["people"]] == ["Adà Lovelace", "Grace"]
    assert (
        api.get("/people/ada").json().items()
        >= {"task_count": 1, "involved_task_ids": [pk], "requester_task_ids": [pk]}.items()
    )
    assert api.ids("/tasks?person=ada") == api.ids(f"/tasks?person={ada['id']}") == [pk]
    assert "Nobody is known as" in api.get("/tasks?person=bob").json()["detail"]


def test_a_name_that_two_people_have_is_asked_about(api, make):
    ids = [api.post("/people", name="Sam").json()["id"] for _ in range(2)]

    assert f"give an id: {ids[0]}, {ids[1]}" in api.post(f"/tasks/{make()}/people", name="sam").json()["detail"]


def test_a_merge_unites_two_people_and_can_be_undone(api, make):
    kept = api.post("/people", name="Ada Lovelace", handle="ada", notes="Maths").json()["id"]
    gone = api.post("/people", name="A. Lovelace", handle="al", email="al@example.com", notes="Engines").json()["id"]
    shared, theirs = make(people=["ada", "al"]), make(requesters=["al"])
    before = [api.get(f"/people/{pk}").json() | {"updated_at": None} for pk in (kept, gone)]

    merged = api.post(f"/people/{kept}/merge", source_id=gone).json()

    assert (merged["email"], merged["aliases"], merged["notes"]) == (
        "al@example.com",
        ["A. Lovelace", "al"],
        "Maths\n\nEngines",
    )
    assert (merged["task_ids"], api.task(shared)["person_ids"], api.ids("/people")) == (
        [shared, theirs],
        [kept],
        [kept],
    )
    api.post(f"/people/{gone}/restore")
    assert [api.get(f"/people/{pk}").json() | {"updated_at": None} for pk in (kept, gone)] == before


def test_grouped_by_person_a_task_is_under_each_and_never_under_someone_removed(api, owner, make):
    make("Shared", people=["Ada", "Grace", "Gone"], requesters=["Asker"])
    make("Alone")
    api.delete("/people/Gone")

    rows = owner.get("/?group=person").context["page"].rows

    assert [(str(row.section), row.title) for row in rows] == [
        ("Ada", "Shared"),
        ("Asker", "Shared"),
        ("Grace", "Shared"),
        ("Nobody", "Alone"),
    ]
    assert owner.get("/").context["group"] == "person"


def test_any_name_can_be_looked_up_and_grouped_by(api, owner, make):
    task = make("Both", people=["R&D / Ops"], requesters=["R&D / Ops", "sam@example.com"])

    assert api.get("/people/R&D / Ops").json()["task_ids"] == [task]
    assert api.get("/people/sam@example.com").json()["email"] == "sam@example.com"
    assert owner.get("/?group=person").text.count(f'id="task-row-{task}-') == 2
