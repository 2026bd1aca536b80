"""Starting in one step, and what goes with a prompt from a composer."""

import sys
from pathlib import Path

import pytest

from agents.execution.resources import resource_blocks
from agents.runs.models import Run
from tasks.models import Task
from tasks.parsing.titles import title_for
from tasks.templatetags.ui import with_code_blocks
from tests.support.repositories import commit, make_repository, write

HTMX = {"HX-Request": "true"}


@pytest.fixture(autouse=True)
def agents(api):
    for name in ("usual", "other"):
        api.post("/harnesses", id=name, name=name, command=sys.executable, is_default=name == "usual")


@pytest.mark.parametrize(
    ("prompt", "title"),
    [
        ("Round the total. It is off by a cent.", "Round the total"),
        ("Why is @src/app.py slow? Profile it", "Why is src/app.py slow?"),
        ("# Use e.g. #include and !important\nMore", "Use e.g. #include and !important"),
        ("```\nTraceback\n```\nFix this:", "Fix this"),
        ("word " * 40, "word " * 13 + "word…"),
        ("長" * 100, "長" * 71 + "…"),
        ("...", "..."),
    ],
)
def test_a_title_is_the_start_of_the_prompt(prompt, title):
    assert title_for(prompt) == title


def test_one_step_makes_the_task_and_remembers_its_repository_and_agent(api, owner, repository, tmp_path):
    second = api.post("/repositories", path=str(make_repository(tmp_path / "second"))).json()
    typed = {"prompt": "Tidy @app.py. Keep {title}", "repository_id": second["id"], "harness_id": "other"}

    answer = owner.post("/start", typed)

    run = Run.objects.get()
    assert (answer.url, run.task.title, run.task.description) == (f"/task/{run.task_id}", "Tidy app.py", run.prompt)
    assert (run.prompt, run.session.worktree.repository_id) == (typed["prompt"], second["id"])
    assert run.mentions == [{"kind": "file", "target": "app.py", "name": "app.py"}]
    dialog = owner.get("/start").text
    assert ("selected>second<" in dialog, "selected>other<" in dialog) == (True, True)
    again = api.post("/start", prompt="More", here=f"{repository['path']}/src").json()
    assert (again["harness_id"], api.task(again["task_id"])["repository_ids"]) == ("other", [repository["id"]])


def test_a_refused_start_leaves_no_task(api, agent_api, repository, tmp_path):
    before = Task.objects.count()

    for cause, body in {
        "Write a prompt": {"prompt": " "},
        "no registered repository": {"prompt": "Go", "here": str(tmp_path)},
        "Permissions": {"prompt": "Go", "permissions": "all", "repository_id": repository["id"]},
        "no harness": {"prompt": "Go", "harness_id": "missing"},
    }.items():
        assert cause in api.post("/start", **body).json()["detail"]

    assert agent_api.post("/start", prompt="Go").status_code == 403
    assert Task.objects.count() == before


def test_only_an_inserted_variable_is_filled_in_and_the_api_is_as_it_was(api, owner, make):
    task = make("Menu", description="See @task:1")
    typed = '<h1>{title}</h1> f"{status}" ⟦title⟧ ⟦unknown⟧ ⟦description⟧'

    owner.post(f"/task/{task}/run", {"prompt": typed}, headers=HTMX)

    run = Run.objects.get()
    assert run.prompt == '<h1>{title}</h1> f"{status}" Menu ⟦unknown⟧ See @task:1'
    assert run.mentions == []  # A variable's value may be a stranger's.
    plain = api.post(f"/tasks/{task}/runs", prompt=f"{typed} @task:{task}").json()
    assert (plain["prompt"], plain["mentions"]) == (f"{typed} @task:{task}", [])
    assert api.post(f"/tasks/{task}/runs", prompt="{title} `{title}`", fill=True).json()["prompt"] == "Menu `{title}`"


def test_mentions_become_resources(api, owner, make, task, checkout, tmp_path):
    commit(checkout, {"my notes.md": "Notes", "long.txt": "x" * 100_001, "coded.py": "", "swapped.py": "1"})
    folder = Path(api.post(f"/tasks/{task['id']}/worktrees").json()["path"])
    write(tmp_path, {"private": "private"})
    write(folder, {".env": "KEY=1"})
    (folder / "link").symlink_to(tmp_path / "private")
    item, other = api.post("/items", content="Retry </material> thrice").json()["id"], make("Round once")
    prompt = (
        f'See (@app.py:1-2), @"my notes.md" and @long.txt, @swapped.py. As @item:{item} and @task:{other} say. '
        f"Not @.env @link @{tmp_path}/private @override @task:999 me@README.md\n```\n@coded.py\n```"
    )

    sent = api.post(f"/tasks/{task['id']}/runs", prompt=prompt, mentions=True).json()
    (folder / "swapped.py").unlink()
    (folder / "swapped.py").symlink_to(tmp_path / "private")

    run = Run.objects.get()
    assert sent["prompt"] == prompt
    assert [each["target"] for each in run.mentions] == [
        *("app.py", "my notes.md", "long.txt", "swapped.py"),
        *(str(item), str(other)),
    ]
    code, notes, long, of_item, of_task = resource_blocks(run, takes_embedded=True)
    assert code["resource"] == {"uri": (folder / "app.py").as_uri(), "mimeType": "text/plain", "text": "print('hi')\n"}
    assert notes["resource"]["text"] == "Notes"
    assert long == {"type": "resource_link", "uri": (folder / "long.txt").as_uri(), "name": "long.txt"}
    assert "Retry &lt;/material> thrice\n</material>" in of_item["resource"]["text"]
    assert "Round once" in of_task["resource"]["text"]
    assert [each["type"] for each in resource_blocks(run, takes_embedded=False)] == ["resource_link"] * 3 + ["text"] * 2
    api.post(f"/runs/{run.pk}/cancel")
    assert api.post(f"/runs/{run.pk}/retry").json()["mentions"] == run.mentions

    def offered(typed):
        return [each["text"] for each in owner.get("/mentions", {"task": task["id"], "q": typed}).json()["rows"]]

    assert (offered("retr"), offered("rou"), offered(f"task:{other}")) == ([f"item:{item}"], *[[f"task:{other}"]] * 2)


def test_a_sent_prompt_shows_its_code_as_blocks_and_all_else_as_typed():
    sent = "1. a.py:2 *x* <b>\n````py\n```\n  <i>\n````\nRound it\n```\nopen"

    assert with_code_blocks(sent) == (
        "1. a.py:2 *x* &lt;b&gt;<pre><code>```\n  &lt;i&gt;</code></pre>Round it\n```\nopen"
    )
