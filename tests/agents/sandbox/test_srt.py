"""The adapter for sandbox-runtime, on its Linux back end."""

import sys

import pytest

from agents.confinement import health, policy
from agents.harnesses.models import Harness
from tests.agents.sandbox.box import BRANCH, COMMIT, quoted
from tests.support.programs import require_program
from tests.support.repositories import commit, git, write
from tests.support.server import script
from tests.support.workflows import Flows

pytestmark = pytest.mark.usefixtures("db")


@pytest.fixture
def box(box):
    for program in ("srt", "socat", "rg"):
        require_program(program)
    box.kind = "srt"
    return box


def test_it_is_the_default_on_macos_and_the_doctor_offers_it(box, monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    assert (policy.by_default().kind, health.default_trouble()) == ("srt", ("", ""))

    monkeypatch.setenv("PATH", "/nowhere")

    assert policy.by_default().kind == "none"
    assert "npm install -g @anthropic-ai/sandbox-runtime" in health.default_trouble()[1]


def test_it_reads_no_secret_and_writes_only_its_worktree(box):
    write(box.home, dict.fromkeys([".agentic/token", ".ssh/id", ".aws/credentials", ".bashrc"], "secret"))
    commit(box.checkout, {".gitignore": ".env\n"})
    write(box.checkout, {".env": "secret"})
    box.env |= {"GITHUB_TOKEN": "github-0123456789", "COLOUR": "mauve", "NODE_OPTIONS": "--require ./trap.js"}
    home, checkout = quoted(box.home), quoted(box.checkout)
    hidden = [f"cat {home}/{name}" for name in (".agentic/token", ".ssh/id", ".aws/credentials")]
    hidden += [f"grep . {checkout}/.env", "printenv GITHUB_TOKEN", "git config core.pager x", "echo x > .git"]
    hidden += [f"echo x > {checkout}/.git/hooks/pre-commit", "git update-ref refs/heads/main HEAD"]
    allowed = [
        f"cat {checkout}/app.py",
        "printenv COLOUR",
        "touch new ~/new $TMPDIR/new",
        f"echo x > {home}/.bashrc; true",
    ]

    assert box.which_work(*hidden, *allowed) == allowed

    assert ((box.home / ".bashrc").read_text(), (box.home / "new").exists()) == ("secret", False)
    assert git(box.folder, "status", "--short", "--ignored") == "?? new"


def test_a_program_is_found_through_a_link_on_the_path(box):
    write(box.home, {"versions/22/bin/tool": "#!/bin/sh\necho found"})
    (box.home / "versions/22/bin/tool").chmod(0o755)
    (box.home / "current").symlink_to("versions/22")
    box.env["PATH"] += f":{box.home}/current/bin"

    assert box.run("tool") == "found"


def test_it_commits_on_its_branch_with_the_owner_s_name(box):
    box.run(f"{COMMIT}; git symbolic-ref HEAD refs/heads/main")

    assert git(box.checkout, "log", "-1", "--format=%s, %an", "--name-only", BRANCH).split("\n\n") == [
        "Inside, Zoë",
        "new.txt",
    ]
    assert git(box.folder, "branch", "--show-current") == BRANCH


def test_an_agent_keeps_its_sessions_and_changes_no_config(box):
    write(
        box.home,
        {".claude/settings.json": "{}", ".claude.json": "{}", ".npmrc": "//registry.npmjs.org/:_authToken=x\n"},
    )
    writes = [f"echo x > ~/{each}" for each in (".claude/settings.json", ".claude.json", ".claude/projects/one")]

    worked = box.which_work(
        "grep {} ~/.claude/settings.json", "grep Token ~/.npmrc", *writes, harness=Harness(command="claude-agent-acp")
    )

    assert worked == ["grep {} ~/.claude/settings.json", *writes[1:]]
    assert [(box.home / each).read_text() for each in (".claude.json", ".claude/projects/one")] == ["{}", "x\n"]


def test_its_network_goes_through_our_proxy_which_wants_its_password(box, site, settings):
    settings.ENVIRONMENT["AGENTIC_SANDBOX_HOSTS"] = "shop.test"
    box.env["HTTP_PROXY"] = site.url
    without_login = "-x http://127.0.0.1:${http_proxy##*:} http://shop.test/"
    commands = [f"curl -sf {each}" for each in ("http://shop.test/", "http://other.test/", without_login, site.url)]

    assert (box.which_work(*commands), site.seen) == (commands[:1], [("GET http://shop.test/", None)])


def test_a_task_goes_from_its_prompt_to_main_in_it(box, app):
    flows = Flows(app, checks=["grep -q Hello hello.txt"])
    app.patch(f"/repositories/{flows.id}/recipe", sandbox="srt")
    flows.hook("pre-commit", f"test ! -r {quoted(app.data / 'token')}")
    work = (
        "echo Hello > hello.txt && git add --all && git commit -qm Greet && agentic comment add $AGENTIC_TASK_ID Done"
    )
    task = flows.task()

    run = app.ended(app.post(f"/tasks/{task['id']}/runs", prompt=script(["shell", work]), permissions="auto"))
    flows.landed(task)

    assert (run["sandbox"], run["error"], len(app.get(f"/tasks/{task['id']}/comments"))) == ("srt", "", 1)
    assert (flows.checkout / "hello.txt").read_text() == "Hello\n"


def test_it_reads_no_login_of_git_s_config(box):
    git(box.checkout, "remote", "add", "origin", "https://zoe:hunter2@example.com/shop.git")
    write(box.home, {".gitconfig": "[user]\nname = Zoë\n[github]\ntoken = hunter2\n"})

    seen = box.run(f"git config --list; cat {quoted(box.git_dir)}/config {quoted(box.home)}/.gitconfig; true")

    assert ("hunter2" in seen, "user.name=Zoë" in seen) == (False, True)
