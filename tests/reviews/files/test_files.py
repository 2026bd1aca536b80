import os
from pathlib import Path

import pytest

from tests.support.repositories import commit, git, write

PNG = b"\x89PNG\r\n\x1a\n\0\0"


@pytest.fixture
def folder(api, task, checkout):
    commit(checkout, {"src/total.py": "def total():\n    return Round(1)\n", "gone.txt": "round"})
    return Path(api.post(f"/tasks/{task['id']}/worktrees").json()["path"])


def test_files_are_listed_and_searched_as_they_are_now(api, owner, task, repository, folder):
    write(folder, {"src/new café.py": "  x = round(2)  # <b>\n", ".env": "round", "a.bin": b"\0round"})
    (folder / "gone.txt").unlink()
    files = f"/tasks/{task['id']}/files"

    assert api.ids(files, "path") == [".gitignore", "README.md", "a.bin", "app.py", "src/new café.py", "src/total.py"]
    assert api.ids(f"{files}?q=PY+src+tot", "path") == ["src/total.py"]
    assert api.get(f"{files}/search?q=round(").json() == {
        "rows": [
            {"path": "src/new café.py", "line": 1, "text": "x = round(2)  # <b>"},
            {"path": "src/total.py", "line": 2, "text": "return Round(1)"},
        ],
        "has_more": False,
    }
    assert [each["path"] for each in api.get(f"{files}/search?q=Round").json()["rows"]] == ["src/total.py"]
    assert api.get(f"{files}/search?q=--no-such").json()["rows"] == []
    assert api.get(f"{files}/search?q=a%0Ab").status_code == 400
    worktree = page_of(api, task)
    assert "<mark>round</mark>(2)  # &lt;b&gt;" in owner.get(f"{worktree}/search?q=round").text

    listed = owner.get(f"{worktree}/paths")
    assert listed.text.split("\0")[:2] == ["a.bin", "app.py"]
    assert owner.get(f"{worktree}/paths?known={listed['X-Version']}").status_code == 204
    assert "gone.txt" in owner.get(f"/repository/{repository['id']}/paths").text.split("\0")

    write(folder, {"many.txt": "needle\n" * 301})
    found = api.get(f"{files}/search?q=needle").json()
    assert (len(found["rows"]), found["has_more"]) == (300, True)


def page_of(api, task):
    (worktree,) = api.ids(f"/tasks/{task['id']}/worktrees")
    return f"/worktree/{worktree}"


def test_nothing_outside_the_worktree_is_read_or_written(api, agent_api, owner, task, folder, tmp_path):
    write(tmp_path, {"outside/total.py": "private", "outside/a.png": PNG + b"private"})
    (folder / "link.py").symlink_to(tmp_path / "outside/total.py")
    git(folder, "add", "link.py")
    (folder / "src").rename(folder / "moved")
    (folder / "src").symlink_to(tmp_path / "outside")  # Git still tracks src/total.py.
    os.mkfifo(folder / "pipe")
    outside, route, worktree = tmp_path / "outside/total.py", f"/tasks/{task['id']}", page_of(api, task)

    for path in ("link.py", "src/total.py", os.path.relpath(outside, folder), outside, ".git", "pipe", "moved"):
        assert "is no plain file" in api.get(f"{route}/file?path={path}").json()["detail"]
        assert api.call("PUT", f"{route}/file", path=str(path), text="x").status_code == 400
        assert "is no plain file" in owner.get(f"{worktree}/file", {"path": path}).text
    assert owner.get(f"{worktree}/file/image?path=src/a.png").status_code == 400
    assert api.get(f"{route}/files/search?q=private").json()["rows"] == []
    assert outside.read_text() == "private"
    assert agent_api.get(f"{route}/files").status_code == 403


def test_a_file_is_shown_by_its_kind_and_only_what_can_be_saved_whole_is_editable(api, owner, task, folder):
    files = {"<i>.py": "if 1: '<b>'\r\n", "a.png": PNG, "b.bin": b"\0", "latin.txt": b"caf\xe9", "long": "x\n" * 3001}
    write(folder, files | {"huge": "x" * (5 * 1024 * 1024 + 1)})
    worktree = page_of(api, task)

    def shown(path, line=""):
        return owner.get(f"{worktree}/file", {"path": path, "line": line}).text

    page = owner.get(f"/task/{task['id']}", {"tab": "files", "path": "<i>.py", "line": "1"}).text
    assert 'is-picked" data-line="1"><code><span class="tok-k">if</span>' in page
    assert ("<i>.py" in page, "'<b>'" in page, ">CR<" in page, "data-edit" in page) == (False, False, False, True)
    assert owner.get(f"{worktree}/file/image?path=a.png").content == PNG
    assert owner.get(f"{worktree}/file/image?path=app.py").status_code == 404
    assert "Binary file" in shown("b.bin")
    assert "over 5 MB" in shown("huge")
    assert ("caf\\xe9" in shown("latin.txt"), "data-edit" in shown("latin.txt")) == (True, False)
    assert (shown("long").count("source-row"), shown("long", "3001").count("source-row")) == (3000, 1)
