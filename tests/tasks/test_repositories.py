import pytest

from tests.support.repositories import git, make_repository


def test_adding_any_folder_of_a_repository_registers_it_once(api, checkout):
    (checkout / "src").mkdir()
    git(checkout, "remote", "add", "origin", "https://me:secret@example.com/team/cafe.git")

    first = api.post("/repositories", path=f"{checkout}/src/").json()

    assert first.items() >= {"name": "café", "path": str(checkout), "default_branch": "main"}.items()
    assert first["remote_url"] == "https://example.com/team/cafe.git"
    assert api.post("/repositories", path=str(checkout)).json() == first


def test_the_default_branch_is_the_remote_s(api, checkout, tmp_path):
    git(checkout, "branch", "-m", "trunk")
    git(tmp_path, "clone", str(checkout), "clone")
    git(tmp_path / "clone", "switch", "-c", "feature")

    assert api.post("/repositories", path=str(tmp_path / "clone")).json()["default_branch"] == "trunk"


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("{}/missing", "There is no folder"),
        ("{}/plain", "is not a git repository; run “git init”"),
        ("{}/empty", "has no commit yet; make a first commit"),
        ("relative", "not a full path"),
    ],
)
def test_what_cannot_be_a_repository_is_refused_with_the_way_out(api, tmp_path, path, cause):
    (tmp_path / "plain").mkdir()
    git(tmp_path, "init", "empty")

    response = api.post("/repositories", path=path.format(tmp_path))

    assert response.status_code == 400
    assert cause in response.json()["detail"]
    assert api.get("/repositories").json() == []


def test_several_are_added_at_once_and_a_bad_one_stops_no_other(api, checkout, tmp_path):
    other = make_repository(tmp_path / "other")

    result = api.post("/repositories/bulk", paths=[str(checkout), str(tmp_path / "missing"), str(other)]).json()

    assert [each["name"] for each in result["added"]] == ["café", "other"]
    assert [each["path"] for each in result["errors"]] == [str(tmp_path / "missing")]


def test_a_removed_repository_comes_back_with_its_tasks_and_groups(api, task, repository, checkout):
    group = api.post("/groups", name="Shop", repository_ids=[repository["id"]]).json()

    api.delete(f"/repositories/{repository['id']}")
    assert api.get(f"/tasks/{task['id']}").json()["repository_ids"] == []
    assert api.get(f"/groups/{group['id']}").json()["repository_ids"] == []

    api.post("/repositories", path=str(checkout))
    assert api.get(f"/tasks/{task['id']}").json()["repository_ids"] == [repository["id"]]
    assert api.get(f"/groups/{group['id']}").json()["repository_ids"] == [repository["id"]]


def test_a_repository_with_a_worktree_cannot_be_removed(api, task, repository):
    api.post(f"/tasks/{task['id']}/worktrees")

    response = api.delete(f"/repositories/{repository['id']}")

    assert (response.status_code, "has a worktree" in response.json()["detail"]) == (409, True)


def test_a_task_keeps_its_repositories_in_the_order_given(api, task, repository, tmp_path):
    other = api.post("/repositories", path=str(make_repository(tmp_path / "other"))).json()
    ids = [other["id"], repository["id"]]

    assert api.patch(f"/tasks/{task['id']}", repository_ids=[*ids, other["id"]]).json()["repository_ids"] == ids


def test_deleting_a_group_leaves_its_tasks(api, task):
    group = api.post("/groups", name="Shop").json()
    api.patch(f"/tasks/{task['id']}", group_id=group["id"])
    assert "already exists" in api.post("/groups", name="Shop").json()["detail"]

    api.delete(f"/groups/{group['id']}")

    assert api.get(f"/tasks/{task['id']}").json()["group_id"] is None


def test_the_picker_marks_repositories(api, repository, checkout):
    (checkout.parent / "notes").mkdir()

    entries = api.get("/fs/list?path=my%20projects").json()["entries"]

    marks = [(each["name"], each["is_repository"], each["is_registered"]) for each in entries]
    assert marks == [("café", True, True), ("notes", False, False)]


def test_the_picker_stays_inside_its_root(api, tmp_path):
    (tmp_path / "way out").symlink_to(tmp_path.parent)

    assert api.get("/fs/list").json().items() >= {"parent": None, "entries": []}.items()
    for path in ("..", "/", "way%20out"):
        assert api.get(f"/fs/list?path={path}").status_code == 403
