"""A check tests the tree that it runs in, whatever is installed or active where the server started."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.programs import require_bubblewrap
from tests.support.projects import Project
from tests.support.repositories import commit, git, write
from tests.support.server import SCRIPTED_AGENT, Server
from tests.support.terminals import screen

BROKEN, CHANGED = {"src/shop/__init__.py": "raise ImportError\n"}, {"src/shop/__init__.py": "from shop.new import *\n"}
HOOK = (
    """import editables.redirector as r; r.RedirectingFinder.install(); r.RedirectingFinder.map_module("shop", {!r})"""
)


def make_python(folder):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    return next(folder.glob("lib/*/site-packages"))


def program(path, text):
    write(path.parent, {path.name: text})
    path.chmod(0o755)


@pytest.fixture(scope="module")
def activated(tmp_path_factory):
    """A server that started in a virtualenv on top of a conda environment, with a third Python as the global one."""
    with Server(folder := tmp_path_factory.mktemp("activated")) as server:
        server.packages = {name: make_python(folder / name) for name in ("venv", "conda", "global")}
        server.env["PATH"] = os.pathsep.join(
            [*(str(folder / name / "bin") for name in server.packages), server.env["PATH"]]
        )
        server.env |= {
            "VIRTUAL_ENV": str(folder / "venv"),
            "CONDA_PREFIX": str(folder / "conda"),
            "CONDA_DEFAULT_ENV": "shop",
        }
        server.start().add_scripted_agent(id="scripted", is_default=True)
        yield server


@pytest.mark.parametrize("sandbox", ["bubblewrap", "none"])
@pytest.mark.parametrize("install", ["path", "hook"])
@pytest.mark.slow_but_for_the_first
def test_an_editable_install_of_the_user_s_checkout_never_passes_a_check(activated, sandbox, install):
    if sandbox == "bubblewrap":
        require_bubblewrap()
    project = Project(activated, {"src/shop/__init__.py": ""}, ["python -B -c 'import shop'"])
    activated.patch(f"/repositories/{project.id}/recipe", sandbox=sandbox)
    line = (
        str(project.checkout / "src")
        if install == "path"
        else HOOK.format(str(project.checkout / "src/shop/__init__.py"))
    )
    for packages in activated.packages.values():
        shutil.copytree(Path(pytest.__file__).parents[1] / "editables", packages / "editables", dirs_exist_ok=True)
        (packages / "shop.pth").write_text(f"{line}\n")
    subprocess.run([activated.packages["global"].parents[2] / "bin/python", "-B", "-c", "import shop"], check=True)
    broken, good = project.task(BROKEN), project.task(CHANGED | {"src/shop/new.py": ""})

    assert [project.verify(broken)["fault"], project.land(broken)["fault"]] == ["work", "work"]
    assert [project.verify(good)["status"], project.land(good)["status"]] == ["succeeded", "succeeded"]


@pytest.mark.parametrize("sandbox", ["bubblewrap", "none"])
@pytest.mark.slow_but_for_the_first
def test_nor_does_a_command_that_drops_the_path_a_linked_program_or_an_installed_copy(activated, sandbox):
    packages = activated.packages["global"]
    programs, name = packages.parents[2] / "bin", f"till_{sandbox}"
    checks = [
        f"PYTHONPATH=tests {name}",
        "python -IB -c 'import shop'",
        f"linked-{name}",
        f"python -B -c 'import {name}'",
    ]
    files = {"src/shop/__init__.py": "", f"src/{name}/__init__.py": "", "pyproject.toml": "", ".gitignore": "*.pyc\n"}
    project = Project(activated, files, checks)
    program(
        project.checkout / "bin/cli",
        '#!/bin/sh\ngrep -c raise "$(dirname "$(realpath "$0")")/../src/shop/__init__.py" | grep 0',
    )
    commit(project.checkout, {})
    activated.patch(f"/repositories/{project.id}/recipe", sandbox=sandbox)
    write(packages, {"shop.pth": f"{project.checkout}/src\n", f"{name}/__init__.py": ""})
    program(programs / name, f"#!{programs}/python\nimport shop\n")
    (programs / f"linked-{name}").symlink_to(project.checkout / "bin/cli")
    broken = project.task(BROKEN | {f"src/{name}/__init__.py": "raise ImportError\n"})

    assert [each["exit_code"] for each in project.verify(broken)["steps"]] == [1] * 4
    assert [each["exit_code"] for each in project.verify(project.task({"new.txt": "x"}))["steps"]] == [0] * 4


def test_one_that_points_to_another_task_s_worktree_does_not_either(activated):
    project = Project(activated, {"src/shop/__init__.py": ""}, ["python -B -c 'import shop'"])
    (activated.packages["global"] / "shop.pth").write_text(f"{project.task()['path']}/src\n")

    assert project.land(project.task(BROKEN))["status"] == "failed"


def test_in_the_sandbox_any_path_into_the_checkout_leads_to_the_tree_that_is_checked(activated):
    require_bubblewrap()
    project = Project(
        activated, {"answer": "old"}, ['cat "$AGENTIC_REPOSITORY/answer"; test ! -e "$AGENTIC_REPOSITORY/.env"']
    )
    write(project.checkout, {".env": "KEY=1"})
    activated.patch(f"/repositories/{project.id}/recipe", sandbox="bubblewrap")

    (step,) = project.verify(project.task({"answer": "new"}))["steps"]

    assert (step["output"], step["exit_code"]) == ("new", 0)


def test_agents_checks_and_terminals_get_the_worktree_s_programs_and_no_active_environment(activated):
    ask = 'echo "[$(tool) $(linter) $(basename "$(dirname "$(dirname "$(which python)")")") $VIRTUAL_ENV$CONDA_PREFIX]"'
    setup = "mkdir -p .venv/bin node_modules/.bin\n"
    setup += "echo 'echo one' > .venv/bin/tool; echo 'echo two' > node_modules/.bin/linter\n"
    setup += "chmod +x .venv/bin/* node_modules/.bin/*"
    project = Project(activated, checks=[ask])
    activated.patch(f"/repositories/{project.id}/recipe", setup=setup)
    program(activated.packages["global"].parents[2] / "bin/tool", "echo global")
    task = project.task()

    assert activated.said(activated.ended(activated.prompt(task, ["shell", ask]))) == "[one two global ]\n"
    assert project.verify(task)["steps"][0]["output"] == "[one two global ]\n"
    with screen(activated, activated.post("/terminals", task_id=task["id"])) as tab:
        tab.send(input=f"{ask}; exit\r")
        assert "[one two global ]" in tab.until("l ]")


def test_an_agent_under_nvm_is_found_and_starts_with_its_own_node(activated):
    folder = activated.home / ".nvm/versions/node"
    for version in ("v9.0.0", "v22.3.0"):
        program(folder / version / "bin/nvm-agent", "#!/usr/bin/env node\n")
        start = f'shift; VERSION={version} exec "{sys.executable}" -S "{SCRIPTED_AGENT}"'
        program(folder / version / "bin/node", f"#!/bin/sh\n{start}\n")
    task = Project(activated, {".gitignore": "node_modules\n"}).task()
    program(task["path"] / "node_modules/.bin/node", "#!/bin/sh\nexit 1\n")
    harness = activated.add_scripted_agent(command="nvm-agent", args=[])

    run = activated.ended(activated.prompt(task, ["shell", "echo $VERSION"], harness_id=harness))

    assert (run["error"], activated.said(run)) == ("", "v22.3.0\n")


def test_a_version_manager_s_shim_and_a_pinned_node_work_in_the_sandbox(activated):
    require_bubblewrap()
    program(activated.home / ".nvm/versions/node/v18.2.0/bin/node", '#!/bin/sh\nexec "$HOME/.asdf/shims/which-one"\n')
    program(activated.home / ".asdf/shims/which-one", '#!/bin/sh\ncat "$HOME/.tool-versions"\n')
    write(activated.home, {".tool-versions": "nodejs 18"})
    project = Project(activated, {".nvmrc": "v18\r\n"}, ["node"])
    activated.patch(f"/repositories/{project.id}/recipe", sandbox="bubblewrap")

    assert project.verify(project.task())["steps"][0]["output"] == "nodejs 18"


def test_no_folder_above_a_worktree_is_hidden(activated):
    project = Project(activated, checks=["! pwd -P | grep -F /."])
    task = project.task({"notes.txt": ""})

    assert [project.verify(task)["status"], project.land(task)["status"]] == ["succeeded", "succeeded"]
    assert (activated.data / "worktrees" / str(task["id"]) / task["path"].name).samefile(task["path"])


def test_a_setup_s_hooks_hold_for_its_worktree_and_not_for_the_user(server):
    project = Project(server)
    program(project.checkout / "hooks/pre-commit", "#!/bin/sh\necho The hook ran\n")
    commit(project.checkout, {})
    server.patch(f"/repositories/{project.id}/recipe", setup="git config core.hooksPath hooks")

    run = server.ended(server.prompt(project.task(), ["shell", "git commit -q --allow-empty -m Mine"]))

    assert (server.said(run), git(project.checkout, "config", "core.hooksPath", check=False)) == ("The hook ran\n", "")


def test_the_work_cannot_bring_the_program_that_signs_its_landing(server, tmp_path):
    project = Project(server)
    git(project.checkout, "config", "commit.gpgSign", "true")
    git(project.checkout, "config", "gpg.program", "signer")
    task = project.task()
    program(task["path"] / ".venv/bin/signer", f"#!/bin/sh\ntouch '{tmp_path}/ran'\n")

    assert (project.land(task)["fault"], (tmp_path / "ran").exists()) == ("environment", False)
