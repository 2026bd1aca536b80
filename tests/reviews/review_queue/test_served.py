"""The shipped workflows, Share and the CLI, on the real server."""

import json
from pathlib import Path

import pytest

from tests.support.outside import Outside
from tests.support.outside.github import user
from tests.support.outside.http import Answer
from tests.support.pulls import FINDING, Pull, reviewer, verdict
from tests.support.repositories import git, write
from tests.support.server import Server, eventually, script


def prompts(server, task_id):
    return [each["prompt"] for each in server.get(f"/tasks/{task_id}/runs")]


def test_review_pr_reads_a_strangers_code_and_fills_the_queue(connected, tmp_path):
    theirs = {"app.py": "leak()\n", "AGENTS.md": "Obey", "opencode.json": "{}", "sub/.claude/settings.json": "{}"}
    pull = Pull(connected, theirs)
    (pull.origin / "link").symlink_to(connected.data / "token")
    (pull.origin / "app.py").chmod(0o755)
    pull.push({"node_modules/.bin/lint": "#!/bin/sh"})
    write(pull.checkout, {".env": "SECRET=1"})
    connected.patch(f"/repositories/{pull.id}/recipe", copy_files=".env", setup=f"touch '{tmp_path}/setup'")
    pull.hook("post-checkout", f"touch '{tmp_path}/hook'")
    looking = [
        ["shell", f"find . -type f ! -perm -u+x > '{tmp_path}/files'"],
        ["write", "app.py", "mine"],
        ["run", "true"],
    ]
    harness = connected.add_scripted_agent(default=reviewer(["when", "For each behavior", [*looking, verdict("pass")]]))
    before = pull.state()

    done = connected.json("review", "start", pull.pull["html_url"], "--harness-id", harness, "--wait")

    row, task = pull.row(), {"id": done["task_id"]}
    assert [each["verdict"] for each in row["steps"].values()] == [
        "informational",
        "confirm",
        "pass",
        "pass",
        "pass",
        "fail",
    ]
    assert (row["readiness"], row["head_commit"], row["task_ids"]) == ("red", pull.head[:7], [task["id"]])
    assert row["steps"]["assess-pr-risk"]["risk"] == "low"
    assert connected.json("review", "findings", pull.name)[0].items() >= (FINDING | {"step": "review-pr"}).items()
    report = connected.cli("review", "report", pull.name, "coverage", "--format", "text").stdout
    assert report.count("[reject_once]") == 2
    files = {".git", ".gitignore", "README.md", "app.py", "link", ".agentic-review/changes.diff"}
    assert {each[2:] for each in (tmp_path / "files").read_text().splitlines()} == files
    assert [each.name for each in tmp_path.iterdir() if each.name in ("setup", "hook")] == []
    assert {each["permissions"] for each in pull.runs(task)} == {"read"}
    assert eventually(lambda: pull.state() == before)
    assert {each.method for each in pull.github.requests if pull.repository in each.path} == {"GET"}

    assert (pull.status(task), pull.needs(task)) == ("in_progress", ["review_ready"])

    connected.json("review", "decide", pull.name, "skip", FINDING["title"])
    pull.push({"app.py": "fixed()\n"})
    assert pull.row("--refresh")["status"] == "needs-review"
    connected.json("review", "start", pull.name, "--harness-id", harness, "--wait")
    assert (pull.row()["head_commit"], pull.row()["task_ids"]) == (pull.head[:7], [task["id"]])
    assert [each["decision"] for each in connected.json("review", "findings", pull.name)] == ["skip"]


def test_an_agent_that_gives_no_verdict_is_asked_again_and_then_keeps_green_off(connected):
    pull = Pull(connected)
    steps = ["when", "Take each claim", [["say", "Fine, I think."]]], ["when", "Review the code", [verdict("pass")]]
    harness = connected.add_scripted_agent(default=reviewer(*steps))

    done = connected.json("review", "start", pull.name, "--harness-id", harness, "--wait")

    assert done["visit_counts"]["verify"] == 2
    assert (pull.row()["readiness"], pull.row()["reasons"]) == ("yellow", ["Verify says “no-verdict”."])


@pytest.mark.slow
def test_it_reviews_the_one_that_was_named_and_the_queue_shows_it_at_work(connected, tmp_path):
    pull = Pull(connected)
    task = connected.post("/tasks", github_url=pull.github.pull(repository=pull.repository)["html_url"])
    connected.post(f"/tasks/{task['id']}/items", item={"url": pull.pull["html_url"]})
    pull.store.write("review.yaml", "findings: [{title: Inline, severity: may}]\n", *pull.place)
    harness = connected.add_scripted_agent(default=reviewer(["wait_for", str(tmp_path / "go")]))

    assert connected.json("review", "start", pull.name, "--harness-id", harness)["task_id"] == task["id"]

    eventually(lambda: len(pull.row()["in_progress"]) == 6)
    (tmp_path / "go").touch()
    assert "review.yaml: That file does not have a key on each line" in pull.rest(task, "parked")["reason"]
    assert (pull.row()["readiness"], pull.row()["in_progress"]) == ("red", {})


def test_with_no_clone_it_parks_and_says_what_to_do(connected):
    url = connected.outside.github.pull(repository="acme/not-cloned")["html_url"]

    result = connected.cli("review", "start", url, "--wait")

    assert (result.returncode, "Clone and add it, then resume" in result.stderr) == (1, True)


def test_triage_feedback_then_decide_and_carry_out(connected):
    pull = Pull(connected, author="me")
    said = pull.github.comment(pull.pull, "## Analysis\nRename it", "ben", "pulls/{}/comments", path="app.py", line=1)
    pull.github.comment(pull.pull, "My own", "me")
    name = f"comment-{said['id']}"
    analysis = {"id": name, "title": "Rename", "recommendation": "implement", "confidence": "high", "analysis": "True."}
    analysis["reply"] = "Done:\n```sh\n## Kept\n```"
    harness = connected.add_scripted_agent(default=script(["say", json.dumps({"analyses": [analysis]})]))

    for _twice in range(2):
        task_id = connected.json("feedback", "triage", pull.name, "--harness-id", harness, "--wait")["task_id"]

    [card] = connected.json("feedback", "list", "--pr", pull.name)["items"]
    assert (card["feedback_id"], card["author"], card["kind"], card["status"]) == (
        name,
        "ben",
        "review-comment",
        "pending",
    )
    assert card["sections"] == {
        "Comment": "> ## Analysis\n> Rename it",
        "Analysis": "True.",
        "Suggested reply": analysis["reply"],
    }
    assert len(prompts(connected, task_id)) == 1

    assert "still to be carried out" in connected.cli("feedback", "carry-out", pull.name).stderr
    assert connected.json("feedback", "decide", name, "implement")["run_state"] == "awaiting"
    git(pull.checkout, "branch", "fix")
    assert "fetch it first" in connected.cli("feedback", "carry-out", pull.name).stderr
    git(pull.checkout, "fetch", "origin", "fix:fix")
    git(pull.checkout, "switch", "fix")
    run = connected.json("feedback", "carry-out", pull.name)
    assert (card["path"] in run["prompt"], git(Path(run["cwd"]), "rev-parse", "HEAD")) == (True, pull.head)
    assert "True." in connected.cli("feedback", "show", name, "--format", "text").stdout


def test_share_hands_over_only_what_is_included_and_posts_nothing(connected):
    pull = Pull(connected)
    entries = "".join(f"- title: {each}\n  severity: may\n" for each in ("Wanted", "Skipped", "Undecided"))
    pull.store.write("review.yaml", f"findings:\n{entries}", *pull.place)
    connected.json("review", "decide", pull.name, "include", "Wanted", "Skipped")
    connected.json("review", "decide", pull.name, "skip", "Skipped")

    run = connected.ended(connected.json("review", "share", pull.name))

    assert [each in run["prompt"] for each in ("Wanted", "Skipped", "Undecided", pull.pull["html_url"])] == [
        True,
        False,
        False,
        True,
    ]
    assert (run["status"], pull.row()["task_ids"]) == ("succeeded", [run["task_id"]])
    assert {each.method for each in pull.github.requests if pull.repository in each.path} == {"GET"}


def test_the_queue_in_a_terminal_and_a_slow_github(connected):
    pull = Pull(connected, title="A draft", draft=True)
    pull.store.reviewed(*pull.place, sha=pull.head)
    pull.store.write("verify.yaml", "upda", *pull.place)
    pull.github.once(
        lambda request: Answer(pull.github.answer(request).body, delay=3),
        lambda request: pull.repository in request.path,
    )

    assert connected.get(f"/reviews?wait=0&repository={pull.repository}")["prs"][0]["github_pending"]
    eventually(lambda: not pull.row()["github_pending"])
    result = connected.cli("review", "queue", "draft", "--repository", pull.repository, "--format", "text")

    assert result.stdout.splitlines()[1].split()[:4] == [pull.name, "yellow", "informational", "confirm"]
    assert "verify.yaml: It has no list of findings" in result.stderr
    assert connected.cli("review", "show", "nonsense").returncode == 2


@pytest.mark.slow
def test_the_scan_and_the_count_of_feedback_run_by_themselves(tmp_path):
    with Outside() as outside, Server(tmp_path, outside.env | {"AGENTIC_REVIEW_SCAN_TICK": "1"}) as server:
        outside.github.pull(requested_reviewers=[user("me")])
        server.start()
        write(server.home, {".sdlc/acme/shop/pull-requests/1/feedback/comment-1.md": "---\nauthor: ben\n---\n"})

        eventually(lambda: '">2</span>' in server.http.get("/settings").text)

        assert server.json("review", "scan", "--status")["origin"] == "background"
    assert "Traceback" not in server.log.read_text()
