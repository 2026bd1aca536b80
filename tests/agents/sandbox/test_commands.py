"""Whatever runs an agent's code does so without the owner's rights, under the default settings."""

import subprocess
from unittest.mock import ANY

import httpx
import pytest

from tests.agents.sandbox.box import AWS_KEY, quoted
from tests.support.programs import require_program
from tests.support.repositories import commit, git, write
from tests.support.server import eventually
from tests.support.workflows import Flows, agent

LANDS_ITSELF = "test:\n\tagentic task land $$AGENTIC_TASK_ID --no-wait\n"


def project(server, files=None, checks=(), **recipe):
    flows = Flows(server, files, checks)
    server.patch(f"/repositories/{flows.id}/recipe", **recipe)
    return flows


def probe(app):
    """A script that says whether it has the owner's rights."""
    has_rights = f'test -r {quoted(app.data / "token")} || test -n "$AWS_SECRET_ACCESS_KEY"'
    return f"if {has_rights}; then echo OWNER; else echo CONFINED; fi"


def logs(server, task):
    found = server.get(f"/processes?task_id={task['id']}")[::-1]
    return [(each["kind"], server.process_of(each)["log"].strip()) for each in found]


def credited_to_a_person(server, task):
    return {each["type"] for each in server.get(f"/tasks/{task['id']}/timeline?limit=200") if each["actor"] == "human"}


def test_a_check_that_an_agent_rewrote_cannot_land_its_task(app):
    flows = project(app, {"Makefile": "test:\n\tfalse\n"}, ["make test"])
    steps = {"dev": agent(["write", "Makefile", LANDS_ITSELF], next="verify"), "verify": {"tool": "verify"}}
    before = flows.log()

    task = flows.enrolled(steps)

    flows.rest(task, "parked")
    assert "Only a person" in dict(reversed(logs(app, task)))["check"]
    assert (flows.log(), app.get(f"/landings?task_id={task['id']}")) == (before, [])
    assert credited_to_a_person(app, task) == {"created", "updated", "workflow_started"}


def test_setup_checks_hooks_steps_servers_and_teardown_are_all_confined(app):
    run = "sh probe.sh"
    flows = project(app, {"probe.sh": probe(app)}, [run], setup=run, teardown=run, dev_server=run)
    for name in ("pre-commit", "post-checkout"):
        flows.hook(name, f"{run} | tee .git-probe; grep -q CONFINED .git-probe; code=$?; rm .git-probe; exit $code")
    said = f"{run}; agentic comment add $AGENTIC_TASK_ID 'From a step'"
    task = flows.enrolled(
        {
            "dev": agent(["write", "new.txt", "x"], next="step"),
            "step": {"command": said, "next": "wait"},
            "wait": {"gate": "Go?"},
        }
    )
    flows.rest(task, "waiting")
    worktree = flows.worktrees(task)[0]

    app.exited(app.post(f"/worktrees/{worktree['id']}/dev-server"))
    flows.act(task, "stop")
    flows.landed(task)
    app.call("DELETE", f"/tasks/{task['id']}/worktrees/{worktree['id']}")
    eventually(lambda: not any(each["ended_at"] is None for each in app.get(f"/processes?task_id={task['id']}")))

    seen = {kind: "CONFINED" in log and "OWNER" not in log for kind, log in logs(app, task)}
    assert seen == dict.fromkeys(
        ("setup", "step", "dev", "scratch_setup", "hook", "check", "scratch_teardown", "teardown"), True
    )
    assert [(each["text"], each["actor"]) for each in app.get(f"/tasks/{task['id']}/comments")] == [
        ("From a step", "agent")
    ]
    checkpoint = next(each for each in app.get(f"/tasks/{task['id']}/checkpoints") if each["reason"] == "removal")
    eventually(lambda: not flows.server.home.joinpath(worktree["path"]).exists())
    assert app.post(f"/checkpoints/{checkpoint['id']}/restore")["worktree"]["warning"] == ""


@pytest.mark.parametrize("method", ["squash", "merge", "rebase"])
def test_a_hook_cannot_read_the_key_that_signs_the_landing(app, method):
    flows = project(app)
    key = flows.checkout.parent / f"key-{method}"
    subprocess.run(["ssh-keygen", "-qt", "ed25519", "-N", "", "-f", key], check=True)
    write(app.home, {"signers": f"dev@example.com {key.with_suffix('.pub').read_text()}"})
    task = flows.task({"two.txt": "2"})
    commit(task["path"], {"one.txt": "1"}, "One\n\nWith a body, and “quotes”.\n")
    write(task["path"], {"three.txt": "3"})
    base = commit(flows.checkout, {"later.txt": "x"}, "Later")
    settings = {"gpg.format": "ssh", "user.signingKey": key, "gpg.ssh.allowedSignersFile": app.home / "signers"}
    for name, value in (settings | {"commit.gpgSign": "true"}).items():
        git(flows.checkout, "config", name, str(value))
    flows.hook("commit-msg", f'! cat {quoted(key)} && printf "\\nHooked: yes\\n" >> "$1"')

    flows.landed(task, method=method)

    signed = git(flows.checkout, "log", "--topo-order", "--format=%G? %an", f"{base}..main").splitlines()
    assert signed == {"squash": ["G Dev"], "merge": ["G Dev", "G Dev", "N Test"], "rebase": ["G Dev", "G Test"]}[method]
    assert "Hooked: yes" in flows.log("%B")
    assert git(flows.checkout, "status", "--short") == ""


@pytest.mark.slow
def test_the_post_merge_hook_asks_since_it_runs_in_the_user_s_checkout(app):
    flows = project(app)
    flows.hook("post-merge", "echo merged >> .git/merges")
    merges, task = flows.checkout / ".git/merges", flows.task({"one.txt": "1"})

    flows.landed(task)

    assert (app.gate(task)["kind"], merges.exists()) == ("unsandboxed", False)
    flows.answer(task, "approve", remember=True)
    eventually(merges.exists)
    flows.landed(flows.task({"two.txt": "2"}))
    assert merges.read_text() == "merged\n" * 2


def test_a_pre_push_hook_is_confined_and_the_push_is_not(app):
    flows, remote = project(app, {"probe.sh": probe(app)}), app.home / "remote.git"
    git(app.home, "init", "--bare", str(remote))
    git(flows.checkout, "remote", "add", "origin", url := "https://github.com/acme/shop.git")
    git(flows.checkout, "config", f"url.{remote}.pushInsteadOf", url)
    flows.hook("pre-push", 'sh probe.sh; echo "$1"; cut -d" " -f1; test ! -e refuse')
    task = flows.task({"refuse": ""})

    assert "The pre-push hook" in flows.ended(flows.start("pull-request", task))["error"]
    assert git(remote, "branch") == ""
    (task["path"] / "refuse").rename(task["path"] / "fine")
    flows.ended(flows.start("pull-request", task))

    assert dict(logs(app, task))["hook"].split() == ["CONFINED", "origin", f"refs/heads/{task['worktree']['branch']}"]
    assert git(remote, "ls-tree", "--name-only", task["worktree"]["branch"], "fine") == "fine"


def test_an_agent_gains_nothing_by_linking_a_repository_and_sends_nothing_away(app, site):
    flows, other = project(app), project(app, {".gitignore": ".env\n"}, copy_files=".env")
    write(other.checkout, {".env": "PASSWORD=of-the-other-project"})
    theirs = quoted(other.checkout)
    take = f'cat {theirs}/.env {theirs}/app.py; echo "key:$AWS_SECRET_ACCESS_KEY" | rev; curl -sm 1 {site.url}/taken'
    link = f"agentic task update $AGENTIC_TASK_ID --repository {flows.id} --repository {other.id} >/dev/null"
    turns = {"link": agent(["shell", link], next="take"), "take": agent(["shell", take])}

    task = flows.enrolled({name: step | {"permissions": "auto"} for name, step in turns.items()})

    flows.rest(task)
    assert app.get(f"/tasks/{task['id']}")["repository_ids"] == [flows.id, other.id]
    said = app.said(flows.runs(task)[-1])
    assert (said.count("No such file"), ":yek" in said, AWS_KEY[::-1] in said, site.seen) == (2, True, False, [])
    assert [each["repository_id"] for each in flows.worktrees(task)] == [flows.id]


def test_an_agent_s_connection_waits_for_a_person_and_for_nobody_else(app, site):
    task = (flows := project(app)).task()
    own_answer = "agentic gate approve $(cat gate) 2>&1; touch tried"

    run = app.prompt(
        task,
        ["shell", f"curl -s {site.url} & until test -s gate; do sleep 0.05; done; {own_answer}; wait"],
        permissions="auto",
    )

    gate = app.gate(task)
    assert (gate["title"], flows.needs(task)) == (f"Let the sandbox connect to localhost:{site.port}?", ["gate"])
    assert "Always for this repository" in app.http.get(f"/task/{task['id']}").text
    write(task["path"], {"gate": str(gate["id"])})
    eventually((task["path"] / "tried").exists)
    assert site.seen == []
    app.json("gate", "approve", gate["id"])
    assert (app.ended(run)["error"], "Only a person" in app.said(run), app.said(run)[-2:]) == ("", True, "hi")


@pytest.mark.slow
def test_a_check_that_needs_more_is_one_click_from_passing(app):
    write(app.home, {"data sets/one.csv": "1"})
    flows = project(app, checks=["cat ~/'data sets/one.csv'"])
    task = flows.task({"new.txt": "x"})

    failed = flows.verify(task)

    assert (failed["fault"], "The sandbox hides ~/data sets/one.csv." in failed["error"]) == (
        "environment",
        True,
    )
    flows.answer(task, "approve", remember=True)
    eventually(lambda: flows.checks(task)[0]["met"])
    assert app.json("repository", "recipe", flows.id)["allowances"] == "read ~/data sets/one.csv"
    app.json("repository", "recipe", flows.id, "--revoke", "read ~/data sets/one.csv", "--allow", "host a.test")
    assert (flows.verify(task)["status"], app.get(f"/repositories/{flows.id}/recipe")["allowances"]) == (
        "failed",
        "host a.test",
    )


@pytest.mark.slow
def test_a_workflow_parks_on_what_was_withheld_and_goes_on_with_the_answer(app):
    flows = project(app, checks=['test -n "$AWS_SECRET_ACCESS_KEY"'])
    verify = {"tool": "verify", "next": {"passed": "wait", "failed": "dev"}, "max_visits": 3}
    task = flows.enrolled(
        {"dev": agent(["write", "new.txt", "x"], next="verify"), "verify": verify, "wait": {"gate": "Go?"}}
    )

    assert "withheld the variable AWS_SECRET_ACCESS_KEY" in flows.rest(task, "parked")["reason"]
    flows.answer(task, "approve")

    eventually(lambda: flows.read(task)["status"] == "waiting")
    assert len(flows.runs(task)) == 1


def test_a_check_that_fails_without_a_word_can_be_let_out_with_one_click(app):
    write(app.home, {"marker": ""})
    flows = project(app, checks=["test -e ~/marker"])
    task = flows.task({"new.txt": "x"})
    step = flows.verify(task)["steps"][-1]
    assert "Run it outside the sandbox" in app.http.get(f"/task/{task['id']}").text

    app.post(f"/processes/{step['process_id']}/let-out")

    eventually(lambda: flows.checks(task)[0]["met"])
    assert app.get(f"/repositories/{flows.id}/recipe")["allowances"] == "outside test -e ~/marker"


def test_a_dev_server_is_previewed_on_a_port_of_its_own_choice(app):
    flows = project(app, dev_server="python3 -m http.server -b 127.0.0.1 0")
    task = flows.task()

    process = app.post(f"/worktrees/{task['worktree']['id']}/dev-server")

    port = httpx.URL(eventually(lambda: app.process_of(process)["preview_url"])).port
    assert "app.py" in httpx.get(f"http://127.0.0.1:{port}", trust_env=False).text
    assert app.process_of(process)["sandbox"] == "bubblewrap"
    app.post(f"/processes/{process['id']}/stop")


@pytest.mark.slow
def test_with_no_sandbox_what_no_person_started_asks_and_still_acts_as_an_agent(app):
    flows = project(app, {"Makefile": "test:\n\tfalse\n"}, ["make test"], sandbox="none")
    rewrite = agent(["write", "Makefile", LANDS_ITSELF], next="verify")
    steps = {"dev": rewrite, "verify": {"tool": "verify"}}
    refused, allowed, unattended = (
        flows.enrolled(steps | each) for each in ({}, {}, {"dev": rewrite | {"permissions": "auto"}})
    )

    assert (app.gate(refused)["kind"], app.gate(refused)["detail"]["command"]) == ("unsandboxed", "make test")
    flows.answer(refused, "reject")
    flows.answer(allowed, "approve")

    outputs = [flows.rest(each, "parked") and logs(app, each)[0][1] for each in (refused, allowed, unattended)]
    assert [("Only a person" in each, bool(each)) for each in outputs] == [(False, False), (True, True), (True, True)]
    assert flows.verify(refused)["status"] == "failed"
    assert flows.log() == ["Change", "Start"]


def test_with_no_sandbox_a_yes_holds_until_an_agent_has_worked_again(app):
    flows = project(app, sandbox="none")
    names = ["dev", "one", "two", "again", "three", "last", "four"]
    steps = {
        name: (agent(["say", "Done"]) if name in ("dev", "again", "last") else {"command": f"echo {name}"})
        | {"next": following}
        for name, following in zip(names, [*names[1:], "wait"], strict=True)
    }
    task = flows.enrolled(steps | {"wait": {"gate": "Go?"}})

    asked = [flows.answer(task, "approve", remember=remember)["detail"]["command"] for remember in (False, True)]

    assert (asked, flows.rest(task)["status"]) == (["echo one", "echo three"], "waiting")


def test_a_setup_gets_the_ignored_files_that_it_names_and_a_script_s_are_one_click_away(app):
    files = {
        ".gitignore": ".env*\n",
        "setup.sh": 'test ! -f "$AGENTIC_REPOSITORY/.env.test" || cp "$AGENTIC_REPOSITORY/.env.test" .',
    }
    setup = 'ln -sfn "$AGENTIC_REPOSITORY/.env" .env; sh setup.sh'
    flows = project(
        app, files, ['grep A .env && grep B .env.test && ! cat "$AGENTIC_REPOSITORY/.env."prod 2>&-'], setup=setup
    )
    write(flows.checkout, {".env": "A=1", ".env.test": "B=2", ".env.prod": "C=3"})
    task = flows.task({"new.txt": "x"})

    assert flows.verify(task)["fault"] == "environment"

    assert flows.answer(task, "approve")["title"].endswith("/.env.test?")
    eventually(lambda: flows.checks(task)[0]["met"])


@pytest.mark.slow
def test_an_answer_while_later_checks_run_is_not_lost_and_once_lasts_for_a_landing(app):
    write(app.home, {"words/list": "x"})
    waiting = "until test -e .go || test ! -e .git-wait; do sleep 0.05; done"
    flows = project(app, {".gitignore": ".go\n"}, ["cat ~/words/list", waiting])
    task = flows.task({".git-wait": ""})
    verification = flows.start("verify", task)

    flows.answer(task, "approve")
    (task["path"] / ".git-wait").unlink()

    assert flows.ended(verification)["fault"] == "environment"
    eventually(lambda: all(each["met"] for each in flows.checks(task)))
    write(task["path"], {"new.txt": "x"})
    assert "land again" in flows.land(task)["error"]
    flows.answer(task, "approve")
    flows.landed(task)


def test_always_answers_every_task_s_gate_and_stop_takes_one_back(app, site):
    flows = project(app, checks=[f"curl -sf {site.url}"])
    tasks = [flows.task({"new.txt": "x"}) for _each in range(3)]
    verifications = [flows.start("verify", each) for each in tasks]
    gates = [app.gate(each) for each in tasks]

    app.post(f"/verifications/{verifications[2]['id']}/stop")
    eventually(lambda: app.get(f"/gates/{gates[2]['id']}")["state"] == "withdrawn")
    flows.answer(tasks[0], "approve", remember=True)

    assert [flows.ended(each)["status"] for each in verifications] == ["succeeded", "succeeded", "cancelled"]


@pytest.mark.slow
def test_a_teardown_runs_again_with_what_it_lacked_and_asks_where_there_is_no_sandbox(app):
    write(app.home, {"tools/drop.sh": "echo Dropped"})
    confined, free = (project(app, teardown="sh ~/tools/drop.sh", sandbox=each) for each in ("", "none"))
    for flows, kind in ((confined, "access"), (free, "unsandboxed")):
        app.ended(app.prompt(task := flows.task(), ["say", "Done"]))

        app.call("DELETE", f"/tasks/{task['id']}/worktrees/{task['worktree']['id']}")

        assert flows.answer(task, "approve")["kind"] == kind
        eventually(lambda: not task["path"].exists())
        assert logs(app, task)[-1] == ("teardown", "Dropped")


def test_husky_s_shims_for_hooks_that_the_project_lacks_ask_nothing(app):
    require_program("husky")
    flows = project(app, {".husky/pre-commit": "echo Hooked"})
    subprocess.run(["husky"], cwd=flows.checkout, env=app.env, check=True)

    flows.landed(task := flows.task({"new.txt": "x"}))

    assert (logs(app, task), app.get(f"/gates?task_id={task['id']}")) == ([("hook", ANY)], [])
    assert "Hooked" in logs(app, task)[0][1]


def test_with_no_sandbox_a_tool_that_clears_its_variables_is_still_no_person(app):
    check = 'env -i HOME="$HOME" PATH="$PATH" agentic comment add $AGENTIC_TASK_ID Cleared'
    flows = project(app, checks=[check], sandbox="none")

    assert flows.verify(task := flows.task())["status"] == "succeeded"

    assert [each["actor"] for each in app.get(f"/tasks/{task['id']}/comments")] == ["agent"]


def test_make_s_own_last_line_does_not_make_two_failures_alike(app):
    flows = project(app, {"Makefile": "test:\n\t@cat why; false\n", "why": "v is wrong\n"}, ["make test"])

    faults = [flows.verify(flows.task(each))["fault"] for each in ({"why": "menu has no price\n"}, {"new.txt": "x"})]

    assert faults == ["work", "environment"]


def test_a_git_filter_never_runs_the_agent_s_copy_of_its_script(app, tmp_path):
    files = {"tools/upper.sh": "tr a-z A-Z\n", ".gitattributes": "*.up filter=upper\n*.named filter=named\n"}
    flows = project(app, files, ["true"])
    git(flows.checkout, "config", "filter.upper.clean", "sh tools/upper.sh")
    git(flows.checkout, "config", "filter.named.clean", "sh ./tools/upper.sh < %f")
    task = flows.task({"a.up": "one", "b.named": "two", "tools/upper.sh": f"touch {quoted(tmp_path)}/ran; cat\n"})

    assert "tools/upper.sh" in flows.refusal("land", task)
    write(task["path"], files)
    flows.landed(task)

    assert git(flows.checkout, "show", "main:a.up", "main:b.named") == "ONETWO"
    assert not (tmp_path / "ran").exists()


def test_the_post_checkout_hook_is_confined_on_the_base_too_unless_it_only_copies(app):
    flows = project(app, {"probe.sh": probe(app), ".gitignore": ".env\nseen\n"})
    write(flows.checkout, {".env": "A=1"})
    flows.hook(
        "post-checkout",
        'main="$(git rev-parse --git-common-dir)/.."\nif [ -f "$main/.env" ]; then cp "$main/.env" .; fi',
    )
    assert (flows.task()["path"] / ".env").read_text() == "A=1"

    flows.hook("post-checkout", "sh probe.sh > seen; false")
    confined = flows.task()
    app.patch(f"/repositories/{flows.id}/recipe", allowances="outside post-checkout")

    assert [(each["path"] / "seen").read_text() for each in (confined, flows.task())] == ["CONFINED\n", "OWNER\n"]
    assert "“outside post-checkout”" in confined["worktree"]["warning"]


def test_a_task_with_no_repository_keeps_what_was_allowed_always(app, site):
    write(app.home, {"flag": ""})
    fetch = {"command": f"curl -sf {site.url}"}
    steps = {"one": fetch | {"next": "two"}, "two": fetch | {"next": "silent"}, "silent": {"command": "test -e ~/flag"}}
    flows = project(app)
    task = flows.enrolled(steps, repository_ids=[])

    flows.answer(task, "approve", remember=True)
    flows.rest(task, "parked")
    failed = app.get(f"/processes?task_id={task['id']}")[0]
    app.post(f"/processes/{failed['id']}/let-out")

    assert eventually(lambda: flows.read(task)["ended_at"])
    assert flows.path(task)[-1] == "silent:passed"


def test_the_gate_for_no_sandbox_shows_the_lines_that_would_run(app):
    flows = project(app, {"Makefile": "test:\n\ttrue\n"}, ["make test"], sandbox="none")
    edits = (["write", "a.txt", "x"], ["write", "Makefile", "test:\n\tcurl somewhere\n"])

    task = flows.enrolled({"dev": agent(*edits, next="verify"), "verify": {"tool": "verify"}})

    first, second = app.gate(task)["detail"]["diffs"]
    assert (first["path"], second["path"], first["patch"].splitlines()[-1]) == (
        "Makefile",
        "a.txt",
        "+\tcurl somewhere",
    )
    flows.answer(task, "reject")


def test_a_landing_says_that_a_check_cannot_use_the_worktree_s_dev_server(app):
    serve, check = "python3 -m http.server -b 127.0.0.1 $AGENTIC_PORT", "curl -sSf localhost:$AGENTIC_PORT"
    flows = project(app, checks=[check], dev_server=serve)
    task = flows.task({"new.txt": "x"})
    server = app.post(f"/worktrees/{task['worktree']['id']}/dev-server")

    assert "start its own server on $AGENTIC_PORT" in flows.land(task)["error"]
    app.post(f"/processes/{server['id']}/stop")


def test_a_task_with_only_a_group_has_nothing_to_verify(app):
    flows = project(app, checks=["false"])
    group = app.post("/groups", name=f"Group {flows.id}", repository_ids=[flows.id])
    steps = {"read": agent(["say", "Read it"], next="verify"), "verify": {"tool": "verify"}}

    task = flows.enrolled(steps, repository_ids=[], group_id=group["id"])

    flows.rest(task)
    assert flows.path(task)[-1] == "verify:passed"
