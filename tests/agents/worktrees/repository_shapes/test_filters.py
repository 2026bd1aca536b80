"""git-crypt, Git LFS and other filters, and a post-checkout hook that fails."""

import subprocess
from pathlib import Path

import pytest

from agents.worktrees import untrusted
from agents.worktrees.hooks import only_moves_files
from tasks.models import Repository, Task
from tests.support.programs import require_bubblewrap, require_program
from tests.support.repositories import commit

CRYPT = (
    "start; git-crypt init; echo '*.env filter=git-crypt diff=git-crypt' > .gitattributes; "
    "echo COLOUR=blue > secret.env; save; git-crypt export-key ../key"
)
LFS = "start; git lfs install --local; git lfs track '*.bin'; echo large | tee a.bin; echo other > b.bin; save"


@pytest.fixture
def git_crypt():
    require_program("git-crypt")


@pytest.fixture
def git_lfs():
    require_program("git-lfs")


def is_encrypted(project, revision):
    return project.sh(f"git cat-file blob {revision} | head -c 9 | tail -c 8") == "GITCRYPT"


@pytest.mark.parametrize("method", ["squash", pytest.param("rebase", marks=pytest.mark.slow)])
def test_secrets_are_readable_in_the_worktree_and_land_encrypted(git_crypt, shaped, method):
    project = shaped(CRYPT)
    task = project.task({"more.env": "SIZE=2\n"}, ["grep blue secret.env && grep SIZE more.env"])

    project.remove(task)
    project.restore(task)
    assert project.verify(task)["status"] == "succeeded"
    project.landed(task, method=method)

    assert is_encrypted(project, "main:more.env")
    assert project.sh("git status --short; cat more.env") == "SIZE=2"


def test_no_secret_lands_unencrypted_while_git_crypt_is_locked(git_crypt, shaped):
    project = shaped(f"{CRYPT}; git-crypt lock")
    project.landed(project.task({"plain.txt": "Plain"}))
    task = project.task({"more.env": "SIZE=2\n"})

    assert "more.env would land unencrypted; run “git-crypt unlock”" in project.refusal("land", task)

    project.sh("save", task)
    project.sh("git-crypt unlock ../key")
    project.sh("touch secret.env more.env", task)
    assert "secret.env is still encrypted in the worktree" in project.refusal("land", task)
    project.sh("rm secret.env; git restore secret.env", task)
    assert "One of its commits has more.env unencrypted" in project.refusal("land", task, method="merge")
    project.landed(task)
    assert is_encrypted(project, "main:more.env")
    assert project.sh("cat secret.env more.env").split() == ["COLOUR=blue", "SIZE=2"]


@pytest.mark.slow
def test_submodules_with_git_crypt_and_lfs_are_as_the_user_has_them(git_crypt, git_lfs, shaped):
    project = shaped(
        f"mkdir ../up; (cd ../up; {CRYPT}; {LFS.removeprefix('start; ')}); start; vendor ../up lib; "
        "(cd lib; git lfs install --local; git lfs pull; git-crypt unlock ../../key); rm -rf ../up"
    )
    task = project.task({"new.txt": "New"}, ["grep blue lib/secret.env && grep -x large lib/a.bin"])
    project.sh("touch lib/secret.env lib/a.bin", task)

    assert project.verify(task)["status"] == "succeeded"
    project.landed(task)


def test_lfs_files_are_whole_in_the_worktree_and_land_as_pointers(git_lfs, shaped):
    project = shaped(LFS)
    task = project.task({"new.bin": "larger"}, ["grep -x large a.bin && grep -x larger new.bin"])

    assert (task["worktree"]["warning"], project.verify(task)["status"]) == ("", "succeeded")
    project.landed(task)

    assert "oid sha256:" in project.sh("git cat-file blob main:new.bin")
    assert project.sh("git status --short; cat new.bin") == "larger"


def test_lfs_content_that_cannot_be_had_is_named(git_lfs, shaped):
    project = shaped(f"{LFS}; git show :a.bin > a.bin; rm $(grep -rlx large .git/lfs/objects)")
    task = project.task({"new.txt": "New"})

    assert "Git LFS does not have a.bin" in task["worktree"]["warning"]
    assert project.sh("cat b.bin; git status --short", task) == "other\n?? new.txt"
    assert "Git LFS does not have a.bin" in project.land(task)["error"]


@pytest.mark.slow
def test_a_required_filter_works_or_is_named(shaped):
    project = shaped(
        "start; git config filter.case.clean 'tr A-Z a-z'; git config filter.case.smudge 'tr a-z A-Z'; "
        "git config filter.case.required true; echo '*.up filter=case' > .gitattributes; echo LOUD > a.up; save"
    )
    project.landed(project.task({"b.up": "MORE"}, ["grep LOUD a.up"]))
    assert project.sh("git cat-file blob main:b.up; cat b.up") == "moreMORE"

    project.sh("git config filter.case.smudge 'no-such-program --now'")
    assert "a.up needs the git filter “case”, whose program was not found" in project.worktree_refusal()


def test_an_agent_in_the_sandbox_commits_secrets_and_in_submodules(git_crypt, server, shaped):
    require_bubblewrap()
    project = shaped(f"{CRYPT}; start ../up; vendor ../up lib")
    server.patch(f"/repositories/{project.id}/recipe", sandbox="bubblewrap")
    commits = "echo A >> secret.env && (cd lib && echo B >> a.txt && git commit -qam In) && git commit -qam Out"
    damage = 'find "$(git -C lib rev-parse --git-dir)/objects" -type f -links +1 -writable | grep .'
    settings = "git -C lib config a.b c || touch $(git rev-parse --git-dir)/git-crypt/keys/new"
    task = project.task(checks=[f"git log -1 | grep Out || ({commits})", f"! {damage}", f"! ({settings})"])

    verification = project.verify(task)

    assert verification["status"] == "succeeded", verification
    assert project.sh("git status --short; git log -1 --format=%s; git -C lib log -1 --format=%s", task) == "Out\nIn"
    assert is_encrypted(project, f"{task['worktree']['branch']}:secret.env")
    assert project.sh("git -C lib log --all --format=%s") == "Start"


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("hook .git/hooks/post-checkout node_modules/.bin/tool", "(node_modules/.bin/tool: "),
        ("git config core.hooksPath .hooks; hook .hooks/post-checkout 'exit 3'", "exit code 3, with no message"),
    ],
)
def test_a_failing_hook_leaves_a_worktree_and_a_warning_everywhere(server, shaped, script, cause):
    project = shaped(f"start; {script}")
    task = project.task({"new.txt": "New"})
    warning = task["worktree"]["warning"]

    assert "post-checkout hook failed" in warning
    assert cause in warning
    assert warning in server.cli("worktree", "create", task["id"], "--format", "text").stdout
    assert warning in [each["message"] for each in server.get(f"/tasks/{task['id']}/timeline")]
    project.landed(task)


def test_the_warning_is_on_the_worktree_s_card(api, owner, task, checkout):
    (checkout / ".git/hooks/post-checkout").write_text("echo '<b>no</b>'; false")
    (checkout / ".git/hooks/post-checkout").chmod(0o755)
    api.post(f"/tasks/{task['id']}/worktrees")

    card = owner.get(f"/task/{task['id']}", follow=True).text.partition('class="panel worktree"')[2]

    assert "hook failed in this worktree (&lt;b&gt;no&lt;/b&gt;)" in card.partition("</section>")[0]


def test_a_stranger_s_code_is_checked_out_without_secrets(git_crypt, task, checkout):
    subprocess.run(["git-crypt", "init"], cwd=checkout, check=True, capture_output=True)
    head = commit(checkout, {".gitattributes": "*.key filter=git-crypt", "secret.key": "blue"})

    made = untrusted.check_out(Task.objects.get(), Repository.objects.get(), head, "main", "review", {})

    assert [Path(made.path, name).exists() for name in ("app.py", "secret.key")] == [True, False]


def test_the_hook_runs_once_in_the_new_worktree_with_git_s_arguments(shaped):
    project = shaped("""start; hook .git/hooks/post-checkout 'echo $(cat a.txt) $@ >> "$(dirname "$0")/ran"'""")
    head = project.sh("git rev-parse HEAD")

    project.landed(project.task({"new.txt": "New"}, ["true"]))

    assert project.sh("cat .git/hooks/ran") == f"one {'0' * 40} {head} 1"


@pytest.mark.parametrize(
    ("script", "is_plain"),
    [
        ('[ "$1" = 0000 ] || exit 0\nln -s "$(dirname "$(git rev-parse --git-common-dir)")/.env" .env 2>&1', True),
        ("for name in .env .npmrc; do cp ../$name .; done", True),
        ("npm install", False),
        ("cp a b && ./b", False),
        ('echo "$(make ready)"', False),
        ("echo `./x`", False),
        (". ./scripts/env.sh", False),
        ("PATH=bin cp a b", False),
        ("git submodule update", False),
        ("A=$(./x) cp a b", False),
    ],
)
def test_only_a_hook_of_plain_tools_counts_as_running_nothing(tmp_path, script, is_plain):
    (tmp_path / "hook").write_text(f"#!/bin/sh\n{script}\n")

    assert only_moves_files(tmp_path / "hook") == is_plain
