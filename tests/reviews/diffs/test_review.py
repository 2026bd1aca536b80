import pytest

from tests.support.repositories import commit, git, write


def test_comments_go_to_the_agent_s_session_as_one_review_and_become_fix_checks(server, project):
    task = project.task()
    first = server.ended(server.prompt(task, ["write", "app.py", "total = 1\nprint(total)\n"]))
    server.json("review", "comment", task["id"], "app.py", 2, "Log it instead")
    server.json("review", "comment", task["id"], "app.py", 1, "Why did this go?", "--removed")
    dropped = server.json("review", "comment", task["id"], "app.py", 1, "Never mind")
    server.cli("review", "remove", dropped["id"])

    run = server.ended(server.json("review", "send", task["id"], "Nearly there."))

    assert run["session_id"] == first["session_id"]
    assert all(each in run["prompt"] for each in ("Nearly there.", "print(total)", "Log it instead", "print('hi')"))
    assert [(each["kind"], each["text"], each["met"]) for each in project.checks(task)] == [
        ("fix", "app.py:2: Log it instead", False),
        ("fix", "app.py:1: Why did this go?", False),
    ]
    assert "The review is empty" in project.refusal("review", task)


def test_drafts_are_kept_when_the_review_cannot_be_sent(api, branch_off):
    task = branch_off()
    write(task["path"], {"app.py": "x\n"})
    api.post(f"/tasks/{task['id']}/line-comments", path="app.py", line=1, text="Rename it")
    for harness in api.get("/harnesses").json():
        api.delete(f"/harnesses/{harness['id']}")

    assert api.post(f"/tasks/{task['id']}/review").status_code in (400, 409)

    assert api.ids(f"/tasks/{task['id']}/line-comments", "run_id") == [None]
    assert api.get(f"/tasks/{task['id']}/checks").json() == []


def test_a_comment_outlives_its_line_and_needs_one(api, owner, branch_off):
    task = branch_off()
    write(task["path"], {"app.py": "first\n"})
    route = f"/tasks/{task['id']}/line-comments"
    api.post(route, path="app.py", line=1, text="Rename it")
    write(task["path"], {"app.py": "second\n"})

    assert "Rename it" in owner.get(f"/task/{task['id']}/diff").text
    assert api.post(route, path="app.py", line=2, text="?").json()["detail"] == "app.py has no line 2."
    assert api.post(route, path="README.md", line=1, text="?").status_code == 404


@pytest.mark.parametrize(
    ("before", "after"), [(b"a\n", b" b\n\n"), (b"a\r\n", b" b\r\n\r\n"), (b"\xef\xbb\xbfa", b"\xef\xbb\xbf b\n\n")]
)
def test_an_edit_keeps_the_file_s_form_and_can_be_undone(api, branch_off, before, after):
    task = branch_off()
    write(task["path"], {"run.sh": before})
    (file := task["path"] / "run.sh").chmod(0o755)

    saved = api.call("PUT", f"/tasks/{task['id']}/file", path="run.sh", text=" b\r\n\r\n").json()

    assert (file.read_bytes(), file.stat().st_mode & 0o777) == (after, 0o755)
    api.post(f"/checkpoints/{saved['checkpoint_id']}/restore")
    assert file.read_bytes() == before


def test_an_edit_overwrites_no_newer_text_and_reaches_nothing_else(api, branch_off, checkout):
    task = branch_off()
    route = f"/tasks/{task['id']}/file"
    version = api.get(f"{route}?path=app.py").json()["version"]
    write(task["path"], {"app.py": "newer\n", "latin.txt": b"caf\xe9", "mixed.txt": b"a\r\nb\n"})
    (task["path"] / "link").symlink_to(checkout)

    assert api.call("PUT", route, path="app.py", text="mine", version=version).status_code == 412
    for path in ("link/app.py", str(checkout / "app.py"), "../x", ".git", "latin.txt", "mixed.txt", "missing", "a\0"):
        assert api.call("PUT", route, path=path, text="mine").status_code in (400, 422), path
    assert git(checkout, "status", "--porcelain") == ""


@pytest.mark.parametrize("is_committed", [False, True])
def test_discarding_makes_one_file_as_in_the_base_after_a_checkpoint(api, branch_off, is_committed):
    task = branch_off()
    path, route = task["path"], f"/tasks/{task['id']}/diff"
    write(path, {"app.py": "x\n", "*": "added\n", "kept": "kept\n"})
    (path / "README.md").rename(path / "NOTES.md")
    if is_committed:
        commit(path, {})

    saved = [api.post(f"{route}/discard", path=name).json() for name in ("app.py", "*", "NOTES.md")]

    assert [each["path"] for each in api.get(route).json()["worktrees"][0]["files"]] == ["kept"]
    api.post(f"/checkpoints/{saved[0]['checkpoint_id']}/restore")
    assert len(api.get(route).json()["worktrees"][0]["files"]) == 4


def test_drafts_go_with_a_discarded_file_and_no_other_is_out_of_sight(api, owner, branch_off):
    task = branch_off()
    write(task["path"], {"app.py": "x\n", "new.py": "y\n"})
    route = f"/tasks/{task['id']}/line-comments"
    api.post(route, path="app.py", line=1, text="Rename it")
    stray = api.post(route, path="new.py", line=1, text="Why this file?").json()

    undo = api.post(f"/tasks/{task['id']}/diff/discard", path="app.py").json()["checkpoint_id"]
    (task["path"] / "new.py").unlink()

    assert api.ids(route, "text") == ["Why this file?"]
    for page in ("diff", "review"):
        text = owner.get(f"/task/{task['id']}/{page}").text
        assert ("Why this file?" in text, f"/line-comment/{stray['id']}/remove" in text) == (True, True)
    owner.post(f"/checkpoint/{undo}/take-back")
    assert api.ids(route, "text") == ["Rename it", "Why this file?"]
    assert [each.text for each in owner.get(f"/task/{task['id']}/diff").context["stray_drafts"]] == ["Why this file?"]
