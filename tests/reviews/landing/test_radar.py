import shutil

from tests.support.repositories import commit, write

LINES = "".join(f"line {number}\n" for number in range(30))


def found(api, task):
    return [(each["other_task_id"], each["files"]) for each in api.get(f"/conflicts?task_id={task['id']}").json()]


def test_it_names_the_files_that_conflict_with_the_base_and_with_other_work(api, checkout, branch_off):
    commit(checkout, {"long.txt": LINES})
    mine, clashing, beside = (branch_off() for _each in range(3))
    write(mine["path"], {"long.txt": LINES.replace("line 2\n", "mine\n"), "app.py": "mine\n", "new": "mine\n"})
    commit(clashing["path"], {"long.txt": LINES.replace("line 2\n", "theirs\n")})
    write(clashing["path"], {"new": "theirs\n"})
    write(beside["path"], {"long.txt": LINES.replace("line 25\n", "far away\n")})
    commit(checkout, {"app.py": "the base's\n"})

    assert found(api, mine) == [(None, ["app.py"]), (clashing["id"], ["long.txt", "new"])]
    assert found(api, clashing) == [(mine["id"], ["long.txt", "new"])]
    assert found(api, beside) == []
    assert len(api.get("/conflicts").json()) == 3

    api.patch(f"/tasks/{clashing['id']}", status="cancelled")
    write(mine["path"], {"app.py": "the base's\n"})
    assert found(api, mine) == []


def test_a_file_where_another_task_has_a_folder_conflicts(api, branch_off):
    one, other = branch_off(), branch_off()
    write(one["path"], {"docs": "a file\n"})
    write(other["path"], {"docs/index.md": "a folder\n"})

    assert found(api, one) == [(other["id"], ["docs"])]


def test_no_worktree_index_or_ref_is_touched(api, checkout, branch_off):
    tasks = [branch_off(), branch_off()]
    for task in tasks:
        write(task["path"], {"app.py": f"{task['id']}\n"})

    def stamps():
        folders = [checkout, *(each["path"] for each in tasks)]
        paths = [path for each in folders for path in each.rglob("*") if path.is_file() and "objects" not in path.parts]
        return {path: path.stat().st_mtime_ns for path in paths}

    before = stamps()
    assert found(api, tasks[0])
    assert stamps() == before


def test_a_broken_worktree_hides_no_other_s_conflict(api, checkout, branch_off):
    mine, broken = branch_off(), branch_off()
    write(mine["path"], {"app.py": "mine\n"})
    commit(checkout, {"app.py": "the base's\n"})
    shutil.rmtree(broken["path"])

    assert found(api, mine) == [(None, ["app.py"])]
