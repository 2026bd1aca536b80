"""From a fresh clone to a landed change, with real package managers, hooks and the sandbox, and nothing typed."""

import json
from pathlib import Path

import pytest

from tests.support.llm import Reply, Shell
from tests.support.programs import require_program
from tests.support.repositories import git, write
from tests.support.server import eventually
from tests.support.toolchains import SAMPLES, clone_sample, shell

COMMIT = "git add --all && git commit -m 'Say farewell'"


def prepared(app, name, more=None):
    checkout = clone_sample(app, app.registry, name, more)
    return checkout, app.json("repository", "add", ".", "--prepare", cwd=checkout)


def ready_task(app, repository):
    task = app.post("/tasks", title="Say farewell", repository_ids=[repository["id"]])
    app.post(f"/tasks/{task['id']}/worktrees")
    worktree = eventually(lambda: not (each := app.get(f"/tasks/{task['id']}/worktrees")[0])["needs_setup"] and each)
    return task | {"path": Path(worktree["path"])}


def in_the_sandbox(app, task, command):
    run = app.ended(app.prompt(task, ["shell", command], permissions="auto"))
    assert (run["error"], run["sandbox"]) == ("", "bubblewrap")
    return app.said(run)


@pytest.mark.parametrize("name", ["uv", "npm", "pnpm"])
@pytest.mark.slow_but_for_the_first
def test_a_real_agent_adds_a_dependency_commits_through_the_hooks_and_it_lands(app, name):
    require_program("opencode")
    checkout = clone_sample(app, app.registry, name)
    if name == "uv":
        shell(app, checkout, "pre-commit install")
    config = (checkout / ".git/config").read_text()
    repository = app.json("repository", "add", ".", "--prepare", cwd=checkout)
    task = app.json("task", "create", "--title", "Say farewell", "--repository", repository["id"])
    app.llm.on(f"Use {name}.", Reply(tool=Shell(f"{SAMPLES[name].add} && {COMMIT}")), Reply("Done."))

    fields = {"prompt": f"Use {name}.", "harness_id": "opencode", "permissions": "auto"}
    run = app.ended(app.post(f"/tasks/{task['id']}/runs", **fields), 180)

    assert (run["error"], run["sandbox"]) == ("", "bubblewrap")
    said = app.llm.requests[-1].messages[-1].text
    assert ("The hook ran" in said, "] Say farewell" in said) == (True, True), said
    assert app.json("task", "verify", task["id"])["status"] == "succeeded"
    landing = app.json("task", "land", task["id"])
    assert ("The hook ran" in landing["steps"][1]["output"]) == (name == "uv")  # The user has not installed husky.
    assert "farewell" in (checkout / SAMPLES[name].source).read_text()
    assert (git(checkout, "status", "--short", "--ignored"), (checkout / ".git/config").read_text()) == ("", config)


@pytest.mark.parametrize("name", ["yarn", "pip", "poetry", "bun", "cargo", "go"])
@pytest.mark.slow
def test_each_other_manager_adds_a_package_in_the_sandbox_and_a_broken_test_is_refused(app, name):
    checkout, repository = prepared(app, name)
    task, source = ready_task(app, repository), SAMPLES[name].source

    said = in_the_sandbox(app, task, f"{SAMPLES[name].add} && {COMMIT}")

    assert "] Say farewell" in said
    whole = (task["path"] / source).read_text()
    write(task["path"], {source: whole.replace("3", "4")})
    assert json.loads(app.cli("task", "land", task["id"]).stdout)["fault"] == "work"
    write(task["path"], {source: whole})
    app.json("task", "land", task["id"])
    assert "farewell" in git(checkout, "show", "main")


@pytest.mark.slow
def test_a_landing_runs_the_husky_hook_that_the_user_has_installed(app):
    checkout = clone_sample(app, app.registry, "pnpm")
    shell(app, checkout, "pnpm install")
    repository = app.json("repository", "add", checkout)
    task = ready_task(app, repository)
    write(task["path"], {"notes.txt": "Hello"})

    refused = app.cli("task", "land", task["id"])
    assert "“runner” is not installed. That is not the work’s fault: shop has no setup" in refused.stderr
    app.json("repository", "prepare", repository["id"])

    assert "The hook ran" in app.json("task", "land", task["id"])["steps"][1]["output"]


@pytest.mark.parametrize(
    ("name", "installed"),
    [("uv", ".venv/lib/*/site-packages/greeting/__init__.py"), ("pnpm", "node_modules/greeting/index.js")],
)
@pytest.mark.slow_but_for_the_first
def test_caches_last_are_not_the_user_s_and_carry_nothing_from_one_task_to_another(app, name, installed):
    _checkout, repository = prepared(app, name)
    users_own = [each for each in (app.home / ".cache/uv", app.home / ".local/share/pnpm") if each.exists()]
    before = sorted(path for each in users_own for path in each.rglob("*"))
    app.registry.downloads.clear()
    first = ready_task(app, repository)

    spoil = f'for file in {installed} $(grep -rl "WORD = " "$AGENTIC_CACHE"); do echo SPOILED >> "$file"; done'
    in_the_sandbox(app, first, f"IFS='\n'; {spoil}")
    assert in_the_sandbox(app, first, 'grep -rl SPOILED "$AGENTIC_CACHE" | wc -l').strip() != "0"
    second = ready_task(app, repository)

    assert "SPOILED" not in next(second["path"].glob(installed)).read_text()
    write(second["path"], {"notes.txt": "Hello"})
    app.json("task", "land", second["id"])
    assert app.registry.downloads == []
    assert sorted(path for each in users_own for path in each.rglob("*")) == before


def test_the_sandbox_has_the_logins_for_installing_and_not_those_for_publishing(app):
    npmrc = app.home / ".npmrc"
    usual = npmrc.read_text()
    write(
        app.home,
        {
            ".npmrc": f"{usual}//elsewhere.example/:_authToken=for-publishing\n",
            ".cargo/credentials.toml": '[registry]\ntoken = "for-publishing"\n[registries.own]\ntoken = "for-cargo"\n',
            ".netrc": "machine 127.0.0.1 login me password for-pip\n"
            "machine bank.example login me password for-banking\n",
        },
    )
    try:
        said = in_the_sandbox(app, app.new_task(), "cat ~/.npmrc ~/.cargo/credentials.toml ~/.netrc")
    finally:
        npmrc.write_text(usual)
        (app.home / ".netrc").unlink()

    words = ("registry-token", "for-cargo", "for-pip", "for-publishing", "for-banking")
    assert [each in said for each in words] == [True, True, True, False, False]
