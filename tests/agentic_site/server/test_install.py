"""The app as users get it. These install from the package index, so they run only in CI."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from django.conf import settings

from tests.support.repositories import commit, git
from tests.support.server import Server

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not os.environ.get("CI"), reason="needs the package index; set CI=true to run it"),
]


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """A repository with the working tree's files, so that uncommitted changes are tested too."""
    folder = tmp_path_factory.mktemp("clone") / "agentic source"
    for name in git(settings.ROOT, "ls-files", "--cached", "--others", "--exclude-standard").splitlines():
        if (settings.ROOT / name).exists():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(settings.ROOT / name, folder / name)
    git(folder, "init")
    commit(folder, {})
    return folder


def assert_it_works(server):
    task = server.new_task(harness_id=server.add_scripted_agent())

    run = server.ended(server.prompt(task, ["write", "a.txt", "a"], ["shell", "agentic health"]))

    assert Path(run["cwd"], "a.txt").exists()
    assert '"ok"' in server.said(run)
    assert task["title"].partition("'")[0] in server.http.get(f"/task/{task['id']}").text
    for asset in ("css/tokens.css", "vendor/lucide/sprite.svg", "admin/css/base.css", "django_htmx/htmx-2.min.js"):
        assert server.http.get(f"/static/{asset}").status_code == 200


def test_installed_from_a_wheel_and_from_a_git_url_it_serves_from_any_folder(clone, tmp_path):
    subprocess.run([sys.executable, "-m", "build", "--no-isolation", "-o", tmp_path, clone], check=True)
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "venv"], check=True)
    pip = [tmp_path / "venv/bin/python", "-m", "pip", "--quiet"]

    for source in (next(tmp_path.glob("*.whl")), f"git+{clone.as_uri()}"):
        subprocess.run([*pip, "install", "-c", clone / "requirements/base.txt", source], check=True)
        with Server(Path(tempfile.mkdtemp(dir=tmp_path)), program=str(tmp_path / "venv/bin/agentic")) as server:
            assert_it_works(server.start())
            assert len(server.json("setup", "codex")) == 7
            assert "examples:" in server.cli("task", "list", "--help").stdout
        assert os.access(next(tmp_path.glob("venv/**/pi-wrapper")), os.X_OK)
        subprocess.run([*pip, "uninstall", "--yes", "agentic"], check=True)


def test_make_run_in_a_linked_worktree_sets_itself_up_on_data_of_its_own(clone, tmp_path):
    branch = tmp_path / "a branch"
    git(clone, "worktree", "add", "--detach", str(branch))
    pip_settings = {
        name: value for name, value in os.environ.items() if name.startswith("PIP_") or "proxy" in name.lower()
    }

    with Server(tmp_path, pip_settings, postgres=False) as server:
        real_data = server.data
        server.start(command=["make", "-C", branch, "run", "ARGS=--port 0", f"PYTHON={sys.executable}"])

        assert_it_works(server)
        assert server.data == branch / ".data"
        assert not real_data.exists()
        assert git(branch, "status", "--short") == ""
