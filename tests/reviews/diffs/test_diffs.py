import html
import os
import random
import re

import pytest

from reviews.diffs import comparisons, hunks
from reviews.diffs.hunks import read_diff
from tests.support.repositories import commit, git, make_repository, write

LONG = "".join(f"line {number}\n" for number in range(1, 41))


def files(api, task, scope="base"):
    listed = api.get(f"/tasks/{task['id']}/diff?scope={scope}").json()["worktrees"]
    return {file["path"]: file for each in listed for file in each["files"]}


def diff_of(checkout, old, new, name="a.txt", **options):
    write(checkout, {"old": old, "new": new})
    return read_diff(str(checkout), name, *git(checkout, "hash-object", "-w", "old", "new").split(), **options)


def text_of(line):
    return html.unescape(re.sub("<[^>]+>", "", line.html))


def test_it_has_committed_staged_and_untracked_work_and_not_what_the_base_gained(api, checkout, branch_off):
    commit(checkout, {"long.txt": LONG, "run.sh": "true\n", "gone.txt": "x\n"})
    task = branch_off()
    path = task["path"]
    commit(checkout, {"newer.txt": ""})
    commit(path, {"committed.txt": "a\n"})
    write(path, {"staged.txt": "b\n"})
    git(path, "add", "staged.txt")
    write(path, {'new folder/é "q"\t.txt': "c\nd\n", "logo.png": b"\x89PNG\0", "build/ignored": "", "app.py": "x\n"})
    (path / "long.txt").rename(path / "moved.txt")
    (path / "run.sh").chmod(0o755)
    (path / "gone.txt").unlink()
    before = git(path, "status", "--porcelain=2")

    found = files(api, task)

    assert {name: (each["change"], each["added"], each["removed"]) for name, each in found.items()} == {
        "app.py": ("modified", 1, 1),
        "committed.txt": ("added", 1, 0),
        "gone.txt": ("deleted", 0, 1),
        "logo.png": ("added", None, None),
        "moved.txt": ("renamed", 0, 0),
        "run.sh": ("modified", 0, 0),
        "staged.txt": ("added", 1, 0),
        'new folder/é "q"\t.txt': ("added", 2, 0),
    }
    assert (found["moved.txt"]["old_path"], found["run.sh"]["new_mode"]) == ("long.txt", "100755")
    assert git(path, "status", "--porcelain=2") == before


def test_each_repository_of_a_task_has_its_part(api, branch_off, tmp_path):
    task = branch_off()
    other = api.post("/repositories", path=str(make_repository(tmp_path / "other"))).json()
    second = api.post(f"/tasks/{task['id']}/worktrees", repository_id=other["id"]).json()
    write(task["path"], {"one": ""})
    write(tmp_path / second["path"], {"two": ""})

    listed = api.get(f"/tasks/{task['id']}/diff").json()["worktrees"]

    assert [(each["repository"], each["files"][0]["path"]) for each in listed] == [("café", "one"), ("other", "two")]


def test_a_turn_has_its_own_diff(server, project):
    task = project.task()
    server.ended(server.prompt(task, ["write", "one", "1"]))
    second = server.ended(server.prompt(task, ["write", "two", "2"]))

    (part,) = server.json("task", "diff", task["id"], "--scope", f"run:{second['id']}", "--patch")["worktrees"]

    assert ([each["path"] for each in part["files"]], "\n+2\n" in part["patch"]) == (["two"], True)


def test_since_i_last_looked_holds_across_a_reload(api, owner, branch_off):
    task = branch_off()
    write(task["path"], {"one": "1"})
    owner.get(f"/task/{task['id']}/diff")
    write(task["path"], {"two": "2"})

    assert list(files(api, task, "seen")) == ["two"]
    owner.get(f"/task/{task['id']}/diff?scope=seen")
    assert list(files(api, task, "seen")) == ["two"]
    write(task["path"], {"three": "3"})
    assert list(files(api, task, "seen")) == ["three"]


def test_viewed_resets_only_for_a_file_that_changed(api, branch_off):
    task = branch_off()
    write(task["path"], {"one": "1", "two": "2", "three": "3"})
    for name in ("one", "two", "three"):
        api.post(f"/tasks/{task['id']}/diff/viewed", path=name)

    commit(task["path"], {"two": "changed"})
    (task["path"] / "three").chmod(0o755)

    assert [name for name, each in files(api, task).items() if each["is_viewed"]] == ["one"]


def test_a_change_to_what_the_checks_run_is_pointed_out(api, branch_off):
    task = branch_off()
    for command in ("make lint", "./scripts/ci.sh && .venv/bin/pytest -q"):
        api.post(f"/tasks/{task['id']}/checks", command=command)
    guards = ["Makefile", "scripts/ci.sh", "conftest.py", "pyproject.toml", "tests/helpers.py", "web/cart.spec.ts"]
    write(task["path"], dict.fromkeys([*guards, "latest.py", "contest/rules.md", "package.json"], "x"))

    assert {name for name, each in files(api, task).items() if each["guards"]} == set(guards)


@pytest.mark.parametrize("seed", range(8))
def test_the_rows_are_the_two_versions(checkout, seed):
    chance = random.Random(seed)
    words = ["x = 1", "", "def f(a):", '    """<b>', "\treturn a & b", "é # ü", "}"]
    old = chance.choices(words, k=chance.randint(1, 60))
    new = [each for line in old for each in chance.choices([[line], [], [line, "new"], ["y = 2"]], [12, 1, 1, 1])[0]]
    new.append("end")
    versions = ["".join(f"{line}\n" for line in side) for side in (old, new)]

    whole, short = (diff_of(checkout, *versions, "a.py", is_whole=is_whole) for is_whole in (True, False))

    lines = [line for hunk in whole.hunks for line in hunk.lines]
    assert [(each.old, text_of(each)) for each in lines if each.old] == list(enumerate(old, 1))
    assert [(each.new, text_of(each)) for each in lines if each.new] == list(enumerate(new, 1))
    assert sum(hunk.skipped + sum(bool(each.new) for each in hunk.lines) for hunk in short.hunks) == len(new)


def test_syntax_and_changed_words_are_marked(checkout):
    (hunk,) = diff_of(checkout, "return total + 1\n", "return total + 2\n", "a.py").hunks

    assert '<span class="tok-k">return</span>' in hunk.lines[1].html
    assert [re.findall(r"<mark>.*?>(\w+)<", each.html) for each in hunk.lines] == [["1"], ["2"]]
    assert hunk.pairs == [tuple(hunk.lines)]


def test_what_cannot_be_seen_is_shown(checkout):
    assert "U+202E" in diff_of(checkout, "a\n", "a\u202e\n").hunks[0].lines[1].html
    assert "CR" in diff_of(checkout, "a\nb\n", "a\r\nb\r\n").hunks[0].lines[2].html
    assert "CR" not in diff_of(checkout, "a\r\nb\r\n", "a\r\nc\r\n").hunks[0].lines[2].html
    assert diff_of(checkout, "a\n", "a").final_newline == "removed"


def test_a_large_file_waits_to_be_asked_for_and_limits_say_what_they_left_out(api, checkout, branch_off, monkeypatch):
    large = "x\n" * (hunks.MAX_LINES + 7)
    assert diff_of(checkout, "", large).is_large
    assert diff_of(checkout, "", large, is_asked_for=True).left_out == 7

    monkeypatch.setattr(comparisons, "MAX_FILES", 2)
    task = branch_off()
    write(task["path"], dict.fromkeys("abcde", ""))
    assert api.get(f"/tasks/{task['id']}/diff").json()["worktrees"][0]["left_out"] == 3


def test_the_page_shows_any_name_and_content_as_text(owner, branch_off):
    task = branch_off()
    write(task["path"], {"<img src=x>.html": "<script>alert(1)</script>\n", os.fsdecode(b"caf\xe9"): b"caf\xe9\n"})
    make_repository(task["path"] / "nested")
    (task["path"] / "link").symlink_to("/etc/passwd")

    for layout in ("unified", "split"):
        page = owner.get(f"/task/{task['id']}/diff?layout={layout}").text
        assert "4 files" in page
        assert not re.search("<script>alert|<img src=x|root:", page)
