def test_unlinking_and_removing_can_be_undone_with_the_note(items, api, owner, make):
    task, item = make(), items.add("A note")
    api.post(f"/tasks/{task}/items", item_id=item["id"], note="Why")

    api.delete(f"/tasks/{task}/items/{item['id']}")
    assert api.task(task)["associations"] == []
    owner.post(f"/task/{task}/item/{item['id']}")
    api.delete(f"/items/{item['id']}")
    assert api.task(task)["associations"] == api.get("/search?q=note").json() == []
    api.post(f"/items/{item['id']}/restore")

    assert [(each["note"], each["item"]["title"]) for each in api.task(task)["associations"]] == [("Why", "A note")]


def test_several_links_pasted_at_once_are_an_item_each(items, api, owner, outside, make):
    task, links = make(), [outside.github.issue()["html_url"], outside.slack.thread()]

    owner.post(f"/task/{task}/item", {"text": "\r\n\r\n".join(links)})
    owner.post(f"/task/{task}/item", {"text": f"{links[0]}\r\nis the cause"})

    assert [each["item"]["source"] for each in api.task(task)["associations"]] == ["note", "slack", "github"]


def test_a_list_of_links_is_read_however_it_is_written(api, owner, make):
    for text in ("- a/b#1\n- a/b#2", "1. a/b#1\n2. a/b#2", "a/b#1 https://github.com/a/b/issues/2"):
        owner.post(f"/task/{(task := make())}/item", {"text": text})
        assert [each["item"]["external_id"] for each in api.task(task)["associations"]] == ["a/b#2", "a/b#1"]

    owner.post(f"/task/{task}/item", {"text": "~/no/such/file\nis missing"})
    assert api.task(task)["associations"][0]["item"]["source"] == "note"


def test_a_task_without_a_summary_has_news_too(items, api, outside, make):
    task, pull = make(), outside.github.pull(draft=True)
    item = items.add(pull["html_url"], task)
    assert api.get(f"/tasks/{task}/context").json()["news"] == []

    pull["draft"] = False
    items.refresh(item)

    assert api.get(f"/tasks/{task}/context").json()["news"] == ["ready for review"]


def test_a_stale_page_does_not_overwrite_a_note(items, api):
    item = items.add("First")
    api.patch(f"/items/{item['id']}", content="Second")

    assert api.patch(f"/items/{item['id']}", content="Mine", expected="First").status_code == 412
    assert items.get(item)["content"] == "Second"


def test_a_merge_brings_the_items_along_and_its_undo_takes_them_back(items, api, make):
    source, target = make(), make()
    item = items.add("A note", source)

    snapshot = api.post(f"/tasks/{target}/merge", source_id=source).json()
    assert items.get(item)["task_ids"] == [target]

    api.post(f"/history/{snapshot['id']}/restore")
    assert items.get(item)["task_ids"] == [source]


def test_the_task_says_what_is_new_until_its_summary_is_rewritten(items, api, outside, make):
    github, task, thread = outside.github, make(), outside.slack.thread()
    pull, issue = github.pull(), github.issue()
    linked = [items.add(url, task) for url in (thread, pull["html_url"], issue["html_url"])]
    api.patch(f"/tasks/{task}", summary="Waiting")

    def news():
        for item in linked:
            items.refresh(item)
        return api.get(f"/tasks/{task}/context").json()["news"]

    issue["labels"] = [{"name": "renamed"}]
    assert news() == []
    outside.slack.reply(thread, "One")
    issue["state"] = "closed"
    assert news() == ["1 reply", "the issue closed"]
    outside.slack.reply(thread, "Two")
    outside.slack.reply(thread, "Three")
    pull |= {"state": "closed", "merged_at": "2030-01-01T00:00:00Z"}
    issue["state"] = "open"
    assert news() == ["3 replies", "the pull request merged"]
    api.patch(f"/tasks/{task}", summary="Merged")
    github.review(pull, "ben", "APPROVED")
    items.add("A note", task)
    assert news() == ["1 review", "1 new item"]
