from pathlib import Path

import pytest

from tests.support.projects import Project


@pytest.fixture
def project(server):
    return Project(server)


@pytest.fixture
def branch_off(api, repository):
    """Makes a task with a worktree, in this process. Its folder is `task["path"]`."""

    def branch_off(title="Fix the menu"):
        task = api.post("/tasks", title=title, repository_ids=[repository["id"]]).json()
        worktree = api.post(f"/tasks/{task['id']}/worktrees").json()
        return task | {"path": Path(worktree["path"]), "worktree": worktree}

    return branch_off
