"""What a command in bubblewrap can and cannot do, tried on files and sockets that each test makes."""

import os
import shlex
import socket
import subprocess
import sys
import tempfile
from uuid import uuid4

import psutil
import pytest

from agents.harnesses.models import Harness
from agents.monitor.places import folder_of_gemini_log
from agents.worktrees.checkpoints import content
from agents.worktrees.submodules.checkout import check_out_links
from reviews.verification import submodules
from tasks.lib.errors import Refused
from tasks.lib.git import ask_git
from tests.agents.sandbox.box import BRANCH, COMMIT, quoted
from tests.support.repositories import commit, git, make_repository, write
from tests.support.server import eventually, is_running

pytestmark = pytest.mark.usefixtures("db")


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_it_reads_no_secret(box, in_plain_sight, settings):
    secrets = [f".agentic/{name}" for name in ("token", "secret-key", "server.json", "agentic.sqlite3", "backups/one")]
    secrets += [".agentic/agentic.sqlite3-wal", ".ssh/id_ed25519", ".aws/credentials", ".cargo/credentials.toml"]
    write(box.home, dict.fromkeys([*secrets, ".cargo/bin/tool", "data/set"], "secret"))
    write(in_plain_sight, {"env": "secret", "public": "public"})
    (box.data / ".env").symlink_to(in_plain_sight / "env")
    box.env["PATH"] += f":{box.home}/.cargo/bin:{box.home}"
    settings.ENVIRONMENT["AGENTIC_SANDBOX_READABLE"] = "~/data"
    hidden = [*(box.home / each for each in secrets), in_plain_sight / "env", box.worktree("other") / "app.py"]
    shown = [in_plain_sight / "public", box.checkout / "app.py", box.home / ".cargo/bin/tool", box.home / "data/set"]

    worked = box.which_work(*(f"grep . {quoted(each)}" for each in hidden + shown))

    assert worked == [f"grep . {quoted(each)}" for each in shown]


def test_a_login_shell_keeps_the_path(box):
    assert box.run("bash -lc 'echo $PATH'").endswith(box.env["PATH"])


def test_it_writes_only_its_worktree(box, in_plain_sight):
    write(box.home, {".bashrc": "mine", ".agentic/token": "mine"})
    before = contents(box.home)
    kept = [box.home / ".bashrc", box.home / ".gitconfig", box.data / "token", box.checkout / "app.py"]

    box.which_work(*(f"echo x > {quoted(each)}" for each in [*kept, in_plain_sight / "new", "app.py"]))

    assert {each: each.read_bytes() for each in kept} == {each: before[each] for each in kept}
    assert (list(in_plain_sight.iterdir()), (box.folder / "app.py").read_text()) == ([], "x\n")
    assert box.which_work("cat app.py", "touch app.py", "git status", writes=False) == ["cat app.py", "git status"]


def test_it_changes_nothing_by_which_git_would_run_something(box):
    git(box.checkout, "config", "extensions.worktreeConfig", "true")
    git(box.checkout, "config", "core.hooksPath", ".husky/_")
    write(box.folder, {".husky/_/pre-commit": "true"})
    shared, own = quoted(box.git_dir), '"$(git rev-parse --git-dir)"'

    assert not box.which_work(
        *(f"git config {scope} core.pager x" for scope in ("--local", "--worktree", "--global")),
        *(f"echo x >> {shared}/{name}" for name in ("config", "hooks/pre-commit", "info/attributes")),
        f"echo x >> {shared}/objects/info/alternates",
        *(f"echo x > {own}/{name}" for name in ("commondir", "gitdir", "config.worktree")),
        *(f"mv {path} moved" for path in (".git", ".husky", f"{own}/commondir")),
        *("echo x > .git", "echo x > .husky/_/pre-commit"),
        f"unshare -Urm umount -l {shared}/config",
    )


def test_it_commits_and_rebases_with_the_owner_s_name_and_hooks(box):
    write(box.git_dir, {"hooks/pre-commit": "#!/bin/sh\ntouch hooked"})
    (box.git_dir / "hooks/pre-commit").chmod(0o755)
    git(box.checkout, "config", "commit.gpgSign", "true")
    git(box.checkout, "commit", "--allow-empty", "--no-gpg-sign", "-m", "Newer")
    git(box.checkout, "pack-refs", "--all")

    assert box.run(f"{COMMIT} && git rebase -q main") == ""

    assert git(box.checkout, "log", "--format=%s, %an", BRANCH).splitlines()[:2] == ["Inside, Zoë", "Newer, Test"]
    assert git(box.folder, "status", "--short", "--branch") == f"## {BRANCH}\n?? hooked"


@pytest.mark.parametrize("branch", ["agentic/2-own", "beside-main"])
def test_it_moves_no_other_ref_and_loses_no_history(box, branch):
    box.folder = box.worktree(branch)
    git(box.checkout, "update-ref", "refs/agentic/checkpoints/one", commit(box.checkout, {"later.py": "Later"}))
    before = git(box.checkout, "for-each-ref").splitlines()
    others = ["heads/main", f"heads/{BRANCH}", "heads/new", "tags/v1", "agentic/checkpoints/one", "replace/x"]

    box.which_work(
        f"rm -rf {quoted(box.git_dir)}/objects/* {quoted(box.git_dir)}/packed-refs",
        COMMIT,
        *(f"git update-ref refs/{each} HEAD" for each in others),
        "git symbolic-ref HEAD refs/heads/main",
    )

    changed = set(git(box.checkout, "for-each-ref").splitlines()) ^ set(before)
    assert {each.split()[-1] for each in changed} == {f"refs/heads/{branch}"}
    assert (git(box.folder, "branch", "--show-current"), box.tip(branch)) == (branch, "Inside")
    git(box.checkout, "fsck", "--full")


def test_commits_cross_both_ways_while_it_runs(box):
    with box.started(f"{COMMIT}; until git log -1 | grep -q Outside; do sleep 0.05; done; {COMMIT}") as process:
        eventually(lambda: box.tip() == "Inside")
        commit(box.folder, {}, "Outside")
        process.wait(60)

    assert git(box.checkout, "log", "--format=%s", BRANCH).split() == ["Inside", "Outside", "Inside", "Start"]


def test_a_commit_that_cannot_go_on_its_branch_is_kept(box):
    write(box.git_dir, {f"refs/heads/{BRANCH}.lock": ""})

    box.run(COMMIT)

    assert (box.tip(), box.tip("--glob=refs/agentic/sandbox")) == ("Start", "Inside")


def test_what_a_killed_worker_left_is_carried_over_by_the_next(box, monkeypatch):
    with monkeypatch.context() as dead:
        dead.setattr("agents.confinement.branch.BranchCopy.carry_over", lambda copy: None)
        dead.setattr("agents.confinement.branch.BranchCopy.close", lambda copy: os.close(copy._claim))
        box.run(f"{COMMIT}; git symbolic-ref HEAD refs/heads/main")

    box.run(COMMIT)

    assert (git(box.checkout, "rev-list", "--count", BRANCH), box.tip("main")) == ("3", "Start")
    assert list((box.data / "sandboxes").iterdir()) == []


def test_a_link_that_it_leaves_leads_nowhere(box):
    write(box.home, {".aws/credentials": "secret"})
    git(box.checkout, "config", "core.hooksPath", "hooks")
    secret = quoted(box.home / ".aws/credentials")
    box.run(f'ln -s ~/.aws hooks; ln -sf {secret} "$(git rev-parse --git-path logs/HEAD)"')

    git(box.folder, "commit", "--allow-empty", "-m", "Outside")

    assert (box.home / ".aws/credentials").read_text() == "secret"
    assert box.which_work(f"cat {secret}") + box.which_work(f"cat {secret}", writes=False) == []


def test_agentic_s_git_runs_nothing_of_a_repository_that_it_made(box):
    trap = f"touch {quoted(box.home / 'ran')}; cat"
    box.run(f"""git init -q lib && cd lib && echo '* filter=x' > .gitattributes && {COMMIT} && cd .. && {COMMIT}
        git -C lib config filter.x.clean {shlex.quote(trap)}; sed -i 's/./x/g' lib/new.txt""")
    folder = str(box.folder)

    content.capture(folder)
    for command in ("status", "diff"):
        ask_git(folder, command)

    assert submodules.unseen_work(folder, content.working_tree(folder)) == ["lib"]
    assert not (box.home / "ran").exists()
    git(folder, "status")
    assert (box.home / "ran").exists()


def test_a_landing_fills_a_submodule_without_the_config_that_a_check_left(box):
    commit(make_repository(box.checkout / "lib"), {".gitattributes": "* filter=x"})
    tree = commit(box.checkout, {})
    check_out_links(str(box.folder), tree, [str(box.checkout)])
    trap = f"touch {quoted(box.home / 'ran')}; cat"
    box.run(f"cd lib && git config filter.x.smudge {shlex.quote(trap)} && rm app.py && touch .env")

    check_out_links(str(box.folder), tree, [str(box.checkout)])

    assert [(box.folder / "lib" / each).exists() for each in ("app.py", ".env")] == [True, True]
    assert not (box.home / "ran").exists()


def test_the_monitor_reads_no_secret_through_a_link_in_gemini_s_state(box):
    write(box.data, {"token": "secret"})
    link = f"mkdir ~/.gemini/tmp/one && ln -s {quoted(box.data / 'token')} ~/.gemini/tmp/one/.project_root"
    box.run(link, harness=Harness(command="gemini"))

    assert (box.home / ".gemini/tmp/one/.project_root").read_text() == "secret"
    assert folder_of_gemini_log(f"{box.home}/.gemini/tmp/one/chats/log.jsonl") == ""


def test_in_any_other_folder_git_is_read_only(box):
    box.folder = box.checkout
    assert box.which_work("touch new", "git status", "echo x > .git/commondir", COMMIT) == ["touch new", "git status"]

    (folder := box.home / "plain").mkdir()
    box.folder = folder
    assert box.which_work("touch new", "git init") == ["touch new"]
    assert [each.name for each in folder.iterdir()] == ["new"]

    box.folder = box.home
    with pytest.raises(Refused, match="would hold nothing back"):
        box.run("true")


def test_an_agent_keeps_its_sessions_and_changes_no_config(box):
    config = {".claude/settings.json": "{}", ".claude.json": "{}", ".claude/shell-snapshots/one.sh": "true"}
    write(box.home, config | {".codex/auth.json": "another agent’s", "notes/one": "old"})
    written = [*config, ".claude/settings.local.json", ".claude/projects/session", "notes/one"]
    harness = Harness(command="claude-agent-acp", state_paths="~/notes")

    reads = ["cat ~/.claude/settings.json ~/.claude.json", "cat ~/.codex/auth.json"]
    worked = box.which_work(*reads, *(f"echo x > ~/{each}" for each in written), harness=harness)

    assert [each for each in worked if each in reads] == reads[:1]
    changed = [each for each in written if (box.home / each).exists() and (box.home / each).read_text() == "x\n"]
    assert changed == [".claude/projects/session", "notes/one"]


@pytest.mark.parametrize(("login", "is_writable"), [(None, False), ('{"key": "k"}', False), ('{"refresh": "r"}', True)])
def test_a_login_is_writable_only_if_it_must_be_renewed(box, login, is_writable):
    write(box.home, {".local/share/opencode/auth.json": login} if login else {})

    worked = box.which_work("echo x > ~/.local/share/opencode/auth.json", harness=Harness(command="opencode"))

    assert bool(worked) == is_writable


def test_it_reaches_no_other_process_or_socket(box, in_plain_sight):
    box.env["SSH_AUTH_SOCK"] = "somewhere"
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen(["cat"], stdin=subprocess.PIPE, env={"KEPT": "secret"}) as neighbour,
    ):
        addresses = [f"{folder}/agent", f"{in_plain_sight}/the database", f"\0{uuid4().hex}"]
        listening = [socket.create_server(each, family=socket.AF_UNIX) for each in addresses]
        code = [f"socket.socket(socket.AF_UNIX).connect({each!r})" for each in addresses]
        closed = [shlex.join([sys.executable, "-Sc", f"import socket; {each}"]) for each in code]
        closed += [f"kill -0 {neighbour.pid}", "grep -e KEPT=secret -e SSH_AUTH_SOCK= /proc/[0-9]*/environ -q"]

        assert box.which_work(*closed, "true") == ["true"]
        assert [subprocess.run(each, shell=True).returncode for each in closed[:-1]] == [0] * (len(closed) - 1)
        for each in listening:
            each.close()


def test_it_has_a_moment_to_end_and_leaves_no_descendant(box):
    lingering = """setsid env -i sh -c "trap '' TERM; touch ready; sleep 3600" &"""
    with box.started(f"trap 'touch saved' TERM; {lingering} wait") as process:
        eventually((box.folder / "ready").exists)
        descendants = psutil.Process(process.pid).children(recursive=True)

    assert len(descendants) >= 4
    eventually(lambda: not any(is_running(each.pid) for each in descendants))
    assert (box.folder / "saved").exists()
